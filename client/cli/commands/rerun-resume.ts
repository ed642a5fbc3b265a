import { type Command, Option } from 'commander';
import { AnnalError } from '../../../shared/errors.ts';
import type { Item, ParamsOf } from '../../../shared/protocol/methods.ts';
import type { TurnEnd } from '../../../shared/protocol/views.ts';
import { FILES_DIFFER } from '../../../shared/wording.ts';
import { type Client, newCommandId } from '../../connection/client.ts';
import { warn } from '../../terminal/output.ts';
import { addNewSessionFlags, type NewSessionFlags, targetOf } from '../arguments/session-flags.ts';
import { addOutputFlags, addTurnFlags, type TurnFlags, turnOptions } from '../arguments/turn-flags.ts';
import { folder } from '../arguments/values.ts';
import { itemsFor, printerFor } from '../print/printer.ts';
import { watchTurn } from '../print/turn.ts';
import { readData } from '../stdin.ts';
import { examples, requireYes, runArgument } from './parts.ts';

type RerunFlags = NewSessionFlags & TurnFlags & { currentSkills?: true };

export function defineRerun(command: Command, client: Client): void {
  command
    .description('run a skill again, live, in a fork made just before that run')
    .addArgument(runArgument())
    .option('--current-skills', "use today's skill and scripts instead of the recorded ones")
    .addOption(new Option('-p, --print').hideHelp())
    .addHelpText('after', examples('annal rerun 3f2a --yes --model opus'));
  addOutputFlags(addTurnFlags(addNewSessionFlags(command))).action(async (run: string, flags: RerunFlags) => {
    const params = { ...(await turnParams(flags)), run, current_skills: flags.currentSkills };
    await watchTurn(client, (via, onItem) => rerun(via, params, onItem), printerFor(flags), params);
  });
}

/** It takes a file as it is today only with a yes. */
async function rerun(client: Client, params: ParamsOf<'rerun'>, onItem: (item: Item) => void): Promise<TurnEnd | null> {
  try {
    return await client.request('rerun', { ...params, only_recorded: !params.options?.yes }, onItem);
  } catch (error) {
    if (!(error instanceof AnnalError && error.message.startsWith(FILES_DIFFER))) throw error;
    warn(error.message);
    await requireYes("run it with today's", async () => "Run it with today's?");
    const isRepeat = (item: Item): boolean => item.kind === 'notice' && item.text.startsWith(`${error.message}\n`);
    return client.request('rerun', params, (item) => (isRepeat(item) ? undefined : onItem(item)));
  }
}

export function defineResume(command: Command, client: Client): void {
  command
    .description("go on with a flow's steps, after an approval or at the step that failed")
    .addArgument(runArgument())
    .addOption(new Option('-p, --print').hideHelp())
    .option('--cwd <dir>', "move the run's session to this directory", folder)
    .addHelpText('after', examples('annal resume 3f2a', 'annal resume 3f2a --wait'));
  addOutputFlags(addTurnFlags(command)).action(async (run: string, flags: RerunFlags) => {
    const params = { ...(await turnParams(flags)), run, target: { cwd: flags.cwd } };
    await watchTurn(client, (via, onItem) => via.request('resume', params, onItem), printerFor(flags), params);
  });
}

async function turnParams(flags: RerunFlags): Promise<Omit<ParamsOf<'resume'>, 'run'>> {
  return {
    command: newCommandId(),
    target: targetOf(flags),
    options: await turnOptions(flags),
    ...itemsFor(flags),
    files: flags.file,
    stdin: flags.stdin && (await readData(true)),
    detach: flags.detach,
    cancel_on_exit: flags.cancelOnExit,
  };
}
