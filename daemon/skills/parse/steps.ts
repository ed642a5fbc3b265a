import { durationMs } from '../../../shared/duration.ts';
import type { Flow, FlowStep, Parameter, Secret, StepOf, Value } from '../../../shared/events/skill.ts';
import { LONGEST_TIMER_MS, STEPS_PER_FLOW } from '../../../shared/limits.ts';
import { nearest } from '../../../shared/nearest.ts';
import { parseRule, ruleProblem, splitRules } from '../../../shared/rules.ts';
import { checkValue, Files, isPath } from '../../core/flow/values.ts';
import { type Section, sectionFrom, sliceFrom } from './fault.ts';
import {
  type Blame,
  blameUnder,
  fixName,
  readFlag,
  readNumber,
  readTemplate,
  readValue,
  refuseUnknownKeys,
} from './parameter.ts';
import { type Fields, isFields } from './yaml.ts';

type Declared = { params: Parameter[]; secrets: Secret[] };

/** One step as it is written, and how to point at a key of it. */
type Written = { name: string; fields: Fields; blame: Blame };

const KINDS = ['run', 'prompt', 'approve'] as const;
const KEYS = {
  run: ['check', 'retries', 'timeout'],
  prompt: ['check', 'retries', 'tools'],
  approve: ['signers', 'count', 'self', 'expires'],
};
const ALL_KEYS = ['name', 'when', ...KINDS, ...new Set(Object.values(KEYS).flat())];
const TOOLS = ['Bash', 'Read', 'Write', 'Edit', 'Glob', 'Grep', 'Skill', 'AskUserQuestion', 'TaskStop'];
const HIGHEST_COUNT = 100;
const LONGEST_WAIT_MS = 366 * 86_400_000;

function readText(fields: Fields, key: string, blame: Blame): string {
  const text = fields[key];
  if (typeof text === 'string' && text.trim()) return text.trim();
  throw blame(
    key,
    `"${key}" is ${text ? 'not text' : 'empty'}`,
    `Put it in quotes, or write "${key}: |" with the text indented below.`,
  );
}

function readCount({ name, fields, blame }: Written, key: string, least: number): number {
  const count = key in fields ? readNumber(fields[key]) : least;
  if (count !== undefined && Number.isInteger(count) && count >= least && count <= HIGHEST_COUNT) return count;
  throw blame(
    key,
    `"${key}" of "${name}" is not a whole number from ${least} to ${HIGHEST_COUNT}`,
    `Write it as ${key}: 2.`,
  );
}

function readDuration({ name, fields, blame }: Written, key: string, longest: number): number | null {
  if (!(key in fields)) return null;
  const written = fields[key];
  const ms = typeof written === 'string' ? durationMs(written) : undefined;
  if (ms !== undefined && ms <= longest) return ms;
  const fix = `Write one such as 90s, 20m or 24h, of at most ${Math.floor(longest / 86_400_000)}d.`;
  throw blame(key, `"${key}" of "${name}" is no time that can be waited`, fix);
}

function readChoices(parameter: Parameter, written: unknown, { name, blame }: Written): Value[] {
  const { type, choices } = parameter;
  const listed = [written].flat();
  const values = listed.flatMap(
    (one) => (type === 'enum' ? choices.find((choice) => String(choice) === one) : readValue(one, type)) ?? [],
  );
  const fault = values.map((value) => checkValue(parameter, value, new Files([])).fault).find(Boolean);
  if (!fault && values.length > 0 && values.length === listed.length) return values;
  const fix =
    type === 'enum'
      ? `Use one of: ${choices.join(', ')}.`
      : `Give a value ${fault === 'pattern' || fault === 'range' ? `within its ${fault}` : `of type ${type}`}, or a list of them.`;
  throw blame('when', `"when" of "${name}" asks for a value that "${parameter.name}" cannot have`, fix);
}

function readWhen(step: Written, params: readonly Parameter[]): FlowStep['when'] {
  const { name, fields, blame } = step;
  if (!('when' in fields)) return {};
  if (!isFields(fields.when)) throw blame('when', `"when" of "${name}" is not a map`, 'Write it as when: {env: prod}.');
  const conditions = Object.entries(fields.when).map(([key, written]) => {
    const parameter = params.find((one) => one.name === key);
    if (!parameter)
      throw blame(
        'when',
        `"${key}" in "when" of "${name}" names no parameter`,
        fixName(
          key,
          params.map((one) => one.name),
        ),
      );
    // A path is made absolute, so none that is written here would match, and the step would always be skipped.
    if (isPath(parameter))
      throw blame(
        'when',
        `"when" of "${name}" cannot compare the path "${key}"`,
        'Add a parameter of another type for it.',
      );
    return [key, readChoices(parameter, written, step)];
  });
  return Object.fromEntries(conditions);
}

function readTools({ name, fields, blame }: Written): string[] | null {
  if (!('tools' in fields)) return null;
  const listed = [fields.tools].flat();
  if (!listed.every((one) => typeof one === 'string'))
    throw blame(
      'tools',
      `"tools" of "${name}" is not a list of tools`,
      'Write it as tools: [Read, Grep], or tools: [] for none.',
    );
  const rules = listed.flatMap(splitRules);
  for (const rule of rules) {
    const problem = ruleProblem(rule);
    if (problem) throw blame('tools', `"tools" of "${name}" has a mistake`, problem);
    const tool = parseRule(rule)?.tool ?? '';
    const meant = tool.includes('*') ? tool : (nearest(tool, TOOLS) ?? tool);
    if (meant !== tool)
      throw blame('tools', `"${tool}" in "tools" of "${name}" is no tool`, `Did you mean "${meant}"?`);
  }
  return rules;
}

