CREATE TABLE notes (
    id       BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant   TEXT NOT NULL,
    path     TEXT NOT NULL,
    stamp    TEXT NOT NULL,
    modified BIGINT NOT NULL,
    UNIQUE (tenant, path)
);

-- A tsvector holds under 1 MiB, so a long note has several rows.
CREATE TABLE note_tokens (
    note   BIGINT NOT NULL REFERENCES notes ON DELETE CASCADE,
    tokens TSVECTOR NOT NULL
);
CREATE INDEX note_tokens_by_note ON note_tokens (note);
CREATE INDEX note_tokens_by_token ON note_tokens USING GIN (tokens) WITH (gin_pending_list_limit = 256);
