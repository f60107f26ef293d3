-- The entries below this index are pruned. A few of their rows stay in `ledger`, for later calls' receipts.
ALTER TABLE tenants ADD COLUMN pruned_below BIGINT NOT NULL DEFAULT 0;

-- The `hashes` of pruned rows, end to end, up to the row `next`. `start` is their offset among all of the tenant's.
CREATE TABLE pruned_hashes (
    tenant TEXT NOT NULL,
    start  BIGINT NOT NULL,
    next   BIGINT NOT NULL,
    hashes BYTEA NOT NULL,
    PRIMARY KEY (tenant, start)
);

-- Every change of the signing key, as a JSON array, oldest first.
ALTER TABLE install ADD COLUMN rotations TEXT NOT NULL DEFAULT '[]';
-- The key for stored tokens, encrypted under the signing key. It is empty until it is first needed.
ALTER TABLE install ADD COLUMN sealing_key TEXT NOT NULL DEFAULT '';

-- Derived from the ledger, up to the cursor `terms`: the blocks of entries that mention a note or a caller.
CREATE TABLE ledger_terms (
    tenant TEXT NOT NULL,
    term   BIGINT NOT NULL,
    block  BIGINT NOT NULL,
    PRIMARY KEY (tenant, term, block)
);
CREATE INDEX ledger_terms_by_block ON ledger_terms (tenant, block);

-- Unlike `note_changes`, these do not expire, as the ledger is searched through them.
CREATE TABLE note_moves (
    tenant TEXT NOT NULL,
    batch  TEXT NOT NULL,
    time   BIGINT NOT NULL,
    source TEXT NOT NULL,
    target TEXT NOT NULL
);
CREATE INDEX note_moves_by_batch ON note_moves (tenant, batch);
