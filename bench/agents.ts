// How long subagents take together.
import { setTimeout as sleep } from 'node:timers/promises';
import { Subject, using } from './subject.ts';
import { median, type Row, timed } from './timing.ts';

const ROUNDS = 11;

/** The whole `-p` call, in which the parent's two replies come at once and each subagent's takes a second. */
export function subagents(count: number, target: number): Promise<Row[]> {
  return using(Subject.open(), async (subject) => {
    const { model } = subject;
    await subject.run(['-p', 'hi']);
    const times: number[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      const first = model.requests.length + 1;
      model.script.push(Array(count).fill({ name: 'Agent', input: { prompt: 'Take a second.' } }));
      model.hold = () => sleep(model.requests.length > first && model.requests.length <= first + count ? 1000 : 0);
      times.push(await timed(() => subject.run(['-p', 'go'])));
    }
    return [{ name: `${count} subagents of 1 s each`, unit: 'ms', value: median(times), target }];
  });
}
