-- A row is `uses` uses at one time, and `total` counts them with all before. So the uses in a window
-- are the difference of two rows, however many lie between.
CREATE TABLE quota_totals (
    tenant     TEXT NOT NULL,
    connection TEXT NOT NULL,
    counter    TEXT NOT NULL,
    at         BIGINT NOT NULL,
    uses       BIGINT NOT NULL,
    total      BIGINT NOT NULL
);
INSERT INTO quota_totals (tenant, connection, counter, at, uses, total)
SELECT tenant, connection, counter, at, 1, row_number() OVER (PARTITION BY connection, counter ORDER BY at)
FROM quota_uses;
DROP TABLE quota_uses;
CREATE INDEX quota_totals_by_counter ON quota_totals (connection, counter, at, total);
