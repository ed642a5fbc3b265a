import { createHash } from 'node:crypto';
import type { Data, Event } from '../../shared/events/index.ts';
import { Setup } from '../../shared/events/session.ts';
import { ALL_LINES, type Lines, NO_LINES, type Todo } from '../../shared/events/tool.ts';
import type { HashedFile } from '../../shared/events/values.ts';
import { addSpend, NO_SPEND, type Spend } from '../../shared/usage.ts';

const REMEMBERED_FILES = 1000;

/** A file as the session last saw it, and the lines of it that the model has not been shown. */
export type SeenFile = HashedFile & { unread: Lines[] };

/** What holds across turns, apart from the conversation and its runs. */
export type Workspace = {
  cwd: string;
  setup: Setup | null;
  /** Where the next Bash call starts, if not in `cwd`. */
  shellCwd: string | null;
  /** Rules that the user allowed for this session. */
  granted: string[];
  /** Attached files by real path, and spilled text by blob. Reading them needs no permission. */
  attached: string[];
  spilled: string[];
  seen: SeenFile[];
  /** The set-up's warnings that the user has been given. */
  warned: string[];
  todos: Todo[];
  spend: Spend;
};

export const EMPTY_WORKSPACE: Workspace = {
  cwd: '',
  setup: null,
  shellCwd: null,
  granted: [],
  attached: [],
  spilled: [],
  seen: [],
  warned: [],
  todos: [],
  spend: NO_SPEND,
};

function remember(known: string[], more: (string | undefined)[]): string[] {
  const added = more.filter((one) => one !== undefined);
  return added.length === 0 ? known : [...new Set([...known, ...added])].slice(-REMEMBERED_FILES);
}

function without(gap: Lines, shown: Lines): Lines[] {
  const before = { from: gap.from, to: Math.min(gap.to ?? shown.from, shown.from) };
  const after = shown.to === null ? [] : [{ from: Math.max(gap.from, shown.to), to: gap.to }];
  return [before, ...after].filter(({ from, to }) => to === null || from < to);
}

function withSeen(seen: SeenFile[], file: HashedFile, shown: Lines): SeenFile[] {
  const known = seen.find(({ path, sha256 }) => path === file.path && sha256 === file.sha256);
  const unread = (known?.unread ?? [ALL_LINES]).flatMap((gap) => without(gap, shown));
  return [...seen.filter(({ path }) => path !== file.path), { ...file, unread }].slice(-REMEMBERED_FILES);
}

/** The first release did not record it, so its Read counts only where the result is the very file. */
function shownBy({ shown, name, file, parts: [part] }: Data<'tool.finished'>): Lines {
  if (shown) return shown;
  const isFile = part?.type === 'text' && createHash('sha256').update(part.text).digest('hex') === file?.sha256;
  return isFile || name === 'Write' ? ALL_LINES : NO_LINES;
}

export function evolveWorkspace(workspace: Workspace, event: Event): Workspace {
  switch (event.type) {
    case 'session.created':
      return { ...workspace, cwd: event.data.cwd };
    case 'session.forked':
      return { ...workspace, granted: [] };
    case 'session.imported':
      return { ...workspace, cwd: event.data.cwd, shellCwd: null, granted: [], attached: [], seen: [] };
    case 'setup.changed': {
      const setup = workspace.setup ? Object.assign({ ...workspace.setup }, event.data) : Setup.parse(event.data);
      return { ...workspace, setup, cwd: setup.cwd, shellCwd: event.data.cwd ? null : workspace.shellCwd };
    }
    case 'prompt.received': {
      const { attachments } = event.data;
      const attached = remember(
        workspace.attached,
        attachments.map(({ file }) => file?.real_path),
      );
      return {
        ...workspace,
        attached,
        seen: attachments.reduce(
          (seen, { file, whole }) =>
            file && whole ? withSeen(seen, { path: file.real_path, sha256: file.sha256 }, ALL_LINES) : seen,
          workspace.seen,
        ),
        spilled: remember(
          workspace.spilled,
          attachments.map(({ spill }) => spill?.blob),
        ),
      };
    }
    case 'notice.given': {
      const isWarning = workspace.setup?.warnings.includes(event.data.text);
      return isWarning ? { ...workspace, warned: [...workspace.warned, event.data.text] } : workspace;
    }
    case 'question.answered':
      // A project's grants come through the set-up, so that they can be revoked.
      return event.data.for_project
        ? workspace
        : { ...workspace, granted: [...workspace.granted, ...event.data.granted] };
    case 'tool.finished': {
      const { cwd = workspace.shellCwd, file, spill } = event.data;
      const seen = file ? withSeen(workspace.seen, file, shownBy(event.data)) : workspace.seen;
      return { ...workspace, shellCwd: cwd, seen, spilled: remember(workspace.spilled, [spill?.blob]) };
    }
    case 'hook.ended':
      return { ...workspace, spilled: remember(workspace.spilled, [event.data.spill?.blob]) };
    case 'todos.changed':
      return { ...workspace, todos: event.data.todos };
    case 'run.restarted':
      return event.data.forget ? { ...workspace, todos: [] } : workspace;
    case 'agent.progressed':
    case 'model.responded':
      return { ...workspace, spend: addSpend(workspace.spend, event.data) };
    default:
      return workspace;
  }
}
