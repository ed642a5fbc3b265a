// How long `annal test` takes.
import { Subject, using } from './subject.ts';
import { multiples, type Row, timed } from './timing.ts';

const FLOW = `metadata:
  annal.flow: |
    params: {file: {type: file}, goal: {type: string}}
    confirm: Report on {file}?`;

const CASE = `files: {data.csv: "a,b\\n1,2\\n"}
flags: [--permission-mode, acceptEdits]
turns:
  - {say: /report file=data.csv, expect: {missing: [goal]}}
  - {say: goal=trend, expect: {question: confirm}}
  - say: "yes"
    model: [{call: Write, input: {file_path: result.txt, content: rising}}, It is rising.]
    expect: {phase: done, sent: trend, called: [Write], files: {result.txt: rising}}
`;

export function scriptedCases(count: number, target: number): Promise<Row[]> {
  return using(Subject.open(), async (subject) => {
    subject.world.skill('report', 'Report on $file for $goal.', FLOW);
    for (let number = 0; number < count; number++)
      subject.world.write(`.claude/skills/report/tests/${number}.yaml`, CASE);
    await subject.run(['trust']);
    const [value = Number.NaN] = await multiples([() => timed(() => subject.run(['test']))], 3);
    return [{ name: `${count} scripted cases of three turns`, unit: 'x', value, target }];
  });
}
