// An editor's side of `annal acp`. All that it is sent must fit the protocol's own schema.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, onTestFinished } from 'vitest';
import { PACKAGE_ROOT } from '../../shared/installation.ts';
import { until } from './program.ts';

const SCHEMA = JSON.parse(
  readFileSync(join(PACKAGE_ROOT, 'node_modules/@agentclientprotocol/sdk/schema/v1/schema.json'), 'utf8'),
);
const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema({ $id: 'acp', $defs: SCHEMA.$defs });

function faultsOf(message, methods) {
  const method = message.method ?? methods.get(message.id);
  const fits = (name) => SCHEMA.$defs[name]['x-method'] === method && name.endsWith('Response') === !message.method;
  const validate = ajv.getSchema(`acp#/$defs/${message.error ? 'Error' : Object.keys(SCHEMA.$defs).find(fits)}`);
  return validate(message.error ?? message.params ?? message.result) ? [] : [{ message, errors: validate.errors }];
}

export async function startEditor(world, { flags = [], capabilities = {}, env = {} } = {}) {
  const run = world.start(['acp', ...flags], { stdin: null, cwd: world.root, env });
  const methods = new Map();
  const taken = new Set();
  const messages = () =>
    run.out
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const send = (message) => run.child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  onTestFinished(() => expect(messages().flatMap((message) => faultsOf(message, methods))).toEqual([]));
  const editor = {
    run,
    send,
    messages,
    sessionId: '',
    /** Gives the result, or else the error. */
    async request(method, params = {}) {
      const id = `e${methods.size}`;
      methods.set(id, method);
      send({ id, method, params: { sessionId: editor.sessionId, ...params } });
      const { result, error } = await until(method, () => messages().find((one) => one.id === id));
      return result ?? error;
    },
    async open(mcpServers = []) {
      editor.sessionId = (await editor.request('session/new', { cwd: world.cwd, mcpServers })).sessionId;
      world.session = editor.sessionId;
    },
    prompt: (text, ...more) => editor.request('session/prompt', { prompt: [{ type: 'text', text }, ...more] }),
    /** The next request that Annal makes. */
    async asked() {
      const request = await until('a question', () =>
        messages().find((one) => one.method && 'id' in one && !taken.has(one.id)),
      );
      taken.add(request.id);
      const reply = (result) => send({ id: request.id, result });
      return {
        ...request.params,
        id: request.id,
        reply,
        choose: (optionId) => reply({ outcome: { outcome: 'selected', optionId } }),
      };
    },
    updates: (kind) =>
      messages().flatMap(({ params }) => (params?.update?.sessionUpdate === kind ? [params.update] : [])),
    text: (voice = 'agent_message') =>
      editor
        .updates(`${voice}_chunk`)
        .map(({ content }) => content.text)
        .join(''),
    /** Each tool call as it now stands. */
    calls: () =>
      editor
        .updates('tool_call')
        .map((call) =>
          Object.assign(
            call,
            ...editor.updates('tool_call_update').filter((one) => one.toolCallId === call.toolCallId),
          ),
        ),
  };
  await editor.request('initialize', { protocolVersion: 1, clientCapabilities: capabilities });
  await editor.open();
  return editor;
}
