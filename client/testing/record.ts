// Writes a case from a recorded run.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { Document, isPair, isScalar, visit } from 'yaml';
import { failure, messageOf, refusal } from '../../shared/errors.ts';
import type { Data, Event } from '../../shared/events/index.ts';
import type { Setup } from '../../shared/events/session.ts';
import { evolveRun, runsOf, startedRun } from '../../shared/runs.ts';
import { shortId } from '../../shared/wording.ts';
import type { Client } from '../connection/client.ts';
import type { Expectations } from './case.ts';
import { shown } from './find.ts';
import { grantAmong, isNo } from './flags.ts';
import { inputsOf, unframed } from './inputs.ts';
import { mapTexts, ofType, placesIn, setupIn, type Tree, treeOf } from './log.ts';
import { patternProblem } from './match.ts';
import { lacksOf, type Stretch, signatureIn, stretchesFor } from './stretches.ts';

function repliesIn(events: Event[], tree: Tree, own: Event[]): unknown[] {
  const agents = new Map(ofType(own, 'agent.started').map(({ data }) => [data.call, tree.get(data.agent) ?? []]));
  return ofType(events, 'model.responded')
    .filter(({ data }) => data.purpose !== 'summary')
    .map(({ data: { text, calls } }) => {
      const written = calls.map(({ id, name, input }) => {
        const below = agents.get(id);
        return { call: name, input, model: below && repliesIn(below, tree, below) };
      });
      const parts = [...(text || calls.length === 0 ? [text] : []), ...written];
      return parts.length === 1 ? parts[0] : parts;
    });
}

/** A case has no settings, so the rules and the mode that bore on the run become flags. */
function flagsOf({ prompt }: Stretch, { settings, sandbox }: Partial<Setup>, all: Event[], earlier: Event[]): string[] {
  const { options } = prompt;
  const permits = ofType(all, 'tool.started').map(({ data }) => data.permit);
  const reasons = ofType(all, 'tool.refused').map(({ data }) => data.reason);
  const among = (rules: string[] = [], texts: string[]): string[] =>
    rules.filter((rule) => texts.some((text) => text.includes(rule)));
  const remembered = ofType(earlier, 'question.asked').flatMap(({ data }) =>
    data.kind === 'permission' ? data.rules : [],
  );
  const mode = options.permission_mode ?? settings?.mode;
  const asks = ofType(all, 'question.asked').some(({ data }) => data.kind === 'permission') ? settings?.ask : [];
  const json = (value: object | undefined): string | undefined => value && JSON.stringify(value);
  const values: Record<string, string | number | boolean | string[] | undefined> = {
    'permission-mode': mode === 'default' ? undefined : mode,
    allowedTools: among([...new Set([options.allowed_tools ?? [], settings?.allow ?? [], remembered].flat())], permits),
    disallowedTools: [...(options.disallowed_tools ?? []), ...among(settings?.deny, reasons)],
    settings: asks?.length ? json({ permissions: { ask: asks } }) : undefined,
    sandbox: Boolean(sandbox),
    yes: options.yes,
    remember: options.remember === true ? 'session' : options.remember,
    tools: options.tools?.join(','),
    agent: options.agent,
    agents: json(options.agents),
    'json-schema': json(options.json_schema),
    'max-turns': options.max_turns,
    file: prompt.attachments.flatMap(({ file, mention }) => (file && mention === null ? file.path : [])),
  };
  return Object.entries(values).flatMap(([name, value]) =>
    [value ?? []].flat().flatMap((one) => (one === false ? [] : one === true ? `--${name}` : `--${name}=${one}`)),
  );
}

function expectationsOf({ end, events }: Stretch, soFar: Event[], id: string): object {
  const started = ofType(soFar, 'run.started').find(({ data }) => data.run === id);
  const later = soFar.filter((event) => runsOf(event).includes(id));
  const run = started && later.reduce(evolveRun, startedRun(started, ''));
  const { outcome } = end.data;
  const question = outcome === 'waiting' ? ofType(soFar, 'question.asked').at(-1)?.data.kind : undefined;
  const folder = `${started?.data.invocation}/`;
  const values = Object.entries(run?.params ?? {}).map(([name, { value }]) => [name, value]);
  const expect = {
    exit: outcome === 'done' ? 0 : outcome === 'waiting' ? 3 : 1,
    question,
    missing: run?.missing,
    params: Object.fromEntries(values.filter(([, value]) => !patternProblem(String(value)))),
    phase: run?.phase,
    steps: run && Object.fromEntries(run.steps.map(({ name, status }) => [name, status])),
    called: [...new Set(ofType(events, 'tool.started').map(({ data }) => data.name))],
    outputs: run?.outputs.map(({ path }) => path.slice(path.indexOf(folder) + folder.length)),
  } satisfies Partial<Record<keyof Expectations, unknown>>;
  return withoutEmpty(expect);
}

const withoutEmpty = (fields: object): object =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => !['[]', '{}'].includes(JSON.stringify(value))));

