// `--json-schema`: the tool that is offered for it, and the check of what the model gives.
import type { ValidateFunction } from 'ajv';
import { messageOf, refusal } from '../../../shared/errors.ts';
import type { Fact } from '../../../shared/events/index.ts';
import type { ToolSpec } from '../../../shared/events/session.ts';
import type { JsonObject } from '../../../shared/events/values.ts';
import { turnOf } from '../../core/session.ts';
import type { EffectOf } from '../../core/step.ts';
import { structuredOutput } from '../../core/tools/structured-output.ts';
import type { EffectContext } from './context.ts';
import { inspected } from './tools.ts';

const FAULTS_TOLD = 10;

async function compile({ $schema, $async: _async, ...schema }: JsonObject): Promise<ValidateFunction> {
  const isOld = /draft-0\d/.test(String($schema));
  const Ajv = isOld ? (await import('ajv')).default : (await import('ajv/dist/2020.js')).default;
  return new Ajv({ strict: false, allErrors: true, validateFormats: false }).compile(schema);
}

/** It throws for a schema that no call could fit. */
export async function outputTool(schema: JsonObject): Promise<ToolSpec> {
  if ((schema.type ?? 'object') !== 'object')
    throw refusal('--json-schema must have "type": "object" at its top. Put any other value in a property of one.');
  await compile(schema).catch((error: unknown) => {
    throw refusal(`--json-schema is no valid JSON Schema: ${messageOf(error)}`);
  });
  const { $schema: _draft, ...rest } = schema;
  return { ...structuredOutput.spec(), input_schema: { type: 'object', ...rest } };
}

export async function inspectOutput({ call }: EffectOf<'inspect_output'>, { state }: EffectContext): Promise<Fact[]> {
  const fits = await compile(turnOf(state).prompt.options.json_schema ?? {});
  if (fits(call.input)) return [inspected(call, { access: { kind: 'none' } })];
  const faults = (fits.errors ?? [])
    .slice(0, FAULTS_TOLD)
    .map(({ instancePath, message, params }) => `${instancePath || '/'} ${message} ${JSON.stringify(params)}`);
  return [
    inspected(call, { access: { kind: 'invalid', reason: `It does not fit the schema:\n${faults.join('\n')}` } }),
  ];
}
