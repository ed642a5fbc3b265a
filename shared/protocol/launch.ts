/**
 * How a client starts a daemon of its own build. `ANNAL_HOME`, `ANNAL_SOCKET` and `ANNAL_IDLE_SECONDS` are in the
 * daemon's environment. The database's URL is its standard input, where no other process can read the password.
 * It writes one report to this descriptor and closes it: `READY`, or the reason why it cannot serve.
 */
export const REPORT_FD = 3;
export const READY = 'ready';
