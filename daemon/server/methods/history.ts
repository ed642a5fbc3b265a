import type { PastPrompt } from '../../../shared/protocol/views.ts';
import { isInside } from '../../files/real-path.ts';
import { projectRoot, repositoryOf } from '../../project/root.ts';
import { type EventStore, readEvents, type SessionRow } from '../../store/event-store.ts';
import { tryDecode } from '../../store/stored-event.ts';

const MOST = { sessions: 100, eventsOfEach: 5000, prompts: 1000, characters: 500_000, charactersOfEach: 20_000 };

/** What a person sent, newest first, less each yes or no to a question. */
async function promptsOf(store: EventStore, { id, lastSeq }: SessionRow): Promise<PastPrompt[]> {
  const prompts = new Map<number, PastPrompt>();
  const after = Math.max(0, lastSeq - MOST.eventsOfEach);
  for await (const page of readEvents(store, id, after, ['prompt.received', 'question.answered'])) {
    for (const event of page.map(tryDecode)) {
      if (event?.type === 'question.answered' && event.data.answer !== 'text') prompts.delete(event.data.prompt);
      if (event?.type !== 'prompt.received') continue;
      const { text, by_tool, rerun, options } = event.data;
      if (by_tool || rerun || options.leaves || text.trim() === '' || text.length > MOST.charactersOfEach) continue;
      prompts.set(event.seq, { session_id: id, time: event.time, text: options.shell ? `!${text}` : text });
    }
  }
  return [...prompts.values()].reverse();
}

/** The recent prompts of the project around `cwd`, by session, latest first. No copy is kept outside the log. */
export async function promptHistory(store: EventStore, cwd: string): Promise<PastPrompt[]> {
  const project = repositoryOf(projectRoot(cwd));
  const below = (await store.sessions({ listed: true })).filter((row) => !row.imported && isInside(row.cwd, project));
  const history: PastPrompt[] = [];
  let room = MOST.characters;
  for (const row of below.slice(0, MOST.sessions)) {
    if (repositoryOf(projectRoot(row.cwd)) !== project) continue;
    for (const prompt of await promptsOf(store, row)) {
      room -= prompt.text.length;
      if (room < 0 || history.length === MOST.prompts) return history;
      history.push(prompt);
    }
  }
  return history;
}
