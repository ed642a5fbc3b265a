// What the package exports, apart from `connect`. Each name here is a promise.
import type { TurnOptions } from '../../shared/events/turn.ts';
import type { Item, Method, ParamsOf, Results, TypedAnswer } from '../../shared/protocol/methods.ts';
import type { TurnResult as PrintedResult, TurnEnd } from '../../shared/protocol/views.ts';

export type { Item };

/** What `annal -p --output-format json` prints, with its exit code. */
export type TurnResult = PrintedResult & Pick<TurnEnd, 'exit'>;

/** A turn runs whether or not its items are read. Each loop over it has all of them, from the first. */
export type Turn = AsyncIterable<Item> & { result: Promise<TurnResult> };

/** `signal` cancels the turn, which then ends with exit 130. */
type Cancellable = { signal?: AbortSignal | undefined };
type Flags = TurnOptions & Cancellable & Pick<ParamsOf<'prompt'>, 'cancel_on_exit' | 'subagents'>;

/** Without `session` or `target`, the session is new. */
export type PromptOptions = Flags &
  Pick<ParamsOf<'prompt'>, 'files' | 'values' | 'target'> & {
    session?: string | undefined;
    stdin?: string | undefined;
  };

export type TurnMethod = 'prompt' | 'answer' | 'rerun' | 'resume' | 'attach';

/** The library chooses each command's id, and where a stream resumes. */
type Given<M extends Method> = Omit<ParamsOf<M>, 'command'>;
type TurnGiven<M extends TurnMethod> = Omit<Given<M>, 'after' | 'detach'>;

/** `signal` ends the wait. It does not undo what the daemon has begun. */
export type Reading = Cancellable & { onItem?: ((item: Item) => void) | undefined };

type Call<M extends Method> =
  Record<string, never> extends Given<M>
    ? (params?: Given<M>, reading?: Reading) => Promise<Results[M]>
    : (params: Given<M>, reading?: Reading) => Promise<Results[M]>;

/** Every method of the protocol, under its own name. */
export type Annal = { [M in Exclude<Method, TurnMethod>]: Call<M> } & {
  prompt(text: string, options?: PromptOptions): Turn;
  answer(question: string, answer: string | TypedAnswer, options?: Flags): Turn;
  rerun(params: TurnGiven<'rerun'>, options?: Cancellable): Turn;
  resume(params: TurnGiven<'resume'>, options?: Cancellable): Turn;
  attach(params: Given<'attach'>, options?: Cancellable): Turn;
  /** Open requests fail, and the process may end. A running turn goes on. */
  close(): void;
};

/** Both default to this process's own. `env` chooses the daemon and the model, and is what commands get. */
export type ConnectOptions = { cwd?: string | undefined; env?: Record<string, string | undefined> | undefined };
