import type { Finding } from '../../../shared/protocol/views.ts';
import type { Definition } from '../parse/definition.ts';

/** A skill that is not broken. `folder` is null for a command file. */
export type Subject = { name: string; path: string; folder: string | null; definition: Definition };

export type Remark = Omit<Finding, 'path'>;

export type Rule = (subject: Subject) => Remark[];
