import { join } from 'node:path';
import { Cluster } from '../tests/postgres/cluster.ts';
import { Subject, using } from './subject.ts';
import { type Row, timed } from './timing.ts';

const CLIENTS = 8;
const TURNS = 100;

/** The same clients, each in a session of its own, spread over more and more daemons. */
export async function postgres(): Promise<Row[]> {
  const cluster = await Cluster.create();
  const rows: Row[] = [];
  try {
    for (const daemons of [1, 2, 4]) {
      const ms = await using(
        Subject.open(null, { ANNAL_DATABASE_URL: await cluster.createDatabase() }),
        async (subject) => {
          const homes = Array.from({ length: CLIENTS }, (_, client) => ({
            ANNAL_HOME: join(subject.world.root, `home-${client % daemons}`),
          }));
          for (const env of homes) await subject.run(['-p', 'hi'], env);
          return timed(() => Promise.all(homes.map((env) => subject.converse(TURNS, { env }))));
        },
      );
      rows.push({
        name: `PostgreSQL, ${daemons} daemon${daemons > 1 ? 's' : ''}`,
        unit: 'turns/s',
        value: (CLIENTS * TURNS * 1000) / ms,
      });
    }
  } finally {
    await cluster.remove();
  }
  return rows;
}
