import * as z from 'zod/mini';
import type { Reply } from '../../../shared/events/model.ts';
import { captureAll } from '../../files/capture.ts';
import { defineTool, NonEmpty, type ToolContext } from '../tool.ts';

const SYSTEM =
  'You search the web for another agent. Always use the search tool, and never answer from memory. ' +
  'Report briefly what the results say, with the facts, figures and dates that bear on the query.';

const Domains = z.optional(z.array(z.string()));

/** Providers take neither a scheme nor an empty list. */
function domainsIn(list: string[] = []): string[] | undefined {
  const domains = list.map((domain) => domain.trim().replace(/^https?:\/\/|\/$/gi, '')).filter(Boolean);
  return domains.length > 0 ? domains : undefined;
}

function searchOf({ search }: ToolContext): NonNullable<ToolContext['search']> {
  if (!search) throw new Error("This model's provider has no web search. Use WebFetch on an address that you know.");
  return search;
}

function findingsIn({ text, stop, search }: Reply): string {
  const { sources = [], errors = [] } = search ?? {};
  const failures = [...new Set(errors)].join(', ');
  if (stop === 'refusal') throw new Error('The model refused to make this search.');
  if (failures && sources.length === 0) throw new Error(`The search failed: ${failures}.`);
  return [
    text.trim(),
    sources.length > 0 &&
      ['Sources:', ...sources.map(({ title, url }) => `- ${title ? `${title}: ` : ''}${url}`)].join('\n'),
    sources.length === 0 && "[The provider named no source, so this may be only the model's memory.]",
    failures && `[Some of the searching failed: ${failures}.]`,
    stop === 'cut_off' && '[The findings were cut short.]',
  ]
    .filter(Boolean)
    .join('\n\n');
}

export const webSearch = defineTool({
  name: 'WebSearch',
  description: 'Searches the web, and returns findings with their sources. Give at most one list of domains.',
  traits: { effect: 'reads' },
  input: z.object({ query: NonEmpty, allowed_domains: Domains, blocked_domains: Domains }),
  inspect({ query, allowed_domains, blocked_domains }, context) {
    searchOf(context);
    if (domainsIn(allowed_domains) && domainsIn(blocked_domains))
      throw new Error('Give allowed_domains or blocked_domains, not both.');
    return { access: { kind: 'search', query } };
  },
  async run({ query, allowed_domains, blocked_domains }, context) {
    const search = { allowed_domains: domainsIn(allowed_domains), blocked_domains: domainsIn(blocked_domains) };
    const reply = await searchOf(context)({ system: SYSTEM, text: `Search the web for: ${query}`, search });
    return { ...(await captureAll([Buffer.from(findingsIn(reply))], context)), error: false };
  },
});
