import { refusal } from '../../../shared/errors.ts';
import type { ParamsOf } from '../../../shared/protocol/methods.ts';
import type { TurnEnd } from '../../../shared/protocol/views.ts';
import type { Caller } from '../../caller.ts';
import { openQuestion } from '../../core/turn/state.ts';
import { findSession } from '../../store/lookup.ts';
import { scanProject } from '../project-scan.ts';
import { admit } from '../prompts/admission.ts';
import { asEphemeral, type Destination, destinationOf, locate } from '../prompts/destination.ts';
import { admitResume } from '../prompts/resume.ts';
import {
  checkEphemeral,
  checkedOptions,
  checkText,
  isSamePrompt,
  sentWith,
  type TurnRequest,
  type Typed,
} from '../prompts/submission.ts';
import { endedOtherwise } from '../prompts/turn-end.ts';
import { streamTurn, type Watched, watchStored } from '../prompts/turn-stream.ts';
import { asPrompt, withValues } from '../prompts/typed-answer.ts';
import { cancel } from '../sessions/cancel.ts';
import type { Runtime } from '../sessions/sessions.ts';
import type { Handlers } from '../socket/dispatch.ts';

const keptAsAsked = (to: Destination, { options }: TurnRequest): Destination =>
  options?.ephemeral ? asEphemeral(to) : to;

export function promptMethods(
  runtime: Runtime,
): Pick<Handlers, 'prompt' | 'answer' | 'rerun' | 'resume' | 'locate' | 'attach'> {
  const { store, sessions, commands } = runtime;

  /** A command that is sent again joins the turn that it began. */
  async function submit(params: TurnRequest, caller: Caller, first: () => Promise<Watched>): Promise<TurnEnd | null> {
    if (params.cancel_on_exit && params.detach)
      throw refusal('--cancel-on-exit contradicts --detach. Give one of them.');
    const watched = await commands.once(params.command, {
      first,
      isSame: (recorded) => isSamePrompt(recorded, params),
      again: ({ session, event }) => watchStored(runtime, session, event.seq),
    });
    if (!params.options?.ephemeral) return watch(watched, params, caller);
    const { erasedAfter } = await import('../prompts/ephemeral.ts');
    return erasedAfter(runtime, watched.session, caller, () => watch(watched, params, caller));
  }

  async function watch(watched: Watched, params: TurnRequest, caller: Caller): Promise<TurnEnd | null> {
    try {
      for (;;) {
        const end = await streamTurn(runtime, watched, caller, params);
        const question = params.options?.wait && end?.result.question;
        if (!question) return end;
        const { waitForAnswer } = await import('../prompts/waiting.ts');
        const next = await waitForAnswer({ runtime, asker: watched, question, request: params, caller }, end);
        if ('exit' in next) return next;
        watched = next;
      }
    } finally {
      if (params.cancel_on_exit && caller.signal.aborted) {
        const stop = { command: `${params.command}:exit`, prompt: watched.prompt };
        await cancel(runtime, watched.session, stop, { ...caller, signal: new AbortController().signal });
      }
    }
  }

  async function prompt(given: ParamsOf<'prompt'> & Typed, caller: Caller): Promise<TurnEnd | null> {
    const params = withValues(given);
    return submit(params, caller, async () => {
      checkText(params.text);
      if (given.values && !given.typed && !/^(\/\S+\s*)+$/.test(given.text))
        throw refusal('with "values", the text names the flow and says nothing else, as in "/report".');
      const { resume, answer, continue: latest, fork } = params.target ?? {};
      if (params.options?.ephemeral)
        checkEphemeral(params, fork || (resume === undefined && answer === undefined && !latest));
      const to = await destinationOf(runtime, params.target ?? {}, params.text, caller);
      return admit(runtime, keptAsAsked(to, params), { ...params, sent: sentWith(params) }, caller);
    });
  }

  return {
    prompt,
    answer: async (params, caller) => prompt(asPrompt(params), caller),

    rerun: (params, caller) =>
      submit(params, caller, async () => {
        if (params.options?.ephemeral) checkEphemeral(params, true);
        const { planRerun } = await import('../prompts/rerun.ts');
        const { to, submission, discard } = await planRerun(runtime, params, caller);
        return admit(runtime, keptAsAsked(to, params), submission, caller).catch(async (error: unknown) => {
          await discard();
          throw error;
        });
      }),

    resume: (params, caller) =>
      submit(params, caller, () => {
        if (params.options?.ephemeral) checkEphemeral(params, false);
        return admitResume(runtime, params, caller);
      }),

    async locate({ target, options }, caller) {
      const found = await locate(store, target, caller);
      if (!options) return found;
      const { settings } = await scanProject(runtime.home, found.cwd, caller.env, checkedOptions(options, caller));
      return { ...found, mode: options.permission_mode ?? settings.mode };
    },

    async attach({ session, after, subagents }, caller) {
      const { id, imported } = await findSession(store, session);
      const { turn, queue, reported } = (await sessions.state(id)).turns;
      const underWay = turn && !turn.paused ? [turn.latest, ...queue] : queue;
      const running = imported ? undefined : underWay.find(({ options }) => !options.leaves);
      const prompt = running?.seq ?? reported?.prompt;
      const watching = { after, subagents, until: running ? 0 : (reported?.seq ?? 0) };
      const end = prompt && (await streamTurn(runtime, await watchStored(runtime, id, prompt), caller, watching));
      if (!end) throw refusal(`session ${id} has had no turn. Send it a prompt with "annal -r ${id} -p".`);
      if (end.exit !== 3 || (!imported && openQuestion((await sessions.state(id)).turns))) return end;
      return endedOtherwise(end, 130, 'the question that this turn asked has been closed since.');
    },
  };
}
