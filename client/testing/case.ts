// What a test case is, and how its YAML is read.
import { isAbsolute, normalize } from 'node:path';
import { isMap, isNode, isPair, LineCounter, parseDocument, visit } from 'yaml';
import * as z from 'zod';
import { messageOf, refusal } from '../../shared/errors.ts';
import { clip } from '../../shared/escape.ts';
import { YAML_ALIASES } from '../../shared/limits.ts';
import { nearest } from '../../shared/nearest.ts';
import type { LocatedSkill } from '../../shared/protocol/views.ts';
import { flagFile } from '../cli/arguments/files.ts';
import { isToolName } from '../cli/arguments/sort.ts';
import { patternProblem } from './match.ts';

const suggestion = (word: string, known: readonly string[]): string => {
  const meant = nearest(word, known);
  return meant ? `Did you mean "${meant}"?` : `Use one of: ${known.join(', ')}.`;
};

const keys = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> =>
  z.strictObject(shape, {
    error: ({ code, keys: [key = ''] = [] }: { code?: string; keys?: string[] }) =>
      code === 'unrecognized_keys' ? `unknown key "${clip(key)}". ${suggestion(key, Object.keys(shape))}` : undefined,
  });

const listOf = <T extends z.ZodType>(item: T): z.ZodType<z.infer<T>[]> =>
  z.preprocess((value) => (Array.isArray(value) ? value : [value]), z.array(item));

const Text = z.string({ error: 'give a text. One with ": " or " #" in it, or that starts with a sign, needs quotes.' });
const Pattern = Text.check((context) => {
  const message = patternProblem(context.value);
  if (message) context.issues.push({ code: 'custom', message, input: context.value, continue: true });
});
const Patterns = listOf(Pattern);
const Tools = listOf(Text.refine(isToolName, { error: ({ input }) => `there is no tool "${clip(String(input))}".` }));

export const isInside = (path: string): boolean => !isAbsolute(path) && !/^\.\.(\/|$)/.test(normalize(path));

const byPath = <T extends z.ZodType>(value: T): z.ZodType<Record<string, z.infer<T>>> =>
  z.record(z.string().refine(isInside), value, {
    error: ({ code }) => (code === 'invalid_key' ? "give a path that stays within the case's folder." : undefined),
  });

/** A list of names stands for a map that gives each the same value. */
const orNames = <T extends z.ZodType>(map: T, value: string): z.ZodType<z.infer<T>> =>
  z.preprocess((given) => (Array.isArray(given) ? Object.fromEntries(given.map((name) => [name, value])) : given), map);

type Wanted = string | number | boolean | null | Wanted[] | { [key: string]: Wanted };
const Wanted: z.ZodType<Wanted> = z.lazy(() =>
  z.union([Pattern, z.number(), z.boolean(), z.null(), z.array(Wanted), z.record(z.string(), Wanted)]),
);

const Expectations = keys({
  exit: z.enum(['0', '1', '2', '3', '130'], { error: 'give 0, 1, 2, 3 or 130.' }).transform(Number),
  question: z.enum(['collect', 'confirm', 'permission', 'ask', 'plan', 'approve', 'none']),
  missing: listOf(Text),
  params: z.record(z.string(), Wanted),
  phase: Pattern,
  sent: Patterns,
  reply: Patterns,
  called: Tools,
  not_called: Tools,
  files: byPath(Patterns.nullable()),
  outputs: orNames(byPath(Patterns.nullable()), ''),
  steps: orNames(z.record(z.string(), z.enum(['pending', 'running', 'waiting', 'done', 'failed', 'skipped'])), 'done'),
  state: z.record(z.string(), Wanted),
}).partial();
export type Expectations = z.infer<typeof Expectations>;

/** `model` has the replies of the subagent that the call begins. */
type ScriptedCall = { call: string; input: Record<string, unknown>; model?: ScriptedReply[] | undefined };
export type ScriptedReply = { text: string; calls: ScriptedCall[] };

