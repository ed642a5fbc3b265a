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
  /** Attached and spilled files, which need no permission to read. */
  readable: string[];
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
  readable: [],
  seen: [],
  warned: [],
  spend: NO_SPEND,
};

function withReadable(workspace: Workspace, paths: (string | undefined)[]): Workspace {
  const added = paths.filter((path) => path !== undefined);
  if (added.length === 0) return workspace;
  return { ...workspace, readable: [...new Set([...workspace.readable, ...added])].slice(-REMEMBERED_FILES) };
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
      return { ...workspace, cwd: event.data.cwd, shellCwd: null, granted: [], readable: [], seen: [] };
    case 'setup.changed': {
      const setup = workspace.setup ? Object.assign({ ...workspace.setup }, event.data) : Setup.parse(event.data);
      return { ...workspace, setup, cwd: setup.cwd, shellCwd: event.data.cwd ? null : workspace.shellCwd };
    }
    case 'prompt.received':
      return withReadable(
        workspace,
        event.data.attachments.flatMap(({ file, spill }) => [file?.real_path, spill?.path]),
      );
    case 'notice.given': {
      const isWarning = workspace.setup?.warnings.includes(event.data.text);
      return isWarning ? { ...workspace, warned: [...workspace.warned, event.data.text] } : workspace;
    }
    case 'question.answered':
      return { ...workspace, granted: [...workspace.granted, ...event.data.granted] };
    case 'tool.finished': {
      const { cwd = workspace.shellCwd, file, spill } = event.data;
      return withSeen(withReadable({ ...workspace, shellCwd: cwd }, [spill?.path]), file);
    }
    case 'model.responded':
      return { ...workspace, spend: addSpend(workspace.spend, event.data) };
    default:
      return workspace;
  }
}
