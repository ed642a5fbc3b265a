import type { Command } from 'commander';

type Load = () => Promise<{ define(command: Command): void }>;

/** Every command, in the order of `--help`. Each is loaded only when it is used. */
export const COMMANDS = new Map<string, Load>([]);

export const commandNames = (): string[] => [...COMMANDS.keys()];
