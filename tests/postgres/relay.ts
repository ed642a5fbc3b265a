import { connect, createServer, type Socket } from 'node:net';
import { onTestFinished } from 'vitest';
import { listenOnLoopback } from './cluster.ts';

/** `lose-reply`: the server gets the bytes, and then the connection breaks. `freeze`: it gets all but their end, and then silence. */
type Fault = 'lose-reply' | 'freeze';

export type Relay = {
  url: string;
  /** Resolves when the next bytes from a client that hold `text` have met with the fault. */
  when(text: string, fault: Fault): Promise<void>;
  /** Breaks every connection, and lets new ones through again. */
  reset(): void;
};

/** Stands between a daemon and a test's cluster, as a network that can fail. */
export async function relayTo(databaseUrl: string): Promise<Relay> {
  const target = new URL(databaseUrl);
  const sockets = new Set<Socket>();
  let armed: { text: string; fault: Fault; met(): void } | undefined;
  let frozen = false;

  const server = createServer((client) => {
    const database = connect(Number(target.port), target.hostname);
    for (const socket of [client, database]) sockets.add(socket.setNoDelay().on('error', () => undefined));
    client.on('close', () => frozen || database.end());
    database.on('close', () => frozen || client.destroy());
    database.on('data', (bytes) => frozen || client.write(bytes));
    client.on('data', (bytes) => {
      const hit = armed && bytes.includes(armed.text) ? armed : undefined;
      if (!frozen) database.write(hit?.fault === 'freeze' ? bytes.subarray(0, -20) : bytes);
      if (!hit) return;
      if (hit.fault === 'freeze') frozen = true;
      else client.destroy();
      armed = undefined;
      hit.met();
    });
  });

  function reset(): void {
    frozen = false;
    for (const socket of sockets) socket.destroy();
  }

  const url = new URL(databaseUrl);
  url.port = String(await listenOnLoopback(server));
  onTestFinished(() => {
    reset();
    server.close();
  });
  const when: Relay['when'] = (text, fault) =>
    new Promise((met) => {
      armed = { text, fault, met };
    });
  return { url: url.href, when, reset };
}
