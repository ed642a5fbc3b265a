import type { Scratch, Snapshot } from '../event-store.ts';
import type { Engine } from './engine.ts';
import { insertRows } from './statements.ts';

export function scratchIn({ db, write }: Engine): Scratch {
  return {
    async appendScratch(session, epoch, request, text) {
      await write(session, epoch, async (sql) => {
        const [last] = await sql.all<{ piece: number | null }>(
          'SELECT max(piece) AS piece FROM scratch WHERE session = ? AND request = ?',
          session,
          request,
        );
        // As JSON, because a piece may end in the middle of a character.
        await insertRows(sql, 'scratch', [
          { session, request, piece: (last?.piece ?? 0) + 1, text: JSON.stringify(text) },
        ]);
      });
    },

    async replaceScratch(session, epoch, request, text) {
      const row = { session, request, piece: 1, text: JSON.stringify(text) };
      await write(session, epoch, (sql) => insertRows(sql, 'scratch', [row], ['session', 'request', 'piece']));
    },

    async readScratch(session, request) {
      const pieces = await db.all<{ text: string }>(
        'SELECT text FROM scratch WHERE session = ? AND request = ? ORDER BY piece',
        session,
        request,
      );
      return pieces.map(({ text }) => String(JSON.parse(text))).join('');
    },

    saveSnapshot: (session, { seq, build, state }) =>
      db.transaction(async (sql) => {
        // An update, for its lock: no scrub or delete can come between this check and the write.
        const current = await sql.run(
          'UPDATE sessions SET last_seq = last_seq WHERE id = ? AND ? BETWEEN redacted_seq AND last_seq',
          session,
          seq,
        );
        if (current > 0) await insertRows(sql, 'snapshots', [{ session, seq, build, state }], ['session']);
      }),

    async loadSnapshot(session, build) {
      const [snapshot] = await db.all<Snapshot>(
        'SELECT seq, build, state FROM snapshots WHERE session = ? AND build = ?',
        session,
        build,
      );
      return snapshot ?? null;
    },
  };
}
