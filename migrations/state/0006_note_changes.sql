-- What each connection changed in the notes, for its owner to undo. `removed` is the text that a change
-- took out. `batch` joins the rows of one commit to the store, so that they can go if that fails.
CREATE TABLE note_changes (
    tenant     TEXT NOT NULL,
    number     BIGINT NOT NULL,
    time       BIGINT NOT NULL,
    connection TEXT NOT NULL,
    undo       TEXT,
    batch      TEXT NOT NULL,
    path_key   TEXT NOT NULL,
    record     TEXT NOT NULL,
    removed    BYTEA NOT NULL,
    PRIMARY KEY (tenant, number)
);
CREATE INDEX note_changes_by_time ON note_changes (tenant, time);

-- The attachments that a note linked to until a tool took the link away, by a digest of the path's end.
CREATE TABLE attachment_floors (
    tenant         TEXT NOT NULL,
    ending         TEXT NOT NULL,
    classification TEXT NOT NULL,
    PRIMARY KEY (tenant, ending, classification)
);
