CREATE TABLE migrations (version integer PRIMARY KEY, applied timestamptz NOT NULL DEFAULT now());

-- The tables that SQLite has too are explained in its migrations, and a backup copies them column for column.
CREATE TABLE events (
  position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  session text COLLATE "C" NOT NULL,
  seq integer NOT NULL,
  origin text COLLATE "C" NOT NULL,
  type text NOT NULL,
  version integer NOT NULL,
  time text COLLATE "C" NOT NULL,
  actor text NOT NULL,
  command text COLLATE "C" NOT NULL,
  salt text NOT NULL,
  digest text NOT NULL,
  hash text NOT NULL,
  -- Not jsonb, which would reorder keys and so break the digest.
  payload text NOT NULL,
  UNIQUE (session, seq)
);

CREATE INDEX events_by_command ON events (command) WHERE origin = session
  AND (type IN ('prompt.received', 'cancel.requested', 'failure.reported') OR (type = 'state.saved' AND actor = 'tool'));

CREATE TABLE staged (session text COLLATE "C" PRIMARY KEY, seq integer NOT NULL);

CREATE TABLE imports (session text COLLATE "C" PRIMARY KEY, seq integer NOT NULL);

CREATE TABLE blobs (id text PRIMARY KEY, sha256 text UNIQUE, started bigint NOT NULL);

CREATE TABLE blob_pieces (blob text, piece integer, bytes bytea NOT NULL, PRIMARY KEY (blob, piece));

CREATE TABLE scratch (
  session text COLLATE "C",
  request integer,
  piece integer,
  text text NOT NULL,
  PRIMARY KEY (session, request, piece)
);

-- A row outlives its lease, so that an epoch is never used twice.
CREATE TABLE leases (
  session text COLLATE "C" PRIMARY KEY,
  epoch integer NOT NULL,
  -- Null once released.
  owner text,
  expires timestamptz NOT NULL,
  -- Names the latest transaction, for a daemon that never heard whether it committed.
  last_write text
);

-- The planner's statistics would keep samples of text that has been redacted.
ALTER TABLE events ALTER payload SET STATISTICS 0, ALTER salt SET STATISTICS 0;
ALTER TABLE blob_pieces ALTER bytes SET STATISTICS 0;
ALTER TABLE scratch ALTER text SET STATISTICS 0;
