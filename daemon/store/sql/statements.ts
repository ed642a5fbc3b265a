import type { Condition, Sql, Value } from './engine.ts';

// Few enough that every size of statement can stay prepared.
const ROWS_PER_INSERT = 32;

export const placeholders = (values: readonly unknown[]): string => values.map(() => '?').join(', ');

export function* batches<T>(items: readonly T[], size: number): Generator<T[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}

/** Joins the conditions that apply with AND. */
export function allOf(...conditions: (Condition | false)[]): Condition {
  const given = conditions.filter((condition) => condition !== false);
  return [given.map(([sql]) => `(${sql})`).join(' AND ') || 'TRUE', ...given.flatMap(([, ...values]) => values)];
}

export const startsWith = (column: string, prefix: string): Condition => [
  `substr(${column}, 1, ?) = ?`,
  prefix.length,
  prefix,
];

/** Every row has the columns of the first. With `key`, a row replaces the one that has the same values there. */
export async function insertRows(
  sql: Sql,
  table: string,
  rows: readonly Record<string, Value>[],
  key?: string[],
): Promise<void> {
  const columns = Object.keys(rows[0] ?? {});
  const row = `(${placeholders(columns)})`;
  const conflict = key ? onConflict(key, columns) : '';
  for (const batch of batches(rows, ROWS_PER_INSERT)) {
    await sql.run(
      `INSERT INTO ${table} (${columns}) VALUES ${batch.map(() => row)} ${conflict}`,
      ...batch.flatMap((values) => columns.map((column) => values[column] ?? null)),
    );
  }
}

function onConflict(key: string[], columns: string[]): string {
  const changes = columns.filter((column) => !key.includes(column)).map((column) => `${column} = excluded.${column}`);
  return `ON CONFLICT (${key}) DO ${changes.length > 0 ? `UPDATE SET ${changes}` : 'NOTHING'}`;
}
