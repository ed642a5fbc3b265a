import { storeContract } from './contract/index.ts';
import { sqlitePlace } from './place.ts';

storeContract(sqlitePlace);
