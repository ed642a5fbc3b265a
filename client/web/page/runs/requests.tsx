// Each request that a run sent to a model: readable, and as its exact bytes.
import { Download } from 'lucide-react';
import { type ReactElement, useMemo, useState } from 'react';
import { glimpse, oneLine } from '../../../../shared/escape.ts';
import type { LoggedEvent } from '../../../../shared/events/index.ts';
import { parseJson } from '../../../../shared/json.ts';
import { count, grouped, joined, spend } from '../../../../shared/wording.ts';
import { useLoaded } from '../hooks.ts';
import { textOf } from '../link.ts';
import { Await, Verbatim } from '../parts.tsx';
import { Fold, Some } from './pieces.tsx';
import { eventsOf, requestsOf } from './reading.ts';

const REQUESTS_AT_ONCE = 20;
const MESSAGES_AT_ONCE = 12;
const MOST_CHARACTERS = 200_000;

type Request = LoggedEvent<'model.requested'>;

const isRecord = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** The words in a part of a body, in any API's spelling. What is not plain words stays JSON. */
function wordsOf(value: unknown): string {
  if (typeof value === 'string') return value;
  if (Array.isArray(value)) return value.map(wordsOf).join('\n\n');
  if (!isRecord(value)) return '';
  if (typeof value.text === 'string') return value.text;
  const { role: _role, cache_control: _cache, content, ...rest } = value;
  const fields = Object.keys(rest).length > 0 && JSON.stringify(rest, null, content ? 0 : 2);
  return [fields, wordsOf(content)].filter(Boolean).join('\n');
}

function Long({ text }: { text: string }): ReactElement {
  return (
    <>
      <Verbatim text={text.slice(0, MOST_CHARACTERS)} />
      {text.length > MOST_CHARACTERS && <p className="faint">Only its start is shown. The download has all of it.</p>}
    </>
  );
}

function Messages({ messages }: { messages: unknown[] }): ReactElement {
  const [most, setMost] = useState(MESSAGES_AT_ONCE);
  const first = Math.max(0, messages.length - most);
  return (
    <>
      {first > 0 && (
        <button type="button" className="run-more" onClick={() => setMost(most * 4)}>
          Show earlier messages ({grouped(first)} left)
        </button>
      )}
      {messages.slice(first).map((message, index) => {
        const [number, words] = [first + index + 1, wordsOf(message)];
        const role = isRecord(message) ? String(message.role ?? message.type) : '';
        return (
          <Fold key={number} title={`${number}. ${role}`} aside={glimpse(words)} open={number === messages.length}>
            <Long text={words} />
          </Fold>
        );
      })}
    </>
  );
}

function Readable({ text }: { text: string }): ReactElement {
  const body = useMemo(() => parseJson(text), [text]);
  if (!isRecord(body)) return <Long text={text} />;
  const { system, instructions, tools, messages, input, ...settings } = body;
  const prompt = wordsOf(system ?? instructions);
  return (
    <>
      <Fold title="Settings" aside={glimpse(JSON.stringify(settings))}>
        <Long text={JSON.stringify(settings, null, 2)} />
      </Fold>
      {prompt && (
        <Fold title="System prompt" aside={glimpse(prompt)}>
          <Long text={prompt} />
        </Fold>
      )}
      {listOf(tools).length > 0 && (
        <Fold title="Tools" aside={count(listOf(tools).length, 'tool')}>
          <Long text={JSON.stringify(tools, null, 2)} />
        </Fold>
      )}
      <Messages messages={listOf(messages ?? input)} />
    </>
  );
}

function save(name: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: 'application/json' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

function Body({ session, request: { seq, data } }: { session: string; request: Request }): ReactElement {
  const loaded = useLoaded(`${session} ${seq}`, () => textOf('request', { session, seq }));
  const [isExact, setExact] = useState(false);
  return (
    <Await loaded={loaded}>
      {({ text, redacted }) => (
        <>
          <div className="tools">
            <small className="hash">
              {redacted ? 'Redacted since, so these are not quite the bytes that were sent' : `SHA-256 ${data.sha256}`}
            </small>
            <button type="button" aria-pressed={isExact} onClick={() => setExact(!isExact)}>
              Exact bytes
            </button>
            <button type="button" onClick={() => save(`request-${seq}.json`, text)}>
              <Download /> Download
            </button>
          </div>
          {isExact ? <Long text={text} /> : <Readable text={text} />}
        </>
      )}
    </Await>
  );
}

function SubagentRequests({ session }: { session: string }): ReactElement {
  const loaded = useLoaded(session, () => eventsOf('log', { session }));
  return <Await loaded={loaded}>{({ events }) => <Requests session={session} events={events} />}</Await>;
}

/** `events` tell how each was answered, and which subagents made more. */
export function Requests({ session, events }: { session: string; events: LoggedEvent[] }): ReactElement {
  const requests = requestsOf({ events });
  const outcomes = new Map<number, string>();
  for (const { type, data } of events) {
    if (type === 'model.responded') outcomes.set(data.request, spend(data.usage, data.cost_usd));
    if (type === 'model.failed') outcomes.set(data.request, `failed: ${glimpse(data.message)}`);
  }
  const agents = events.filter((event) => event.type === 'agent.started');
  if (requests.length + agents.length === 0) return <p className="faint">No model was asked.</p>;
  return (
    <>
      <Some items={requests} atOnce={REQUESTS_AT_ONCE}>
        {(shown) =>
          shown.map((request, index) => {
            const { seq, data } = request;
            const aside = joined(
              `#${seq}`,
              oneLine(data.model),
              data.purpose !== 'reply' && `for a ${data.purpose}`,
              outcomes.get(seq) ?? 'no reply yet',
            );
            return (
              <Fold key={seq} title={`Request ${index + 1}`} aside={aside}>
                <Body session={session} request={request} />
              </Fold>
            );
          })
        }
      </Some>
      {agents.map(({ seq, data }) => (
        <Fold key={seq} title="Subagent" aside={joined(`#${seq}`, oneLine(data.type), glimpse(data.description))}>
          <SubagentRequests session={data.agent} />
        </Fold>
      ))}
    </>
  );
}
