UPDATE connections SET
    name = lower(record->>'name'),
    zone = record->>'zone',
    person = iif(record->>'principal' LIKE 'oauth:%', record->>'principal', 'user:' || owner),
    is_revoked = record->>'revoked_at' IS NOT NULL;
