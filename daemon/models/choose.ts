import { refusal } from '../../shared/errors.ts';
import type { Model, Provider } from '../../shared/events/values.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import { findClaude, resolveAlias } from './claude.ts';
import { routeTo } from './http/route.ts';
import { detectProvider, endpointOf, isUsable, PROVIDERS, type ServedProvider } from './providers.ts';
import { contextTokens, stallMs, variable } from './variables.ts';

type Flags = { model?: string | undefined; provider?: Provider | undefined };

/** For a model that is not in the table. An overflow error corrects a guess that is too high. */
const ASSUMED_WINDOW = 128_000;
const ECHO_WINDOW = 1_000_000;

/** The model for a turn. `current` is the session's, or null for a new session. */
export function chooseModel(env: Environment, flags: Flags, current: Model | null): Model {
  if (flags.model?.trim() === '') throw refusal('--model is empty. Give the name of a model, or leave the flag out.');
  if (current && !flags.model && !flags.provider) return keptModel(current, env);
  const name = flags.model ?? (current ? undefined : modelFromEnv(env, flags.provider));
  const provider = flags.provider ?? (name === 'echo' ? 'echo' : providerFor(env, current));
  if (flags.model && (provider === 'echo') !== (flags.model === 'echo')) {
    throw refusal(
      `--provider ${provider} has no model ${JSON.stringify(flags.model)}. Leave out one of the two flags.`,
    );
  }
  if (provider === 'echo') return echoModel(env);
  return servedModel(provider, name ?? (current?.provider === provider ? current.name : undefined), env);
}

/** The model that a skill's `model` field names, or null where the provider is not known to have it. */
export function modelForSkill(name: string, base: Model, env: Environment): Model | null {
  if (base.provider === 'echo') return null;
  const wanted = resolveAlias(name) ?? name;
  const { claudeName } = PROVIDERS[base.provider];
  // A local server can speak the Messages API without having any of Anthropic's models.
  const servesClaude = base.provider === 'openrouter' || base.name.includes('claude');
  if (claudeName && servesClaude && findClaude(wanted)) return renamed(base, claudeName(wanted), env);
  return base.provider === 'openrouter' && wanted.includes('/') ? renamed(base, wanted, env) : null;
}

function modelFromEnv(env: Environment, provider: Provider | undefined): string | undefined {
  const name = variable(env, 'ANNAL_MODEL');
  return provider && name === 'echo' ? undefined : name;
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

function keptModel(current: Model, env: Environment): Model {
  if (current.provider === 'echo') return echoModel(env);
  const model = servedModel(current.provider, current.name, env);
  if (model.host === current.host) return model;
  throw refusal(
    `This session has used ${current.host}, but its history would now go to ${model.host}.\n` +
      `Set ${PROVIDERS[current.provider].urlVariable} as before, or add --provider ${current.provider} to move it.`,
  );
}

function servedModel(provider: ServedProvider, given: string | undefined, env: Environment): Model {
  const { api, defaultModel, claudeName } = PROVIDERS[provider];
  const { url } = endpointOf(provider, env);
  // Read now so that a bad value is refused before the turn starts.
  stallMs(env);
  routeTo(url, env);
  const wanted = given ?? defaultModel(env) ?? modelFromEnv(env, provider);
  if (!wanted) throw refusal(`The ${provider} provider has no default model. Name one with --model or ANNAL_MODEL.`);
  const newest = resolveAlias(wanted);
  const name = newest && claudeName ? claudeName(newest) : wanted;
  return { provider, api, name, host: url.host, window: windowOf(name, env) };
}

function echoModel(env: Environment): Model {
  return { provider: 'echo', api: 'echo', name: 'echo', host: '', window: contextTokens(env) ?? ECHO_WINDOW };
}

function renamed(base: Model, name: string, env: Environment): Model {
  return { ...base, name, window: windowOf(name, env) };
}

function windowOf(name: string, env: Environment): number {
  return contextTokens(env) ?? findClaude(name)?.window ?? ASSUMED_WINDOW;
}
