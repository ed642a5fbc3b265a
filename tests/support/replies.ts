import type { SeenRequest } from './model-server.ts';

export const BYPASS = ['--permission-mode', 'bypassPermissions'];
export const NEVER = new Promise(() => {});

export const call = (name: string, input: object) => ({ calls: [{ name, input }] });
export const bash = (command: string) => call('Bash', { command });
export const agent = (prompt: string, more = {}) => call('Agent', { description: prompt, prompt, ...more });
export const together = (...replies: { calls: { name: string; input: object }[] }[]) => ({
  calls: replies.flatMap(({ calls }) => calls),
});

/** Replies for sessions that run side by side: each takes the next of those listed under its first message. */
export const byTask = (scripts: Record<string, unknown[]>) => (request: SeenRequest) =>
  scripts[request.messages[0].text]?.shift() ?? 'ok';
