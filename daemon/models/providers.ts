import { refusal } from '../../shared/errors.ts';
import type { Api, Model, Provider } from '../../shared/events/values.ts';
import type { Environment } from '../../shared/protocol/frames.ts';
import { plainName } from './claude.ts';
import { headerVariable, httpUrl, oneOf, variable } from './variables.ts';

export type ServedProvider = Exclude<Provider, 'echo'>;

/** Where a provider's requests go, and what they carry. `headers` add to the adapter's, or replace them. */
export type Endpoint = { url: URL; key: string; headers: Record<string, string> };

type Definition = {
  api(url: URL, env: Environment): Exclude<Api, 'echo'>;
  /** Any one of these makes the provider usable. */
  needs: string[];
  /** The first that is set is sent as the bearer token. */
  keys: string[];
  urlVariable: string;
  defaultUrl: string;
  /** The variable that names the user's default, and the provider's own. */
  modelVariable?: string;
  defaultModel?: string;
  /** Its name for one of Anthropic's models, where it is known to serve them. */
  claudeName?(name: string): string;
  headers?(env: Environment): Record<string, string>;
};

export const PROVIDERS: Record<ServedProvider, Definition> = {
  anthropic: {
    api: () => 'messages',
    needs: ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'],
    keys: ['ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_API_KEY'],
    urlVariable: 'ANTHROPIC_BASE_URL',
    defaultUrl: 'https://api.anthropic.com',
    modelVariable: 'ANTHROPIC_MODEL',
    defaultModel: 'sonnet',
    claudeName: (name) => (name.startsWith('anthropic/') ? plainName(name) : name),
    headers: anthropicHeaders,
  },
  openrouter: {
    api: () => 'chat',
    needs: ['OPENROUTER_API_KEY'],
    keys: ['OPENROUTER_API_KEY'],
    urlVariable: 'OPENROUTER_BASE_URL',
    defaultUrl: 'https://openrouter.ai/api/v1',
    defaultModel: 'anthropic/claude-haiku-4.5',
    claudeName: (name) => `anthropic/${plainName(name).replace(/(\d)-(\d)$/, '$1.$2')}`,
  },
  openai: {
    api: ({ host }, env) =>
      oneOf(env, 'ANNAL_OPENAI_API', ['responses', 'chat']) ?? (host === 'api.openai.com' ? 'responses' : 'chat'),
    needs: ['OPENAI_API_KEY', 'OPENAI_BASE_URL'],
    keys: ['OPENAI_API_KEY'],
    urlVariable: 'OPENAI_BASE_URL',
    defaultUrl: 'https://api.openai.com/v1',
  },
};

const PRIORITY: ServedProvider[] = ['anthropic', 'openrouter', 'openai'];

/** Local servers need no key, but Anthropic's SDK throws without one. */
const PLACEHOLDER_KEY = 'none';

export const isOpenRouter = ({ provider, host }: Model): boolean =>
  provider === 'openrouter' || host === 'openrouter.ai';

/** Chat Completions has no search of its own, but OpenRouter adds one. */
export const canSearch = (model: Model): boolean => (model.api === 'chat' ? isOpenRouter(model) : model.api !== 'echo');

export function isUsable(provider: ServedProvider, env: Environment): boolean {
  return PROVIDERS[provider].needs.some((name) => variable(env, name));
}

/** OpenRouter goes first only with a URL of its own, which shows that it was set up for this call. */
export function detectProvider(env: Environment): ServedProvider | undefined {
  if (variable(env, 'OPENROUTER_BASE_URL') && isUsable('openrouter', env)) return 'openrouter';
  return PRIORITY.find((provider) => isUsable(provider, env));
}

export function endpointOf(provider: ServedProvider, env: Environment): Endpoint {
  const { needs, keys, urlVariable, defaultUrl, headers } = PROVIDERS[provider];
  if (!isUsable(provider, env)) {
    throw refusal(
      `No credentials for the ${provider} provider. Set ${needs.join(' or ')}, or choose another with --provider or --model echo.`,
    );
  }
  return {
    url: httpUrl(urlVariable, variable(env, urlVariable) ?? defaultUrl),
    key: keys.map((name) => headerVariable(env, name)).find(Boolean) ?? PLACEHOLDER_KEY,
    headers: headers?.(env) ?? {},
  };
}

/** Gateways expect this version and `x-api-key`, neither of which the SDK sends. */
function anthropicHeaders(env: Environment): Record<string, string> {
  const key = headerVariable(env, 'ANTHROPIC_API_KEY');
  return { 'anthropic-version': '2023-06-01', ...(key && { 'x-api-key': key }), ...customHeaders(env) };
}

function customHeaders(env: Environment): Record<string, string> {
  const lines = (variable(env, 'ANTHROPIC_CUSTOM_HEADERS') ?? '').split(/\s*\n\s*/).filter(Boolean);
  const entries = lines.map((line): [string, string] => {
    const [, name, value] = /^([\w-]+)\s*:\s*([\x20-\x7e]*)$/.exec(line) ?? [];
    if (name && value !== undefined) return [name.toLowerCase(), value];
    throw refusal('ANTHROPIC_CUSTOM_HEADERS cannot be read. Give one "Name: value" a line, in ASCII.');
  });
  return Object.fromEntries(entries);
}
