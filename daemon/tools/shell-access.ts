import type { Access } from '../../shared/events/tool.ts';
import type { Environment } from '../../shared/protocol/frames.ts';

/** What a Bash line would run and write, found without running any of it. */
export async function shellAccess(line: string, cwd: string, env: Environment): Promise<Access> {
  const { surveyLine } = await import('./shell/survey.ts');
  return surveyLine(line, cwd, env);
}
