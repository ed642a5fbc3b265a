import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../shared/installation.ts';

const shelf = { command: process.execPath, args: [join(PACKAGE_ROOT, 'tests/support/reading-server.mjs')] };

/** For `--mcp-config`. */
export const READING_SERVER = JSON.stringify({ mcpServers: { shelf } });

export const look = (id: string, ms: number) => ({ name: 'mcp__shelf__look', id, input: { id, ms } });
