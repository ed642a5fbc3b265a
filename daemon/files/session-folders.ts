import { join } from 'node:path';

export const workFolder = (home: string, session: string): string => join(home, 'work', session);

/** Holds a numbered folder for each time that start over emptied the work folder. */
export const asideFolder = (home: string, session: string): string => `${workFolder(home, session)}.aside`;

/** Holds a folder for each invocation. */
export const outputsFolder = (home: string, session: string): string => join(home, 'outputs', session);
