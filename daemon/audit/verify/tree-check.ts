import type { Environment } from '../../../shared/protocol/frames.ts';
import type { Verification } from '../../../shared/protocol/views.ts';
import { ChainCheck, MAX_FAULTS } from './chain-check.ts';
import { RequestCheck } from './request-check.ts';
import type { Anchor, Claim, Sealed } from './ties.ts';

/** Checks a session and its subagents, one chain at a time, each after the one that names it. */
export class TreeCheck {
  readonly root: ChainCheck;
  /** The subagents that have been begun. */
  readonly #chains = new Map<string, ChainCheck>();
  /** All that are named so far, each with the `seq` of the root's event that leads to it. */
  readonly #named = new Map<string, { claim: Claim; via: number }>();
  readonly #pinned: Map<string, Set<number>>;
  readonly #sealed: Sealed | undefined;
  #open: { chain: ChainCheck; requests: RequestCheck; pinned: Set<number> } | null = null;
  /** A request needed one that was no longer in memory. That is pinned now, for another pass. */
  hasMissed = false;

  constructor(session: string, anchor: Anchor | null, pinned: Map<string, Set<number>>, sealed?: Sealed) {
    this.#sealed = sealed;
    this.#pinned = pinned;
    this.root = this.#begin(session, anchor, null);
  }

  get chains(): ChainCheck[] {
    return [this.root, ...this.#chains.values()];
  }

  /** The named subagents that have not been begun. */
  get absent(): string[] {
    return [...this.#named.keys()].filter((id) => !this.#chains.has(id));
  }

  /** Ends the chain before. Null for a session that no chain so far names, or that has had its turn. */
  begin(subagent: string): ChainCheck | null {
    this.end();
    const { claim } = this.#named.get(subagent) ?? {};
    if (!claim || this.#chains.has(subagent)) return null;
    const chain = this.#begin(subagent, claim.anchor, claim);
    this.#chains.set(subagent, chain);
    return chain;
  }

  /** Begins each subagent in turn. What is given to one names the later ones. */
  *subagents(): Generator<ChainCheck> {
    this.end();
    for (const id of this.#named.keys()) {
      const chain = this.begin(id);
      if (chain) yield chain;
      this.end();
    }
  }

  end(): void {
    if (!this.#open) return;
    const { chain, requests, pinned } = this.#open;
    this.#open = null;
    for (const seq of requests.missed) pinned.add(seq);
    this.hasMissed ||= requests.missed.size > 0;
    requests.release();
    const via = this.#named.get(chain.session)?.via;
    for (const [id, claim] of chain.claims)
      if (!this.#named.has(id) && id !== this.root.session) this.#named.set(id, { claim, via: via ?? claim.started });
  }

  /** A subagent's fault is its root's too. */
  finish(): Verification {
    const root = this.root.finish();
    const subagents: Verification[] = [];
    const faults = [...root.faults];
    for (const [id, { claim, via }] of this.#named) {
      const own = this.#chains.get(id)?.finish();
      if (own?.count) subagents.push(own);
      else if ((claim.reached > 0 || this.#sealed?.has(id)) && this.root.isWhole)
        faults.push({ seq: via, message: `subagent ${id} is missing` });
      for (const { seq, message } of own?.count && faults.length < MAX_FAULTS ? own.faults : [])
        faults.push({ seq: via, message: `subagent ${id}${seq ? `, at its event ${seq}` : ''}: ${message}` });
    }
    return { ...root, ok: faults.length === 0, faults, ...(subagents.length > 0 && { subagents }) };
  }

  #begin(session: string, anchor: Anchor | null, claim: Claim | null): ChainCheck {
    const pinned = this.#pinned.get(session) ?? new Set();
    this.#pinned.set(session, pinned);
    const requests = new RequestCheck(pinned);
    this.#open = {
      chain: new ChainCheck(session, this.#sealed?.get(session) ?? anchor, requests, claim),
      requests,
      pinned,
    };
    return this.#open.chain;
  }
}

/** Runs `feed` on a fresh check, and again in the rare case that a request needed one no longer in memory. */
export async function checkTree(
  session: string,
  anchor: Anchor | null,
  env: Environment,
  feed: (tree: TreeCheck) => Promise<void>,
  sealed?: Sealed,
): Promise<TreeCheck> {
  const pinned = new Map<string, Set<number>>();
  for (;;) {
    const tree = new TreeCheck(session, anchor, pinned, sealed);
    await feed(tree);
    tree.end();
    if (tree.hasMissed) continue;
    for (const chain of tree.chains) await chain.checkApprovals(env);
    return tree;
  }
}
