-- The digests of the note's passages, in order, with a space between them.
ALTER TABLE notes ADD COLUMN passages TEXT NOT NULL DEFAULT '';
CREATE INDEX notes_by_number ON notes (tenant, id);

CREATE TABLE passage_vectors (
    tenant  TEXT NOT NULL,
    model   TEXT NOT NULL,
    passage TEXT NOT NULL,
    vector  BYTEA NOT NULL,
    PRIMARY KEY (tenant, model, passage)
);
