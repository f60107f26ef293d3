CREATE TABLE notes (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    tenant   TEXT NOT NULL,
    path     TEXT NOT NULL,
    stamp    TEXT NOT NULL,
    modified BIGINT NOT NULL,
    UNIQUE (tenant, path)
);

-- Tokens arrive ready-made, so FTS5 keeps neither text nor positions.
CREATE VIRTUAL TABLE note_tokens USING fts5 (
    tokens, content = '', contentless_delete = 1, detail = none, tokenize = 'ascii'
);

CREATE TRIGGER forget_tokens AFTER DELETE ON notes BEGIN
    DELETE FROM note_tokens WHERE rowid = old.id;
END;
