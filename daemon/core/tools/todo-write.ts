import * as z from 'zod/mini';
import { Todo } from '../../../shared/events/tool.ts';
import { finishCall, startCall } from '../calls/results.ts';
import { coreTool } from './core-tool.ts';

export const todoWrite = coreTool({
  name: 'TodoWrite',
  description: 'Replaces your to-do list, which the user sees. For work of several steps; keep it up to date.',
  input: z.object({ todos: z.array(Todo) }),
  step:
    (_state, call, { todos }) =>
    (draft) => {
      startCall(draft, call);
      draft.emit('todos.changed', { todos }, 'model');
      finishCall(draft, call, 'The list is saved.');
    },
});
