-- Appends lines that were made for a ledger of `known_size` entries, after any that other replicas have
-- added since. It gives each its real index and `prev_hash`, and hashes it as RFC 6962 says. Doing that
-- here holds the tenant's lock across no round trip.
--
-- It returns the rows from the last known one on. If anything is unusual it writes and returns nothing,
-- and the caller takes the lock itself.
CREATE FUNCTION append_after_others(
    of_tenant TEXT, known_version BIGINT, known_size BIGINT, known_hash BYTEA, known_schema BIGINT,
    calls TEXT[], events TEXT[], lines BYTEA[]
) RETURNS TABLE (row_index BIGINT, row_hashes BYTEA) LANGUAGE plpgsql AS $$
DECLARE
    first_index BIGINT;
    next_index  BIGINT;
    last_hash   BYTEA;
    one_line    BYTEA;
    node        BYTEA;
    completed   BYTEA;
    sibling     BYTEA;
    height      INT;
    new_lines   BYTEA[] := '{}';
    new_hashes  BYTEA[] := '{}';
BEGIN
    PERFORM FROM tenants
    WHERE name = of_tenant AND authority_version = known_version AND pruned_below <= known_size
    FOR NO KEY UPDATE;
    IF NOT FOUND THEN RETURN; END IF;

    SELECT idx + 1, substr(hashes, 1, 32) INTO first_index, last_hash
    FROM (SELECT idx, hashes FROM ledger WHERE tenant = of_tenant ORDER BY idx DESC LIMIT 1) AS newest
    WHERE idx < known_size + 4096
      AND known_schema = (SELECT max(version) FROM _sqlx_migrations)
      AND (SELECT rolled_back_at FROM install) IS NULL
      AND known_hash = (SELECT substr(hashes, 1, 32) FROM ledger WHERE tenant = of_tenant AND idx = known_size - 1);
    IF NOT FOUND THEN RETURN; END IF;

    next_index := first_index;
    FOREACH one_line IN ARRAY lines LOOP
        one_line := substr(one_line, 1, position('"index":'::bytea IN one_line) - 1)
            || ('"index":' || next_index::text || ',"prev_hash":"' || encode(last_hash, 'hex'))::bytea
            || substr(one_line, position('","time":'::bytea IN one_line));
        last_hash := sha256(decode('00', 'hex') || one_line);
        node := last_hash;
        completed := last_hash;
        height := 0;
        WHILE (next_index >> height) & 1 = 1 LOOP
            -- The subtree to the left ends this many rows back.
            IF next_index - (1::bigint << height) >= first_index THEN
                sibling := new_hashes[next_index - (1::bigint << height) - first_index + 1];
            ELSE
                SELECT hashes INTO sibling FROM ledger
                WHERE tenant = of_tenant AND idx = next_index - (1::bigint << height);
            END IF;
            -- It was pruned, or is damaged.
            IF length(sibling) IS DISTINCT FROM 32 * (height + 1) THEN RETURN; END IF;
            node := sha256(decode('01', 'hex') || substr(sibling, 32 * height + 1) || node);
            completed := completed || node;
            height := height + 1;
        END LOOP;
        new_lines := array_append(new_lines, one_line);
        new_hashes := array_append(new_hashes, completed);
        next_index := next_index + 1;
    END LOOP;

    INSERT INTO ledger (tenant, idx, call, event, line, hashes)
    SELECT of_tenant, first_index + number - 1, item.call, item.event, item.line, item.hashes
    FROM unnest(calls, events, new_lines, new_hashes) WITH ORDINALITY AS item(call, event, line, hashes, number);

    RETURN QUERY SELECT idx, hashes FROM ledger WHERE tenant = of_tenant AND idx >= known_size - 1 ORDER BY idx;
END
$$;
