-- `account` is a user's name, or empty for the one login that all share. `binding` is a digest of the
-- upstream's address and `auth`. `sealed` is encrypted under a key that is not in the database.
CREATE TABLE upstream_logins (
    tenant   TEXT NOT NULL,
    upstream TEXT NOT NULL,
    account  TEXT NOT NULL,
    binding  TEXT NOT NULL,
    id       TEXT NOT NULL,
    sealed   BYTEA NOT NULL,
    PRIMARY KEY (tenant, upstream, account)
);

-- Logins that have begun. `outcome` is null until a browser comes back, and then empty until it is known.
CREATE TABLE upstream_login_requests (
    state      TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    upstream   TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    sealed     BYTEA NOT NULL,
    outcome    TEXT
);

-- One row, by which a command asks every server to read its config again.
CREATE TABLE reloads (
    requested BIGINT NOT NULL,
    answered  BIGINT NOT NULL,
    fault     TEXT
);
INSERT INTO reloads VALUES (0, 0, NULL);
