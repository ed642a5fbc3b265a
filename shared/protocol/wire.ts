// The protocol's constants. They stand apart from its schemas, so that a client need not load zod.

export const PROTOCOL_VERSION = 1;

/** Why the daemon closed a connection, as WebSocket status codes. */
export const CLOSE = { stopping: 1001, badFrame: 1008, tooSlow: 1013 } as const;

/**
 * How a client starts a daemon of its own build. `ANNAL_HOME`, `ANNAL_SOCKET` and `ANNAL_IDLE_SECONDS` are in the
 * daemon's environment. The database's URL is its standard input, where no other process can read the password.
 * It writes `READY` to this descriptor once it or a rival listens, and closes that once it serves. If it cannot, it
 * first adds the reason.
 */
export const REPORT_FD = 3;
export const READY = 'ready';

/**
 * With this argument and a file, the daemon's program restores that backup instead. Over Node's IPC it sends `READY`
 * when the daemon is to be stopped and waits for any message, and then sends `{restored}` or `{error}`.
 */
export const RESTORE = 'restore';

export const REQUESTS_AT_ONCE = 1000;

/** What a daemon gives as its build once its installation is gone. */
export const REMOVED_BUILD = 'removed';
