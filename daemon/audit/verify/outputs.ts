import { existsSync } from 'node:fs';
import { join, normalize } from 'node:path';
import type { Verification } from '../../../shared/protocol/views.ts';
import type { Caller } from '../../caller.ts';
import { hashFile, sha256 } from '../../files/hash.ts';
import { outputsFolder } from '../../files/home-folders.ts';
import { isFile, linkTarget, realPath } from '../../files/real-path.ts';
import { type EventStore, readEvents } from '../../store/event-store.ts';
import { tryDecode } from '../../store/stored-event.ts';
import type { Host } from '../host.ts';
import { withFaults } from './seal-check.ts';

type Output = {
  path: string;
  sha256: string;
  run: string;
  /** The session that recorded it, and in whose folder it lies. */
  origin: string;
  isImported: boolean;
  /** It was missed while its run was still open, so the run took it away. */
  isWithdrawn: boolean;
};

const TYPES = ['outputs.recorded', 'outputs.inspected', 'run.ended', 'run.resumed', 'session.imported'];

/** The last that a session's log says of each output, by path. */
async function outputsIn(store: EventStore, session: string): Promise<Map<string, Output>> {
  const isImported = (await store.sessions({ id: session }))[0]?.imported ?? false;
  const outputs = new Map<string, Output>();
  const open = new Set<string>();
  for await (const page of readEvents(store, session, 0, TYPES)) {
    for (const stored of page) {
      const [event, { origin }] = [tryDecode(stored), stored];
      if (event?.type === 'run.ended') open.delete(event.data.run);
      if (event?.type === 'run.resumed') open.add(event.data.run);
      if (event?.type === 'session.imported') for (const output of outputs.values()) output.isImported = true;
      if (event?.type === 'outputs.recorded') {
        const { run } = event.data;
        open.add(run);
        for (const file of event.data.outputs)
          outputs.set(file.path, { ...file, run, origin, isImported, isWithdrawn: false });
      }
      if (event?.type !== 'outputs.inspected' || open.size === 0) continue;
      for (const { invocation, files } of event.data.folders) {
        const found = new Set(files.map(({ path }) => path));
        for (const output of outputs.values())
          if (open.has(output.run) && output.path.includes(`/${origin}/${invocation}/`))
            output.isWithdrawn = !found.has(output.path);
      }
    }
  }
  return outputs;
}

type Finding = 'matched' | 'withdrawn' | 'unchecked' | { fault: string };

/** Only the session's folder in this home is looked in, whatever path the log gives. */
async function compare(home: string, output: Output): Promise<Finding> {
  const folder = outputsFolder(home, output.origin);
  const marker = `/outputs/${output.origin}/`;
  const [, ...rest] = normalize(output.path).split(marker);
  if (rest.length === 0) return 'unchecked';
  const path = join(folder, rest.join(marker));
  const fault = (problem: string): Finding => ({ fault: `output ${path} of run ${output.run} ${problem}` });
  if ((output.isImported || path !== output.path) && !existsSync(folder)) return 'unchecked';
  if (output.isImported && !realPath(path).startsWith(`${realPath(folder)}/`))
    return fault('is a link out of its folder, which is not followed for an imported session');
  const target = linkTarget(path);
  if (target === null && !existsSync(path)) return output.isWithdrawn ? 'withdrawn' : fault('is gone');
  if (!isFile(path))
    // A link that led to no file was recorded by where it points.
    return target !== null && sha256(target) === output.sha256 ? 'matched' : fault('is no longer a file');
  const hash = await hashFile(path).catch(() => null);
  return hash === output.sha256 ? 'matched' : fault(hash ? 'has changed' : 'cannot be read');
}

/** Adds to each verdict how the outputs on disk compare, its subagents' included. */
export async function withOutputs(
  { store, home }: Host,
  results: Verification[],
  caller: Caller,
): Promise<Verification[]> {
  const checked: Verification[] = [];
  for (const result of results) {
    const outputs: Verification['outputs'] = { matched: 0, unchecked: [] };
    const faults: string[] = [];
    for (const { session_id } of result.count > 0 ? [result, ...(result.subagents ?? [])] : []) {
      const own = await outputsIn(store, session_id);
      const logs = new Map([[session_id, own]]);
      for (const copied of own.values()) {
        caller.signal.throwIfAborted();
        // The session that a fork came from may have gone on, and recorded the file anew.
        if (!logs.has(copied.origin)) logs.set(copied.origin, await outputsIn(store, copied.origin));
        const latest = logs.get(copied.origin)?.get(copied.path);
        const finding = await compare(home, latest && (copied.isImported || !latest.isImported) ? latest : copied);
        if (finding === 'matched') outputs.matched++;
        else if (finding === 'unchecked') outputs.unchecked.push(copied.path);
        else if (finding !== 'withdrawn') faults.push(finding.fault);
        await new Promise(setImmediate);
      }
    }
    checked.push(withFaults({ ...result, outputs }, faults));
  }
  return checked;
}
