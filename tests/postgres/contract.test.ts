import { storeContract } from '../store/contract/index.ts';
import { openForTest, temporaryHome } from '../store/place.ts';
import { query } from './cluster.ts';
import { clusterForFile } from './file-cluster.ts';

const cluster = await clusterForFile();

storeContract(async () => {
  const [home, url] = [temporaryHome(), await cluster.createDatabase()];
  return { open: () => openForTest(home, url), tamper: async (statements) => void (await query(url, statements)) };
});
