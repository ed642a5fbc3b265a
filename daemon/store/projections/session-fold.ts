import type { Event } from '../../../shared/events/index.ts';
import type { SessionState } from '../../../shared/protocol/views.ts';
import { NO_PREVIOUS, type StoredEvent } from '../stored-event.ts';
import type { Projected } from './entry.ts';

const TITLE_CODE_POINTS = 80;

/** A row of the table `sessions`, less its `state`. */
export type SessionRecord = {
  id: string;
  name: string | null;
  cwd: string;
  title: string | null;
  updated: string;
  /** The event whose time that is. */
  updated_seq: number;
  last_seq: number;
  head: string;
  parent: string | null;
  owner: string | null;
  ephemeral: 0 | 1;
  question: string | null;
  /** Where that was asked, and when it expires. */
  asked_seq: number;
  expires: string | null;
  /** That of its latest context. */
  provider: string;
  /** The prompt that began its latest turn. */
  prompt_seq: number;
  active_turns: number;
  queued_prompts: number;
  /** The last event that came from an export, or 0 once the session has been resumed. */
  imported_seq: number;
  /** The latest `content.redacted`, or 0. */
  redacted_seq: number;
};

export function emptySession(id: string, importedSeq = 0): SessionRecord {
  return {
    id,
    name: null,
    cwd: '',
    title: null,
    updated: '',
    updated_seq: 0,
    last_seq: 0,
    head: NO_PREVIOUS,
    parent: null,
    owner: null,
    ephemeral: 0,
    question: null,
    asked_seq: 0,
    expires: null,
    provider: '',
    prompt_seq: 0,
    active_turns: 0,
    queued_prompts: 0,
    imported_seq: importedSeq,
    redacted_seq: 0,
  };
}

export function foldSession(session: SessionRecord, { stored, event }: Projected): SessionRecord {
  return {
    ...session,
    last_seq: stored.seq,
    head: stored.hash,
    updated: stored.time,
    updated_seq: stored.seq,
    ...changesByType(session, stored),
    ...(event && changesByPayload(session, event)),
  };
}

export function stateOf(session: SessionRecord): SessionState {
  if (session.imported_seq > 0) return 'idle';
  if (session.active_turns > 0 || session.queued_prompts > 0) return 'running';
  return session.question === null ? 'idle' : 'waiting';
}

function changesByType(session: SessionRecord, { type, seq }: StoredEvent): Partial<SessionRecord> {
  const dequeued = { queued_prompts: Math.max(0, session.queued_prompts - 1) };
  switch (type) {
    case 'prompt.received':
      return { queued_prompts: session.queued_prompts + 1 };
    case 'prompt.held':
    case 'prompt.dropped':
      return dequeued;
    case 'turn.started':
    case 'turn.resumed':
      return { ...dequeued, active_turns: 1 };
    case 'turn.paused':
    case 'turn.ended':
      return { active_turns: 0 };
    case 'question.answered':
    case 'question.closed':
      return { question: null, expires: null };
    case 'session.imported':
      return seq > session.imported_seq ? { imported_seq: 0 } : {};
    case 'job.ended':
      return { updated: session.updated, updated_seq: session.updated_seq };
    case 'content.redacted':
      // One redaction reaches many sessions, and must not change which of them `-c` continues.
      return { redacted_seq: seq, updated: session.updated, updated_seq: session.updated_seq };
    default:
      return {};
  }
}

function changesByPayload(session: SessionRecord, event: Event): Partial<SessionRecord> {
  switch (event.type) {
    case 'session.created':
      return {
        cwd: event.data.cwd,
        name: event.data.name,
        owner: event.data.owner ?? null,
        ephemeral: event.data.ephemeral ? 1 : 0,
      };
    case 'session.forked':
      return { parent: event.data.parent, name: event.data.name, ephemeral: event.data.ephemeral ? 1 : 0 };
    case 'session.imported':
    case 'setup.changed':
      return { cwd: event.data.cwd ?? session.cwd };
    case 'prompt.received':
      return session.ephemeral ? {} : { title: session.title ?? titleOf(event.data.text) };
    case 'prompt.dropped':
      return event.data.held ? { queued_prompts: session.queued_prompts } : {};
    case 'turn.started':
      return { prompt_seq: event.data.prompt };
    case 'context.opened':
      return { provider: event.data.model.provider };
    case 'question.asked':
      return {
        question: event.data.id,
        asked_seq: event.seq,
        expires: event.data.kind === 'approve' ? event.data.expires : null,
      };
    default:
      return {};
  }
}

function titleOf(prompt: string): string {
  const line = prompt.trim().replace(/\s+/g, ' ');
  return [...line.slice(0, 2 * TITLE_CODE_POINTS)].slice(0, TITLE_CODE_POINTS).join('');
}
