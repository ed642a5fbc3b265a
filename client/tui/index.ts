import { setTimeout as sleep } from 'node:timers/promises';
import { refusal } from '../../shared/errors.ts';
import type { TurnOptions } from '../../shared/events/turn.ts';
import type { Target } from '../../shared/protocol/methods.ts';
import { startDaemon } from '../connection/daemon-control.ts';
import { workingDirectory } from '../connection/handshake.ts';
import { printLines } from '../io/output.ts';
import { Chat } from './chat.ts';
import { pickSession } from './picker.ts';
import { Screen } from './screen.ts';
import type { Conversation } from './session/conversation.ts';
import { Line } from './session/line.ts';
import { openingOf } from './session/opening.ts';

type Start = { target: Target; options: TurnOptions; prompt?: string; files: string[]; pick: boolean };

/** How long leaving waits for a prompt that is still on its way. */
const SENDING_MS = 5000;

/** The terminal UI. Returns the exit code. */
export async function runInteractive(start: Start): Promise<number> {
  if (process.env.TERM === 'dumb') throw refusal('this terminal cannot move its cursor (TERM=dumb). Use -p PROMPT.');
  if (start.target.answer !== undefined && !start.prompt) throw refusal('--answer needs the answer, as the prompt.');
  // Only now does this build replace another's daemon.
  await startDaemon();
  const screen = new Screen();
  const conversation = await converse(screen, start).finally(() => screen.close());
  if (conversation) printLines(farewell(conversation));
  return conversation ? 0 : 130;
}

/** Null if the user was to pick a session, and picked none. */
async function converse(screen: Screen, { prompt, pick, ...start }: Start): Promise<Conversation | null> {
  const line = new Line('always');
  const cwd = workingDirectory();
  const resume = pick ? await picked(screen, line, cwd) : start.target.resume;
  if (resume === null) return null;
  const target = { ...start.target, resume };
  const chat = new Chat({ ...start, screen, line, cwd: target.cwd ?? cwd }, await openingOf(line, target, cwd));
  screen.show(chat);
  if (prompt?.trim()) chat.submit({ text: prompt.trim(), target });
  await chat.left;
  await Promise.race([chat.close(), sleep(SENDING_MS)]);
  return chat.conversation;
}

async function picked(screen: Screen, line: Line, cwd: string): Promise<string | null> {
  const sessions = await line.insist('sessions', {});
  if (sessions.length === 0) throw refusal('there is no session to resume yet. Start one with annal.');
  return pickSession(screen, sessions, cwd);
}

function farewell({ watch }: Conversation): string[] {
  if (!watch) return [];
  const { turn, question } = watch.present;
  const standing = turn ? 'The turn goes on. ' : question ? 'The question stays open. ' : '';
  return [`${standing}To resume: annal -r ${watch.id}`];
}
