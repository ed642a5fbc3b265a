import { AnnalError, refusal } from '../../shared/errors.ts';
import { Effort, type Model, type Provider } from '../../shared/events/values.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import { hasModel } from '../core/no-model.ts';
import type { ModelSettings } from '../project/model-settings.ts';
import { findClaude, LONG_WINDOW, resolveAlias } from './claude.ts';
import { routeTo } from './http/route.ts';
import { fromCatalogue } from './prices.ts';
import { detectProvider, endpointOf, isUsable, PROVIDERS, type ServedProvider } from './providers.ts';
import { oneOf, stallMs, tokens, variable } from './variables.ts';

type Flags = { model?: string | undefined; provider?: Provider | undefined; effort?: Effort | undefined };

/** All that a caller has said about models, other than by flags. */
export type Preferences = Partial<ModelSettings> & { env: Environment };

/** For a model that no table has. The server's error corrects a guess that is too high. */
const ASSUMED = { window: 128_000, maxTokens: 32_000 };
const ECHO_WINDOW = 1_000_000;
const OPUS_PLAN = /^opusplan(?=(\[1m\])?$)/i;

/** The model for a turn. `recorded` is the session's, or null for a new session. Its effort stays as long as it does. */
export function chooseModel(preferences: Preferences, flags: Flags, recorded: Model | null): Model {
  const { env } = preferences;
  const current = recorded && hasModel(recorded) ? recorded : null;
  if (flags.model?.trim() === '') throw refusal('--model is empty. Give the name of a model, or leave the flag out.');
  const isKept = current && !flags.model && !flags.provider;
  const model = isKept ? keptModel(current, preferences) : namedModel(preferences, flags, current);
  const effort = flags.effort ?? (isKept ? current.effort : undefined) ?? defaultEffort(model, env);
  return effort ? { ...model, effort } : model;
}

/** For a turn that may turn out to need no model: the refusal is returned, unless a flag is at fault. */
export function tryModel(preferences: Preferences, flags: Flags, recorded: Model | null): Model | AnnalError {
  try {
    return chooseModel(preferences, flags, recorded);
  } catch (error) {
    if (error instanceof AnnalError && flags.model === undefined && flags.provider === undefined) return error;
    throw error;
  }
}

/** This variable was set with Claude in mind. */
function defaultEffort({ name }: Model, env: Environment): Effort | undefined {
  const choice = findClaude(name) && oneOf(env, 'CLAUDE_CODE_EFFORT_LEVEL', [...Effort.options, 'auto']);
  return choice === 'auto' ? undefined : choice;
}

function namedModel(preferences: Preferences, flags: Flags, current: Model | null): Model {
  const { env } = preferences;
  const name = flags.model ?? (current ? undefined : modelFromEnv(env, flags.provider));
  const provider = flags.provider ?? ((name ?? preferences.model) === 'echo' ? 'echo' : providerFor(env, current));
  if (flags.model && (provider === 'echo') !== (flags.model === 'echo')) {
    throw refusal(
      `--provider ${provider} has no model ${JSON.stringify(flags.model)}. Leave out one of the two flags.`,
    );
  }
  if (provider === 'echo') return echoModel(env);
  const given = name ?? (current?.provider === provider ? (current.alias ?? current.name) : undefined);
  return servedModel(provider, given ?? preferredName(provider, preferences), preferences);
}

/** Another model of the same provider, which is asked for the same effort. */
export function siblingOf(base: Model, name: string, preferences: Preferences): Model {
  if (base.provider === 'echo') return base;
  return { ...servedModel(base.provider, name, preferences), ...(base.effort && { effort: base.effort }) };
}

/** The model for `plan` mode, where that is another. */
export function plannerOf(model: Model, preferences: Preferences): Model | null {
  return model.alias && OPUS_PLAN.test(model.alias)
    ? siblingOf(model, model.alias.replace(OPUS_PLAN, 'opus'), preferences)
    : null;
}

/** The model that a skill's `model` field names, or null where the provider is not known to have it. */
export function modelForSkill(name: string, base: Model, preferences: Preferences): Model | null {
  if (base.provider === 'echo') return null;
  const bare = name.replace(LONG_WINDOW.suffix, '');
  const alias = resolveAlias(bare, preferences.env);
  const { claudeName } = PROVIDERS[base.provider];
  // A local server can speak the Messages API without having any of Anthropic's models.
  const servesClaude = base.provider === 'openrouter' || base.name.includes('claude');
  if (alias && claudeName && (servesClaude || alias.isOwn)) return siblingOf(base, name, preferences);
  if (claudeName && servesClaude && findClaude(bare)) return siblingOf(base, respelled(name, claudeName), preferences);
  return base.provider === 'openrouter' && name.includes('/') ? siblingOf(base, name, preferences) : null;
}

