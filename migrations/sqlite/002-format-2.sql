-- The run that last took each lock, which holds it for as long as it is open. `name` is a SHA-256, so it needs no redacting.
CREATE TABLE locks (name TEXT PRIMARY KEY, session TEXT NOT NULL, run TEXT NOT NULL) WITHOUT ROWID;

-- What is left of each deleted session. An id can come back, and so have several. `person` is JSON.
CREATE TABLE tombstones (session TEXT NOT NULL, time TEXT NOT NULL, person TEXT NOT NULL, count INTEGER NOT NULL, head TEXT NOT NULL);

DROP INDEX events_by_command;
CREATE INDEX events_by_command ON events (command) WHERE origin = session
  AND (type IN ('prompt.received', 'cancel.requested', 'failure.reported', 'approval.given', 'approval.refused')
    OR (type = 'state.saved' AND actor = 'tool') OR (type = 'mode.changed' AND actor = 'user'));
