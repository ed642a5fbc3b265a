-- Tables derived from the log. This file runs again, and they are refilled, when one is missing or out of date.
DROP TABLE IF EXISTS text_index;
DROP TABLE IF EXISTS texts;
DROP TABLE IF EXISTS sessions;
DROP TABLE IF EXISTS runs;
DROP TABLE IF EXISTS subagents;
DROP TABLE IF EXISTS blob_uses;
DROP TABLE IF EXISTS snapshots;
DROP TABLE IF EXISTS projections;

CREATE TABLE projections (version INTEGER NOT NULL);

CREATE TABLE sessions (
  id TEXT PRIMARY KEY,
  name TEXT,
  cwd TEXT NOT NULL,
  title TEXT,
  state TEXT NOT NULL,
  updated TEXT NOT NULL,
  updated_seq INTEGER NOT NULL,
  last_seq INTEGER NOT NULL,
  head TEXT NOT NULL,
  parent TEXT,
  owner TEXT,
  ephemeral INTEGER NOT NULL,
  question TEXT,
  asked_seq INTEGER NOT NULL,
  expires TEXT,
  provider TEXT NOT NULL,
  prompt_seq INTEGER NOT NULL,
  active_turns INTEGER NOT NULL,
  queued_prompts INTEGER NOT NULL,
  imported_seq INTEGER NOT NULL,
  redacted_seq INTEGER NOT NULL
) WITHOUT ROWID;
CREATE UNIQUE INDEX sessions_by_name ON sessions (name) WHERE name IS NOT NULL;

-- Each agent.started in a session's log. `owner` recorded it, and is another session only where a fork has copied it.
CREATE TABLE subagents (session TEXT, agent TEXT, owner TEXT NOT NULL, PRIMARY KEY (session, agent)) WITHOUT ROWID;
CREATE INDEX subagents_by_agent ON subagents (agent);

CREATE TABLE runs (
  session TEXT NOT NULL,
  id TEXT NOT NULL,
  origin TEXT NOT NULL,
  seq INTEGER NOT NULL,
  invocation TEXT NOT NULL,
  blob TEXT NOT NULL,
  skill TEXT NOT NULL,
  started TEXT NOT NULL,
  ended TEXT,
  executing_since TEXT,
  seconds REAL,
  cost_share REAL NOT NULL,
  reported TEXT NOT NULL,
  view TEXT NOT NULL,
  PRIMARY KEY (session, id)
);
CREATE INDEX runs_by_id ON runs (id, origin, session);
CREATE INDEX runs_by_skill ON runs (skill, seconds);

CREATE TABLE blob_uses (session TEXT NOT NULL, sha256 TEXT NOT NULL, PRIMARY KEY (session, sha256)) WITHOUT ROWID;
CREATE INDEX blob_uses_by_blob ON blob_uses (sha256);

CREATE TABLE snapshots (session TEXT PRIMARY KEY, seq INTEGER NOT NULL, build TEXT NOT NULL, state BLOB NOT NULL);

CREATE TABLE texts (
  id INTEGER PRIMARY KEY,
  session TEXT NOT NULL,
  seq INTEGER NOT NULL,
  indexed INTEGER NOT NULL DEFAULT 0,
  -- Null once a long text is in the index.
  folded TEXT,
  UNIQUE (session, seq)
);
CREATE INDEX texts_unindexed ON texts (id) WHERE indexed = 0;

-- A purge merges removed text out of it. The option secure-delete would take minutes over a long session.
CREATE VIRTUAL TABLE text_index USING fts5 (
  folded, content = '', contentless_delete = 1, tokenize = 'trigram case_sensitive 1', detail = none
);
CREATE TRIGGER text_indexed AFTER UPDATE OF indexed ON texts BEGIN
  INSERT INTO text_index (rowid, folded) VALUES (new.id, new.folded);
  UPDATE texts SET folded = NULL WHERE id = new.id AND octet_length(folded) > 1024;
END;
CREATE TRIGGER text_removed AFTER DELETE ON texts WHEN old.indexed = 1 BEGIN
  DELETE FROM text_index WHERE rowid = old.id;
END;
