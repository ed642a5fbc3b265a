// /diff, /undo, /redo and /rewind.
import { isRefusal } from '../../../shared/errors.ts';
import { glimpse } from '../../../shared/escape.ts';
import type { Results } from '../../../shared/protocol/methods.ts';
import { count, namedFiles } from '../../../shared/wording.ts';
import { newCommandId } from '../../connection/client.ts';
import { type Block, note } from '../../conversation/view.ts';
import { choicePicker, Picker } from '../picker.ts';
import type { CommandContext } from './command-context.ts';

/** Every frame compares every line that is shown. */
const MOST = { characters: 100_000, files: 50, leftOut: 10 };

type Command = (context: CommandContext, argument: string) => Promise<Block[]>;
type Changes = Results['diff'];

/** A copy exists only once it has a prompt, and until then its parent stands for it. */
function ofSession(name: string, run: (context: CommandContext, session: string) => Promise<Block[]>): Command {
  return async (context, argument) => {
    if (argument) return [note('error', `/${name} takes nothing after it.`)];
    const { sender, show } = context;
    await sender.sent;
    const session = sender.session?.id ?? sender.target.resume;
    if (session === undefined) return [note('info', 'The session begins with your first prompt.')];
    show([]);
    return run(context, session);
  };
}

function fileList({ files, left_out }: Changes): Block[] {
  const rows = files.slice(0, MOST.files).map(({ change, path }) => [change, path]);
  if (files.length > MOST.files) rows.push(['', `and ${files.length - MOST.files} more`]);
  const leftOut = note('aside', `Not covered: ${namedFiles(left_out, MOST.leftOut)}`);
  return [
    rows.length > 0 ? { kind: 'table', rows } : note('info', 'No file that checkpoints hold has changed.'),
    ...(left_out.length > 0 ? [leftOut] : []),
  ];
}

export const diff = ofSession('diff', async ({ client }, session) => {
  let text = '';
  const changes = await client.request('diff', { session }, (item) => {
    if (item.kind === 'text' && text.length <= MOST.characters) text += item.text;
  });
  const rest = text.length > MOST.characters ? [note('aside', `For the rest: annal diff ${session}`)] : [];
  const shown: Block[] = text ? [{ kind: 'diff', text: text.slice(0, MOST.characters) }] : [];
  return [...shown, ...rest, ...fileList(changes)];
});

/** Null if files have changed since, and the user keeps them. */
async function restore(
  { pick, show }: CommandContext,
  request: (params: { command: string; force?: true }) => Promise<Changes>,
): Promise<Changes | null> {
  try {
    return await request({ command: newCommandId() });
  } catch (error) {
    // Of the daemon's refusals, only those that protect a file's contents have that way out.
    if (!isRefusal(error) || !error.message.includes('--force')) throw error;
    show([
      note('notice', error.message.replace(/^nothing was changed, since there/, 'There').replace(/\n.*--force.*$/, '')),
    ]);
  }
  const choices = { keep: ['No', 'touch nothing'], force: ['Yes', 'overwrite or remove those files'] } as const;
  const chosen = await pick(choicePicker('Force it?', choices));
  return chosen === 'force' ? request({ command: newCommandId(), force: true }) : null;
}

const told = (changes: Changes | null): Block[] =>
  changes ? fileList(changes) : [note('info', 'Nothing was touched.')];

export const undo = ofSession('undo', async (context, session) =>
  told(await restore(context, (params) => context.client.request('undo', { ...params, session }))),
);

export const redo = ofSession('redo', async (context, session) =>
  told(await restore(context, (params) => context.client.request('redo', { ...params, session }))),
);

/** The prompts that began a turn, newest first, each with the `seq` of that beginning. */
async function turnsOf({ client }: CommandContext, session: string): Promise<{ seq: number; text: string }[]> {
  const prompts = new Map<number, string>();
  const turns: { seq: number; text: string }[] = [];
  await client.request('log', { session }, (item) => {
    if (item.kind !== 'event') return;
    const { seq, type, data } = item.event;
    if (type === 'prompt.received' && !data.options.leaves && !data.resume)
      prompts.set(seq, data.options.shell ? `!${data.text}` : data.text);
    const text = type === 'turn.started' && prompts.get(data.prompt);
    if (text) turns.push({ seq, text });
  });
  return turns.reverse();
}

export const rewind = ofSession('rewind', async (context, session) => {
  const { client, sender, pick, show, fork } = context;
  if (sender.isRunning) return [note('error', 'A turn is running. Let it end, or stop it with Esc, and then rewind.')];
  const turns = await turnsOf(context, session);
  if (turns.length === 0) return [note('info', 'There is no earlier prompt.')];
  const entries = turns.map(({ seq, text }) => ({ value: String(seq), label: glimpse(text), searched: text }));
  const picked = await pick(new Picker('Rewind to before', entries));
  const turn = turns.find(({ seq }) => String(seq) === picked);
  if (!turn) return told(null);

  const to = turn.seq - 1;
  show([note('info', `Since "${glimpse(turn.text)}":`)]);
  const since = await client.request('diff', { session, to }).catch((error: unknown) => {
    if (isRefusal(error)) return error;
    throw error;
  });
  show(since instanceof Error ? [note('info', since.message)] : fileList(since));
  const changed = since instanceof Error ? 0 : since.files.length;
  const conversation = ['The conversation', 'in a copy of this session; the files stay'] as const;
  const files = ['The files', `${count(changed, 'file')}; the conversation stays`] as const;
  const both = ['Both', 'the files and the conversation'] as const;
  const what = await pick(choicePicker('Restore', changed > 0 ? { both, conversation, files } : { conversation }));
  if (what === null) return told(null);

  const undoAll = () => restore(context, (params) => client.request('undo', { ...params, session, to }));
  const changes = what === 'conversation' ? undefined : await undoAll();
  if (changes === null || what === 'files') return told(changes ?? null);
  await fork({ resume: session, fork: true, at: turn.seq }, turn.text);
  return changes ? [note('info', 'The files are as they were then:'), ...fileList(changes)] : [];
});
