// A Messages server on loopback that gives one case's replies, so that its turns take the road that real ones do.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import * as z from 'zod';
import { failure } from '../../shared/errors.ts';
import type { ScriptedReply } from './case.ts';

const UNSCRIPTED: ScriptedReply = { text: '(no scripted reply)', calls: [] };

const Content = z.union([z.string(), z.array(z.object({ text: z.string().default('') }))]);
const Request = z.object({ model: z.string(), messages: z.array(z.object({ content: Content })) });

export class ScriptedModel {
  /** Those that the case's own session has yet to be given. */
  replies: ScriptedReply[] = [];
  /** Puts folders in the place of a reply's placeholders. */
  fillIn = async (reply: ScriptedReply): Promise<ScriptedReply> => reply;
  readonly #key = randomUUID();
  /** Subagents run side by side, so each has replies of its own, and is known by the task that it begins with. */
  readonly #awaited: { task: string; replies: ScriptedReply[] }[] = [];
  readonly #conversations = new Map<string, ScriptedReply[] | null>();
  readonly #server = createServer((request, response) => {
    this.#answer(request, response).catch(() => response.writeHead(400).end());
  });

  /** Returns the variables that lead a turn here. */
  async listen(): Promise<Record<string, string>> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    const address = this.#server.address();
    if (typeof address !== 'object' || !address) throw failure('cannot listen on 127.0.0.1 for the scripted model.');
    return { ANTHROPIC_BASE_URL: `http://127.0.0.1:${address.port}`, ANTHROPIC_API_KEY: this.#key };
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  #repliesFor(opening: string): ScriptedReply[] {
    if (!this.#conversations.has(opening)) {
      const at = this.#awaited.findIndex(({ task }) => opening.includes(task));
      this.#conversations.set(opening, at === -1 ? null : (this.#awaited.splice(at, 1)[0]?.replies ?? null));
    }
    return this.#conversations.get(opening) ?? this.replies;
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.headers['x-api-key'] !== this.#key) return void response.writeHead(401).end();
    const { model, messages } = Request.parse(await json(request));
    const content = messages[0]?.content ?? '';
    const opening = typeof content === 'string' ? content : content.map(({ text }) => text).join('\n');
    const reply = await this.fillIn(this.#repliesFor(opening).shift() ?? UNSCRIPTED);
    for (const { input, model: replies } of reply.calls) {
      if (replies) this.#awaited.push({ task: String(input.prompt).trim(), replies });
    }
    // The longest task is tried first, as a short one may be a part of it.
    this.#awaited.sort((a, b) => b.task.length - a.task.length);
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(streamOf(reply, model));
  }
}

function streamOf({ text, calls }: ScriptedReply, model: string): string {
  const id = (kind: string): string => `${kind}_${randomUUID().replaceAll('-', '')}`;
  const frame = (type: string, fields: object = {}): string =>
    `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
  const blocks = [
    ...(text
      ? [
          [
            { type: 'text', text: '' },
            { type: 'text_delta', text },
          ],
        ]
      : []),
    ...calls.map(({ call: name, input }) => [
      { type: 'tool_use', id: id('toolu'), name, input: {} },
      { type: 'input_json_delta', partial_json: JSON.stringify(input) },
    ]),
  ];
  const usage = { input_tokens: 0, output_tokens: 0 };
  return [
    frame('message_start', {
      message: { id: id('msg'), type: 'message', role: 'assistant', model, content: [], usage },
    }),
    ...blocks.flatMap(([content_block, delta], index) => [
      frame('content_block_start', { index, content_block }),
      frame('content_block_delta', { index, delta }),
      frame('content_block_stop', { index }),
    ]),
    frame('message_delta', { delta: { stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn' }, usage }),
    frame('message_stop'),
  ].join('');
}
