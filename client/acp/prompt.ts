// What an editor sends, as the daemon takes it. Only text blocks are the user's words: all else is attached.
import { mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { ContentBlock, McpServer } from '@agentclientprotocol/sdk';
import { refusal } from '../../shared/errors.ts';
import type { ParamsOf } from '../../shared/protocol/methods.ts';
import type { Place } from '../connection/address.ts';
import { keepUpload } from '../uploads.ts';

/** The file that a URI names, if it is on this machine and, where the editor sent `content`, holds just that. */
function savedFile(uri: string, content?: Buffer): string | null {
  try {
    const path = fileURLToPath(uri);
    const stats = statSync(path);
    const isSame = !content || (stats.size === content.length && stats.isFile() && content.equals(readFileSync(path)));
    return stats.isFile() && isSame ? path : null;
  } catch {
    return null;
  }
}

/** An editor cuts the text at each mention, and leaves the spaces around it. */
const joinWords = (text: string, more: string): string =>
  text === '' || /\s/.test(text.slice(-1) + more.charAt(0)) ? text + more : `${text}\n${more}`;

/** One prompt's attachments, and the temporary file that its data needs. */
export class PromptFiles {
  #folder: string | undefined;

  read(blocks: readonly ContentBlock[], env: Place['env']): Pick<ParamsOf<'prompt'>, 'text' | 'files' | 'stdin'> {
    let text = '';
    const files: string[] = [];
    const data: string[] = [];
    const attach = (uri: string, saved: string | null, content: string): void => {
      if (saved) files.push(saved);
      else data.push(`<resource uri=${JSON.stringify(uri)}>\n${content}\n</resource>`);
    };
    const attachBytes = (uri: string, base64: string, type: string | null | undefined): void => {
      const bytes = Buffer.from(base64, 'base64');
      const name = `attached-${files.length + 1}.${/\/([a-z0-9]{1,8})$/.exec(type ?? '')?.[1] ?? 'bin'}`;
      files.push(savedFile(uri, bytes) ?? keepUpload(env, name, bytes));
    };
    for (const block of blocks) {
      if (block.type === 'text') text = joinWords(text, block.text);
      else if (block.type === 'image') attachBytes(block.uri ?? '', block.data, block.mimeType);
      else if (block.type === 'resource_link') attach(block.uri, savedFile(block.uri), block.name);
      else if (block.type === 'resource') {
        const { resource } = block;
        if ('text' in resource)
          attach(resource.uri, savedFile(resource.uri, Buffer.from(resource.text)), resource.text);
        else attachBytes(resource.uri, resource.blob, resource.mimeType);
      } else throw refusal(`a prompt cannot hold ${block.type}. Send text, files or images.`);
    }
    // Piped data is kept whole in the log, and is no upload that a flow could take as a value.
    const stdin = data.length > 0 ? { path: this.#write(data.join('\n')) } : undefined;
    const isBare = text.trim() === '' && files.length + data.length > 0;
    return { text: isBare ? 'See what is attached.' : text, files, stdin };
  }

  remove(): void {
    if (this.#folder) rmSync(this.#folder, { recursive: true, force: true });
  }

  #write(content: string): string {
    this.#folder = mkdtempSync(join(tmpdir(), 'annal-editor-'));
    const path = join(this.#folder, 'data.txt');
    writeFileSync(path, content);
    return path;
  }
}

const byName = (pairs: readonly { name: string; value: string }[]): Record<string, string> =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, value]));

/** Inline values for `mcp_config`, of which the daemon records none that holds a credential. */
export function mcpConfigOf(servers: readonly McpServer[]): string[] {
  return servers.map((server) => {
    const entry =
      'url' in server
        ? { type: server.type, url: server.url, headers: byName(server.headers) }
        : { command: server.command, args: server.args, env: byName(server.env) };
    return JSON.stringify({ mcpServers: { [server.name]: entry } });
  });
}