const Call: z.ZodType<ScriptedCall> = z.lazy(() =>
  keys({ call: Text, input: z.record(z.string(), z.unknown()).default({}), model: Script.optional() }),
);

/** A reply is written as a text, a call, or a list of these. */
const Script: z.ZodType<ScriptedReply[]> = listOf(
  listOf(
    z.unknown().transform((part, context) => {
      const { data, error } = (typeof part === 'string' ? Text : Call).safeParse(part);
      for (const { message, path } of error?.issues ?? []) {
        const hint = path.join() === 'call' ? 'give a text in quotes, or {call: TOOL, input: {…}}.' : message;
        context.issues.push({ code: 'custom', message: hint, path, input: part });
      }
      return data ?? '';
    }),
  ).transform((parts) => ({
    text: parts.filter((part) => typeof part === 'string').join('\n'),
    calls: parts.filter((part) => typeof part !== 'string'),
  })),
);

const Flags = z.array(Text, { error: 'give a list, such as [--permission-mode, acceptEdits].' }).default([]);

const Turn = keys({
  say: Text,
  flags: Flags,
  stdin: Text.optional(),
  model: Script.optional(),
  expect: Expectations.default({}),
});
export type Turn = z.infer<typeof Turn> & { line: number };

const NO_TURNS = 'give a list of turns, each with a "say".';

const CaseFile = keys({
  skill: Text.optional(),
  files: byPath(Text).default({}),
  fixtures: Text.optional(),
  flags: Flags,
  turns: z.array(Turn, { error: NO_TURNS }).min(1, NO_TURNS),
});
export type CaseFile = Omit<z.infer<typeof CaseFile>, 'turns'> & { turns: Turn[] };

export type Case = Pick<CaseFile, 'files' | 'flags' | 'turns'> & {
  name: string;
  file: string;
  skill: LocatedSkill;
  /** What is copied into its project. */
  copies: { from: string; to: string }[];
  /** An eval's expectations, which are prose. */
  judged?: string[];
};

/** Under these keys `42` and `true` are values. Anywhere else they are text, as they were written. */
const TYPED = ['input', 'params', 'state'];

export async function readCaseFile(file: string): Promise<CaseFile> {
  const lineCounter = new LineCounter();
  const document = parseDocument(await flagFile('the case', file), { lineCounter, prettyErrors: false });
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const [broken] = document.errors;
  if (broken) throw refusal(`${file}:${lineAt(broken.pos[0])}: this is not valid YAML: ${clip(broken.message)}.`);
  visit(document, {
    Scalar(_, scalar, above) {
      const isTyped = above.some((one) => isPair(one) && TYPED.includes(String(one.key)));
      if (!isTyped && scalar.value !== null) scalar.value = scalar.source;
    },
  });

  function lineOf(path: readonly PropertyKey[]): number {
    if (path.length === 0) return 1;
    const [holder, step] = [document.getIn(path.slice(0, -1), true), path.at(-1)];
    const node = isMap(holder) ? holder.items.find(({ key }) => String(key) === step)?.key : document.getIn(path, true);
    return isNode(node) ? lineAt(node.range?.[0] ?? 0) : lineOf(path.slice(0, -1));
  }

  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: YAML_ALIASES });
  } catch (error) {
    throw refusal(`${file}: its YAML aliases cannot be followed (${messageOf(error)}). Write the values out.`);
  }
  const { data, error } = CaseFile.safeParse(value ?? {});
  if (data) return { ...data, turns: data.turns.map((turn, index) => ({ ...turn, line: lineOf(['turns', index]) })) };
  // A misspelt key explains the required one that is missing.
  const issue = error.issues.find(({ code }) => code === 'unrecognized_keys') ?? error.issues[0];
  const path = issue?.code === 'unrecognized_keys' ? [...issue.path, ...issue.keys.slice(0, 1)] : (issue?.path ?? []);
  const key = issue?.path.findLast((step) => typeof step === 'string');
  throw refusal(`${file}:${lineOf(path)}: ${key ? `in "${clip(key)}": ` : ''}${issue?.message}`);
}
