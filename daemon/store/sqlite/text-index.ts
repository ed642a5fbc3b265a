import type { Condition, Database } from '../sql/engine.ts';

const IDLE_MS = 1000;
const BUSY_MS = 10;
const TEXTS_AT_ONCE = 64;
const BYTES_AT_ONCE = 64 * 1024;
/** More would hardly narrow the candidates further. */
const TRIGRAMS = 16;

const MAY_HOLD = '(folded IS NULL OR instr(folded, ?) > 0)';

/** The index offers candidates, as do the texts that it has yet to take in. It knows nothing shorter than a trigram. */
export function containing(folded: string): Condition {
  const letters = [...folded].slice(0, TRIGRAMS + 2);
  const trigrams = letters.slice(2).map((_, start) => letters.slice(start, start + 3).join(''));
  if (trigrams.length === 0) return [MAY_HOLD, folded];
  return [
    `texts.id IN (SELECT rowid FROM text_index WHERE text_index MATCH ? UNION ALL SELECT id FROM texts WHERE indexed = 0)
     AND ${MAY_HOLD}`,
    trigrams.map((trigram) => `"${trigram.replaceAll('"', '""')}"`).join(' AND '),
    folded,
  ];
}

/** Feeds the full-text index in the background, so that no append waits for it. Returns what stops that. */
export function keepIndexing(db: Database): () => void {
  let timer: NodeJS.Timeout | null = setTimeout(step, IDLE_MS).unref();

  async function step(): Promise<void> {
    // A fault costs only speed, and the next append reports it.
    const indexed = await indexSome(db).catch(() => 0);
    timer &&= setTimeout(step, indexed > 0 ? BUSY_MS : IDLE_MS).unref();
  }

  return () => {
    if (timer) clearTimeout(timer);
    timer = null;
  };
}

async function indexSome(db: Database): Promise<number> {
  const waiting = `SELECT id FROM (
    SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS bytes_before
    FROM (SELECT id, octet_length(folded) AS bytes FROM texts WHERE indexed = 0 ORDER BY id LIMIT ${TEXTS_AT_ONCE})
  ) WHERE bytes_before < ${BYTES_AT_ONCE}`;
  // Looking first spares an idle daemon the write lock.
  if ((await db.all(waiting)).length === 0) return 0;
  return db.transaction((sql) => sql.run(`UPDATE texts SET indexed = 1 WHERE id IN (${waiting})`));
}
