import { expect, test } from 'vitest';
import { credentialsInJson } from '../../daemon/files/credentials.ts';
import { MASK, maskerFor } from '../../daemon/files/mask.ts';
import { recordedConfig } from '../../daemon/mcp/config.ts';

const SECRET = 'open-sesame';
const LONG = 'open-sesame-please';
const RANDOM = 'ghp_a1B2c3D4e5F6g7H8';
const inline = (server: object): string => JSON.stringify({ mcpServers: { server } });

function masked(server: object, text: string): string {
  const masker = maskerFor({});
  masker.learn(credentialsInJson(server));
  return masker.text(text);
}

test.for<[object, string]>([
  [{ headers: { Authorization: `Bearer ${LONG}` } }, LONG],
  [{ headers: { Authorization: `Basic ${btoa(`me:${LONG}`)}` } }, LONG],
  [{ headers: { 'X-Gate': LONG } }, LONG],
  [{ headers: { Cookie: `theme=dark; token=${LONG}` } }, LONG],
  [{ env: { DB_PASSWORD: 'hunter22' } }, 'hunter22'],
  [{ env: { apiKey: LONG } }, LONG],
  [{ env: { ANYTHING: RANDOM } }, RANDOM],
  [{ env: { HEADERS: JSON.stringify({ Authorization: `Bearer ${LONG}` }) } }, LONG],
  [{ env: { DSN: `Server=db;Password=${LONG};Pooling=no` } }, LONG],
  [{ env: { SECRET: 'a "quoted" phrase' } }, 'a \\"quoted\\" phrase'],
  [{ args: ['--token', LONG] }, LONG],
  [{ args: [`--api-key=${LONG}`] }, LONG],
  [{ args: ['-e', `TOKEN=${LONG}`] }, LONG],
  [{ args: ['--header', `Authorization: Bearer ${LONG}`] }, LONG],
  [{ args: ['-c', `serve --quiet --password '${LONG}'`] }, LONG],
  [{ args: [RANDOM] }, RANDOM],
  [{ args: ['postgres://me:p%40ss-word-1@db/x'] }, 'p@ss-word-1'],
  [{ url: `https://me:${SECRET}@example.com/` }, btoa(`me:${SECRET}`)],
  [{ url: `https://example.com/?a=1&access_token=${LONG}` }, LONG],
  [{ url: `https://example.com/s/${RANDOM}/mcp` }, RANDOM],
  [{ oauth: { clientSecret: LONG } }, LONG],
])('%j holds a credential', ([server, secret]) => {
  expect(masked(server, `<${secret}>`)).toBe(`<${MASK}>`);
  expect(recordedConfig(inline(server))).toBe(MASK);
});

test.for<object>([
  { env: { NODE_ENV: 'production', LOG_LEVEL: 'debug', PORT: 8080, USE_AUTH: 'true', MAX_TOKENS: '100000' } },
  { env: { TOKEN_FILE: 'secrets/token.txt', APP_CREDENTIALS: '/etc/app/key.json', AUTH_MODE: 'client_credentials' } },
  { env: { MODEL: 'claude-sonnet-4-5-20250929', GIT_AUTHOR_NAME: 'Ada Lovelace', TOKEN: '${TOKEN}' } },
  {
    args: ['-y', '@modelcontextprotocol/server-everything@2026.8.31', 'mcp-server-postgresql16', '/tmp/a1b2c3d4e5f6g7'],
  },
  { url: 'http://auth:8080/mcp?key=${KEY}', headers: { Authorization: 'Bearer ${T}', Accept: 'text/event-stream' } },
])('%j holds none', (server) => {
  expect(recordedConfig(inline(server))).toBe(inline(server));
});

test('a password that is a plain word keeps its config out of the log, and is masked only in a URL', () => {
  const server = { env: { PASSWORD: 'postgres' }, args: ['postgres://me:postgres@db/x'] };
  expect(recordedConfig(inline(server))).toBe(MASK);
  expect(masked(server, 'postgres://me:postgres@db/x')).toBe(`postgres://me${MASK}db/x`);
});

test("a fallback's credential counts, and so does JSON that cannot be read", () => {
  const configs = [inline({ env: { A: `\${TOKEN:-${SECRET}}` } }), `{"mcpServers": ${SECRET}`];
  expect(configs.map(recordedConfig)).toEqual([MASK, MASK]);
});

test.for<Record<string, string>>([
  { ANTHROPIC_CUSTOM_HEADERS: `anthropic-beta: prompt-caching-2024-07-31\nX-Gate: ${LONG}` },
  { ANTHROPIC_BASE_URL: `https://me:${LONG}@example.com` },
  { OPENAI_BASE_URL: `https://example.com/v1?api-version=2024-07-31&key=${LONG}` },
  { https_proxy: `me:${LONG}@example.com:3128` },
])('%j is masked', (env) => {
  const plain = 'example.com prompt-caching-2024-07-31';
  expect(maskerFor(env).text(`${plain} ${LONG}`)).toBe(`${plain} ${MASK}`);
});
