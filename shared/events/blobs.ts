import type { Fact } from './index.ts';
import type { Part, Spill } from './values.ts';

function blobsIn({ parts, spill }: { parts: Part[]; spill?: Spill | undefined }): string[] {
  return [...parts.flatMap((part) => (part.type === 'image' ? [part.blob] : [])), ...(spill ? [spill.blob] : [])];
}

/** The blobs that an event needs kept, and exported, with its session. */
export function blobsOf(event: Fact): string[] {
  switch (event.type) {
    case 'skill.loaded':
      return [event.data.blob];
    case 'prompt.received':
      return event.data.attachments.flatMap(blobsIn);
    case 'tool.finished':
      return blobsIn(event.data);
    default:
      return [];
  }
}
