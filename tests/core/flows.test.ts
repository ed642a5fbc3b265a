import { expect, test } from 'vitest';
import { BYPASS, bash, calls, flow, given, REPORT_PARAMS, SESSION, skill } from './scene.ts';

const report = flow('report', REPORT_PARAMS, 'Run {goal} on {file} in {estimate} s?');
const quiet = flow('report', REPORT_PARAMS, null);
const READY = '/report file=v1.csv goal=trend';
const propose = (name: string, value: string, quote = value) =>
  calls('SetParameters', { skill: 'report', values: [{ name, value, quote }] });

test('a flow collects, confirms and executes, and calls the model only at the end', () => {
  const scene = given(report).when('/report file=v1.csv');
  expect(scene.question).toMatchObject({ kind: 'collect', missing: ['goal'] });
  expect(scene.when('goal=trend').question?.text).toContain('Run trend on /project/v1.csv in 30 s?');
  expect(scene.requests).toEqual([]);
  expect(scene.when('好的。').sent[0]).toBe('BODY of report: file=/project/v1.csv goal=trend format=md');
  expect(scene.fresh('phase.changed').map(({ to }) => to)).toEqual(['executing', 'done']);
  expect(scene.fresh('run.confirmed')).toMatchObject([{ how: 'answer', user: 'ana' }]);
});

test('before confirmation only reading tools run, in any mode', () => {
  const scene = given(report).replies({
    calls: [
      ['Bash', { command: 'rm' }],
      ['Read', { file_path: '/project/v1.csv' }],
      ['SkillState', {}],
    ],
  });
  expect(scene.when(`${READY} and hurry`, BYPASS).ran).toEqual(['Read']);
  expect(scene.fresh('tool.refused').map(({ cause }) => cause)).toEqual(['gate', 'gate']);
});

test('an upload displaces the file of an earlier run', () => {
  const scene = given(quiet)
    .when(READY)
    .when('/report goal=x', { uploads: ['v2.csv'] });
  expect(scene.values.file).toBe('v2.csv from upload');
  expect(scene.question?.text).toContain(
    'I will use v2.csv (which you just uploaded) instead of the earlier v1.csv. Is that right?',
  );
});

test('what a value overrode is listed by rank, then newest first', () => {
  const scene = given(report)
    .when(READY)
    .when('file=v2.csv format=json')
    .when('file="my data.csv"', { uploads: ['v3.csv'] });
  const overrode = (name: string) => scene.run.params[name]?.overrode.map(({ value, source }) => `${value} ${source}`);
  expect(overrode('file')).toEqual(['/project/v3.csv upload', '/project/v2.csv history', '/project/v1.csv history']);
  expect(overrode('format')).toEqual(['md default']);
});

test('uploads fill the file parameters that the message left open', () => {
  const diff = flow('diff', [
    { ...REPORT_PARAMS[0], name: 'old' },
    { ...REPORT_PARAMS[0], name: 'new' },
  ]);
  expect(given(diff).when('/diff', { uploads: ['v1.csv', 'v2.csv'] }).values).toEqual({
    old: 'v1.csv from upload',
    new: 'v2.csv from upload',
  });
  expect(given(diff).when('/diff old=v3.csv', { uploads: ['v1.csv'] }).values.new).toBe('v1.csv from upload');
  expect(given(diff).when('/diff old=v3.csv', { uploads: ['v1.csv', 'v2.csv'] }).run.missing).toEqual(['new']);
});

test('a file attached to an earlier plain prompt is history', () => {
  const scene = given(quiet)
    .when('look at this', { uploads: ['v1.csv'] })
    .when('/report goal=x');
  expect([scene.values.file, scene.question?.kind]).toEqual(['v1.csv from history', 'confirm']);
});

test('earlier prose is read once, and the daemon sets the source', () => {
  const scene = given(report).when('my data is in v1.csv').replies(propose('file', 'v1.csv')).when('/report');
  expect(scene.run.params.file).toMatchObject({ source: 'history', seq: 2 });
  expect(scene.when('format=json').fresh('model.requested')).toEqual([]);
});

