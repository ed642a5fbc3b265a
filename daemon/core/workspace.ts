import type { Event } from '../../shared/events/index.ts';
import { Setup } from '../../shared/events/session.ts';
import type { HashedFile } from '../../shared/events/values.ts';
import { addSpend, NO_SPEND, type Spend } from '../../shared/usage.ts';

const REMEMBERED_FILES = 1000;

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
  /** Files as the session last saw them. */
  seen: HashedFile[];
  /** The set-up's warnings that the user has been given. */
  warned: string[];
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
  spend: NO_SPEND,
};

function remember(known: string[], more: (string | undefined)[]): string[] {
  const added = more.filter((one) => one !== undefined);
  return added.length === 0 ? known : [...new Set([...known, ...added])].slice(-REMEMBERED_FILES);
}

function withSeen(workspace: Workspace, file: HashedFile | undefined): Workspace {
  if (!file) return workspace;
  const others = workspace.seen.filter(({ path }) => path !== file.path);
  return { ...workspace, seen: [...others, file].slice(-REMEMBERED_FILES) };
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
      return { ...workspace, granted: [...workspace.granted, ...event.data.granted] };
    case 'tool.finished': {
      const { cwd = workspace.shellCwd, file, spill } = event.data;
      return withSeen({ ...workspace, shellCwd: cwd, spilled: remember(workspace.spilled, [spill?.blob]) }, file);
    }
    case 'model.responded':
      return { ...workspace, spend: addSpend(workspace.spend, event.data) };
    default:
      return workspace;
  }
}
