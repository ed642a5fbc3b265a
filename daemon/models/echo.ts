import * as z from 'zod/mini';
import type { ReplyDraft } from './reply-draft.ts';

/** Echo's requests are written as for Chat Completions, without images. */
const Body = z.object({ messages: z.array(z.object({ role: z.string(), content: z.nullable(z.string()) })) });

/** Says the user's messages since the last reply, a line at a time. */
export function echo(body: Buffer, draft: ReplyDraft): void {
  const { messages } = Body.parse(JSON.parse(body.toString()));
  const recent = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  const said = recent.filter(({ role }) => role === 'user').map(({ content }) => content);
  for (const line of said.join('\n').split(/(?<=\n)/)) draft.addText(line);
}
