-- By pattern, since Postgres's JSON functions refuse a record whose subject holds a NUL.
UPDATE connections SET
    name = lower(substring(record FROM '"name":"([^"]*)"') COLLATE "C"),
    zone = substring(record FROM '"zone":"([^"]*)"'),
    person = coalesce(substring(record FROM '"principal":"(oauth:[^"]*)"'), 'user:' || owner),
    is_revoked = CAST(record LIKE '%"revoked_at":"%' AS INTEGER);
