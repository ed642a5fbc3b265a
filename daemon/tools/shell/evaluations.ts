import type { SyntaxNode } from 'unbash';

const ONLY_NUMBERS = /^[\d\s+\-*/%():@]*$/;

/**
 * Syntax that is no simple command, yet can run code or change what a command means: Bash evaluates
 * `a[$(rm x)]` wherever a value is used as a number, and `for PATH in .` assigns. Each counts as a command of its
 * own, so that it does not ride on a rule for `echo`.
 */
export function evaluationIn(node: SyntaxNode, source: string): string | null {
  switch (node.type) {
    case 'TestCommand':
    case 'ArithmeticCommand':
      return source.slice(node.pos, node.end);
    case 'ArithmeticFor':
      return source.slice(node.pos, node.body.pos).trim();
    case 'ArithmeticExpansion':
      return ONLY_NUMBERS.test(node.text.slice(1)) ? null : node.text;
    case 'ParameterExpansion':
      return evaluatesValue(node) ? node.text : null;
    case 'For':
    case 'Select':
      return /[a-z]/.test(node.name.text) ? null : `for ${node.name.text}`;
    case 'Coproc':
      return 'coproc';
    case 'FileDescriptorVariable':
      return `{${node.name}}`;
    default:
      return null;
  }
}

function evaluatesValue({ prefix, index, operation }: Extract<SyntaxNode, { type: 'ParameterExpansion' }>): boolean {
  const numbers = operation?.type === 'Slice' ? [index, operation.offset, operation.length] : [index];
  if (prefix === '!' || numbers.some((word) => word !== undefined && !ONLY_NUMBERS.test(word.text))) return true;
  return operation?.type === 'Transform' || operation?.type === 'Unknown' || !!operation?.operator.endsWith('=');
}
