import { type Command, Option } from 'commander';
import { refusal } from '../../../shared/errors.ts';
import type { TurnOptions } from '../../../shared/events/turn.ts';
import type { Effort, PermissionMode, Provider } from '../../../shared/events/values.ts';
import { FORMATS, type OutputFlags } from '../print/printer.ts';
import { flagFile, flagObject, settingsFlag } from './files.ts';
import { duration } from './times.ts';
import { absolutePath, dollars, folder, mcpConfig, nonEmpty, repeated, rules, wholeNumber } from './values.ts';

const PROVIDERS: Provider[] = ['anthropic', 'openrouter', 'openai', 'echo'];
export const EFFORTS: Effort[] = ['low', 'medium', 'high', 'xhigh', 'max'];
export const MODES: PermissionMode[] = ['default', 'acceptEdits', 'plan', 'dontAsk', 'bypassPermissions'];

export type TurnFlags = OutputFlags & {
  file?: string[];
  stdin?: true;
  model?: string;
  provider?: Provider;
  fallbackModel?: string;
  effort?: Effort;
  yes?: true;
  permissionMode?: PermissionMode;
  dangerouslySkipPermissions?: true;
  allowedTools?: string[];
  disallowedTools?: string[];
  addDir?: string[];
  sandbox?: boolean;
  maxTurns?: number;
  maxBudgetUsd?: number;
  systemPrompt?: string;
  appendSystemPrompt?: string;
  systemPromptFile?: string;
  appendSystemPromptFile?: string;
  jsonSchema?: string;
  settings?: string;
  tools?: string[];
  agent?: string;
  agents?: string;
  pluginDir?: string[];
  mcpConfig?: string[];
  requireSkill?: true;
  timeout?: number;
  cancelOnExit?: true;
  detach?: true;
  wait?: true;
};

/** commander stores both spellings of a rule flag under one name, so they add up. */
const otherSpelling = (flags: string): Option => new Option(flags).argParser(repeated(rules)).hideHelp();

/** The flags that a prompt, `rerun` and `resume` share. */
export function addTurnFlags(command: Command): Command {
  return command
    .optionsGroup('Input:')
    .option('--file <path>', 'attach a file; may be repeated', repeated(absolutePath))
    .option('--stdin', 'wait for standard input however long it takes')
    .optionsGroup('Model:')
    .option('--model <name>', 'a model, or sonnet, opus, haiku, fable; echo needs no key', nonEmpty)
    .addOption(new Option('--provider <name>', 'the service to call').choices(PROVIDERS))
    .option('--fallback-model <name>', 'takes over for the turn if the model is overloaded', nonEmpty)
    .addOption(new Option('--effort <level>', 'how hard the model thinks').choices(EFFORTS))
    .option('--system-prompt <text>', 'replace the system prompt')
    .addOption(
      new Option('--system-prompt-file <path>', 'the same, from a file').argParser(nonEmpty).conflicts('systemPrompt'),
    )
    .option('--append-system-prompt <text>', 'add to the system prompt')
    .option('--append-system-prompt-file <path>', 'the same, from a file', nonEmpty)
    .option('--json-schema <json>', 'end with a value that fits this schema: JSON, or its file', nonEmpty)
    .option('--max-turns <n>', 'the most model steps in a turn (default: 200)', wholeNumber(1))
    .option('--max-budget-usd <amount>', 'stop the turn once it has cost this much', dollars)
    .option('--timeout <duration>', 'stop the turn after this long, such as 90s or 10m', duration)
    .option('--cancel-on-exit', 'cancel the turn if this command is killed')
    .optionsGroup('Settings, agents and plugins:')
    .option('--settings <json>', "settings that outrank the project's: JSON, or its file", nonEmpty)
    .option('--agent <name>', 'run as this agent', nonEmpty)
    .option('--agents <json>', 'define more agents by name: JSON, or its file', nonEmpty)
    .option('--plugin-dir <dir>', 'load a plugin; may be repeated', repeated(folder))
    .optionsGroup('Permissions and tools:')
    .option('--tools <rules...>', 'offer only these: "" for none, default for all', repeated(rules))
    .addOption(new Option('--permission-mode <mode>', 'what tools may do unasked').choices(MODES))
    .option('--allowedTools <rules...>', 'allow these, such as "Bash(git *)" Edit', repeated(rules))
    .addOption(otherSpelling('--allowed-tools <rules...>'))
    .option('--disallowedTools <rules...>', 'deny these, in every mode', repeated(rules))
    .addOption(otherSpelling('--disallowed-tools <rules...>'))
    .option('--add-dir <dirs...>', 'more directories that tools may read', repeated(folder))
    .option('--sandbox', 'run commands unasked, confined to the project and with no network')
    .option('--no-sandbox', 'run them outside it, whatever settings say')
    .option('--dangerously-skip-permissions', 'the same as --permission-mode bypassPermissions')
    .option('--mcp-config <configs...>', 'MCP servers, from JSON files or inline JSON', repeated(mcpConfig))
    .option('--yes', 'confirm in advance a flow that you typed or reran')
    .option('--require-skill', 'exit 2 if the prompt expands no skill')
    .option('--wait', 'stay through questions that others answer, and wait for a lock')
    .option('--detach', "print the session's id and exit, while the turn goes on");
}

