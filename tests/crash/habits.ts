// What the clients do, over and over until the daemon dies, and how the model answers them.

import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Question } from '../../shared/events/question.ts';
import type { Item } from '../../shared/protocol/methods.ts';
import { spell } from '../support/model-reply.ts';
import type { Script, SeenRequest } from '../support/model-server.ts';
import { look, READING_SERVER } from '../support/reading-server.ts';
import type { World } from '../support/world.ts';
import { addReleaseFlows } from './releaser.ts';
import { tracedCommand } from './traces.ts';
import type { Line, Witness } from './witness.ts';

const PAUSE_MS = 15;
const THINKING_MS = 120;
const FLOW = `metadata:
  annal.flow: |
    params:
      file: {type: file}
    confirm: Go on with {file}?`;

export const answerTo = ({ kind }: Question): string => (kind === 'collect' ? 'file=data.csv' : 'yes');

const answering =
  (prompt: string) =>
  async (witness: Witness, line: Line): Promise<void> => {
    const { result } = await witness.say(line, prompt);
    if (!result.question) throw new Error(`"${prompt}" led to no question`);
    await sleep(THINKING_MS);
    await witness.say(line, answerTo(result.question));
  };

function queueing(witness: Witness, line: Line): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const onFrame = (item: Item): void => {
      line.onFrame?.(item);
      if (item.kind === 'accepted')
        Promise.all([witness.say(line, 'second'), witness.say(line, 'third')]).then(resolve, reject);
    };
    witness.say({ ...line, onFrame }, 'do-stream').catch(reject);
  });
}

export const HABITS = {
  plain: (witness, line) => witness.say(line, 'hello').then(() => sleep(PAUSE_MS)),
  stream: (witness, line) => witness.say(line, 'do-stream'),
  queue: queueing,
  tool: (witness, line) => witness.say(line, 'do-tool', { permission_mode: 'bypassPermissions' }),
  longTool: (witness, line) => witness.say(line, 'long do-tool', { permission_mode: 'bypassPermissions' }),
  together: (witness, line) =>
    witness.say(line, 'do-together', { permission_mode: 'bypassPermissions', mcp_config: [READING_SERVER] }),
  permission: answering('do-tool'),
  flow: answering('/survey file=data.csv'),
  ask: answering('do-ask'),
} satisfies Record<string, (witness: Witness, line: Line) => Promise<unknown>>;
export type Habit = keyof typeof HABITS;

async function trickle(request: SeenRequest, response: ServerResponse): Promise<void> {
  const pieces = Array.from({ length: 10 }, () => `${randomUUID().slice(0, 8)} é😀 `);
  const answer = { pieces, calls: [], thinking: undefined, cutOff: false, usage: { input: 1, output: 1 } };
  const { opening, closing } = spell(answer, request);
  response.setHeader('content-type', 'text/event-stream');
  for (const event of opening.split(/(?<=\n\n)/)) {
    response.write(event);
    await sleep(PAUSE_MS);
  }
  response.end(closing);
}

const newCallId = (): string => `toolu_${randomUUID().slice(0, 13)}`;

/** Reads that finish out of order, a command that must wait for them, and reads that must wait for it. */
function callsTogether(): Script['calls'] {
  const id = newCallId();
  return [
    look(newCallId(), 80),
    { name: 'Grep', input: { pattern: 'a' } },
    { name: 'Read', input: { file_path: 'data.csv' } },
    look(newCallId(), 40),
    { name: 'Bash', id, input: { command: tracedCommand(id, false) } },
    look(newCallId(), 60),
    look(newCallId(), 30),
  ];
}

function replyTo(request: SeenRequest): Script {
  const said = request.said.at(-1) ?? '';
  if (said.endsWith('do-stream') || said.includes('do-notes'))
    return { raw: (response) => void trickle(request, response) };
  if (said.endsWith('do-together')) return { calls: callsTogether() };
  if (said.endsWith('do-ask'))
    return { calls: [{ name: 'AskUserQuestion', input: { questions: [{ question: 'Shall I?' }] } }] };
  if (!said.endsWith('do-tool')) return { text: 'Done.', thinking: 'A signature covers the history.' };
  const id = newCallId();
  const command = tracedCommand(id, said.endsWith('long do-tool'));
  return { text: 'Running it.', calls: [{ name: 'Bash', id, input: { command } }] };
}

export function furnish(world: World): void {
  world.skill('survey', 'Survey $file.', FLOW);
  addReleaseFlows(world);
  world.write('data.csv', 'a,b\n');
  world.model.otherwise = replyTo;
}
