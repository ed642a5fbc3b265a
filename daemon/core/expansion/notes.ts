import type { Skill } from '../../../shared/events/skill.ts';
import { type Bindings, folderOf } from './values.ts';

/** Tells the model where the skill's other files are, so that `scripts/x.sh` is found. */
export function folderNote(skill: Skill): string | null {
  if (skill.files.length === 0) return null;
  return `This skill's folder is ${folderOf(skill)}, and holds: ${skill.files.map(({ path }) => path).join(', ')}`;
}

/** Tells the model what stands here for the fixed folders of claude.ai. */
export function claudeAiNote(skill: Skill, { workDir, outputDir, uploads }: Bindings): string | null {
  const meanings = {
    '/home/claude': workDir,
    '/mnt/user-data/outputs': outputDir,
    '/mnt/user-data/uploads': `the attached files (${uploads.join(', ') || 'there are none'})`,
    '/mnt/skills': `this skill's folder, ${folderOf(skill)}`,
  };
  const lines = Object.entries(meanings)
    .filter(([path]) => new RegExp(`${path}(?![\\w-])`).test(skill.body))
    .map(([path, meaning]) => `- ${path} stands for ${meaning}`);
  return lines.length > 0 ? ['On this machine:', ...lines].join('\n') : null;
}
