import { expect, test } from 'vitest';
import { faultOf, ServerError } from '../../daemon/models/faults.ts';

const sent = { model: { api: 'chat', host: 'host', max_tokens: 32_000 }, body: Buffer.from('{}') };
const cap = (max_tokens) => ({ cause: 'output_cap', max_tokens });

test.each([
  [402, 'You requested up to 32000 tokens, but can only afford 1234.', { ...cap(1234), unaffordable: true }],
  [402, 'You requested up to 32000 tokens, but can only afford 0.', { cause: 'permanent' }],
  [400, 'max_tokens is too large: 32000. This model supports at most 16384 completion tokens', cap(16_384)],
  [400, 'max_tokens: 32000 > 8192, which is the maximum for claude-3-5-haiku-20241022', cap(8192)],
  [400, 'Invalid max_tokens value, the valid range of max_tokens is [1, 8192]', cap(8192)],
  [422, 'max_tokens is too large', cap(4096)],
  [
    400,
    "This model's maximum context length is 4096 tokens. You requested 32020 (20 in the messages, 32000 in the completion).",
    { ...cap(1024), window: 4096 },
  ],
  [400, 'input length and `max_tokens` exceed context limit: 198000 + 32000 > 200000', { cause: 'overflow' }],
  [
    400,
    "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
    { cause: 'max_completion_tokens' },
  ],
  [400, 'Could not process image', { cause: 'bad_image' }],
  [400, 'image_url is only supported by certain models', { cause: 'no_images' }],
  [400, 'The response was filtered due to the content management policy', { cause: 'refused' }],
  [529, 'Overloaded', { cause: 'transient', overloaded: true }],
])('%i %s', (status, message, expected) => {
  expect(faultOf(new ServerError(status, { error: { message } }), sent)).toMatchObject(expected);
});
