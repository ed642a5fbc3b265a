import { messageOf } from '../../shared/errors.ts';
import type { Client } from '../connection/client.ts';
import { ConnectionLost } from '../connection/connection.ts';
import { warn } from '../terminal/output.ts';

/** A wait may outlast many daemons, and the request is sent to each in turn. */
export async function patiently<T>(client: Client, send: (via: Client) => Promise<T>): Promise<T> {
  await client.connect();
  let told = '';
  const observer = client.observer((cause) => {
    const why = cause === null || cause instanceof ConnectionLost ? told : messageOf(cause);
    if (why !== told) warn(`${why} Still waiting.`);
    told = why;
  });
  return send(observer).finally(() => observer.close());
}