export async function recordCase(client: Client, id: string): Promise<{ file: string; cautions: string[] }> {
  const run = await client.request('run', { run: id });
  const [skill] = await client.request('skills.locate', { path: existsSync(run.path) ? run.path : run.skill });
  if (skill?.name !== run.skill)
    throw refusal(
      `/${run.skill} is not a skill here. Record it from the run's folder, with any plugin enabled in settings.`,
    );
  const tree = await treeOf(client, run.session_id);
  const events = tree.get(run.session_id) ?? [];
  const stretches = stretchesFor(run, events);
  const upTo = ({ end }: Stretch): Event[] => events.slice(0, end.seq);
  const own = stretches.flatMap((stretch) => stretch.events);
  const below = ofType(own, 'agent.started').flatMap(({ data }) => tree.get(data.agent) ?? []);
  const whole = events.slice(0, own.at(-1)?.seq);
  const { cwd = '', folders } = setupIn(whole);
  const inputs = inputsOf([...own, ...below], run, whole);

  const earlier = events.slice(0, stretches[0]?.seq);
  const flags = stretches.map((stretch) => flagsOf(stretch, setupIn(upTo(stretch)), [...own, ...below], earlier));
  const common =
    flags[0]?.filter((flag) => !flag.startsWith('--file') && flags.every((one) => one.includes(flag))) ?? [];
  const turns = stretches.map((stretch, index) =>
    withoutEmpty({
      // `annal resume` stands for the approval before it, which a plain yes gives too.
      say: stretch.prompt.resume ? 'yes' : stretch.prompt.text,
      flags: flags[index]?.filter((flag) => !common.includes(flag)),
      stdin: pipedTo(stretch.prompt),
      model: repliesIn(stretch.events, tree, events),
      expect: expectationsOf(stretch, upTo(stretch), run.id),
    }),
  );

  // A skill that is not the user's to edit gets its case in the project.
  const home = skill.folder && ['project', 'user'].includes(skill.scope) ? dirname(skill.path) : null;
  const name = `${home ? 'run' : run.skill.replaceAll(':', '-')}-${shortId(run.id)}`;
  const file = shown(join(home ?? client.place.cwd, 'tests', `${name}.yaml`));
  if (existsSync(file)) throw refusal(`${file} exists already. Remove it to record the run again.`);
  const replacements: [string | undefined, string][] = [
    ...inputs.moved,
    ...stretches.flatMap((stretch) =>
      Object.entries(placesIn(upTo(stretch), run.skill)).map(([name, path]): [string | undefined, string] => [
        path,
        `\${${name}}`,
      ]),
    ),
    [folders?.project, relative(cwd, folders?.project ?? cwd)],
    [folders?.home, '~'],
  ];
  const fields = {
    skill: home ? undefined : run.skill,
    files: inputs.texts,
    fixtures: inputs.fixtures.size > 0 ? name : undefined,
  };
  const written = mapTexts(withoutEmpty({ ...fields, flags: common, turns }), scrubber(replacements));
  try {
    for (const [path, { bytes, mode }] of inputs.fixtures) put(join(dirname(file), name, path), bytes, mode);
    put(file, yamlOf(written));
  } catch (error) {
    throw failure(`cannot write ${file}: ${messageOf(error)}`);
  }
  const answers = stretches.slice(1).some(({ seq, prompt }) => {
    const asked = ofType(events.slice(0, seq), 'question.asked').at(-1);
    return asked?.data.kind === 'permission' && !isNo(prompt.text);
  });
  const needsTrust =
    !skill.trusted && (answers || grantAmong(flags.flat().filter((flag) => !flag.startsWith('--file'))));
  return {
    file,
    cautions: [
      ...inputs.cautions,
      ...lacksOf(skill, [...own, ...below], whole),
      ...(signatureIn(events, run) ? ['no case can sign, so this one ends at the approval that was signed.'] : []),
      ...(needsTrust ? ['this case grants what its run was allowed, so it needs "annal trust".'] : []),
    ],
  };
}

function pipedTo({ attachments }: Data<'prompt.received'>): string | undefined {
  const piped = attachments.find(({ file, folder }) => file === null && folder === undefined);
  return piped && unframed(piped);
}

/** The longest path goes first, since folders lie within each other. */
function scrubber(replacements: [string | undefined, string][]): (text: string) => string {
  const names = new Map(
    replacements.flatMap(([path, name]) =>
      path && path !== '/' && name
        ? [[path.replaceAll(' ', '\\ '), name.replaceAll(' ', '\\ ')] as const, [path, name] as const]
        : [],
    ),
  );
  const paths = [...names.keys()].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(`(?:${paths.map((path) => path.replace(/\W/g, '\\$&')).join('|')})(?![\\w-])`, 'g');
  return (text) => text.replace(pattern, (path) => names.get(path) ?? path);
}

function yamlOf(value: object): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list, above) {
      const holder = above.at(-1);
      list.flow = list.items.every(isScalar) && !(isPair(holder) && String(holder.key) === 'model');
    },
  });
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}

function put(path: string, content: string | Buffer, mode?: number): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content, { mode });
}
