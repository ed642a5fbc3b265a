import { existsSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { unescape as decodeUrl } from 'node:querystring';
import { type Placeholder, placeholderFinder } from '../../core/expansion/placeholders.ts';
import { type Segment, segmentsOf } from '../../core/expansion/segments.ts';
import type { Definition } from '../parse/definition.ts';
import type { Remark, Rule } from './rule.ts';

const LINES = 500;
const LINK = /\]\(\s*(?:<([^<>]+)>|([^\s()]+))(?:\s+["'][^()]*)?\)|^\[(?!\^)[^\]]+\]:\s*(\S*[./]\w+)\s*$/g;
/** A URL, an absolute path, an anchor, or a template. */
const NOT_RELATIVE = /^(?:[a-z][a-z\d+.-]*:|[/#~])|[${]/i;
const EVALUATES = /\beval\s|\b(?:ba|da|z)?sh\s+-\w*c\s/;

function linksIn({ kind, text }: Segment): string[] {
  if (kind !== 'prose') return [];
  return [...text.replace(/`[^`]*`/g, '').matchAll(LINK)]
    .map((match) => match[1] ?? match[2] ?? match[3] ?? '')
    .filter((target) => !NOT_RELATIVE.test(target))
    .map((target) => decodeUrl(target.replace(/[#?].*/, '')))
    .filter((target) => /\/|\.\w/.test(target));
}

const deadLinks: Rule = ({ path, definition: { body } }) =>
  segmentsOf(body.text).flatMap((segment) =>
    linksIn(segment)
      .filter((target) => !existsSync(resolve(dirname(path), target)))
      .map((target) => ({
        line: body.line + segment.line,
        level: 'error',
        message: `the link to ${target} is dead`,
        fix: 'Add the file, or correct the path.',
      })),
  );

function placeholdersOf(definition: Definition): { segment: Segment; placeholder: Placeholder; line: number }[] {
  const find = placeholderFinder(definition);
  return segmentsOf(definition.body.text).flatMap((segment) =>
    find(segment).map((placeholder) => ({ segment, placeholder, line: definition.body.line + segment.line })),
  );
}

/** `$1` is a surprise in a skill that declares no arguments, and in a code example of any skill. */
const surprises: Rule = ({ definition }) => {
  const declared = definition.arguments.length > 0 || definition.argument_hint !== null;
  return placeholdersOf(definition)
    .filter(({ segment, placeholder }) => /^\$\d$/.test(placeholder.written) && (!declared || segment.kind === 'code'))
    .map(({ placeholder: { written }, line }) => ({
      line,
      level: 'warning',
      message: `${written} will be replaced by word ${written.slice(1)} of the arguments, counting from 0`,
      fix: `Write \\${written} to keep it, or $ARGUMENTS[${written.slice(1)}] if that is meant.`,
    }));
};

const evaluatedArguments: Rule = ({ definition }) =>
  placeholdersOf(definition)
    .filter(({ placeholder: { kind } }) => kind !== 'escape' && kind !== 'variable')
    .filter(({ segment }) => segment.kind === 'command' && EVALUATES.test(segment.text))
    .map(({ placeholder, line }) => ({
      line,
      level: 'warning',
      message: `eval or sh -c may run ${placeholder.written} as code`,
      fix: 'Pass it to a script as an argument.',
    }));

const size: Rule = ({ definition: { body } }) => {
  const warning = (message: string, fix: string): Remark[] => [{ line: body.line, level: 'warning', message, fix }];
  if (body.text === '') return warning('the body is empty', 'Write the instructions below the frontmatter.');
  const count = body.text.split('\n').length;
  return count > LINES ? warning(`the body has ${count} lines`, `Keep it to ${LINES}, and link to the rest.`) : [];
};

export const BODY_RULES = [deadLinks, surprises, evaluatedArguments, size];
