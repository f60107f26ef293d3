-- A writer from before this migration would erase the fields of a record that it does not know.
-- It reads this column for every request, so under a new name it serves nothing and is not ready.
-- Later writers stop by themselves when they see a migration that they do not have.
ALTER TABLE tenants RENAME COLUMN version TO authority_version;

-- Set when a server sees that commits were lost, and cleared by a restore.
ALTER TABLE install ADD COLUMN rolled_back_at BIGINT;

-- Set while a denial stands. It is the same for calls whose arguments differ only in what changes nothing.
ALTER TABLE approvals ADD COLUMN equivalent TEXT;
CREATE INDEX approvals_by_equivalent ON approvals (equivalent) WHERE equivalent IS NOT NULL;

-- The notes that owe their classification to a folder, so that they keep it if the folder vanishes.
-- `folder` is a digest, and is the same for every spelling of it.
CREATE TABLE confidential_notes (
    tenant TEXT NOT NULL,
    folder TEXT NOT NULL,
    path   TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (tenant, folder, path)
);

-- `lapses_at` is set while a proposal is ready. Those from before have no time yet, and are given one.
ALTER TABLE proposals ADD COLUMN connection TEXT;
ALTER TABLE proposals ADD COLUMN weight BIGINT;
ALTER TABLE proposals ADD COLUMN lapses_at BIGINT;
UPDATE proposals SET lapses_at = 0 WHERE record LIKE '%"stage":{"ready"%';
CREATE INDEX proposals_by_lapse ON proposals (lapses_at, connection, weight) WHERE lapses_at IS NOT NULL;

-- Which folder was last found at a configured path, so that an empty one there is not taken for it.
CREATE TABLE note_locations (
    tenant     TEXT NOT NULL,
    configured TEXT NOT NULL,
    record     TEXT NOT NULL,
    PRIMARY KEY (tenant, configured)
);

-- What each server says of its notes. A row counts while the lease named by its slot is held.
CREATE TABLE replicas (
    slot   BIGINT PRIMARY KEY,
    record TEXT NOT NULL
);
