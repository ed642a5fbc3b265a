import { existsSync, statfsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';

const LINUX_NETWORK_TYPES = {
  nfs: 0x6969,
  smb: 0x517b,
  smb2: 0xfe534d42,
  cifs: 0xff534d42,
  afs: 0x5346414f,
  kafs: 0x6b414653,
  ceph: 0x00c36400,
  lustre: 0x0bd00bd0,
  gpfs: 0x47504653,
  beegfs: 0x19830326,
  gfs2: 0x01161970,
  ocfs2: 0x7461636f,
  plan9: 0x01021997,
  fuse: 0x65735546,
};

/** Whether other hosts may see this folder. A wrong yes is harmless, so what cannot be told apart counts as one. */
export function isOnNetwork(folder: string): boolean {
  if (!existsSync(folder)) return isOnNetwork(dirname(folder));
  if (process.platform === 'linux') return Object.values(LINUX_NETWORK_TYPES).includes(statfsSync(folder).type >>> 0);
  // macOS numbers its file system types as it loads them, so only the start-up disk is known to be local.
  return statSync(folder).dev !== statSync('/tmp').dev;
}