export function addOutputFlags(command: Command): Command {
  return command
    .optionsGroup('Output:')
    .addOption(new Option('--output-format <format>', 'what stdout gets').choices(FORMATS).default('text'))
    .option('--include-partial-messages', 'with stream-json, also text as it streams')
    .option('--verbose', 'show tool calls and retries on stderr')
    .hook('preAction', () => {
      const { includePartialMessages, outputFormat } = command.opts<OutputFlags>();
      if (includePartialMessages && outputFormat !== 'stream-json') {
        throw refusal('--include-partial-messages needs --output-format stream-json.');
      }
    });
}

function permissionMode({ permissionMode: mode, dangerouslySkipPermissions }: TurnFlags): PermissionMode | undefined {
  if (!dangerouslySkipPermissions) return mode;
  if (mode === undefined || mode === 'bypassPermissions') return 'bypassPermissions';
  throw refusal(`--dangerously-skip-permissions contradicts --permission-mode ${mode}. Give one of them.`);
}

async function appendedPrompt(flags: TurnFlags): Promise<string | undefined> {
  const { appendSystemPrompt: text, appendSystemPromptFile: path } = flags;
  if (path === undefined) return text;
  return `${text ? `${text}\n\n` : ''}${await flagFile('--append-system-prompt-file', path)}`;
}

export async function turnOptions(flags: TurnFlags): Promise<TurnOptions> {
  const { systemPromptFile, jsonSchema, settings, agents, tools } = flags;
  return {
    model: flags.model,
    provider: flags.provider,
    fallback_model: flags.fallbackModel,
    effort: flags.effort,
    yes: flags.yes,
    permission_mode: permissionMode(flags),
    allowed_tools: flags.allowedTools,
    disallowed_tools: flags.disallowedTools,
    add_dirs: flags.addDir,
    sandbox: flags.sandbox,
    timeout_ms: flags.timeout,
    max_turns: flags.maxTurns,
    max_budget_usd: flags.maxBudgetUsd,
    system_prompt: systemPromptFile ? await flagFile('--system-prompt-file', systemPromptFile) : flags.systemPrompt,
    append_system_prompt: await appendedPrompt(flags),
    json_schema: jsonSchema ? await flagObject('--json-schema', jsonSchema) : undefined,
    settings: settings && (await settingsFlag(settings)),
    tools: tools?.includes('default') ? undefined : tools,
    agent: flags.agent,
    agents: agents ? await flagObject('--agents', agents) : undefined,
    plugin_dirs: flags.pluginDir,
    mcp_config: flags.mcpConfig,
    require_skill: flags.requireSkill,
    wait: flags.wait,
  };
}
