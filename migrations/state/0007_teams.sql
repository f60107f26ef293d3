-- A name is now unique only in its tenant. A `person`, here and below, is a principal in lower case.
CREATE TABLE tenant_users (
    tenant TEXT NOT NULL,
    name   TEXT NOT NULL,
    person TEXT NOT NULL,
    token  TEXT UNIQUE,
    record TEXT NOT NULL,
    PRIMARY KEY (tenant, name),
    UNIQUE (tenant, person)
);
INSERT INTO tenant_users SELECT tenant, name, 'user:' || name, token, record FROM users;
DROP TABLE users;
ALTER TABLE tenant_users RENAME TO users;
CREATE INDEX users_by_name ON users (name);

ALTER TABLE sessions ADD COLUMN tenant TEXT;

-- The next migration fills these. `name` is in lower case.
ALTER TABLE connections ADD COLUMN name TEXT;
ALTER TABLE connections ADD COLUMN person TEXT;
ALTER TABLE connections ADD COLUMN zone TEXT;
ALTER TABLE connections ADD COLUMN is_revoked BIGINT NOT NULL DEFAULT 0;
DROP INDEX connections_by_tenant;
CREATE INDEX connections_by_tenant ON connections (tenant, id);
CREATE INDEX connections_by_standing ON connections (tenant, is_revoked, id);
CREATE INDEX connections_by_name ON connections (tenant, name, id);
CREATE INDEX connections_by_person ON connections (tenant, person, id);

-- What identity providers call their subjects. `names` has one name a line.
CREATE TABLE people (
    tenant TEXT NOT NULL,
    person TEXT NOT NULL,
    names  TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (tenant, person)
);

CREATE TABLE person_limits (
    tenant TEXT NOT NULL,
    person TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (tenant, person)
);

-- When the provider last vouched for each user. `sealed` is their refresh token, or is empty.
CREATE TABLE sso_logins (
    tenant       TEXT NOT NULL,
    person       TEXT NOT NULL,
    confirmed_at BIGINT NOT NULL,
    checked_at   BIGINT NOT NULL,
    sealed       BYTEA NOT NULL,
    PRIMARY KEY (tenant, person)
);

-- The notes and attachments of `store = "database"`. `path` is bytes, so that it sorts alike everywhere.
CREATE TABLE note_files (
    tenant   TEXT NOT NULL,
    path     BYTEA NOT NULL,
    version  BIGINT NOT NULL,
    etag     TEXT NOT NULL,
    modified BIGINT NOT NULL,
    bytes    BYTEA NOT NULL,
    PRIMARY KEY (tenant, path)
);
CREATE INDEX note_files_by_version ON note_files (tenant, version);

-- Counts a tenant's writes to those files, and is the lock that orders them.
CREATE TABLE note_file_versions (
    tenant        TEXT PRIMARY KEY,
    version       BIGINT NOT NULL,
    last_deletion BIGINT NOT NULL
);

-- Rises with each step of an erasure, so that no server takes the missing entries for a loss.
ALTER TABLE tenants ADD COLUMN erased_at BIGINT NOT NULL DEFAULT 0;
