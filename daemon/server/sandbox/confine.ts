// Puts up the sandbox for one command, with its two sockets, and takes it down after it.
import { addAbortListener } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { delimiter, isAbsolute, join } from 'node:path';
import type { Sandbox } from '../../../shared/events/session.ts';
import type { Environment } from '../../../shared/protocol/frames.ts';
import { shelvesOf } from '../../core/calls/policy.ts';
import type { CallRequest } from '../../core/calls/state.ts';
import { setupOf } from '../../core/session.ts';
import { realPath } from '../../files/real-path.ts';
import { isInside } from '../../tools/locate.ts';
import { Layout } from '../../tools/sandbox/layout.ts';
import { withoutCredentials } from '../../tools/sandbox/machine.ts';
import { reserve } from '../../tools/sandbox/protected.ts';
import { BRIDGE, startProxy } from '../../tools/sandbox/proxy.ts';
import { type Alias, HAS_MOUNTS, sandboxArguments, workingSandbox } from '../../tools/sandbox/system.ts';
import type { Confined, ToolSandbox } from '../../tools/tool.ts';
import { clientScript, commandFolder } from '../effects/client-script.ts';
import { type EffectContext, heldBy } from '../effects/context.ts';
import { secretsFor } from '../secrets.ts';
import { extraWritable } from './places.ts';
import { gitSettings, wishesFor } from './wishes.ts';

const BRIDGE_PORT = 3128;

const running = new Set<Layout>();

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

export type Place = { sandbox: Sandbox; roots: string[]; aliases: Alias[]; output: string };

export async function confine(
  [{ line, cwd, env, files }, over]: Parameters<NonNullable<ToolSandbox['confine']>>,
  { sandbox, roots, aliases, output }: Place,
  call: CallRequest,
  context: EffectContext,
): Promise<Confined> {
  const { state, home } = context;
  const { folders, descent } = setupOf(state);
  const { sender } = heldBy(context);
  const writable = [...roots, ...extraWritable(sandbox)];
  const path = (env.PATH ?? '').split(delimiter).filter((folder) => folder !== commandFolder(home));
  // The daemon runs git outside, so it must be none that a command has put there.
  const steady = path.filter(
    (folder) => isAbsolute(folder) && existsSync(folder) && writable.every((root) => !isInside(realPath(folder), root)),
  );
  const program = await workingSandbox(sender.env.PATH ?? '', writable);
  const git = await gitSettings(context, steady.join(delimiter));
  const wishes = await wishesFor({ line, path: path.join(delimiter), output, roots, git }, sandbox, context);

  over.throwIfAborted();
  // Not in the home, whose path may be too long for a socket.
  const sockets = realPath(mkdtempSync('/tmp/annal-sandbox-'));
  const [socket, proxySocket] = [join(sockets, 'annal.sock'), join(sockets, 'proxy.sock')];
  const release = reserve(wishes.reserved);
  writeFileSync(files.cwd, '');
  writeFileSync(join(sockets, 'annal'), clientScript(home, socket), { mode: 0o700 });
  const own = { shown: [...wishes.shown, sockets, files.command], writable: [...wishes.writable, files.cwd] };
  const layout = new Layout({ ...wishes, ...own }, [...running]);
  running.add(layout);
  addAbortListener(over, () => {
    rmSync(sockets, { recursive: true, force: true });
    running.delete(layout);
    release();
  });

  await context.serveCommand(socket, { session: descent?.root ?? state.id, call: call.id }, over);
  const where = HAS_MOUNTS ? { path: proxySocket } : { host: '127.0.0.1', port: 0 };
  const proxy = sandbox.allowed_domains.length > 0 ? await startProxy(where, sandbox, sender.env, over) : null;
  const bridge = proxy && HAS_MOUNTS ? [process.execPath, '-e', BRIDGE, proxySocket, String(BRIDGE_PORT)] : [];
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
      PATH: [sockets, ...path].join(delimiter),
      TMPDIR: tmp,
      // The home cannot be written to.
      XDG_CACHE_HOME: join(tmp, '.cache'),
      npm_config_cache: join(tmp, '.cache/npm'),
    },
    refused: proxy?.refused ?? new Set(),
  };
}
