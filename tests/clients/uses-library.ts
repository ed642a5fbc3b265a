// scripts/check-install.sh compiles and runs this against an installed package.
import { connect, type TurnResult } from 'annal';

async function main(): Promise<void> {
  const annal = await connect();
  const turn = annal.prompt('/apple 4127', { model: 'echo' });
  for await (const item of turn) if (item.kind === 'delta') console.log(item.text);
  const { runs }: TurnResult = await turn.result;
  const { phase } = await annal.run({ run: runs[0]?.id ?? '' });
  console.log(phase.toUpperCase(), (await annal.sessions()).length);
  annal.close();
  // @ts-expect-error There is no such mode.
  annal.prompt('hi', { permission_mode: 'reckless' });
  // @ts-expect-error It needs a session.
  await annal.status().catch(() => {});
  // @ts-expect-error A run's id is text.
  console.log(runs[0]?.id * 2);
}

void main();
