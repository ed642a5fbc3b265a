/** How the shell reads a place in a command. `ansi` is `$'…'`; `verbatim` is a comment or a quoted here-document. */
export type Quoting = 'bare' | 'double' | 'single' | 'ansi' | 'arithmetic' | 'verbatim';

type Frame = { quoting: Quoting; closer: string };
type Opener = Frame & { opener: string };

const SUBSTITUTIONS: Opener[] = [
  { opener: '$((', closer: '))', quoting: 'arithmetic' },
  { opener: '$(', closer: ')', quoting: 'bare' },
  { opener: '`', closer: '`', quoting: 'bare' },
];

const OPENERS: Record<Quoting, Opener[]> = {
  bare: [
    ...SUBSTITUTIONS,
    { opener: '((', closer: '))', quoting: 'arithmetic' },
    { opener: '(', closer: ')', quoting: 'bare' },
    { opener: "$'", closer: "'", quoting: 'ansi' },
    { opener: "'", closer: "'", quoting: 'single' },
    { opener: '"', closer: '"', quoting: 'double' },
  ],
  double: SUBSTITUTIONS,
  arithmetic: [...SUBSTITUTIONS, { opener: '(', closer: ')', quoting: 'arithmetic' }],
  single: [],
  ansi: [],
  verbatim: [],
};

const COMMENT = /(?<=^|[\s;&|(])#.*/y;
const HERE_DOCUMENT = /(?<!<)<<-?[ \t]*(['"\\]?)([\w.-]+)['"]?/y;

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** The length of what closes `frame` here, or 0. A here-document's closer is its line, which may be indented. */
function closerLength({ closer }: Frame, command: string, at: number): number {
  if (!closer.startsWith('\n')) return closer !== '' && command.startsWith(closer, at) ? closer.length : 0;
  const line = matchAt(/\n.*/y, command, at)?.[0] ?? '';
  return line.trim() === closer.trim() ? line.length : 0;
}

/** The quoting in force at each character of a shell command. */
export function quotingOf(command: string): Quoting[] {
  const places: Quoting[] = [];
  const open: Frame[] = [];
  const announced: Frame[] = [];
  const pass = (length: number, quoting: Quoting): void => {
    for (let count = 0; count < length; count++) places.push(quoting);
  };
  while (places.length < command.length) {
    const at = places.length;
    const frame = open.at(-1) ?? { quoting: 'bare', closer: '' };
    const { quoting } = frame;
    const closer = closerLength(frame, command, at);
    const opened = OPENERS[quoting].find(({ opener }) => command.startsWith(opener, at));
    const comment = quoting === 'bare' && matchAt(COMMENT, command, at);
    const document = quoting === 'bare' && matchAt(HERE_DOCUMENT, command, at);
    if (closer > 0) {
      open.pop();
      pass(closer, quoting);
    } else if (opened) {
      open.push(opened);
      pass(opened.opener.length, quoting);
    } else if (comment) {
      pass(comment[0].length, 'verbatim');
    } else if (document) {
      announced.push({ quoting: document[1] ? 'verbatim' : 'double', closer: `\n${document[2]}` });
      pass(document[0].length, quoting);
    } else if (quoting === 'bare' && command[at] === '\n' && announced.length > 0) {
      open.push(...announced.splice(0).reverse());
    } else {
      pass(command[at] === '\\' && quoting !== 'single' && quoting !== 'verbatim' ? 2 : 1, quoting);
    }
  }
  return places;
}
