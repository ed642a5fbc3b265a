import * as z from 'zod/mini';
import type { ToolSpec } from '../../../shared/events/session.ts';
import type { Session } from '../session.ts';
import type { Call, Step } from '../step.ts';
import type { CoreTool } from './names.ts';
import { refuseCall } from './results.ts';

export type CoreToolDefinition = { spec(): ToolSpec; step(state: Session, call: Call): Step };

export function coreTool<Input>(tool: {
  name: CoreTool;
  description: string;
  input: z.ZodMiniType<Input>;
  step(state: Session, call: Call, input: Input): Step;
}): CoreToolDefinition {
  return {
    spec() {
      const { $schema: _draft, ...schema } = z.toJSONSchema(tool.input, { io: 'input' });
      return { name: tool.name, description: tool.description, input_schema: schema };
    },
    step(state, call) {
      const parsed = tool.input.safeParse(call.input);
      if (parsed.success) return tool.step(state, call, parsed.data);
      const fields = parsed.error.issues.map(({ path }) => path.join('.')).join(', ');
      return (draft) => refuseCall(draft, call, 'invalid', `Missing or wrong in the input of ${tool.name}: ${fields}.`);
    },
  };
}
