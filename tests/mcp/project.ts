import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { INHERITED } from '../../daemon/files/conditions.ts';
import type { McpSources } from '../../daemon/mcp/config.ts';
import { McpServers, type McpTools } from '../../daemon/mcp/servers.ts';

type Project = {
  folder: string;
  running: McpServers;
  connect(servers?: object, sources?: Partial<McpSources>): Promise<McpTools>;
};

export const NEVER = new AbortController().signal;

/** An empty project, whose servers are closed when the test ends. `servers` is given as by `--mcp-config`. */
export function openProject(idleMs?: number): Project {
  const folder = mkdtempSync(join(tmpdir(), 'annal-mcp-'));
  const running = new McpServers(idleMs);
  onTestFinished(async () => {
    await running.close();
    rmSync(folder, { recursive: true });
  });
  const connect: Project['connect'] = (mcpServers, sources) => {
    const configs = mcpServers ? [JSON.stringify({ mcpServers })] : [];
    return running.connect({
      cwd: folder,
      project: folder,
      userHome: folder,
      trusted: false,
      disabledServers: [],
      configs,
      env: { HOME: folder },
      conditions: INHERITED,
      ...sources,
    });
  };
  return { folder, running, connect };
}

export async function textFrom(tools: McpTools, name: string, input = {}): Promise<string> {
  const { content } = await tools.call(name, input, NEVER);
  return content.map((item) => (item.type === 'text' ? item.text : '')).join('');
}
