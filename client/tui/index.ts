import { setTimeout as sleep } from 'node:timers/promises';
import { refusal } from '../../shared/errors.ts';
import type { TurnOptions } from '../../shared/events/turn.ts';
import type { Target } from '../../shared/protocol/methods.ts';
import type { Client } from '../connection/client.ts';
import { printLines } from '../terminal/output.ts';
import { Chat, type Opening } from './chat.ts';
import { sessionPicker } from './picker.ts';
import type { PromptSender } from './prompt-sender.ts';
import { Screen } from './screen.ts';

export type Start = { target: Target; options: TurnOptions; prompt?: string; files: string[]; pick: boolean };

/** How long leaving waits for a prompt that is still on its way. */
const SENDING_MS = 5000;

/** The terminal UI. Returns the exit code. */
export async function runInteractive(client: Client, start: Start): Promise<number> {
  if (process.env.TERM === 'dumb') throw refusal('this terminal cannot move its cursor (TERM=dumb). Use -p PROMPT.');
  if (start.target.answer !== undefined && !start.prompt) throw refusal('--answer needs the answer, as the prompt.');
  // Before the terminal is taken over, since starting a daemon may take a while.
  await client.connect();
  const screen = new Screen();
  const sender = await chatUntilLeft(client, screen, start).finally(() => screen.close());
  if (sender) printLines(farewell(sender));
  return sender ? 0 : 130;
}

/** Null if the user was to pick a session, and picked none. */
async function chatUntilLeft(
  client: Client,
  screen: Screen,
  { prompt, pick, ...start }: Start,
): Promise<PromptSender | null> {
  const resume = pick ? await picked(client, screen) : start.target.resume;
  if (resume === null) return null;
  const target = { ...start.target, resume };
  const { session_id, cwd } = await client.request('locate', { target: { ...target, answer: undefined } });
  const chat = new Chat({ ...start, screen, client, cwd }, openingOf(target, session_id ?? undefined));
  screen.show(chat);
  if (prompt?.trim()) chat.submit({ text: prompt.trim(), target });
  await chat.left;
  await Promise.race([chat.close(), sleep(SENDING_MS)]);
  return chat.sender;
}

async function picked(client: Client, screen: Screen): Promise<string | null> {
  const sessions = await client.request('sessions', {});
  if (sessions.length === 0) throw refusal('there is no session to resume yet. Start one with annal.');
  const picker = sessionPicker(sessions, client.place.cwd);
  screen.show(picker);
  return picker.chosen;
}

function farewell({ session, later }: PromptSender): string[] {
  if (!session) return [];
  const { turn, question, jobs } = session.conversation;
  const standing = turn ? 'The turn goes on. ' : question ? 'The question stays open. ' : '';
  return [
    ...later.map(({ text, typed = text }) => `Not sent: ${typed}`),
    ...[...jobs].map((job) => `A job goes on. To stop it: annal jobs ${session.id} --stop ${job}`),
    `${standing}To resume: annal -r ${session.id}`,
  ];
}

/** Settles which session the flags mean. A new one, or a copy, exists only once it has a prompt. */
function openingOf(flags: Target, id: string | undefined): Opening {
  const target = { ...flags, resume: id, continue: undefined, answer: undefined };
  if (flags.fork && id === undefined) throw refusal('--fork-session needs a session to copy. Name one with -r.');
  if (flags.fork) return { session: null, target, remark: `Your first prompt goes to a copy of ${id}.` };
  if (id !== undefined || !flags.continue) return { session: id ?? null, target };
  return { session: null, target, remark: 'This directory has no session yet, so a new one begins.' };
}
