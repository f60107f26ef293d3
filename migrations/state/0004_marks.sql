-- What each connection has been handed. Its marks lapse together, at the latest `lapse_at`.
CREATE TABLE marks (
    connection TEXT NOT NULL,
    kind       TEXT NOT NULL,
    tenant     TEXT NOT NULL,
    lapse_at   BIGINT NOT NULL,
    record     TEXT NOT NULL,
    PRIMARY KEY (connection, kind)
);

-- The texts of notes that were written under the mark `untrusted`, by their digest.
CREATE TABLE untrusted_revisions (
    tenant   TEXT NOT NULL,
    revision TEXT NOT NULL,
    PRIMARY KEY (tenant, revision)
);
