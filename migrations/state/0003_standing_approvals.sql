-- `id` is that of the request on which it was given. `calls` is 0 once it is withdrawn.
CREATE TABLE standing_approvals (
    id         TEXT PRIMARY KEY,
    tenant     TEXT NOT NULL,
    connection TEXT NOT NULL,
    ends_at    BIGINT NOT NULL,
    calls      BIGINT NOT NULL,
    used       BIGINT NOT NULL,
    record     TEXT NOT NULL
);
CREATE INDEX standing_approvals_by_end ON standing_approvals (tenant, ends_at);
