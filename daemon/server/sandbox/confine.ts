// Puts up the sandbox for one command, with its two sockets, and takes it down after it.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import type { Sandbox } from '../../../shared/events/session.ts';
import type { Environment } from '../../../shared/protocol/frames.ts';
import { shelvesOf } from '../../core/calls/policy.ts';
import type { CallRequest } from '../../core/calls/state.ts';
import { setupOf } from '../../core/session.ts';
import { realPath } from '../../files/real-path.ts';
import { Layout } from '../../tools/sandbox/layout.ts';
import { withoutCredentials } from '../../tools/sandbox/machine.ts';
import { reserve } from '../../tools/sandbox/protected.ts';
import { bridgeTo, startProxy } from '../../tools/sandbox/proxy.ts';
import {
  type Alias,
  endSandbox,
  HAS_MOUNTS,
  SOCKETS_INSIDE,
  sandboxArguments,
  workingSandbox,
} from '../../tools/sandbox/system.ts';
import type { Confined, ToolSandbox } from '../../tools/tool.ts';
import { clientScript, commandFolder } from '../effects/client-script.ts';
import { type EffectContext, heldBy, rootIdOf } from '../effects/context.ts';
import { secretsFor } from '../secrets.ts';
import { extraWritable, steadyPath } from './places.ts';
import { gitSettings, wishesFor } from './wishes.ts';

const BRIDGE_PORT = 3128;
const [SOCKET, PROXY_SOCKET] = ['annal.sock', 'proxy.sock'];

/** By the folder of their sockets. */
const running = new Map<string, Layout>();

function proxyVariables(port: number, sandbox: Sandbox): Environment {
  // Unless settings mean this machine by these names, they are the sandbox's own.
  const meansMachine = sandbox.allowed_domains.some((domain) => /^(localhost|127\.|\[?::1)/i.test(domain));
  const url = `http://127.0.0.1:${port}`;
  const values = { http_proxy: url, https_proxy: url, no_proxy: meansMachine ? '' : 'localhost,127.0.0.1,::1' };
  const both = Object.entries(values).flatMap(([name, value]) => [
    [name, value],
    [name.toUpperCase(), value],
  ]);
  return { ...Object.fromEntries(both), NODE_USE_ENV_PROXY: '1' };
}

function gitVariables(git: Map<string, string>): Environment {
  const passed = [...git].filter(([name]) => name !== 'core.hookspath');
  const pairs = passed.flatMap(([name, value], index) => [
    [`GIT_CONFIG_KEY_${index}`, name],
    [`GIT_CONFIG_VALUE_${index}`, value],
  ]);
  return { ...Object.fromEntries(pairs), GIT_CONFIG_COUNT: String(passed.length) };
}

/** A skill's secrets and parameters, and the variables that settings give, are meant for commands. */
function meantFor(call: CallRequest, context: EffectContext): string[] {
  const { sender, preparation } = heldBy(context);
  const owner = context.state.flow.runs.find(({ id }) => id === call.inline)?.skill;
  const given = { ...call.env, ...(owner && secretsFor(owner, sender)) };
  return [...Object.keys(given), ...preparation.scan.variables];
}

type Place = { sandbox: Sandbox; roots: string[]; aliases: Alias[]; output: string };

export async function confine(
  [{ line, cwd, env, files }, { over, atEnd }]: Parameters<NonNullable<ToolSandbox['confine']>>,
  { sandbox, roots, aliases, output }: Place,
  call: CallRequest,
  context: EffectContext,
): Promise<Confined> {
  const { state, home } = context;
  const { folders } = setupOf(state);
  const { sender } = heldBy(context);
  const writable = [...roots, ...extraWritable(sandbox)];
  const path = (env.PATH ?? '').split(delimiter).filter((folder) => folder !== commandFolder(home));
  const program = await workingSandbox(sender.env.PATH ?? '', writable);
  const git = await gitSettings(context, steadyPath(sender.env.PATH, writable));
  const wishes = await wishesFor({ line, path: path.join(delimiter), output, roots, git }, sandbox, context);

  over.throwIfAborted();
  // Not in the home, whose path may be too long for a socket.
  const sockets = realPath(mkdtempSync('/tmp/annal-sandbox-'));
  const release = reserve(wishes.reserved);
  atEnd(async (child) => {
    // A placeholder that is removed takes its guard along, so nothing may be left running by then.
    if (child) await endSandbox(child);
    running.delete(sockets);
    release();
    await rm(sockets, { recursive: true, force: true }).catch(() => {});
  });
  const inside = HAS_MOUNTS ? SOCKETS_INSIDE : sockets;
  writeFileSync(files.cwd, '');
  writeFileSync(join(sockets, 'annal'), clientScript(home, join(inside, SOCKET)), { mode: 0o700 });
  const own = { shown: [...wishes.shown, inside, files.command], writable: [...wishes.writable, files.cwd] };
  const layout = new Layout({ ...wishes, ...own }, [...running.values()]);
  running.set(sockets, layout);

  await context.serveCommand(join(sockets, SOCKET), { session: rootIdOf(state), call: call.id }, over);
  const where = HAS_MOUNTS ? { path: join(sockets, PROXY_SOCKET) } : { host: '127.0.0.1', port: 0 };
  const proxy = sandbox.allowed_domains.length > 0 ? await startProxy(where, sandbox, sender.env, over) : null;
  const bridge = proxy && HAS_MOUNTS ? bridgeTo(join(inside, PROXY_SOCKET), BRIDGE_PORT) : [];
  const tmp = HAS_MOUNTS ? '/tmp' : shelvesOf(folders).tmp;
  return {
    wrapper: [
      program,
      ...sandboxArguments({ layout, aliases, cwd: realPath(cwd), sockets, port: proxy?.port }),
      ...bridge,
    ],
    env: {
      ...withoutCredentials(env, meantFor(call, context)),
      ...gitVariables(git),
      ...(proxy && proxyVariables(proxy.port ?? BRIDGE_PORT, sandbox)),
      PATH: [inside, ...path].join(delimiter),
      TMPDIR: tmp,
      // The home cannot be written to.
      XDG_CACHE_HOME: join(tmp, '.cache'),
      npm_config_cache: join(tmp, '.cache/npm'),
    },
    refused: proxy?.refused ?? new Set(),
  };
}
