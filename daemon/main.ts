import { READY } from '../shared/protocol/wire.ts';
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

// Nothing is lost by a crash, whereas a daemon that carried on might hold state that the log does not.
process.on('uncaughtException', (error) => {
  logFault(error);
  process.exit(1);
});
void main(readLaunch());
