let current: (() => void) | undefined;

/** Makes `handler` the one thing that Ctrl-C does. Returns a function that puts the handler before it back. */
export function onInterrupt(handler: () => void): () => void {
  const previous = current;
  if (!previous) process.on('SIGINT', () => current?.());
  current = handler;
  return () => {
    current = previous;
  };
}
