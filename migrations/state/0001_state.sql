-- One text for SQLite and Postgres. Times are milliseconds since 1970. A `record` is JSON; the
-- columns beside it exist only to find it.

-- A restore raises `epoch`, since the ledgers then go on from an earlier point.
CREATE TABLE install (
    only_row     BIGINT PRIMARY KEY CHECK (only_row = 1),
    id           TEXT NOT NULL,
    epoch        BIGINT NOT NULL DEFAULT 1,
    digest_key   BYTEA NOT NULL,
    verifier_key TEXT,
    sealed_at    BIGINT
);

-- The largest tree that each origin has signed. The next one must extend it.
CREATE TABLE signed_heads (
    tenant TEXT NOT NULL,
    epoch  BIGINT NOT NULL,
    size   BIGINT NOT NULL,
    root   TEXT NOT NULL,
    PRIMARY KEY (tenant, epoch)
);

-- A tenant's row is also the lock that orders its writers.
CREATE TABLE tenants (
    name    TEXT PRIMARY KEY,
    version BIGINT NOT NULL,
    policy  TEXT
);

-- `name` is in lower case, here and as a connection's `owner`.
CREATE TABLE users (
    name   TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    token  TEXT UNIQUE,
    record TEXT NOT NULL
);

-- Each `token` is a digest.
CREATE TABLE sessions (
    token      BYTEA PRIMARY KEY,
    expires_at BIGINT NOT NULL,
    record     TEXT NOT NULL
);

CREATE TABLE invitations (
    token      BYTEA PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

CREATE TABLE password_guesses (
    counter    BYTEA PRIMARY KEY,
    expires_at BIGINT NOT NULL,
    taken      BIGINT NOT NULL
);
CREATE INDEX password_guesses_by_expiry ON password_guesses (expires_at);

CREATE TABLE connections (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    credential BYTEA NOT NULL UNIQUE,
    owner      TEXT,
    record     TEXT NOT NULL
);
CREATE INDEX connections_by_tenant ON connections (tenant);

-- Only a client that was registered by hand has a `tenant`, and only an unused one expires.
CREATE TABLE oauth_clients (
    id         TEXT PRIMARY KEY,
    tenant     TEXT,
    expires_at BIGINT,
    record     TEXT NOT NULL
);
CREATE INDEX oauth_clients_by_expiry ON oauth_clients (expires_at) WHERE expires_at IS NOT NULL;

-- Emptying these two signs every OAuth client out, and loses nothing else. `code`, `stem` and
-- `token` are digests.
CREATE TABLE oauth_families (
    connection TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    code       BYTEA NOT NULL UNIQUE,
    stem       TEXT UNIQUE,
    revision   BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    record     TEXT NOT NULL
);

CREATE TABLE oauth_tokens (
    token      BYTEA PRIMARY KEY,
    tenant     TEXT NOT NULL,
    connection TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    record     TEXT NOT NULL
);
CREATE INDEX oauth_tokens_by_connection ON oauth_tokens (connection, expires_at);

CREATE TABLE pins (
    tenant   TEXT NOT NULL,
    upstream TEXT NOT NULL,
    digest   TEXT NOT NULL,
    record   TEXT NOT NULL,
    PRIMARY KEY (tenant, upstream)
);

-- A row for each use within a quota's window, so that the window slides exactly.
CREATE TABLE quota_uses (
    tenant     TEXT NOT NULL,
    connection TEXT NOT NULL,
    counter    TEXT NOT NULL,
    at         BIGINT NOT NULL
);
CREATE INDEX quota_uses_by_counter ON quota_uses (connection, counter, at);

-- `action` is set while a request holds its action's place, and `lapses_at` until it has lapsed.
CREATE TABLE approvals (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    connection TEXT NOT NULL,
    revision   BIGINT NOT NULL,
    state      TEXT NOT NULL,
    action     TEXT UNIQUE,
    lapses_at  BIGINT,
    record     TEXT NOT NULL
);
CREATE INDEX approvals_by_connection ON approvals (connection, id);
CREATE INDEX approvals_by_lapse ON approvals (lapses_at) WHERE lapses_at IS NOT NULL;

-- `path_key` is the same for every spelling of a path. A history names its texts by their ids.
CREATE TABLE note_histories (
    tenant   TEXT NOT NULL,
    path     TEXT NOT NULL,
    path_key TEXT NOT NULL,
    record   TEXT NOT NULL,
    PRIMARY KEY (tenant, path)
);
CREATE INDEX note_histories_by_key ON note_histories (tenant, path_key);

CREATE TABLE note_revisions (
    tenant TEXT NOT NULL,
    id     TEXT NOT NULL,
    bytes  BYTEA NOT NULL,
    PRIMARY KEY (tenant, id)
);

CREATE TABLE idempotency_keys (
    tenant     TEXT NOT NULL,
    id         TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    record     TEXT NOT NULL,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX idempotency_keys_by_expiry ON idempotency_keys (tenant, expires_at);

CREATE TABLE workflows (
    id       TEXT PRIMARY KEY,
    tenant   TEXT NOT NULL,
    revision BIGINT NOT NULL,
    record   TEXT NOT NULL
);

CREATE TABLE proposals (
    id       TEXT PRIMARY KEY,
    tenant   TEXT NOT NULL,
    revision BIGINT NOT NULL,
    record   TEXT NOT NULL
);

-- These two are derived from the ledger, up to the cursor `activity`. A count is for one hour.
CREATE TABLE verdict_counts (
    tenant    TEXT NOT NULL,
    starts_at BIGINT NOT NULL,
    verdict   TEXT NOT NULL,
    calls     BIGINT NOT NULL,
    PRIMARY KEY (tenant, starts_at, verdict)
);

CREATE TABLE connection_traces (
    tenant     TEXT NOT NULL,
    connection TEXT NOT NULL,
    record     TEXT NOT NULL,
    PRIMARY KEY (tenant, connection)
);

CREATE TABLE cursors (
    tenant   TEXT NOT NULL,
    follower TEXT NOT NULL,
    next     BIGINT NOT NULL,
    PRIMARY KEY (tenant, follower)
);

CREATE TABLE sink_health (
    tenant TEXT NOT NULL,
    sink   TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (tenant, sink)
);

-- `call` is the id of the call or the approval that an entry is about.
CREATE TABLE ledger (
    tenant TEXT NOT NULL,
    idx    BIGINT NOT NULL,
    call   TEXT,
    event  TEXT NOT NULL,
    line   BYTEA NOT NULL,
    hashes BYTEA NOT NULL,
    PRIMARY KEY (tenant, idx)
);
-- Finds a call's entries, and refuses a second outcome.
CREATE UNIQUE INDEX ledger_by_call ON ledger (call, event) WHERE call IS NOT NULL;
