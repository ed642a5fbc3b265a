let interruptHandler: (() => void) | undefined;

/** Makes `handler` the one thing that Ctrl-C does. Returns a function that puts the handler before it back. */
export function onInterrupt(handler: () => void): () => void {
  const previous = interruptHandler;
  if (!previous) process.on('SIGINT', () => interruptHandler?.());
  interruptHandler = handler;
  return () => {
    interruptHandler = previous;
  };
}
