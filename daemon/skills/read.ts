import { readFileSync, statSync } from 'node:fs';
import { codeOf, messageOf } from '../../shared/errors.ts';
import { SKILL_BYTES } from '../../shared/limits.ts';
import { decodeText } from '../files/decode.ts';
import { type Definition, parseDefinition } from './parse/definition.ts';
import { SkillFault } from './parse/fault.ts';

/** Reads a skill's file as it is now. A broken one gives its fault, so that it spoils no other. */
export function readSkill(path: string): { bytes: Buffer; definition: Definition } | SkillFault {
  try {
    if (statSync(path).size > SKILL_BYTES) {
      return new SkillFault(1, 'the file is over the limit of 1 MB', 'Move long text into other files beside it.');
    }
    const bytes = readFileSync(path);
    return { bytes, definition: parseDefinition(decodeText(bytes)) };
  } catch (error) {
    if (error instanceof SkillFault) return error;
    const cause = codeOf(error) ?? messageOf(error);
    return new SkillFault(1, `the file cannot be read (${cause})`, 'Check that it is there and readable.');
  }
}
