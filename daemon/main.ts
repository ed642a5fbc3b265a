import { once } from 'node:events';
import { READY, RESTORE } from '../shared/protocol/wire.ts';
import { OWN_UMASK } from './files/conditions.ts';
import { DaemonProcess } from './server/lifecycle/daemon-process.ts';
import { explain, logFault } from './server/lifecycle/explain.ts';
import { endReport, type Launch, readLaunch, report } from './server/lifecycle/launch.ts';
import { takeLock } from './server/lifecycle/lock.ts';

async function main(launch: Launch): Promise<void> {
  let daemon: DaemonProcess | undefined;
  try {
    const lock = await takeLock(launch);
    if (lock) {
      daemon = new DaemonProcess(launch, lock);
      for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, () => daemon?.stop(false));
      await daemon.service;
    } else report(READY);
  } catch (error) {
    report(explain(error, launch.databaseUrl));
    process.exitCode = 1;
    daemon?.stop(false);
  }
  endReport();
}

async function restoreBackup(launch: Launch, file: string): Promise<void> {
  const { restore } = await import('./server/lifecycle/restore.ts');
  const stopDaemon = async (): Promise<void> => {
    process.send?.(READY);
    await once(process, 'message');
  };
  const outcome = await restore(launch, file, stopDaemon).then(
    (restored) => ({ restored }),
    (error: unknown) => ({ error: explain(error, null) }),
  );
  process.send?.(outcome, () => process.exit());
}

// Nothing is lost by a crash, whereas a daemon that carried on might hold state that the log does not.
process.on('uncaughtException', (error) => {
  logFault(error);
  process.exit(1);
});
process.umask(OWN_UMASK);
const [job, file] = process.argv.slice(2);
void (job === RESTORE && file ? restoreBackup(readLaunch(), file) : main(readLaunch()));
