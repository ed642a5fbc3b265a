import * as z from 'zod/mini';
import { AskedQuestion } from '../../../shared/events/question.ts';
import { pauseStep } from '../calls/pause.ts';
import { policyOf } from '../calls/policy.ts';
import { refuseCall } from '../calls/results.ts';
import { rulesOf } from '../rules.ts';
import { turnOf } from '../session.ts';
import { coreTool } from './core-tool.ts';

function wordingOf({ question, options = [], multiSelect }: AskedQuestion): string {
  const choices = options.map(({ label, description }) => `- ${label}${description ? `: ${description}` : ''}`);
  return [question, ...choices, ...(multiSelect ? ['Choose one or more.'] : [])].join('\n');
}

export const askUserQuestion = coreTool({
  name: 'AskUserQuestion',
  description: 'Asks the user and waits for the answer. For decisions that only they can make.',
  input: z.object({ questions: z.array(AskedQuestion).check(z.minLength(1)) }),
  step: (state, call, input) => {
    if (policyOf(state).mode === 'dontAsk') {
      return (draft) =>
        refuseCall(draft, call, 'rule', 'The user cannot be asked in dontAsk mode. Decide, and say what you assumed.');
    }
    const questions = input.questions.map(({ multiSelect, ...part }) =>
      multiSelect && rulesOf(turnOf(state)).multiSelect ? { ...part, multiSelect } : part,
    );
    return pauseStep(state, (draft) => ({
      id: draft.newId('question'),
      kind: 'ask',
      text: questions.map(wordingOf).join('\n\n'),
      questions,
    }));
  },
});
