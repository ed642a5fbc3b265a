// A question as a permission request or a form, and what the editor makes of it as a typed answer.
import * as acp from '@agentclientprotocol/sdk';
import type { AskedQuestion, Question } from '../../shared/events/question.ts';
import type { ParamValue } from '../../shared/events/skill.ts';
import type { TypedAnswer } from '../../shared/protocol/methods.ts';
import type { Field } from '../../shared/protocol/views.ts';
import type { Client } from '../connection/client.ts';
import { type Consent, consentsTo } from '../conversation/consent.ts';

/** The editor's end of one session. */
export type Peer = { id: string; editor: acp.AgentContext; hasForms: boolean };

export type Answer = { answer: TypedAnswer; options?: Consent['options'] };

function optionOf({ label: name, yes, options }: Consent): acp.PermissionOption {
  if (!yes) return { optionId: 'no', kind: 'reject_once', name };
  return options ? { optionId: 'always', kind: 'allow_always', name } : { optionId: 'yes', kind: 'allow_once', name };
}

/** Any yes to a plan leaves plan mode. */
const answerOf = ({ yes, options }: Consent, { kind }: Question): Answer => ({
  answer: { yes },
  options: yes && kind === 'plan' ? { permission_mode: 'default', ...options } : options,
});

type Filled = Map<string, acp.ElicitationContentValue>;

/** `read` gives null for a form that was sent back empty. */
type Form = { schema: acp.ElicitationSchema; read(filled: Filled): TypedAnswer | null };

function askForm(parts: readonly AskedQuestion[]): Form {
  const properties: Record<string, acp.ElicitationPropertySchema> = {};
  for (const [at, { question: title, options = [], multiSelect }] of parts.entries()) {
    const offered = options.map(({ label, description }) => ({ const: label, title: label, description }));
    if (offered.length > 0)
      properties[`choice${at + 1}`] = multiSelect
        ? { type: 'array', title, items: { anyOf: offered } }
        : { type: 'string', title, oneOf: offered };
    properties[`words${at + 1}`] = { type: 'string', title: offered.length > 0 ? 'Or in your own words' : title };
  }
  return {
    schema: { type: 'object', properties },
    read(filled) {
      const chosen = (at: number): string[] =>
        ['choice', 'words']
          .flatMap((name) => filled.get(`${name}${at + 1}`) ?? [])
          .map(String)
          .filter((text) => text.trim());
      const choices = parts.map((_, at) => chosen(at));
      return choices.flat().length > 0 ? { choices } : null;
    },
  };
}

function propertyOf({ name: title, type, description, choices, list, given }: Field): acp.ElicitationPropertySchema {
  const value = given?.value;
  const [words, labels] = [{ title, description }, choices.map(String)];
  if (list && type === 'enum')
    return {
      ...words,
      type: 'array',
      items: { type: 'string', enum: labels },
      default: [value ?? []].flat().map(String),
    };
  if (list)
    return {
      title,
      description: `${description} (separate with commas)`.trim(),
      type: 'string',
      default: value?.toString(),
    };
  if (type === 'boolean') return { ...words, type, default: typeof value === 'boolean' ? value : undefined };
  if (type === 'number' || type === 'integer')
    return { ...words, type, default: typeof value === 'number' ? value : undefined };
  return { ...words, type: 'string', default: value?.toString(), ...(type === 'enum' && { enum: labels }) };
}

function valuesForm(fields: readonly Field[], missing: readonly string[]): Form {
  return {
    schema: {
      type: 'object',
      properties: Object.fromEntries(fields.map((field) => [field.name, propertyOf(field)])),
      required: missing.filter((name) => fields.some((field) => field.name === name)),
    },
    read(filled) {
      const values = fields.flatMap(({ name, list, given }): [string, ParamValue][] => {
        const value = filled.get(name) ?? '';
        // A value that was left as it stood keeps its source.
        if (String(value) === '' || String(value) === given?.value.toString()) return [];
        return [[name, list && typeof value === 'string' ? value.split(',').map((one) => one.trim()) : value]];
      });
      return values.length > 0 ? { values: Object.fromEntries(values) } : null;
    },
  };
}

/** Null where the editor cannot ask this, or gives anything but an answer that was offered. */
export async function askEditor(
  { id: sessionId, editor, hasForms }: Peer,
  client: Client,
  { question, toolCall }: { question: Question; toolCall: acp.ToolCallUpdate },
  withdrawn: AbortSignal,
): Promise<Answer | 'cancelled' | null> {
  const sending = { cancellationSignal: withdrawn, stopWaitingOnCancel: true };
  const consents = consentsTo(question);
  if (consents.length > 0) {
    const params: acp.RequestPermissionRequest = { sessionId, toolCall, options: consents.map(optionOf) };
    const { outcome } = await editor.request('session/request_permission', params, sending);
    if (outcome.outcome === 'cancelled') return 'cancelled';
    const chosen = consents.find(
      (one) => outcome.outcome === 'selected' && outcome.optionId === optionOf(one).optionId,
    );
    return chosen ? answerOf(chosen, question) : null;
  }
  if (!hasForms || (question.kind !== 'ask' && question.kind !== 'collect')) return null;
  const [entry] = await client.request('inbox', { question: question.id, full: true });
  const form =
    question.kind === 'ask' ? askForm(question.questions) : valuesForm(entry?.fields ?? [], question.missing);
  const params: acp.CreateElicitationRequest = {
    sessionId,
    mode: 'form',
    message: question.text,
    requestedSchema: form.schema,
  };
  const response = await editor.request('elicitation/create', params, sending);
  const filled = acp.CreateElicitationResponse.isAccept(response) && response.content;
  const answer = filled && form.read(new Map(Object.entries(filled)));
  return answer ? { answer } : null;
}