/** It keeps a `[1m]`. */
function respelled(name: string, claudeName: (name: string) => string): string {
  const bare = name.replace(LONG_WINDOW.suffix, '');
  return claudeName(bare) + name.slice(bare.length);
}

function modelFromEnv(env: Environment, provider: Provider | undefined): string | undefined {
  const name = variable(env, 'ANNAL_MODEL');
  return provider && name === 'echo' ? undefined : name;
}

const meansClaude = (name: string): boolean =>
  /^(fable|opus|opusplan|sonnet|haiku|default|claude-.*?)(\[1m\])?$/i.test(name);

/** Settings are shared with Claude Code, so their model may be one that this provider lacks, or spells otherwise. */
function preferredName(provider: ServedProvider, { env, model }: Preferences): string | undefined {
  const { modelVariable, defaultModel, claudeName } = PROVIDERS[provider];
  const spelled = claudeName && model?.startsWith('claude-') ? respelled(model, claudeName) : model;
  const set = model === 'echo' || (model && meansClaude(model) && !claudeName) ? undefined : spelled;
  const fromEnv = claudeName ? modelVariable && variable(env, modelVariable) : modelFromEnv(env, provider);
  return fromEnv ?? set ?? defaultModel;
}

function providerFor(env: Environment, current: Model | null): ServedProvider {
  if (current && current.provider !== 'echo' && isUsable(current.provider, env)) return current.provider;
  const provider = detectProvider(env);
  if (provider) return provider;
  throw refusal(
    'No model is set up. Set ANTHROPIC_API_KEY (or ANTHROPIC_AUTH_TOKEN), OPENROUTER_API_KEY, OPENAI_API_KEY or OPENAI_BASE_URL.\n' +
      'To try Annal with no key, add --model echo.',
  );
}

function keptModel(current: Model, preferences: Preferences): Model {
  if (current.provider === 'echo') return echoModel(preferences.env);
  const model = servedModel(current.provider, current.alias ?? current.name, preferences);
  if (model.host === current.host) return model;
  throw refusal(
    `This session has used ${current.host}, but its history would now go to ${model.host}.\n` +
      `Set ${PROVIDERS[current.provider].urlVariable} as before, or add --provider ${current.provider} to move it.`,
  );
}

/** What the provider calls the model that was typed. It may end in `[1m]`. */
function nameAt(provider: ServedProvider, typed: string, env: Environment): string {
  const { defaultModel, claudeName } = PROVIDERS[provider];
  if (!claudeName) return typed;
  const bare = typed.replace(LONG_WINDOW.suffix, '').replace(OPUS_PLAN, 'sonnet');
  const wanted = bare.toLowerCase() === 'default' ? (defaultModel ?? bare) : bare;
  const alias = resolveAlias(wanted, env);
  const name = alias && !alias.isOwn ? claudeName(alias.name) : (alias?.name ?? wanted);
  return LONG_WINDOW.suffix.test(typed) && !LONG_WINDOW.suffix.test(name) ? `${name}[1m]` : name;
}

function servedModel(provider: ServedProvider, typed: string | undefined, { env, models }: Preferences): Model {
  const { url } = endpointOf(provider, env);
  // Read now so that a bad value is refused before the turn starts.
  stallMs(env);
  routeTo(url, env);
  if (!typed) throw refusal(`The ${provider} provider has no default model. Name one with --model or ANNAL_MODEL.`);
  const full = nameAt(provider, typed, env);
  const [name, host] = [full.replace(LONG_WINDOW.suffix, ''), url.host];
  const alias = OPUS_PLAN.test(typed) ? typed : name !== full && full;
  const [set, claude] = [models?.get(name), findClaude(name)];
  const window =
    tokens(env, 'ANNAL_CONTEXT_TOKENS') ??
    (name === full ? set?.window : LONG_WINDOW.tokens) ??
    claude?.window ??
    fromCatalogue({ name, host })?.model.context_window ??
    ASSUMED.window;
  // Many servers count the cap against the window, and refuse a request in which the two do not fit.
  const usual =
    claude?.maxTokens ?? Math.min(/(^|\/)gpt-[5-9]/.test(name) ? 128_000 : ASSUMED.maxTokens, Math.ceil(window / 4));
  return {
    provider,
    api: PROVIDERS[provider].api(url, env),
    name,
    host,
    window,
    max_tokens: set?.maxTokens ?? tokens(env, 'CLAUDE_CODE_MAX_OUTPUT_TOKENS') ?? usual,
    ...(variable(env, 'MAX_THINKING_TOKENS') === '0' && { thinking: false }),
    ...(set?.price && { price: set.price }),
    ...(alias && { alias }),
  };
}

function echoModel(env: Environment): Model {
  return {
    provider: 'echo',
    api: 'echo',
    name: 'echo',
    host: '',
    window: tokens(env, 'ANNAL_CONTEXT_TOKENS') ?? ECHO_WINDOW,
  };
}
