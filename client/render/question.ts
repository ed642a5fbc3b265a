import type { Question } from '../../shared/events/question.ts';

function exampleAnswer(question: Question): string {
  switch (question.kind) {
    case 'permission':
    case 'confirm':
      return 'yes';
    case 'collect':
      return `"${question.missing.map((name) => `${name}=VALUE`).join(' ') || 'NAME=VALUE'}"`;
    case 'ask':
      return '"YOUR ANSWER"';
  }
}

export function answeringCommand(question: Question): string {
  const answer = exampleAnswer(question);
  return `To answer${answer === 'yes' ? ' (yes or no)' : ''}: annal -p ${answer} --answer ${question.id}`;
}
