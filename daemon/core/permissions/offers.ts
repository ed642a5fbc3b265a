// The rule that a question offers for a command.
import type { ShellPart } from '../../../shared/events/tool.ts';
import { escapeWildcard } from './command-pattern.ts';

const CHECKERS = 'tsc|eslint|prettier|jest|vitest|mocha|pytest|mypy|rspec|(biome|ruff) (check|lint|format)';

/** The beginnings after which further arguments leave it the same kind of job. */
const SUBCOMMAND = new RegExp(
  `^(${[
    'git (add|commit|status|diff|log|show|blame|switch|checkout|merge|cherry-pick|revert|mv|fetch|pull|push)',
    String.raw`(npm|pnpm|yarn|bun) (run \w[\w:-]*|test)`,
    '(pnpm|yarn) (build|lint)',
    'cargo (build|check|clippy|fmt|test)',
    'go (build|fmt|test|vet)',
    'dotnet (build|test)',
    'python3? -m (pytest|unittest|mypy)',
    `((npx|uv run|poetry run|bundle exec) )?(${CHECKERS})`,
  ].join('|')})(?= |$)`,
);

/** With no operand, or with `-`, it runs whatever it is sent. */
const INTERPRETER =
  /(^|[ /])((ba|da|z|k)?sh|python[\d.]*|node|deno|bun|ruby|perl|php|lua|env|sudo)(( -\S*)*$| (.* )?(-|\/dev\/stdin)( |$))/;

/** By subcommand where that is known to be narrow, or else exact. Null where even that would allow anything. */
export function patternToOffer(
  command: string,
  { plain = command, fed }: Pick<ShellPart, 'plain' | 'fed'>,
): string | null {
  const [subcommand] = SUBCOMMAND.exec(plain) ?? [];
  if (subcommand) return `${subcommand} *`;
  return fed || INTERPRETER.test(plain.slice(0, 1000)) ? null : escapeWildcard(command);
}
