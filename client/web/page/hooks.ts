// How a view reads from the daemon, and acts on it.
import { useCallback, useEffect, useRef, useState, useSyncExternalStore } from 'react';
import { messageOf } from '../../../shared/errors.ts';
import type { Method, Results } from '../../../shared/protocol/methods.ts';
import type { Host } from '../frames.ts';
import { type LinkState, link, type Params } from './link.ts';

export const useLink = (): LinkState => useSyncExternalStore(link.subscribe, () => link.state);

export const useHost = (): Host => useLink().host ?? { cwd: '', readOnly: true };

/** With neither `data` nor `error`, it is on its way. */
export type Loaded<T> = { data?: T; error?: string; reload(): void };

/** Loads anew when `key` changes. When only `version` does, what was loaded stays on screen meanwhile. */
export function useLoaded<T>(key: string, load: () => Promise<T>, version: unknown = null): Loaded<T> {
  const { connections } = useLink();
  const [loaded, setLoaded] = useState<{ key: string; data?: T; error?: string }>();
  const [tries, setTries] = useState(0);
  const turn = useRef(Promise.resolve());
  // biome-ignore lint/correctness/useExhaustiveDependencies: `key` stands for `load`, and the others only ask again
  useEffect(() => {
    let isLatest = true;
    // One at a time, so that a busy log does not pile requests up.
    turn.current = turn.current.then(async () => {
      if (!isLatest) return;
      setLoaded(
        await load().then(
          (data) => ({ key, data }),
          (error: unknown) => ({ key, error: messageOf(error) }),
        ),
      );
    });
    return () => {
      isLatest = false;
    };
  }, [key, version, connections, tries]);
  return { ...(loaded?.key === key && loaded), reload: useCallback(() => setTries((count) => count + 1), []) };
}

export const useRequest = <M extends Method>(method: M, params: Params<M>, version?: unknown): Loaded<Results[M]> =>
  useLoaded(JSON.stringify([method, params]), () => link.request(method, params), version);

/** `run` says whether the work succeeded. */
export type Action = { isBusy: boolean; error: string | null; run(work: () => Promise<unknown>): Promise<boolean> };

export function useAction(): Action {
  const [state, setState] = useState<Omit<Action, 'run'>>({ isBusy: false, error: null });
  const run = useCallback(async (work: () => Promise<unknown>): Promise<boolean> => {
    setState({ isBusy: true, error: null });
    const error = await work().then(() => null, messageOf);
    setState({ isBusy: false, error });
    return error === null;
  }, []);
  return { ...state, run };
}

/** A click that comes this soon after something appears or moves was meant for what was there before. */
const REACTION_MS = 500;

export function useSettled(place: string): boolean {
  const [settled, setSettled] = useState<string>();
  useEffect(() => {
    const timer = setTimeout(() => setSettled(place), REACTION_MS);
    return () => {
      clearTimeout(timer);
      setSettled(undefined);
    };
  }, [place]);
  return settled === place;
}

/** If what had the keyboard's focus is gone, the prompt or the view takes it. On a phone, the prompt would raise the keyboard. */
export function catchFocus(): void {
  if (document.activeElement !== document.body) return;
  const heirs = matchMedia('(pointer: coarse)').matches ? '.sheet' : '.sheet, .composer textarea';
  document.querySelector<HTMLElement>(heirs)?.focus({ preventScroll: true });
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Annal`;
  }, [title]);
}
