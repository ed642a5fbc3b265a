import type { ToolSpec } from '../../shared/events/session.ts';
import { captureAll } from '../files/capture.ts';
import { imagePart } from '../files/show-file.ts';
import type { Tool } from './tool.ts';

const PIECE_LENGTH = 1024 * 1024;

async function* piecesOf(text: string): AsyncGenerator<Buffer> {
  for (let at = 0; at < text.length; ) {
    if (at > 0) await new Promise(setImmediate);
    const splitsPair = (text.codePointAt(at + PIECE_LENGTH - 1) ?? 0) > 0xffff;
    const piece = text.slice(at, at + PIECE_LENGTH + Number(splitsPair));
    at += piece.length;
    yield Buffer.from(piece);
  }
}

/** A tool of an MCP server, whose result meets the same masking and limits as any other. */
export const mcpTool = (spec: ToolSpec): Tool => ({
  spec,
  inspect: (_, { mcp }) => ({ access: { kind: 'mcp' }, targets: mcp.serverOf(spec.name) }),
  async run(input, context) {
    const { content, error } = await context.mcp.call(spec.name, input, context.signal);
    const text = content.flatMap((item) => (item.type === 'text' ? [item.text] : [])).join('\n');
    const images = await Promise.all(
      content.flatMap((item) =>
        item.type === 'image' ? [imagePart(item.bytes, "The tool's image", context.blobs)] : [],
      ),
    );
    if (text === '' && images.length > 0) return { parts: images, error };
    const shown = await captureAll(piecesOf(text), context);
    return { ...shown, parts: [...shown.parts, ...images], error };
  },
});
