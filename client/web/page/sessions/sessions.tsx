// The list of sessions, beside the one that is open or a new one.
import './sessions.css';
import { MessagesSquare } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { useLocation } from 'wouter';
import type { PermissionMode } from '../../../../shared/events/values.ts';
import { useHost, useTitle } from '../hooks.ts';
import { sendPrompt } from '../link.ts';
import { keepMode, ModeSelect } from '../modes.tsx';
import { Empty } from '../parts.tsx';
import { Composer } from './composer.tsx';
import { SessionList } from './list.tsx';
import { Back, Session } from './session.tsx';

function NewSession(): ReactElement {
  const [{ cwd, readOnly }, [, navigate]] = [useHost(), useLocation()];
  const [mode, setMode] = useState<PermissionMode>();
  const [model, setModel] = useState('');
  useTitle('Sessions');
  if (readOnly)
    return (
      <Empty icon={MessagesSquare} title="Choose a session">
        This page can read every session, and change none.
      </Empty>
    );

  async function send(text: string, files: string[]): Promise<void> {
    const session = await sendPrompt({
      text,
      files,
      options: { permission_mode: mode, model: model.trim() || undefined },
    });
    keepMode(session, mode);
    navigate(`/sessions/${session}`);
  }

  return (
    <div className="new-session">
      <Back />
      <h2>What should be done?</h2>
      <p className="faint">A new session begins in {cwd}</p>
      <Composer placeholder="Send a prompt, or / for a skill" send={send}>
        <ModeSelect mode={mode} onChange={setMode} />
        <input
          aria-label="Model"
          placeholder="Model"
          size={8}
          value={model}
          onChange={({ target }) => setModel(target.value)}
        />
      </Composer>
    </div>
  );
}

export function SessionsView({ id, showsChanges }: { id: string | undefined; showsChanges: boolean }): ReactElement {
  const isNew = id === undefined || id === 'new';
  return (
    <div className={`sessions ${id === undefined ? 'shows-list' : 'shows-one'}`}>
      {isNew && <h1 className="hidden">Sessions</h1>}
      <SessionList open={id} />
      <div className="session">{isNew ? <NewSession /> : <Session key={id} id={id} showsChanges={showsChanges} />}</div>
    </div>
  );
}
