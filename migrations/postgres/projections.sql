-- Tables derived from the log. This file runs again, and they are refilled, when one is missing or out of date.
DROP TABLE IF EXISTS sessions, subagents, runs, blob_uses, snapshots, texts, projections;

CREATE TABLE projections (version integer NOT NULL);

CREATE TABLE sessions (
  id text COLLATE "C" PRIMARY KEY,
  name text UNIQUE,
  cwd text NOT NULL,
  title text,
  state text NOT NULL,
  updated text COLLATE "C" NOT NULL,
  updated_seq integer NOT NULL,
  last_seq integer NOT NULL,
  head text NOT NULL,
  parent text,
  owner text COLLATE "C",
  ephemeral integer NOT NULL,
  question text,
  asked_seq integer NOT NULL,
  expires text COLLATE "C",
  provider text NOT NULL,
  prompt_seq integer NOT NULL,
  active_turns integer NOT NULL,
  queued_prompts integer NOT NULL,
  imported_seq integer NOT NULL,
  redacted_seq integer NOT NULL
);

CREATE TABLE subagents (session text COLLATE "C", agent text COLLATE "C", owner text COLLATE "C" NOT NULL, PRIMARY KEY (session, agent));
CREATE INDEX subagents_by_agent ON subagents (agent);

CREATE TABLE runs (
  session text COLLATE "C",
  id text,
  origin text COLLATE "C" NOT NULL,
  seq integer NOT NULL,
  invocation text NOT NULL,
  blob text NOT NULL,
  skill text NOT NULL,
  started text COLLATE "C" NOT NULL,
  ended text,
  executing_since text,
  seconds double precision,
  cost_share double precision NOT NULL,
  reported text NOT NULL,
  view text NOT NULL,
  PRIMARY KEY (session, id)
);
CREATE INDEX runs_by_id ON runs (id, origin, session);
CREATE INDEX runs_by_skill ON runs (skill, seconds);

CREATE TABLE blob_uses (session text COLLATE "C", sha256 text COLLATE "C", PRIMARY KEY (session, sha256));
CREATE INDEX blob_uses_by_blob ON blob_uses (sha256);

CREATE TABLE snapshots (session text COLLATE "C" PRIMARY KEY, seq integer NOT NULL, build text NOT NULL, state bytea NOT NULL);

CREATE TABLE texts (session text COLLATE "C", seq integer, folded text NOT NULL, PRIMARY KEY (session, seq));

-- The planner's statistics would keep samples of text that has been redacted.
ALTER TABLE sessions ALTER name SET STATISTICS 0, ALTER cwd SET STATISTICS 0, ALTER title SET STATISTICS 0;
ALTER TABLE runs ALTER view SET STATISTICS 0, ALTER reported SET STATISTICS 0;
ALTER TABLE snapshots ALTER state SET STATISTICS 0;
ALTER TABLE texts ALTER folded SET STATISTICS 0;
