import { setTimeout as sleep } from 'node:timers/promises';
import { BYPASS } from '../tests/support/replies.ts';
import { git } from '../tests/support/repository.ts';
import { Subject, using } from './subject.ts';
import { multiples, type Row, timed } from './timing.ts';

/** Half of what a turn with a command that might change files takes, over one with a command that only reads. */
export function checkpoint(files: number, target: number): Promise<Row[]> {
  return using(Subject.open(), async (subject) => {
    const { world, model } = subject;
    for (let number = 0; number < files; number++)
      world.write(`src/${number % 500}/${number}.txt`, `file ${number}\n`.padEnd(4000, 'text '));
    git(world, 'init');
    git(world, 'add', '.');
    // A file is looked at twice for as long as it is new.
    await sleep(2000);
    const turn = (command: string) => async (): Promise<number> => {
      model.script.push([{ name: 'Bash', input: { command } }]);
      return timed(() => subject.run(['-p', 'go', '-c', ...BYPASS]));
    };
    const { session_id } = JSON.parse((await subject.run(['-p', 'hi', '--output-format', 'json'])).out);
    const [changing, reading] = [turn('eval :'), turn('true')];
    const first = await changing();
    await reading();
    const trees = (await world.events(session_id)).filter(
      (event) => event.type === 'checkpoint.taken' && event.data.tree,
    );
    if (trees.length !== 2) throw new Error(`The two turns took ${trees.length} checkpoints, and not 2.`);
    const [value = Number.NaN] = await multiples([async () => ((await changing()) - (await reading())) / 2], 21);
    return [
      { name: `A checkpoint of ${files.toLocaleString('en')} unchanged files`, unit: 'x', value, target },
      { name: 'The turn that takes the first one', unit: 'ms', value: first },
    ];
  });
}
