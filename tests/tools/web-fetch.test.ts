import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { brotliCompressSync, gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { inspectCall } from '../../daemon/tools/toolbox.ts';
import { download } from '../../daemon/tools/web/download.ts';
import { MB } from '../../shared/limits.ts';
import { until } from '../support/program.ts';
import { startSite } from '../support/site.ts';
import { pdfOf } from './pdf-file.ts';
import { KEY, PNG, workbench } from './workbench.ts';

// No name server is asked: one name leads to loopback, and the others nowhere.
vi.mock('node:dns', () => ({
  lookup: (host, _, done) =>
    host === 'inside.test' ? done(null, [{ address: '127.0.0.1', family: 4 }]) : done(new Error('No such name.')),
}));

const HTML = { 'content-type': 'text/html' };

async function fetched(body: string | Buffer, headers: object = HTML, status = 200) {
  const site = await startSite((_, response) => response.writeHead(status, { ...headers }).end(body));
  const bench = await workbench();
  return { ...site, bench, ...(await bench.run('WebFetch', { url: `${site.url}/docs/page`, prompt: 'read it' })) };
}

test('a page comes as Markdown, without its scripts, and nothing else is fetched', async () => {
  const { text, url, seen } = await fetched(`<!doctype html><title>A &amp; B</title><link rel=stylesheet href=/a.css>
    <style>p { color: red }</style><script src=/a.js></script><h1>Top</h1>
    <p>snake_case <a href="../up?a=b">up</a> <img alt=logo src=l.png><img alt=x src="data:image/png;base64,AAAA"><script>HIDDEN</script>
    <table><caption>Sizes</caption><tr><th>Kind<th>Size<th>Note
    <tr><td rowspan=2>a|b<td>1<td><p>one<p>two<script>HIDDEN</script><tr><td><td>last<tr><td colspan=2>all<td>3</table>
    <table><tr><td><pre class=language-sh>a &lt; b<br>  \`\`\`</pre></table><footer>${KEY}</footer>`);
  expect(text.split('\n\n').slice(0, -1)).toEqual([
    'Title: A & B',
    '# Top',
    `snake_case [up](${url}/up?a=b) ![logo](${url}/docs/l.png)`,
    'Sizes',
    '| Kind | Size | Note |\n| --- | --- | --- |\n| a\\|b | 1 | one<br>two |\n| a\\|b |  | last |\n| all |  | 3 |',
    '````sh\na < b\n  ```\n````',
  ]);
  expect(text).not.toContain(KEY);
  expect(seen.map(({ headers }) => Object.keys(headers).sort())).toEqual([
    ['accept', 'accept-encoding', 'connection', 'host', 'user-agent'],
  ]);
});

const SHIFT_JIS = Buffer.from('93fa967b', 'hex');
const typed = (type: string, more = {}) => ({ 'content-type': type, ...more });

test.each([
  ['JSON', '{"a": "<b>"}', typed('application/json'), '{"a": "<b>"}'],
  ['text with tags', '<p>é</p>', typed('text/plain'), '<p>é</p>'],
  ['HTML with no type', '<!DOCTYPE html><b>é</b>', {}, '**é**'],
  ['a charset in the header', SHIFT_JIS, typed('text/plain; charset="Shift_JIS"'), '日本'],
  ['a charset in the page', Buffer.concat([Buffer.from('<meta charset=sjis><p>'), SHIFT_JIS]), HTML, '日本'],
  ['Latin-1, as browsers read it', Buffer.from('80e9', 'hex'), typed('text/html; charset=iso-8859-1'), '€é'],
  ['a byte order mark', Buffer.from('\uFEFF<p>é', 'utf16le'), typed('text/html; charset=utf-8'), 'é'],
  ['an unknown charset', 'é', typed('text/plain; charset=none'), 'é'],
  ['gzip', gzipSync('<p>é'), { ...HTML, 'content-encoding': 'gzip' }, 'é'],
  ['Brotli', brotliCompressSync('é'), { 'content-encoding': 'br' }, 'é'],
  ['a PDF', pdfOf(['One', 'Two']), typed('application/octet-stream'), '[Page 1 of 2]\nOne\n[Page 2 of 2]\nTwo\n'],
  ['a page that is all script', '<script>draw()</script>', HTML, '[The page has no text. Its scripts are not run.]'],
  ['a menu, and an empty table', '<table></table><select><option>a<option>b</select>', HTML, 'a b'],
  ['30 kB of headers', 'a', { 'content-security-policy': 'a'.repeat(30_000) }, 'a'],
  ['nothing', '', {}, '[The answer is empty.]'],
])('it reads %s', async (_, body, headers, text) => {
  expect(await fetched(body, headers)).toMatchObject({ text, error: false });
});

test('an image is known by its bytes', async () => {
  expect((await fetched(PNG, typed('text/plain'))).parts).toMatchObject([{ type: 'image', media_type: 'image/png' }]);
});

test.each([
  ['an HTTP error', '<h1>Gone away</h1>', HTML, 404, /HTTP 404\.\n# Gone away/],
  ['an archive', 'PK\x03\x04 and more', typed('application/zip'), 200, /binary file of 13 bytes \(a ZIP/],
  ['damaged gzip', 'not gzip', { 'content-encoding': 'gzip' }, 200, /compressed data is damaged/],
  ['what inflates past the limit', gzipSync(Buffer.alloc(11 * MB)), { 'content-encoding': 'gzip' }, 200, /over 10 MB/],
  ['what says that it is too long', 'a', { 'content-length': 11 * MB }, 200, /over 10 MB/],
  ['what is cut short', 'a', { 'content-length': 9, connection: 'close' }, 200, /before the answer was whole/],
  ['a change of protocol', '', { connection: 'upgrade', upgrade: 'other' }, 101, /without an answer/],
  ['a redirect to an endless address', '', { location: 'a'.repeat(9000) }, 302, /over 8000 characters/],
  ['a redirect to itself', '', { location: '/docs/page' }, 302, /redirects over 10 times/],
])('%s is an error that says so', async (_, body, headers, status, cause) => {
  expect(await fetched(body, headers, status)).toMatchObject({ text: expect.stringMatching(cause), error: true });
});

test('a long page goes on by offset, and is kept whole', async () => {
  const whole = Array.from({ length: 6000 }, (_, n) => `line ${n} 😀\n`).join('');
  const { bench, url, ...first } = await fetched(whole, typed('text/plain'));
  expect(readFileSync(first.spill.path, 'utf8')).toBe(whole);
  let [read, text] = ['', first.text];
  while (text.endsWith(']')) {
    const note = /\[Characters .* offset (\d+)\..*$/.exec(text);
    read += text.slice(0, note.index);
    ({ text } = await bench.run('WebFetch', { url, offset: note[1] }));
  }
  expect([first.text.length < 31_000, read + text]).toEqual([true, whole]);
  expect((await bench.run('WebFetch', { url, offset: whole.length })).text).toContain('past its end');
});

test('a small page whose Markdown is vast is cut at the limit', async () => {
  const { spill } = await fetched(`<base href="/${'a'.repeat(MB)}/">${'<p><a href=x>y</a>'.repeat(12)}`);
  expect(readFileSync(spill.path, 'utf8').slice(10 * MB)).toMatch(/^\n\[The rest is past the limit of 10 MB/);
});

test('a redirect is followed on its own server, and reported if it leaves it', async () => {
  const other = await startSite((_, response) => response.end());
  const site = await startSite(({ url }, response) => {
    const location = new URL(url, site.url).searchParams.get('to');
    response.writeHead(location ? 301 : 200, location ? { location } : {}).end('arrived');
  });
  const bench = await workbench();
  const via = async (to: string) => (await bench.run('WebFetch', { url: `${site.url}/?to=${to}` })).text;
  expect(await via(`//ada:secret@127.1:${site.port}/end`)).toBe(`[Redirected to ${site.url}/end]\narrived`);
  expect(site.seen.at(-1).headers.authorization).toBeUndefined();
  for (const to of [`${other.url}/`, `http://localhost:${site.port}/`, 'file:///nowhere'])
    expect(await via(to)).toContain(`redirects to ${to}\n`);
  expect([site.seen.length, other.seen.length]).toEqual([5, 0]);
});

test.each([
  ['file:///nowhere', 'starts with https://'],
  ['example.test/page', 'starts with https://'],
  ['https://ada:secret@example.test', 'sends no credentials'],
  ['https://*.test', "no host's name"],
  [`https://example.test/${'a'.repeat(8000)}`, 'over 8000'],
])('bad address %# is refused before anyone is asked', async (url, reason) => {
  const { access } = await inspectCall({ name: 'WebFetch', input: { url } }, (await workbench()).context);
  expect(access).toEqual({ kind: 'invalid', reason: expect.stringContaining(reason) });
});

test('a name that leads to a private address is not connected to, nor given to a proxy', async () => {
  const site = await startSite((_, response) => response.end('from the proxy'));
  const run = async (url: string, overrides = {}) => (await (await workbench(overrides)).run('WebFetch', { url })).text;
  const [inside, env] = [`http://inside.test:${site.port}/`, { http_proxy: site.url }];
  for (const overrides of [{}, { env }]) expect(await run(inside, overrides)).toContain('WebFetch(domain:inside.test)');
  expect(site.seen).toEqual([]);
  expect(await run('http://outside.test/', { env })).toBe('from the proxy');
  expect(await run(inside, { env, mayReachPrivate: () => true })).toBe('from the proxy');
  expect(site.seen.map(({ url }) => url)).toEqual(['http://outside.test/', inside]);
});

test('a server that never finishes is left at the time limit, or on cancel', async () => {
  const site = await startSite((_, response) => void response.write('a'));
  const cancel = new AbortController();
  const bench = await workbench({ signal: cancel.signal });
  await expect(download(new URL(site.url), bench.context, 0.2)).rejects.toThrow('it took over 0.2 seconds');
  const running = bench.run('WebFetch', { url: `${site.url}/second` });
  await until('the request', () => site.seen.at(-1)?.url === '/second');
  const closed = once(site.seen.at(-1).socket, 'close').catch(() => {});
  cancel.abort();
  expect((await running).text).toContain('cancelled');
  await closed;
});
