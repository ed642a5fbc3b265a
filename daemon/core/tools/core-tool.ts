import * as z from 'zod/mini';
import type { ToolSpec, Traits } from '../../../shared/events/session.ts';
import type { Access } from '../../../shared/events/tool.ts';
import { refuseCall } from '../calls/results.ts';
import type { CallRequest } from '../calls/state.ts';
import type { Session } from '../session.ts';
import type { Step } from '../step.ts';

type CoreTool = {
  name: string;
  /** What its calls touch, where permission rules can speak of that. */
  access?: Access['kind'] | undefined;
  spec(): ToolSpec;
  step(state: Session, call: CallRequest): Step;
};

/** A tool that acts on the session itself. Its `step` gets checked input. */
export function coreTool<Input>(
  tool: Pick<CoreTool, 'name' | 'access'> & {
    description: string;
    traits?: Omit<Traits, 'effect'>;
    input: z.ZodMiniType<Input>;
    step(state: Session, call: CallRequest, input: Input): Step;
  },
): CoreTool {
  const { name, access, description, traits } = tool;
  return {
    name,
    access,
    spec() {
      const { $schema: _draft, ...input_schema } = z.toJSONSchema(tool.input, { io: 'input' });
      return { name, description, input_schema, traits: { effect: 'session', ...traits } };
    },
    step(state, call) {
      const parsed = tool.input.safeParse(call.input);
      if (parsed.success) return tool.step(state, call, parsed.data);
      const fields = parsed.error.issues.map(({ path }) => path.join('.')).join(', ');
      return (draft) => refuseCall(draft, call, 'invalid', `Missing or wrong in the input of ${name}: ${fields}.`);
    },
  };
}
