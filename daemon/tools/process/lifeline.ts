import { type ChildProcess, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';

/** Set to a call's id in its first process, and inherited by all that it starts. */
export const CALL_VARIABLE = 'ANNAL_CALL';

/**
 * Waits on its standard input. A line means that the call ended well. An end without one means that the daemon gave
 * the call up or died, and then the call's processes are frozen until no new one appears, and killed.
 *
 * They are those that carry the call's id, which survives `setsid` and a double fork, and all in their process groups
 * or descended from them. No pid is remembered, so a recycled one is never signalled. This is a shell script because
 * it must outlive the daemon, and start in a millisecond.
 */
const WATCHER = `
read -r _ && exit
call=$1

# One line a process: its pid, parent and group, and then its mark if it has one.
table() {
  if [ -e /proc/self/stat ]; then
    cat /proc/[0-9]*/stat | sed 's/ (.*) / /' | awk -v since="\${call##*-}" '$2 != "Z" && $21 >= since + 0 { print $1, $3, $4 }' |
      while read -r pid family; do
        grep -qF "${CALL_VARIABLE}=$call" "/proc/$pid/environ" && family="$family ${CALL_VARIABLE}=$call"
        echo "$pid $family"
      done
  else
    ps -AEww -o pid= -o ppid= -o pgid= -o command=
  fi
}

members() {
  table | awk -v call="$call" -v daemon="$PPID" -v self="$$" '
    $1 != daemon && $3 != self { parent[$1] = $2; group[$1] = $3; if (index($0, "${CALL_VARIABLE}=" call)) found[$1] }
    END {
      do {
        grew = 0
        for (pid in parent) if (!(pid in found) && (parent[pid] in found || group[pid] in found)) { found[pid]; grew = 1 }
      } while (grew)
      for (pid in found) print pid
    }' | sort
}

frozen=
for _ in 1 2 3 4 5 6 7 8; do
  pids=$(members)
  [ "$pids" = "$frozen" ] && break
  kill -STOP $pids
  frozen=$pids
done
kill -KILL $frozen
`;

type Lifeline = {
  /** Lets whatever the call left in the background live on. */
  release(): void;
  /** Resolves once every process of the call has been killed. */
  cut(): Promise<void>;
};

/** When this daemon started, in the clock ticks of /proc. It ends a call's id, so that older processes are not examined. */
export function daemonStartTick(): string {
  try {
    return readFileSync('/proc/self/stat', 'latin1').split(') ').at(-1)?.split(' ')[19] ?? '0';
  } catch {
    return '0';
  }
}

/** To be called before the call's first process starts, so that there is no moment at which it is unwatched. */
export function tieLifeline(call: string): Lifeline {
  const watcher = spawn('/bin/sh', ['-c', WATCHER, 'annal-lifeline', call], {
    cwd: '/',
    env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}`, LC_ALL: 'C' },
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const gone = new Promise<void>((resolve) => watcher.on('exit', () => resolve()).on('error', () => resolve()));
  // A watcher that someone killed has nothing more to be told.
  watcher.stdin.on('error', () => {});
  return {
    release: () => void watcher.stdin.end('\n'),
    cut() {
      watcher.stdin.destroy();
      return gone;
    },
  };
}

/** False if the child has been reaped, since its pid may then be another's. */
export function signalGroup(child: ChildProcess | undefined, signal: NodeJS.Signals): boolean {
  if (!child?.pid || child.exitCode !== null || child.signalCode !== null) return false;
  try {
    process.kill(-child.pid, signal);
  } catch {
    // The group is empty already.
  }
  return true;
}
