// The frame around every view, and which view an address leads to.
import { Activity, Blocks, Compass, Inbox, type LucideIcon, MessagesSquare, X } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import { Link, Redirect, Route, Switch, useLocation } from 'wouter';
import { escapeControls } from '../../../shared/escape.ts';
import { useAction, useHost, useLink } from './hooks.ts';
import { link } from './link.ts';
import { LiveProvider, useLive } from './live.tsx';
import { Empty, Loading, Sheet } from './parts.tsx';
import { InboxView } from './questions/inbox.tsx';
import { RunComparison } from './runs/compare.tsx';
import { RunList } from './runs/list.tsx';
import { RunPage } from './runs/run.tsx';
import { SessionsView } from './sessions/sessions.tsx';
import { SkillPage, SkillsView } from './skills/skills.tsx';

function Tab({
  to,
  icon: Icon,
  label,
  count,
}: {
  to: string;
  icon: LucideIcon;
  label: string;
  count?: number;
}): ReactElement {
  const [path] = useLocation();
  return (
    <Link href={to} aria-current={path.startsWith(to) ? 'page' : undefined}>
      <Icon />
      {label}
      {count ? <span className="count">{count}</span> : null}
    </Link>
  );
}

function Navigation(): ReactElement {
  const { cwd, readOnly } = useHost();
  const { inbox } = useLive();
  return (
    <nav aria-label="Views">
      <span className="brand">
        <img src="/icon.svg" alt="" />
        Annal
      </span>
      <Tab to="/sessions" icon={MessagesSquare} label="Sessions" />
      <Tab to="/inbox" icon={Inbox} label="Inbox" count={inbox.data?.length ?? 0} />
      <Tab to="/runs" icon={Activity} label="Runs" />
      <Tab to="/skills" icon={Blocks} label="Skills" />
      <footer>
        {readOnly && <span className="pill open">Read-only</span>}
        <span title={cwd}>{cwd.split('/').at(-1) || cwd}</span>
      </footer>
    </nav>
  );
}

function Trouble(): ReactNode {
  const { isLost, outage } = useLink();
  const start = useAction();
  if (isLost)
    return (
      <p className="banner bad" role="alert">
        <span>
          <b>Disconnected.</b> Trying again. If <code>annal web</code> has stopped, start it and open its new address.
          Turns go on meanwhile.
        </span>
      </p>
    );
  if (outage === null) return null;
  return (
    <p className="banner open" role="alert">
      <span>
        <b>Waiting for the daemon.</b> {start.error ?? 'This page catches up as soon as one runs.'}
      </span>
      <button type="button" disabled={start.isBusy} onClick={() => start.run(() => link.request('inbox', {}))}>
        Start it
      </button>
    </p>
  );
}

function Notices(): ReactElement {
  return (
    <div className="notices" role="status">
      {useLink().notices.map((notice) => (
        <p key={notice} className="banner open">
          <span>{escapeControls(notice)}</span>
          <button type="button" className="quiet" aria-label="Dismiss" onClick={() => link.dismiss(notice)}>
            <X />
          </button>
        </p>
      ))}
    </div>
  );
}

function Views(): ReactElement {
  return (
    <Switch>
      <Route path="/">
        <Redirect to="/sessions" replace />
      </Route>
      <Route path="/sessions/:id?/:view?">
        {({ id, view }) => <SessionsView id={id} showsChanges={view === 'changes'} />}
      </Route>
      <Route path="/inbox" component={InboxView} />
      <Route path="/skills" component={SkillsView} />
      <Route path="/skills/:name">{({ name }) => <SkillPage name={name.replaceAll('%3A', ':')} />}</Route>
      <Route path="/runs" component={RunList} />
      <Route path="/runs/:run">{({ run }) => <RunPage run={run} />}</Route>
      <Route path="/runs/:run/against/:other">{({ run, other }) => <RunComparison run={run} other={other} />}</Route>
      <Route>
        <Sheet title="Not found">
          <Empty icon={Compass} title="There is nothing at this address">
            Go to the <Link href="/sessions">sessions</Link>.
          </Empty>
        </Sheet>
      </Route>
    </Switch>
  );
}

export function App(): ReactElement {
  const { host, isLost } = useLink();
  if (!host)
    return (
      <main>
        <Trouble />
        {!isLost && <Loading />}
      </main>
    );
  return (
    <LiveProvider>
      <a className="skip" href="#view">
        Skip to the content
      </a>
      <Navigation />
      <main id="view" tabIndex={-1}>
        <Trouble />
        <Notices />
        <Views />
      </main>
    </LiveProvider>
  );
}