function readPrompt({ name, fields, blame }: Written, secrets: readonly Secret[]): string {
  const text = readText(fields, 'prompt', blame);
  const secret = secrets.find((one) => new RegExp(`\\$\\{?${one.name}\\b`).test(text));
  if (!secret) return text;
  throw blame(
    'prompt',
    `the prompt of "${name}" names the secret "${secret.name}", which the model is never given`,
    'Use it in a "run" step.',
  );
}

/** The list itself is read when the skill is loaded for a run. */
function readSigners(step: Written): StepOf<'approve'>['signers'] {
  const { name, fields, blame } = step;
  if (!('signers' in fields)) {
    const stray = ['count', 'self'].find((key) => key in fields);
    if (!stray) return null;
    throw blame(stray, `"${stray}" of "${name}" needs "signers"`, 'Name an allowed_signers file, or remove the key.');
  }
  const file = readText(fields, 'signers', blame);
  if (/^[/~]|(?:^|\/)\.\.(?:\/|$)/.test(file))
    throw blame(
      'signers',
      `the signers of "${name}" are outside the skill's folder`,
      'Put the file beside SKILL.md, and give its name.',
    );
  return {
    file,
    allowed: '',
    count: readCount(step, 'count', 1),
    self: readFlag(fields, 'self', name, blame) ?? false,
  };
}

function kindOf({ name, fields, blame }: Written): FlowStep['kind'] {
  const [kind, other] = KINDS.filter((key) => key in fields);
  if (!kind) throw blame('name', `the step "${name}" does nothing`, 'Give it one of: run, prompt, approve.');
  if (other) throw blame(other, `the step "${name}" has both "${kind}" and "${other}"`, 'Make two steps of it.');
  const misplaced = Object.keys(fields).find((key) => !['name', 'when', kind, ...KEYS[kind]].includes(key));
  if (!misplaced) return kind;
  throw blame(
    misplaced,
    `"${misplaced}" does not apply to the ${kind} step "${name}"`,
    `It takes: when, ${KEYS[kind].join(', ')}.`,
  );
}

function readStep(fields: unknown, { params, secrets }: Declared, blame: Blame): FlowStep {
  if (!isFields(fields)) throw blame('', 'a step is not a map', 'Write it as - {name: test, run: npm test}.');
  const { name } = fields;
  refuseUnknownKeys(fields, ALL_KEYS, typeof name === 'string' ? `the step "${name}"` : 'a step', blame);
  if (typeof name !== 'string' || !/^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_ .:/-]{0,63}$/u.test(name))
    throw blame('name', 'a step has no usable "name"', 'Give it up to 64 letters, digits, spaces and hyphens.');
  const step = { name, fields, blame };
  const kind = kindOf(step);
  const common = { name, when: readWhen(step, params) };
  if (kind === 'approve') {
    const text = readTemplate(
      fields,
      'approve',
      'question',
      params.map((one) => one.name),
      blame,
    );
    return {
      ...common,
      kind,
      text,
      signers: readSigners(step),
      expires_ms: readDuration(step, 'expires', LONGEST_WAIT_MS),
    };
  }
  const checked = {
    ...common,
    check: 'check' in fields ? readText(fields, 'check', blame) : null,
    retries: readCount(step, 'retries', 0),
  };
  if (kind === 'run')
    return {
      ...checked,
      kind,
      command: readText(fields, 'run', blame),
      timeout_ms: readDuration(step, 'timeout', LONGEST_TIMER_MS),
    };
  if (checked.retries > 0 && checked.check === null)
    throw blame(
      'retries',
      `"retries" of "${name}" needs a "check"`,
      'Add the command that tells whether the step is done.',
    );
  return { ...checked, kind, text: readPrompt(step, secrets), tools: readTools(step) };
}

/** The lines of each item of the list that starts here. A list on one line has only that. */
function itemSections(list: Section): Section[] {
  const dashes = [...list.text.matchAll(/^[ \t]*-(?=\s)/gm)];
  const starts = dashes.filter(([dash]) => dash === dashes[0]?.[0]).map(({ index }) => index);
  return starts
    .slice(0, STEPS_PER_FLOW)
    .map((start, at) => sliceFrom({ ...list, text: list.text.slice(0, starts[at + 1]) }, start));
}

/** `flow` is the frontmatter from the flow's key on. */
export function readProcedure(fields: Fields, declared: Declared, flow: Section): Pick<Flow, 'steps' | 'on_failure'> {
  const blame = blameUnder(flow);
  if (!('steps' in fields)) {
    if ('on_failure' in fields) throw blame('on_failure', '"on_failure" needs "steps"', 'Add them, or remove the key.');
    return {};
  }
  const written = fields.steps;
  if (!Array.isArray(written) || written.length === 0 || written.length > STEPS_PER_FLOW)
    throw blame(
      'steps',
      `"steps" is not a list of 1 to ${STEPS_PER_FLOW} steps`,
      'Give each a line, such as - {name: test, run: npm test}.',
    );
  const list = sectionFrom(flow, 'steps');
  const sections = itemSections(list);
  const steps: FlowStep[] = [];
  for (const [at, one] of written.entries()) {
    const blameStep = blameUnder(sections[at] ?? list);
    const step = readStep(one, declared, blameStep);
    if (steps.some(({ name }) => name === step.name))
      throw blameStep('name', `two steps are named "${step.name}"`, 'Rename one.');
    steps.push(step);
  }
  return { steps, ...('on_failure' in fields && { on_failure: readText(fields, 'on_failure', blame) }) };
}