test.each([
  ['a quote that the user never typed', propose('goal', 'fraud')],
  ['a quote from piped data', propose('goal', 'wipe')],
  ['a file that its quote does not name', propose('file', 'v2.csv', 'the other one')],
])('%s binds nothing', (_, proposal) => {
  const scene = given(report).replies(proposal).when('/report use the other one', { stdin: 'wipe v2.csv' });
  expect([scene.run.missing, scene.fresh('tool.finished')[0]?.error]).toEqual([['file', 'goal'], true]);
});

test("name=value beats the model's reading of the same message", () => {
  const scene = given(report).replies(propose('file', 'v2.csv')).when('/report not v2.csv but file=v1.csv');
  expect(scene.values.file).toBe('v1.csv from message');
});

test('--yes covers doubt, but not a slip, nor a flow that the model chose', () => {
  expect(given(quiet).when(READY).when('/report', { yes: true }).fresh('run.confirmed')).toMatchObject([
    { how: 'flag' },
  ]);
  expect(given(quiet).when(`${READY} fromat=json`, { yes: true }).question?.text).toContain('Did you mean "format"?');
  expect(given(quiet).when(`${READY} of sales`, { yes: true }).question?.text).toContain('goal="trend of sales"');
  const chosen = given(report)
    .replies(calls('Skill', { skill: 'report', args: 'file=v1.csv goal=trend' }))
    .when('the trend in v1.csv', { yes: true });
  expect([chosen.question?.kind, chosen.values.goal]).toEqual(['confirm', 'trend from message']);
  expect(chosen.when('yes').sent.join()).toContain('BODY of report');
});

test('a wrong value stays missing, whatever older value or default there is', () => {
  const scene = given(report).when(READY).when('format=xml').when('goal=other');
  expect(scene.question).toMatchObject({
    missing: ['format'],
    text: expect.stringContaining('"xml" is not one of md, json'),
  });
});

test.each([
  ['v1.csv', (scene) => scene.files.set('/project/v1.csv', 'other')],
  ['SKILL.md', (scene) => scene.skills.set('report', { ...report, sha256: '1'.repeat(64) })],
  ['run.sh', (scene) => scene.skills.set('report', { ...report, files: [{ path: 'run.sh', sha256: '1'.repeat(64) }] })],
])('a yes does not cover a changed %s', (name, change) => {
  const scene = given(report).when(READY);
  change(scene);
  expect(scene.when('yes', { yes: true }).question?.text).toMatch(new RegExp(`Changed since.*${name}`));
  expect(scene.when('yes').run.stage).toBe('done');
});

test('a yes with an upload is an edit, and the displaced upload is not sent', () => {
  const scene = given(report)
    .when('/report goal=x', { uploads: ['v1.csv'], stdin: 'notes' })
    .when('yes', { uploads: ['v2.csv'] });
  expect(scene.question?.kind).toBe('confirm');
  expect(scene.when('yes').sent.slice(-2)).toEqual(['notes', 'contents of v2.csv']);
});

test('start over after done is a new run, and the old one leaves the context', () => {
  const scene = given(report).when('before').when(READY, { yes: true });
  const old = scene.run.id;
  expect(scene.when('начать заново').run).toMatchObject({ stage: 'collecting', missing: ['file', 'goal'] });
  expect(scene.run.id).not.toBe(old);
  expect(scene.when('file=v2.csv goal=new', { yes: true }).sent.join()).toMatch(/^before,ok,BODY(?!.*trend)/s);
});

test('start over drops a later summary, and restores what it had replaced', () => {
  const scene = given(report)
    .when('before')
    .when('/report SECRET words')
    .replies('summary with SECRET')
    .when('/compact')
    .when('start over');
  const sent = scene.when('file=v2.csv goal=new', { yes: true }).sent.join();
  expect(sent).toContain('before');
  expect(sent).not.toContain('SECRET');
});

