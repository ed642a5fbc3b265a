// The Agent Client Protocol's methods, each handed to a session.
import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import { Readable } from 'node:stream';
import { isatty } from 'node:tty';
import * as acp from '@agentclientprotocol/sdk';
import { isRefusal, messageOf, refusal } from '../../shared/errors.ts';
import { clip } from '../../shared/escape.ts';
import type { TurnOptions } from '../../shared/events/turn.ts';
import { VERSION } from '../../shared/installation.ts';
import type { Place } from '../connection/address.ts';
import { Client } from '../connection/client.ts';
import { print, STDIN, warn } from '../terminal/output.ts';
import { MODE_OPTION, modeNamed, modeState } from './modes.ts';
import { mcpConfigOf } from './prompt.ts';
import { EditorSession } from './session.ts';

const [INVALID_PARAMS, INTERNAL_ERROR, NOT_FOUND] = [-32602, -32603, -32002];

const INTRODUCTION: acp.InitializeResponse = {
  protocolVersion: acp.PROTOCOL_VERSION,
  agentInfo: { name: 'annal', title: 'Annal', version: VERSION },
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    mcpCapabilities: { http: true },
    sessionCapabilities: { list: {} },
  },
  authMethods: [],
};

/** Of any error but its own, the SDK would say only "Internal error". */
function explained<Context, Result>(handle: (context: Context) => Promise<Result>, refused = INVALID_PARAMS) {
  return (context: Context): Promise<Result> =>
    handle(context).catch((error: unknown) => {
      throw new acp.RequestError(isRefusal(error) ? refused : INTERNAL_ERROR, messageOf(error));
    });
}

/** Serves one editor until it closes standard input. Running turns go on, and questions stay open. */
export async function serveEditor(env: Place['env'], flags: TurnOptions): Promise<void> {
  const clients = new Map<string, Client>();
  const sessions = new Map<string, EditorSession>();
  let hasForms = false;

  function clientIn(cwd: string): Client {
    const client = clients.get(cwd) ?? new Client({ cwd, env });
    clients.set(cwd, client);
    return client;
  }

  function open(id: string, { cwd, mcpServers }: acp.NewSessionRequest): EditorSession {
    if (!isAbsolute(cwd) || !statSync(cwd, { throwIfNoEntry: false })?.isDirectory())
      throw refusal(`"cwd" must be the absolute path of a directory, and "${clip(cwd)}" is none.`);
    const configs = [...(flags.mcp_config ?? []), ...mcpConfigOf(mcpServers)];
    const options = { ...flags, mcp_config: configs.length > 0 ? configs : undefined, stays: true };
    const session = new EditorSession({ id, editor: connection.client, hasForms }, clientIn(cwd), options);
    sessions.get(id)?.close();
    sessions.set(id, session);
    return session;
  }

  function opened(id: string): EditorSession {
    const session = sessions.get(id);
    if (!session) throw refusal(`session ${clip(id)} is not open here. Send session/new or session/load first.`);
    return session;
  }

  async function load(params: acp.LoadSessionRequest): Promise<acp.LoadSessionResponse> {
    const { id } = await clientIn('/').request('status', { session: params.sessionId });
    if (id !== params.sessionId) throw refusal(`session/load needs the whole id, which is ${id}.`);
    const session = open(id, params);
    await session.replay();
    return modeState(session.mode);
  }

  async function list({ cwd }: acp.ListSessionsRequest): Promise<acp.ListSessionsResponse> {
    const folder = cwd && (await realpath(cwd).catch(() => cwd));
    const found = (await clientIn('/').request('sessions', {})).filter((one) => !folder || one.cwd === folder);
    return {
      sessions: found.map((one) => ({
        sessionId: one.id,
        cwd: cwd || one.cwd,
        title: one.name ?? one.title,
        updatedAt: one.updated,
      })),
    };
  }

  async function prompt({ params, signal }: acp.AgentRequestContext<acp.PromptRequest>): Promise<acp.PromptResponse> {
    const session = opened(params.sessionId);
    // The signal also fires as the editor leaves, which cancels nothing.
    signal.addEventListener('abort', () => setImmediate(() => connection.signal.aborted || session.cancel()));
    return { stopReason: await session.prompt(params.prompt) };
  }

  async function configure(params: acp.SetSessionConfigOptionRequest): Promise<acp.SetSessionConfigOptionResponse> {
    if (params.configId !== MODE_OPTION)
      throw refusal(`there is no option "${clip(params.configId)}". The only one is "${MODE_OPTION}".`);
    const mode = modeNamed(String(params.value));
    await opened(params.sessionId).useMode(mode);
    return { configOptions: modeState(mode).configOptions };
  }

  if (isatty(STDIN)) warn('this command is for an editor to start, and now waits for its JSON. Ctrl-D leaves.');
  const stdout = new WritableStream<Uint8Array>({ write: (bytes) => print(Buffer.from(bytes)) });
  const connection: acp.AgentConnection = acp
    .agent({ name: 'annal' })
    .onRequest('initialize', ({ params }) => {
      hasForms = Boolean(params.clientCapabilities?.elicitation?.form);
      return INTRODUCTION;
    })
    .onRequest(
      'session/new',
      explained(async ({ params }) => {
        const sessionId = randomUUID();
        const session = open(sessionId, params);
        await session.readMode();
        // An editor drops updates of a session whose id it has yet to learn.
        setImmediate(() => session.offerSkills());
        return { sessionId, ...modeState(session.mode) };
      }),
    )
    .onRequest(
      'session/load',
      explained(({ params }) => load(params), NOT_FOUND),
    )
    .onRequest(
      'session/list',
      explained(({ params }) => list(params)),
    )
    .onRequest('session/prompt', explained(prompt))
    .onRequest(
      'session/set_mode',
      explained(async ({ params }) => opened(params.sessionId).useMode(modeNamed(params.modeId))),
    )
    .onRequest(
      'session/set_config_option',
      explained(({ params }) => configure(params)),
    )
    .onNotification('session/cancel', ({ params }) => sessions.get(params.sessionId)?.cancel())
    .connect(acp.ndJsonStream(stdout, Readable.toWeb(process.stdin)));

  for (const signal of ['SIGTERM', 'SIGHUP']) process.once(signal, () => connection.close());
  await connection.closed;
  await Promise.all([...sessions.values()].map((session) => session.leave()));
  if (connection.signal.reason instanceof acp.MessageTooLargeError)
    throw refusal(`the editor sent a message of over ${acp.DEFAULT_MAX_MESSAGE_BYTES / 2 ** 20} MB. Attach less.`);
}
