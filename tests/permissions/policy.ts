import type { Policy } from '../../daemon/core/permissions/policy.ts';

export const policyWith = (fields: Partial<Policy> = {}): Policy => ({
  mode: 'default',
  allow: [],
  ask: [],
  deny: [],
  cwd: '/app',
  home: '/home/ada',
  addedDirs: ['/added'],
  ownDirs: ['/annal/work/s'],
  readable: ['/uploads/a.csv'],
  ...fields,
});
