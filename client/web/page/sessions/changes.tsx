// What the last turn did to files, and taking that back.
import { FileDiff, Redo2, Undo2 } from 'lucide-react';
import { type ReactElement, useEffect, useState } from 'react';
import { diffBlock } from '../../../../shared/page/timeline.ts';
import { count, namedFiles } from '../../../../shared/wording.ts';
import { catchFocus, useAction, useHost, useLoaded, useSettled } from '../hooks.ts';
import { link, textOf } from '../link.ts';
import { Await, Empty, Problem, Shared } from '../parts.tsx';

const MOST = { characters: 500_000, leftOut: 10 };

/** `version` is the session's last `seq`, or null while a turn runs. */
export function Changes({ session, version }: { session: string; version: number | null }): ReactElement {
  const [{ readOnly }, action] = [useHost(), useAction()];
  const changes = useLoaded(`${session} ${version}`, () => textOf('diff', { session }));
  // Undo takes back whichever turn is last, so that one must have been on screen.
  const isRead = useSettled(`${version} ${changes.data === undefined}`) && version !== null;
  useEffect(catchFocus);
  const [last, setLast] = useState<{ how: 'undo' | 'redo'; version: number | null; files?: number }>();
  const restore = (how: 'undo' | 'redo', force?: true): void =>
    void action.run(async () => {
      setLast({ how, version });
      setLast({ how, version, files: (await link.request(how, { session, force })).files.length });
    });
  return (
    <div className="sheet changes" tabIndex={-1}>
      <header>
        <h2>What the last turn changed</h2>
        {!readOnly && (
          <fieldset className="tools" disabled={action.isBusy || !isRead}>
            <button type="button" disabled={!changes.data?.files.length} onClick={() => restore('undo')}>
              <Undo2 /> Undo
            </button>
            <button type="button" onClick={() => restore('redo')}>
              <Redo2 /> Redo
            </button>
          </fieldset>
        )}
      </header>
      {last?.files !== undefined && (
        <p role="status">
          {last.how === 'undo' ? 'Undone' : 'Redone'}: the changes to {count(last.files, 'file')}.
        </p>
      )}
      <Problem>{action.error}</Problem>
      {last?.version === version && action.error?.includes('--force') && (
        <button type="button" onClick={() => restore(last.how, true)}>
          Force it, and overwrite those files
        </button>
      )}
      <Await loaded={changes}>
        {({ text, files, left_out }) => (
          <>
            {files.length === 0 && (
              <Empty icon={FileDiff} title="Nothing to undo">
                A turn that changes files in the project shows them here.
              </Empty>
            )}
            {text && <Shared markup={diffBlock(text.slice(0, MOST.characters))} />}
            {text.length > MOST.characters && (
              <p>
                For the rest: <code>annal diff {session}</code>
              </p>
            )}
            {left_out.length > 0 && <p className="faint">Not covered: {namedFiles(left_out, MOST.leftOut)}</p>}
          </>
        )}
      </Await>
    </div>
  );
}
