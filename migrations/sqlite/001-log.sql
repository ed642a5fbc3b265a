CREATE TABLE events (
  -- The order of writing, which settles ties between equal times. It is no part of an event.
  position INTEGER PRIMARY KEY,
  session TEXT NOT NULL,
  seq INTEGER NOT NULL,
  origin TEXT NOT NULL,
  type TEXT NOT NULL,
  version INTEGER NOT NULL,
  time TEXT NOT NULL,
  actor TEXT NOT NULL,
  command TEXT NOT NULL,
  salt TEXT NOT NULL,
  digest TEXT NOT NULL,
  hash TEXT NOT NULL,
  payload TEXT NOT NULL,
  UNIQUE (session, seq)
);

CREATE INDEX events_by_command ON events (command) WHERE origin = session
  AND (type IN ('prompt.received', 'cancel.requested', 'failure.reported') OR (type = 'state.saved' AND actor = 'tool'));

-- A session's events after `seq` are no part of the log: a fork, import or delete of it is unfinished.
CREATE TABLE staged (session TEXT PRIMARY KEY, seq INTEGER NOT NULL) WITHOUT ROWID;

-- A session's events up to `seq` came from an export.
CREATE TABLE imports (session TEXT PRIMARY KEY, seq INTEGER NOT NULL) WITHOUT ROWID;

-- `sha256` is null until the blob is whole. `started` is in milliseconds since 1970.
CREATE TABLE blobs (id TEXT PRIMARY KEY, sha256 TEXT UNIQUE, started INTEGER NOT NULL) WITHOUT ROWID;

CREATE TABLE blob_pieces (blob TEXT NOT NULL, piece INTEGER NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (blob, piece));

-- The pieces of a reply that is still streaming, each as a JSON string.
CREATE TABLE scratch (
  session TEXT NOT NULL,
  request INTEGER NOT NULL,
  piece INTEGER NOT NULL,
  text TEXT NOT NULL,
  PRIMARY KEY (session, request, piece)
) WITHOUT ROWID;
