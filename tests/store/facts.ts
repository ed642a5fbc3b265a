import type { Data, Fact } from '../../shared/events/index.ts';
import { NO_USAGE } from '../../shared/usage.ts';

export const PERSON = { user: 'ada', host: 'desk' };
export const SKILL_BLOB = 'b'.repeat(64);
export const RUN = 'aaaa000000000001';
export const QUESTION = 'cccc000000000001';

const report = (prompt: number): Data<'turn.ended'> => ({
  prompt,
  outcome: 'done',
  reply: '',
  error: null,
  steps: 1,
  usage: NO_USAGE,
  cost_usd: 0,
  denials: [],
  runs: [],
});

const byDaemon = <T extends Fact['type']>(type: T, data: Data<T>) => ({ type, actor: 'daemon' as const, data });

export const created = (cwd = '/project', name: string | null = null): Fact =>
  byDaemon('session.created', { cwd, name });
export const createdBy = (owner: string): Fact => byDaemon('session.created', { cwd: '/project', name: null, owner });
export const agentStarted = (agent: string): Fact =>
  byDaemon('agent.started', { agent, call: 'call', type: 'Explore', description: '', background: false });
export const resumedImport = (cwd: string): Fact => byDaemon('session.imported', { cwd });
export const moved = (cwd: string): Fact => byDaemon('setup.changed', { cwd });
export const notice = (text: string): Fact => byDaemon('notice.given', { text });
export const turnStarted = (prompt: number): Fact => byDaemon('turn.started', { prompt });
export const turnPaused = (prompt: number): Fact => byDaemon('turn.paused', report(prompt));
export const turnEnded = (prompt: number): Fact => byDaemon('turn.ended', report(prompt));
export const dropped = (prompt: number): Fact => byDaemon('prompt.dropped', { prompt, cause: 'cancelled', reason: '' });
export const asked = (): Fact => byDaemon('question.asked', { id: QUESTION, kind: 'collect', text: '?', missing: [] });
export const approvalAsked = (expires: string | null): Fact =>
  byDaemon('question.asked', {
    id: QUESTION,
    kind: 'approve',
    text: '?',
    run: RUN,
    step: 'signoff',
    signers: null,
    expires,
  });
export const answered = (): Fact =>
  byDaemon('question.answered', { ...PERSON, id: QUESTION, prompt: 1, answer: 'yes', granted: [] });
export const closed = (): Fact => byDaemon('question.closed', { id: QUESTION });
export const expanded = (text: string): Fact =>
  byDaemon('skill.expanded', { run: RUN, skill: 'report', text, context: 1 });
export const redacted = (): Fact => byDaemon('content.redacted', { ...PERSON, events: [] });

export const forked = (id: string, parent: string, at: number, name: string | null = null): Fact =>
  byDaemon('session.forked', { id, parent, at, name });

export const prompt = (text: string): Fact => ({
  type: 'prompt.received',
  actor: 'user',
  data: { ...PERSON, text, seen: 0, options: {}, attachments: [] },
});

export const reply = (text: string, more: Partial<Data<'model.responded'>> = {}): Fact => ({
  type: 'model.responded',
  actor: 'model',
  data: {
    text,
    calls: [],
    stop: 'end',
    usage: NO_USAGE,
    context: 1,
    request: 1,
    purpose: 'reply',
    cost_usd: 0,
    runs: [],
    ...more,
  },
});

export const spilled = (blob: string): Fact => ({
  type: 'tool.finished',
  actor: 'tool',
  data: { context: 1, call: 'call', name: 'Bash', parts: [], error: false, spill: { blob, path: '/spill' } },
});

export const runStarted = (more: Partial<Data<'run.started'>> = {}): Fact =>
  byDaemon('run.started', {
    run: RUN,
    invocation: RUN,
    skill: 'report',
    skill_sha256: SKILL_BLOB,
    blob: SKILL_BLOB,
    path: '/skills/report/SKILL.md',
    files: [],
    invoked_by: 'user',
    arguments: '',
    phase: 'executing',
    state: {},
    call: null,
    ...more,
  });

export const executing = (run: string): Fact =>
  byDaemon('phase.changed', { run, skill: 'report', from: 'confirming', to: 'executing' });

export const runEnded = (run = RUN, phase: 'done' | 'failed' = 'done'): Fact =>
  byDaemon('run.ended', { run, skill: 'report', phase, reason: null });

export const runResumed = (run = RUN): Fact => byDaemon('run.resumed', { ...PERSON, run, prompt: 1 });

export const stateSaved = (values: Record<string, unknown>, actor: 'tool' | 'model' = 'tool'): Fact => ({
  type: 'state.saved',
  actor,
  data: { run: RUN, skill: 'report', cleared: false, values },
});

const CALL = { context: 1, call: 'call_1', name: 'Tool' };

export const toolStarted = (input: Record<string, unknown>): Fact =>
  byDaemon('tool.started', { ...CALL, input, inline: null, permit: 'mode' });

export const toolFinished = (text: string): Fact =>
  byDaemon('tool.finished', { ...CALL, parts: [{ type: 'text', text }], error: false });
