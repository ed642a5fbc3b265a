const CORE_TOOLS = ['Skill', 'AskUserQuestion', 'SetParameters', 'SkillState'] as const;
export type CoreTool = (typeof CORE_TOOLS)[number];

/** Tools that act on the session itself, so that the core answers them. */
export const isCoreTool = (name: string): name is CoreTool => CORE_TOOLS.some((tool) => tool === name);

export const isReadOnlyTool = (name: string): boolean => name === 'Read' || name === 'Glob' || name === 'Grep';
