-- Blobs that a session has stored or found, for an event that is not committed yet. `claimed` is in milliseconds since 1970.
CREATE TABLE blob_claims (session text COLLATE "C", sha256 text, claimed bigint NOT NULL, PRIMARY KEY (session, sha256));

-- The run that last took each lock, which holds it for as long as it is open. `name` is a SHA-256, so it needs no redacting.
CREATE TABLE locks (name text PRIMARY KEY, session text COLLATE "C" NOT NULL, run text NOT NULL);

-- What is left of each deleted session. An id can come back, and so have several. `person` is JSON.
CREATE TABLE tombstones (session text COLLATE "C" NOT NULL, time text COLLATE "C" NOT NULL, person text NOT NULL, count integer NOT NULL, head text NOT NULL);

DROP INDEX events_by_command;
CREATE INDEX events_by_command ON events (command) WHERE origin = session
  AND (type IN ('prompt.received', 'cancel.requested', 'failure.reported', 'approval.given', 'approval.refused')
    OR (type = 'state.saved' AND actor = 'tool') OR (type = 'mode.changed' AND actor = 'user'));
