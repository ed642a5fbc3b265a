-- Blobs that a session has stored or found, for an event that is not committed yet. `claimed` is in milliseconds since 1970.
CREATE TABLE blob_claims (session text COLLATE "C", sha256 text, claimed bigint NOT NULL, PRIMARY KEY (session, sha256));
