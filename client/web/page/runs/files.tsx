// A run's outputs, and the files of its skill.
import { Download } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { oneLine } from '../../../../shared/escape.ts';
import type { RunView } from '../../../../shared/protocol/views.ts';
import { useLoaded } from '../hooks.ts';
import { Markdown } from '../markdown.tsx';
import { Await, Verbatim } from '../parts.tsx';
import { Fold, fileName, Some } from './pieces.tsx';
import { type Content, type Output, outputsOf, readOutput, readSource } from './reading.ts';

const FILES_AT_ONCE = 20;
const IMAGE = /\.(png|jpe?g|gif|webp|svg)$/i;
const DRAWN = /\.(md|markdown|html)$/i;

function Text({ text, isCut }: Content): ReactElement {
  if (!text)
    return <p className="faint">{text === null ? 'It is not text, so it cannot be shown here.' : 'It is empty.'}</p>;
  return (
    <>
      <Verbatim text={text} />
      {isCut && <p className="faint">Only its start is shown.</p>}
    </>
  );
}

function Drawn({ output: { name, url }, content }: { output: Output; content: Content }): ReactElement {
  if (IMAGE.test(name)) return <img src={`${url}&view`} alt={oneLine(name)} />;
  if (/\.html$/i.test(name)) return <iframe src={`${url}&view`} sandbox="" title={oneLine(name)} />;
  return DRAWN.test(name) && content.text && !content.isCut ? <Markdown text={content.text} /> : <Text {...content} />;
}

/** Every kind is read first, since an image or a frame would not say why it failed. */
function Viewer({ output }: { output: Output }): ReactElement {
  const loaded = useLoaded(output.url, () => readOutput(output));
  const [isRaw, setRaw] = useState(false);
  return (
    <>
      <div className="tools">
        <small className="hash">SHA-256 {output.sha256}</small>
        {DRAWN.test(output.name) && loaded.data && (
          <button type="button" aria-pressed={isRaw} onClick={() => setRaw(!isRaw)}>
            Source
          </button>
        )}
      </div>
      <Await loaded={loaded}>
        {(content) => (isRaw ? <Text {...content} /> : <Drawn output={output} content={content} />)}
      </Await>
    </>
  );
}

export function Outputs({ run }: { run: RunView }): ReactElement {
  return (
    <Some items={outputsOf(run)} atOnce={FILES_AT_ONCE}>
      {(outputs) =>
        outputs.map((output) => (
          <div key={output.name} className="run-output">
            <Fold title={output.name} open={outputs.length === 1}>
              <Viewer output={output} />
            </Fold>
            <a href={output.url} download aria-label={`Download ${oneLine(output.name)}`}>
              <Download /> Download
            </a>
          </div>
        ))
      }
    </Some>
  );
}

function Source({ run, file, sha256 }: { run: string; file?: string; sha256: string }): ReactElement {
  const loaded = useLoaded(`${run} ${file} ${sha256}`, () => readSource(run, file));
  return (
    <>
      <small className="hash">SHA-256 {sha256}</small>
      <Await loaded={loaded}>
        {({ notes, ...content }) => (
          <>
            {notes.length > 0 && <p className="seal open">{oneLine(notes.join(' '))}</p>}
            <Text {...content} />
          </>
        )}
      </Await>
    </>
  );
}

export function SkillFiles({ run: { id, path, skill_sha256, files } }: { run: RunView }): ReactElement {
  return (
    <>
      <Fold title={fileName(path)} aside={oneLine(path)}>
        <Source run={id} sha256={skill_sha256} />
      </Fold>
      <Some items={files} atOnce={FILES_AT_ONCE}>
        {(shown) =>
          shown.map((file) => (
            <Fold key={file.path} title={file.path}>
              <Source run={id} file={file.path} sha256={file.sha256} />
            </Fold>
          ))
        }
      </Some>
    </>
  );
}