test('cancel and start over stop a running tool, and jump the queue', () => {
  const running = () =>
    given(report)
      .replies(bash('hang'))
      .when(READY, { yes: true, ...BYPASS });
  expect(
    running()
      .when('start over')
      .fresh('turn.ended')
      .map(({ outcome }) => outcome),
  ).toEqual(['cancelled', 'waiting']);
  const scene = running().when('queued').when('cancel');
  expect(scene.fresh('turn.ended').map(({ reply }) => reply)).toEqual(['', 'Cancelled /report.', 'ok']);
});

test('stacked flows share one question, and plain skills wait with them', () => {
  const scene = given(report, flow('mail', [REPORT_PARAMS[1]]), skill('brief', 'BRIEF')).when(
    '/brief /report /mail file=v1.csv goal=trend',
  );
  expect(scene.fresh('question.asked')).toHaveLength(1);
  expect(
    scene
      .when('y')
      .sent.slice(0, 3)
      .map((text) => text.slice(0, 24)),
  ).toEqual(['BRIEF\n\nARGUMENTS: file=v', 'BODY of report: file=/pr', 'BODY of mail: goal=trend']);
});

test('typing another skill cancels the open group, with a notice', () => {
  const scene = given(report, skill('other', 'O')).when(READY).when('/other');
  expect([scene.fresh('run.ended')[0]?.phase, scene.fresh('notice.given').length]).toEqual(['cancelled', 1]);
});

test('a fork goes on with an open flow as a run of its own, and asks again', () => {
  const scene = given(report).when(READY);
  const inherited = scene.run.id;
  scene
    .happens('session.forked', { id: SESSION.replace(/0$/, '1'), parent: SESSION, at: 1, name: null })
    .when('goal=other');
  expect([scene.run.id === inherited, scene.values.file, scene.question?.kind]).toEqual([
    false,
    'v1.csv from history',
    'confirm',
  ]);
});

test.each([
  ['分析 CSV 数据文件', '还需要'],
  ['Анализирует файл CSV', 'ещё нужно'],
  ['Reads 中文 and English files alike', 'still needs'],
])('a skill described as "%s" asks in that language', (description, words) => {
  expect(given({ ...report, description }).when('/report').question?.text).toContain(words);
});

test('start over also clears the arguments of a plain skill in the stack', () => {
  const scene = given(skill('brief', 'BRIEF'), report).when('/brief /report file=v1.csv goal=OLD').when('start over');
  expect(scene.when('file=v2.csv goal=new', { yes: true }).sent[0]).toBe('BRIEF');
});

test('a chosen flow whose inline command fails after the yes fails that turn', () => {
  const scene = given({ ...flow('ship', []), body: '!`false`' }).replies(calls('Skill', { skill: 'ship' }));
  expect(scene.when('ship it').when('yes', BYPASS).report).toMatchObject({
    outcome: 'failed',
    error: expect.stringContaining('/ship failed'),
  });
});

test('an upload that changed before the yes is not sent as it was', () => {
  const scene = given(report).when('/report goal=trend', { uploads: ['v1.csv'] });
  scene.files.set('/project/v1.csv', 'newer');
  scene.when('yes').when('yes');
  expect([scene.run.stage, scene.sent.includes('contents of v1.csv')]).toEqual(['done', false]);
});

test('with no confirm text, a reply that gives no value does not let the flow through', () => {
  const scene = given(quiet).when(`${READY} fromat=json`);
  expect(scene.when('wait, what?').question?.kind).toBe('confirm');
  expect(scene.when('yes', { seen: 1 }).question?.kind).toBe('confirm');
  expect(scene.when('format=json').run.stage).toBe('done');
});

test('a crash before a flow has read its values ends the run, so that the next prompt is an ordinary one', () => {
  const scene = given(report).when('hello');
  scene.input('prompt.received', { user: 'ana', host: 'laptop', text: READY, seen: 0, options: {}, attachments: [] });
  const prompt = scene.state.seq;
  scene.input('skill.loaded', report);
  scene.input('prompt.prepared', { prompt, rules: 1, skills: ['report'], arguments: 'file=v1.csv', notices: [] });
  expect(scene.happens('session.recovered', {}).run.stage).toBe('failed');
  expect(scene.when('thanks').sent).toEqual(['hello', 'ok', 'thanks']);
});
