import { createInterface } from 'node:readline';
import type { TurnOptions } from '../../shared/events/turn.ts';
import type { Target } from '../../shared/protocol/methods.ts';
import { printerFor } from '../formats/index.ts';
import { note, printAside } from '../io/output.ts';
import { type Envelope, sendPrompt } from '../turn/prompt.ts';

type Start = { target: Target; options: TurnOptions; prompt?: string; files: string[]; pick: boolean };

/** A conversation, a line a prompt. Returns the exit code. */
export async function runInteractive({ target, options, prompt, files, pick }: Start): Promise<number> {
  const lines = createInterface({ input: process.stdin, terminal: false })[Symbol.asyncIterator]();
  async function read(label: string): Promise<string | undefined> {
    printAside(label);
    return (await lines.next()).value;
  }

  let envelope: Envelope = { target: pick ? { ...target, resume: await read('Session: ') } : target, options, files };
  for (let text = prompt ?? (await read('> ')); text !== undefined && text !== '/exit'; text = await read('> ')) {
    if (text.trim() === '') continue;
    const { result } = await sendPrompt(text, envelope, printerFor({ outputFormat: 'text' }));
    if (result.session_id !== null) envelope = { target: { resume: result.session_id }, options };
  }
  if (envelope.target?.resume) note(`To resume: annal -r ${envelope.target.resume}`);
  return 0;
}
