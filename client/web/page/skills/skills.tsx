// What is installed, and a form to start each.
import './skills.css';
import { Blocks, Play } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { Link, useLocation } from 'wouter';
import type { PermissionMode } from '../../../../shared/events/values.ts';
import type { Field, SkillView } from '../../../../shared/protocol/views.ts';
import { count, joined } from '../../../../shared/wording.ts';
import { useAction, useHost, useRequest } from '../hooks.ts';
import { sendPrompt } from '../link.ts';
import { keepMode, ModeSelect } from '../modes.tsx';
import { Await, Empty, Problem, Sheet } from '../parts.tsx';
import { ValuesForm } from '../questions/values-form.tsx';

const MOST_SHOWN = 120;

const Card = ({ skill: { name, description, scope, problems } }: { skill: SkillView }): ReactElement => (
  <li className="panel">
    <div className="tools">
      <Link href={`/skills/${encodeURIComponent(name)}`}>/{name}</Link>
      {problems.length > 0 && <span className="pill bad">{count(problems.length, 'problem')}</span>}
      <span className="pill plain">{scope}</span>
    </div>
    <p>{description || problems[0]}</p>
  </li>
);

export function SkillsView(): ReactElement {
  const [skills, { cwd }] = [useRequest('skills', {}), useHost()];
  const [filter, setFilter] = useState('');
  const fits = ({ name, description }: SkillView): boolean =>
    `${name} ${description}`.toLowerCase().includes(filter.trim().toLowerCase());
  const found = skills.data?.filter(fits) ?? [];
  return (
    <Sheet
      title="Skills"
      tools={
        <input
          type="search"
          aria-label="Filter skills"
          placeholder="Filter"
          value={filter}
          onChange={({ target }) => setFilter(target.value)}
        />
      }
    >
      <p className="faint">
        As seen from {cwd}. Add one with <code>annal skills add</code> or <code>annal skills new</code>.
      </p>
      <Await loaded={skills}>
        {() =>
          found.length === 0 ? (
            <Empty icon={Blocks} title="No skill matches">
              Try fewer letters.
            </Empty>
          ) : (
            <ul className="skills">
              {found.slice(0, MOST_SHOWN).map((skill) => (
                <Card key={skill.name} skill={skill} />
              ))}
            </ul>
          )
        }
      </Await>
      {found.length > MOST_SHOWN && (
        <p className="faint">Filter to see the other {count(found.length - MOST_SHOWN, 'skill')}.</p>
      )}
    </Sheet>
  );
}

function Start({ name, fields }: { name: string; fields: Field[] | null }): ReactElement {
  const [action, [, navigate]] = [useAction(), useLocation()];
  const [mode, setMode] = useState<PermissionMode>();
  const [words, setWords] = useState('');
  const start = (values: Record<string, string>): void =>
    void action.run(async () => {
      const said = fields ? { text: `/${name}`, values } : { text: `/${name} ${words}`.trim() };
      const session = await sendPrompt({ ...said, options: { permission_mode: mode, require_skill: true } });
      keepMode(session, mode);
      navigate(`/sessions/${session}`);
    });
  return (
    <>
      <h2>Start it</h2>
      <div className="panel">
        <ValuesForm fields={fields ?? []} onSubmit={start}>
          {!fields && (
            <input
              className="arguments"
              aria-label="Arguments"
              placeholder="Arguments"
              value={words}
              onChange={({ target }) => setWords(target.value)}
            />
          )}
          <button type="submit" className="primary" disabled={action.isBusy}>
            <Play /> Start
          </button>
          <ModeSelect mode={mode} onChange={setMode} />
        </ValuesForm>
        <Problem>{action.error}</Problem>
      </div>
    </>
  );
}

export function SkillPage({ name }: { name: string }): ReactElement {
  const [skills, { readOnly }] = [useRequest('skills', {}), useHost()];
  // A broken skill has none of this, and its problem is shown.
  const details = useRequest('skills.show', { name }).data;
  const skill = skills.data?.find((one) => one.name === name);
  const runs = (
    <Link className="button" href={`/runs?${new URLSearchParams({ skill: name })}`}>
      Its runs
    </Link>
  );
  return (
    <Sheet title={`/${name}`} tools={runs}>
      <Await loaded={skills}>
        {() =>
          skill ? (
            <>
              <p>{skill.description}</p>
              <dl>
                <dt>From</dt>
                <dd>{joined(skill.scope, details?.source && `installed from ${details.source}`)}</dd>
                <dt>File</dt>
                <dd>
                  <code>{skill.path}</code>
                </dd>
              </dl>
              {skill.problems.map((problem) => (
                <Problem key={problem}>{problem}</Problem>
              ))}
              {!readOnly && details && <Start key={name} name={name} fields={details.fields} />}
            </>
          ) : (
            <Empty icon={Blocks} title="This skill is not installed here">
              See the <Link href="/skills">skills that are</Link>.
            </Empty>
          )
        }
      </Await>
    </Sheet>
  );
}
