// How each piece of a conversation is drawn.
import { Ban, Check, Circle, CircleCheck, CircleDot, FileOutput, Paperclip, X } from 'lucide-react';
import { memo, type ReactElement, type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import { escapeControls, glimpse } from '../../../../shared/escape.ts';
import type { Todo } from '../../../../shared/events/tool.ts';
import { diffBlock } from '../../../../shared/page/timeline.ts';
import { describeCall, joined, withoutFileNames } from '../../../../shared/wording.ts';
import type { Block, StartedCall } from '../../../conversation/view.ts';
import { Markdown } from '../markdown.tsx';
import { Shared, Verbatim } from '../parts.tsx';
import { Asked, KINDS } from '../questions/question-card.tsx';
import type { Entry } from './transcript.ts';

const OUTCOMES = {
  done: <Check className="good" aria-label="Done" />,
  failed: <X className="bad" aria-label="Failed" />,
  refused: <Ban className="open" aria-label="Refused" />,
};
const TODOS = {
  pending: <Circle aria-label="To do" />,
  in_progress: <CircleDot className="open" aria-label="In progress" />,
  completed: <CircleCheck className="good" aria-label="Done" />,
};

const nameOf = (path: string): string => escapeControls(path.split('/').at(-1) || path);

export function CallLabel({ tool, cwd }: { tool: StartedCall; cwd: string }): ReactElement {
  return (
    <>
      <code className="clipped">{describeCall(tool).replace(`(${cwd}/`, '(')}</code>
      {tool.sandboxed === false && <span className="pill open">no sandbox</span>}
    </>
  );
}

/** Its content is drawn only while it is open, and the entry remembers that while it is off screen. */
function Fold({
  entry,
  opens = false,
  head,
  children,
}: {
  entry: Entry;
  opens?: boolean;
  head: ReactNode;
  children: ReactNode;
}): ReactElement {
  const [isOpen, setOpen] = useState(entry.isOpen ?? opens);
  return (
    <details
      className="fold"
      open={isOpen}
      onToggle={({ currentTarget: { open } }) => {
        entry.isOpen = open;
        setOpen(open);
      }}
    >
      <summary>{head}</summary>
      {isOpen && <div>{children}</div>}
    </details>
  );
}

function Result({
  entry,
  block,
  cwd,
}: {
  entry: Entry;
  block: Extract<Block, { kind: 'result' }>;
  cwd: string;
}): ReactElement {
  const { tool, outcome, output, diff, spent } = block;
  const { command } = tool.input;
  const head = (
    <>
      {OUTCOMES[outcome]}
      <CallLabel tool={tool} cwd={cwd} />
      <small>{spent}</small>
    </>
  );
  return (
    <Fold entry={entry} head={head} opens={Boolean(diff || tool.typed) || outcome !== 'done'}>
      {typeof command === 'string' && !describeCall(tool).includes(command) && <Verbatim text={command} />}
      {diff ? (
        <Shared markup={diffBlock(withoutFileNames(diff))} />
      ) : (
        <Verbatim text={output.trimEnd() || '(no output)'} />
      )}
      {entry.to && <Link href={entry.to}>Open the subagent's session</Link>}
    </Fold>
  );
}

const Todos = ({ todos }: { todos: Todo[] }): ReactElement => (
  <ul className="todos">
    {todos.map(({ content, status }) => (
      <li key={content} className={status}>
        {TODOS[status]} {escapeControls(content)}
      </li>
    ))}
  </ul>
);

export const Prompt = ({
  text,
  attached = [],
  remark,
}: {
  text: string;
  attached?: string[];
  remark?: string;
}): ReactElement => (
  <div className="said">
    <p dir="auto">{escapeControls(text.replaceAll('\r\n', '\n'))}</p>
    {attached.map((path) => (
      <small key={path} title={path}>
        <Paperclip /> {nameOf(path)}
      </small>
    ))}
    {remark && <small>{remark}</small>}
  </div>
);

export const EntryView = memo(({ entry, cwd }: { entry: Entry; cwd: string }): ReactNode => {
  const { block } = entry;
  switch (block.kind) {
    case 'prompt':
      return <Prompt text={block.isCommand ? `!${block.text}` : block.text} attached={block.attached} />;
    case 'reply':
      return <Markdown text={block.text} />;
    case 'thinking':
      return (
        <Fold entry={entry} head={<i className="clipped">Thought: {glimpse(block.text)}</i>}>
          <p className="words faint">{escapeControls(block.text)}</p>
        </Fold>
      );
    case 'result':
      return <Result entry={entry} block={block} cwd={cwd} />;
    case 'todos':
      return <Todos todos={block.todos} />;
    case 'question':
      return (
        <Fold
          entry={entry}
          head={<span className="clipped">{joined(KINDS[block.question.kind], glimpse(block.question.text))}</span>}
        >
          <Asked question={block.question} />
        </Fold>
      );
    case 'output':
      return (
        <Link className="button" href={entry.to ?? '/runs'} title={block.path}>
          <FileOutput /> {nameOf(block.path)}
        </Link>
      );
    case 'table':
      return (
        <table>
          <tbody>
            {block.rows.slice(1).map(([name, value, source, overrode]) => (
              <tr key={name}>
                <th>{name}</th>
                <td>{escapeControls(value ?? '')}</td>
                <td className="faint">{escapeControls(joined(source, overrode && `overrode ${overrode}`))}</td>
              </tr>
            ))}
          </tbody>
        </table>
      );
    case 'note':
      return <p className={`remark about-${block.topic}`}>{escapeControls(block.text)}</p>;
    case 'call':
    case 'diff':
      return null;
  }
});
