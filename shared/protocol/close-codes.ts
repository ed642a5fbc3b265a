/** Why the daemon closed a connection, as WebSocket status codes. */
export const CLOSE = { stopping: 1001, badFrame: 1008, tooSlow: 1013 } as const;
