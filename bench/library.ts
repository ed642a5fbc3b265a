// How long a turn takes through the library.
import { createRequire } from 'node:module';
import { Subject, using } from './subject.ts';
import { multiples, type Row, timed } from './timing.ts';

const LOOP = 20;

/** Each turn is a new session, and they follow one another. */
export function libraryTurn(target: number): Promise<Row[]> {
  return using(Subject.open(), async (subject) => {
    await subject.run(['daemon', 'start']);
    const { connect }: typeof import('../client/library/index.ts') = createRequire(import.meta.url)('annal');
    const annal = await connect(subject.world);
    const loop = async (): Promise<void> => {
      for (let turns = 0; turns < LOOP; turns++) {
        const { exit, result } = await annal.prompt('hi').result;
        if (exit !== 0) throw new Error(result);
      }
    };
    const [value = Number.NaN] = await multiples([async () => (await timed(loop)) / LOOP]);
    annal.close();
    return [{ name: 'A turn through the library, in a loop', unit: 'x', value, target }];
  });
}
