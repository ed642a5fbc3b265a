import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { type ProjectScan, type ScanFlags, scanProject } from '../../daemon/server/project-scan.ts';
import { type Catalog, type SkillEntry, scanSkills } from '../../daemon/skills/catalog.ts';

/** A temporary git project, with a user's home beside it at `../home`. */
export class Shelf {
  readonly project: string;

  constructor() {
    const root = realpathSync(mkdtempSync(join(tmpdir(), 'annal-skills-')));
    onTestFinished(() => rmSync(root, { recursive: true }));
    this.project = join(root, 'project');
    this.write('.git/HEAD', '');
  }

  write(relative: string, content: string | Buffer): string {
    const path = join(this.project, relative);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, content);
    return path;
  }

  /** A bare name goes into the project's `.claude/skills`. */
  add(folder: string, header = 'description: d', body = 'Body'): string {
    const place = folder.includes('/') ? folder : `.claude/skills/${folder}`;
    return this.write(`${place}/SKILL.md`, `---\n${header}\n---\n${body}\n`);
  }

  scan({ cwd = '.', trusted = true } = {}): Promise<Catalog> {
    const userHome = join(this.project, '../home');
    return scanSkills({ cwd: join(this.project, cwd), userHome, home: join(userHome, '.annal'), trusted });
  }

  /** All that a turn would read. */
  survey(flags: ScanFlags = {}, trusted = true): Promise<ProjectScan> {
    const HOME = join(this.project, '../home');
    return scanProject(join(HOME, '.annal'), this.project, { HOME }, flags, trusted);
  }

  async entry(name: string, trusted = true): Promise<SkillEntry> {
    const entry = (await this.scan({ trusted })).find(name);
    if (!entry) throw new Error(`No skill ${name}`);
    return entry;
  }
}
