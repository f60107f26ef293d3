SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE FUNCTION public.append_after_others(of_tenant text, known_version bigint, known_size bigint, known_hash bytea, known_schema bigint, calls text[], events text[], lines bytea[]) RETURNS TABLE(row_index bigint, row_hashes bytea)
    LANGUAGE plpgsql
    AS $$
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
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public._index_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE public.approvals (
    id text NOT NULL,
    tenant text NOT NULL,
    connection text NOT NULL,
    revision bigint NOT NULL,
    state text NOT NULL,
    action text,
    lapses_at bigint,
    record text NOT NULL,
    equivalent text
);
CREATE TABLE public.attachment_floors (
    tenant text NOT NULL,
    ending text NOT NULL,
    classification text NOT NULL
);
CREATE TABLE public.confidential_notes (
    tenant text NOT NULL,
    folder text NOT NULL,
    path text NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.connection_traces (
    tenant text NOT NULL,
    connection text NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.connections (
    id text NOT NULL,
    tenant text NOT NULL,
    credential bytea NOT NULL,
    owner text,
    record text NOT NULL,
    name text,
    person text,
    zone text,
    is_revoked bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.cursors (
    tenant text NOT NULL,
    follower text NOT NULL,
    next bigint NOT NULL
);
CREATE TABLE public.idempotency_keys (
    tenant text NOT NULL,
    id text NOT NULL,
    expires_at bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.install (
    only_row bigint NOT NULL,
    id text NOT NULL,
    epoch bigint DEFAULT 1 NOT NULL,
    digest_key bytea NOT NULL,
    verifier_key text,
    sealed_at bigint,
    rolled_back_at bigint,
    rotations text DEFAULT '[]'::text NOT NULL,
    sealing_key text DEFAULT ''::text NOT NULL,
    CONSTRAINT install_only_row_check CHECK ((only_row = 1))
);
CREATE TABLE public.invitations (
    token bytea NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE public.ledger (
    tenant text NOT NULL,
    idx bigint NOT NULL,
    call text,
    event text NOT NULL,
    line bytea NOT NULL,
    hashes bytea NOT NULL
);
CREATE TABLE public.ledger_terms (
    tenant text NOT NULL,
    term bigint NOT NULL,
    block bigint NOT NULL
);
CREATE TABLE public.marks (
    connection text NOT NULL,
    kind text NOT NULL,
    tenant text NOT NULL,
    lapse_at bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.note_changes (
    tenant text NOT NULL,
    number bigint NOT NULL,
    "time" bigint NOT NULL,
    connection text NOT NULL,
    undo text,
    batch text NOT NULL,
    path_key text NOT NULL,
    record text NOT NULL,
    removed bytea NOT NULL
);
CREATE TABLE public.note_file_versions (
    tenant text NOT NULL,
    version bigint NOT NULL,
    last_deletion bigint NOT NULL
);
CREATE TABLE public.note_files (
    tenant text NOT NULL,
    path bytea NOT NULL,
    version bigint NOT NULL,
    etag text NOT NULL,
    modified bigint NOT NULL,
    bytes bytea NOT NULL
);
CREATE TABLE public.note_histories (
    tenant text NOT NULL,
    path text NOT NULL,
    path_key text NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.note_locations (
    tenant text NOT NULL,
    configured text NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.note_moves (
    tenant text NOT NULL,
    batch text NOT NULL,
    "time" bigint NOT NULL,
    source text NOT NULL,
    target text NOT NULL
);
CREATE TABLE public.note_revisions (
    tenant text NOT NULL,
    id text NOT NULL,
    bytes bytea NOT NULL
);
CREATE TABLE public.note_tokens (
    note bigint NOT NULL,
    tokens tsvector NOT NULL
);
CREATE TABLE public.notes (
    id bigint NOT NULL,
    tenant text NOT NULL,
    path text NOT NULL,
    stamp text NOT NULL,
    modified bigint NOT NULL,
    passages text DEFAULT ''::text NOT NULL,
    summary text DEFAULT ''::text NOT NULL
);
ALTER TABLE public.notes ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.notes_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.oauth_clients (
    id text NOT NULL,
    tenant text,
    expires_at bigint,
    record text NOT NULL
);
CREATE TABLE public.oauth_families (
    connection text NOT NULL,
    tenant text NOT NULL,
    code bytea NOT NULL,
    stem text,
    revision bigint NOT NULL,
    expires_at bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.oauth_tokens (
    token bytea NOT NULL,
    tenant text NOT NULL,
    connection text NOT NULL,
    expires_at bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.passage_vectors (
    tenant text NOT NULL,
    model text NOT NULL,
    passage text NOT NULL,
    vector bytea NOT NULL
);
CREATE TABLE public.password_guesses (
    counter bytea NOT NULL,
    expires_at bigint NOT NULL,
    taken bigint NOT NULL
);
CREATE TABLE public.people (
    tenant text NOT NULL,
    person text NOT NULL,
    names text NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.person_limits (
    tenant text NOT NULL,
    person text NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.pins (
    tenant text NOT NULL,
    upstream text NOT NULL,
    digest text NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.proposals (
    id text NOT NULL,
    tenant text NOT NULL,
    revision bigint NOT NULL,
    record text NOT NULL,
    connection text,
    weight bigint,
    lapses_at bigint
);
CREATE TABLE public.pruned_hashes (
    tenant text NOT NULL,
    start bigint NOT NULL,
    next bigint NOT NULL,
    hashes bytea NOT NULL
);
CREATE TABLE public.quota_totals (
    tenant text NOT NULL,
    connection text NOT NULL,
    counter text NOT NULL,
    at bigint NOT NULL,
    uses bigint NOT NULL,
    total bigint NOT NULL
);
CREATE TABLE public.reloads (
    requested bigint NOT NULL,
    answered bigint NOT NULL,
    fault text
);
CREATE TABLE public.replicas (
    slot bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.sessions (
    token bytea NOT NULL,
    expires_at bigint NOT NULL,
    record text NOT NULL,
    tenant text
);
CREATE TABLE public.signed_heads (
    tenant text NOT NULL,
    epoch bigint NOT NULL,
    size bigint NOT NULL,
    root text NOT NULL
);
CREATE TABLE public.sink_health (
    tenant text NOT NULL,
    sink text NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.sso_logins (
    tenant text NOT NULL,
    person text NOT NULL,
    confirmed_at bigint NOT NULL,
    checked_at bigint NOT NULL,
    sealed bytea NOT NULL
);
CREATE TABLE public.standing_approvals (
    id text NOT NULL,
    tenant text NOT NULL,
    connection text NOT NULL,
    ends_at bigint NOT NULL,
    calls bigint NOT NULL,
    used bigint NOT NULL,
    record text NOT NULL
);
CREATE TABLE public.tenants (
    name text NOT NULL,
    authority_version bigint NOT NULL,
    policy text,
    erased_at bigint DEFAULT 0 NOT NULL,
    pruned_below bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.untrusted_revisions (
    tenant text NOT NULL,
    revision text NOT NULL
);
CREATE TABLE public.upstream_login_requests (
    state text NOT NULL,
    tenant text NOT NULL,
    upstream text NOT NULL,
    expires_at bigint NOT NULL,
    sealed bytea NOT NULL,
    outcome text
);
CREATE TABLE public.upstream_logins (
    tenant text NOT NULL,
    upstream text NOT NULL,
    account text NOT NULL,
    binding text NOT NULL,
    id text NOT NULL,
    sealed bytea NOT NULL
);
CREATE TABLE public.users (
    tenant text NOT NULL,
    name text NOT NULL,
    person text NOT NULL,
    token text,
    record text NOT NULL
);
CREATE TABLE public.verdict_counts (
    tenant text NOT NULL,
    starts_at bigint NOT NULL,
    verdict text NOT NULL,
    calls bigint NOT NULL
);
CREATE TABLE public.workflows (
    id text NOT NULL,
    tenant text NOT NULL,
    revision bigint NOT NULL,
    record text NOT NULL
);
INSERT INTO public._index_migrations VALUES (1, 'index', '2027-01-01 01:48:35.849439+00', true, '\xe0e5ccf3df684afa08f1e3f1a818bbe0541bc8fdc8f62333e20b7fc926fda1e16848f5ff7aa987d83ce62cafbc5191e8', 23456734);
INSERT INTO public._index_migrations VALUES (2, 'vectors', '2027-01-01 01:48:35.873372+00', true, '\x8384ee662d71ac28b6521865d74edffc3dea80ea2cf6986ed8a27cc3a1d55e4a2159fa08a9dfefef88b183f21862c0e9', 2344238);
INSERT INTO public._index_migrations VALUES (3, 'summaries', '2027-01-01 01:48:35.875856+00', true, '\xe2ee2e34a05c60f890df97d066607c3795b69dbbf7ddbdd33e27ca6cb48e5132afb6a0ff8c3113a39c38955c69de627e', 537191);
INSERT INTO public._sqlx_migrations VALUES (1, 'state', '2027-01-01 01:48:35.778944+00', true, '\x405231850d74227c0a50e59c17c1a5d7683b599ec635af8c94894db9be044dad84287b8ba19dc4ae3be32a3ade9ae4ae', 32554520);
INSERT INTO public._sqlx_migrations VALUES (2, 'fences', '2027-01-01 01:48:35.812249+00', true, '\x48dc00f1cf7870e0f36d3a809dcb3c90a4f9516ac22913f7cd5692c6e5ff5fe271e206862639b1fa77109e45aae91fbf', 5231858);
INSERT INTO public._sqlx_migrations VALUES (3, 'standing approvals', '2027-01-01 01:48:35.817197+00', true, '\x0cd24b4997a9956278f9dd2137bb311d34e72865b867d4bdd834ba32c559005ac6996bb9e95d53cfb5987630e5da1dd4', 1390445);
INSERT INTO public._sqlx_migrations VALUES (4, 'marks', '2027-01-01 01:48:35.818679+00', true, '\x2a134e33d0034e8c47d884e88a4b01d12046c7b4a1c37da133a367eee8573c44e165b81d5c0f52808a46d8cc9bb92aaa', 2310988);
INSERT INTO public._sqlx_migrations VALUES (5, 'upstreams', '2027-01-01 01:48:35.82116+00', true, '\xc4f7d5203ea9e8d6644f575feaeba41c82e77404659de9aafbbfc88c8a934fc79ea9a1e8bf3e746c0c60c237f8c3d611', 3415366);
INSERT INTO public._sqlx_migrations VALUES (6, 'note changes', '2027-01-01 01:48:35.824683+00', true, '\x0333ce80672b543674b567dd0dcbf936991cf532102b12f80d2171827b18c2aab7061c2c95e004af746a97f12a28420f', 3259484);
INSERT INTO public._sqlx_migrations VALUES (7, 'teams', '2027-01-01 01:48:35.828044+00', true, '\xce919b69c90e9204d047d4d3302b59d496d21d6565d82a62992009218ef972d1610d6512854024323b6eef3f4dbfbbe9', 10651626);
INSERT INTO public._sqlx_migrations VALUES (8, 'connection columns', '2027-01-01 01:48:35.839068+00', true, '\x0c2bf3d225a08c996b8becd3171712acab99d41b632f0a2afaa94131b44f5a3ad2858bcbab47338db6caeb2f39ef25cf', 1094944);
INSERT INTO public._sqlx_migrations VALUES (9, 'retention', '2027-01-01 01:48:35.840139+00', true, '\x72f32d611138d33651fdc9a6e299d74872c6b47410a7d5eccbcbbdeb12c0b44eb494503b73a3a043bd560b7af2b34253', 3586983);
INSERT INTO public._sqlx_migrations VALUES (10, 'quota totals', '2027-01-01 01:48:35.843694+00', true, '\x4b22de82278fadbeffec27dcdb23b2ed62bd9ef2df28a3e461b184eb06a90a4ff040959f5f7800bda378ab8d0df12c56', 1761860);
INSERT INTO public._sqlx_migrations VALUES (11, 'append after others', '2027-01-01 01:48:35.845522+00', true, '\x3fc8bd3b7887e64d7f0de359617b6df3fd985ee1a91562f30d78bd8e8f02ae821014be38862ca3554f590fcd193855ae', 2020736);
INSERT INTO public._sqlx_migrations VALUES (12, 'pending approvals', '2027-01-01 01:48:35.847594+00', true, '\xff30524825ce96c32631821eb066b820b4af3b1fdb71d4a807b77cedc6fc52415647a92b48f4402c038fc719f3e5c975', 446477);
INSERT INTO public.approvals VALUES ('01a2ceef-4151-7fe3-ad1f-5f71ede9d751', 'default', '01a2ceef-40d5-7d6c-aaaf-721671dd7182', 0, 'pending', 'fd88d9f0c45a35486e1bf8e44dbd1fd7bc9947faa54a0ddb43e16fde91ab092b', 1798771716049, '{"id":"01a2ceef-4151-7fe3-ad1f-5f71ede9d751","revision":0,"connection":"01a2ceef-40d5-7d6c-aaaf-721671dd7182","principal":"static","zone":"sovereign","tool":"child_chatter","action_digest":"fd88d9f0c45a35486e1bf8e44dbd1fd7bc9947faa54a0ddb43e16fde91ab092b","reason":"this tool needs a human''s approval below trust 80, and the connection has 55","held":{"target":{"tool":"child_chatter"},"arguments":"{\"about\":\"Héron\"}"},"held_call":"01a2ceef-4115-7a01-88a0-81d06ca243fe","proposal":null,"requested_at":"2027-01-01T01:48:36.049Z","expires_at":"2027-01-01T02:48:36.049Z","state":"pending","has_lapsed":false,"decisions":[],"runs":[],"change":"0000000000000000000000000000000000000000000000000000000000000000","equivalent":"2f127bab777e800ce917d6e47db9dc4a76180eaaa79ab79fa1c072cbcb5589e0","requirements":{"holds":["trust"],"quorum":{"needed":1,"excluded":null},"scope":"9192f372759fafc4efea2ae49c469dcef29f5d70af65a8c0b1601ec3ab07f4be","parameters":[]}}', NULL);
INSERT INTO public.connection_traces VALUES ('default', '01a2ceef-40d5-7d6c-aaaf-721671dd7182', '{"last_use":null,"recent":[1]}');
INSERT INTO public.connections VALUES ('01a2ceef-40d5-7d6c-aaaf-721671dd7182', 'default', '\x60bf75011fa2fbe011e1ddcb0f6065f4f59eaae9b2020796ef95a8f2cdae746e', NULL, '{"id":"01a2ceef-40d5-7d6c-aaaf-721671dd7182","name":"static","kind":"static","credential":"60bf75011fa2fbe011e1ddcb0f6065f4f59eaae9b2020796ef95a8f2cdae746e","principal":"static","zone":"sovereign","trust":55,"scopes":["mcp:service","mcp:tools","mcp:resources"],"write_floor":"public","folders":{"read":[],"write":[]},"grants":[],"owner":null,"created_at":"2027-01-01T01:48:35.925Z","expires_at":null,"revoked_at":null}', 'static', NULL, 'sovereign', 0);
INSERT INTO public.connections VALUES ('01a2ceef-417d-738b-98d6-7f3ec292c90f', 'default', '\x04e393b51fe1b695b06dc8aeb5b1783d6d425b6325bb6aa3930e91221f172d8e', NULL, '{"id":"01a2ceef-417d-738b-98d6-7f3ec292c90f","name":"alice@chat.04e393b5","kind":{"jwt":{"issuer":"https://id.example.org","subject":"alice","client":"chat"}},"credential":"04e393b51fe1b695b06dc8aeb5b1783d6d425b6325bb6aa3930e91221f172d8e","principal":"oauth:6bcb43886ad072c8a0cd4f5df42c833d","zone":"us-nexus","trust":20,"scopes":["mcp:service","mcp:tools","mcp:resources"],"write_floor":"public","folders":{"read":["Work"],"write":[]},"grants":[{"match":"brain_list","allowed":false,"autonomy_floor_override":null,"max_calls_per_hour":null}],"owner":null,"created_at":"2027-01-01T01:48:36.093Z","expires_at":null,"revoked_at":null,"is_trust_set":true}', 'alice@chat.04e393b5', 'oauth:6bcb43886ad072c8a0cd4f5df42c833d', 'us-nexus', 0);
INSERT INTO public.cursors VALUES ('default', 'terms', 2);
INSERT INTO public.cursors VALUES ('default', 'activity', 2);
INSERT INTO public.install VALUES (1, '0b7d1838b075f830bded6896', 1, '\x6ef86465c41348e5fbf5f0f4ebc69ba87f21c3da6265120705a7228647ad4840', 'doorward/0b7d1838b075f830bded6896+3d4dce1d+AfafK53HnlQysdHUKIT8k6S/Q6i/+CNsC4gtJaKJE88a', NULL, NULL, '[]', '');
INSERT INTO public.invitations VALUES ('\xa71331c5a612c00e91a035f955d1b10b4defdbd0e69a34d4bf02a6cd32141ee3', 1798771715929);
INSERT INTO public.ledger VALUES ('default', 0, NULL, 'config.changed', '\x7b2276223a312c22696e646578223a302c22707265765f68617368223a2230303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030303030222c2274696d65223a22323032372d30312d30315430313a34383a33352e3931365a222c2274656e616e74223a2264656661756c74222c226576656e74223a22636f6e6669672e6368616e676564222c22706f6c6963795f68617368223a2264613130386337613631346438303836386537366332396162383338623332336562623666633938666235616635336566333032373662616330383864346664227d', '\x393bdb954fa2cb5f06d9f760324171bb1c151390eedf0e67aaddc4d0d396d324');
INSERT INTO public.ledger VALUES ('default', 1, NULL, 'connection.created', '\x7b2276223a312c22696e646578223a312c22707265765f68617368223a2233393362646239353466613263623566303664396637363033323431373162623163313531333930656564663065363761616464633464306433393664333234222c2274696d65223a22323032372d30312d30315430313a34383a33352e3932365a222c2274656e616e74223a2264656661756c74222c226576656e74223a22636f6e6e656374696f6e2e63726561746564222c226279223a22736572766572222c22636f6e6e656374696f6e223a2230316132636565662d343064352d376436632d616161662d373231363731646437313832222c227072696e636970616c223a22737461746963222c227a6f6e65223a22736f7665726569676e222c227472757374223a35352c2273636f706573223a5b226d63703a73657276696365222c226d63703a746f6f6c73222c226d63703a7265736f7572636573225d2c2277726974655f666c6f6f72223a227075626c6963222c226772616e7473223a5b5d2c2273657474696e67735f68617368223a2265363134343430333335346665333432303730623138346630376461383936383531353964653938353630623938343031623635343536646533386631363537227d', '\x4e21333b3c37f49cb911cb1eff251aca58cf07ca97c02f638b213ba0a532fc556ba28d3b637ab61e9f3f498143d1f545896a7d0aa653db8fd73fbfaf96eca31d');
INSERT INTO public.ledger VALUES ('default', 2, NULL, 'tool.pinned', '\x7b2276223a312c22696e646578223a322c22707265765f68617368223a2234653231333333623363333766343963623931316362316566663235316163613538636630376361393763303266363338623231336261306135333266633535222c2274696d65223a22323032372d30312d30315430313a34383a33362e3033375a222c2274656e616e74223a2264656661756c74222c226576656e74223a22746f6f6c2e70696e6e6564222c226279223a22736572766572222c22757073747265616d223a226368696c64222c22746f6f6c223a226368696c645f63686174746572222c22746f6f6c5f68617368223a2235363832613834346239383433656533633864323832666230393134313633313631613861623739663963666538376335656561333538633830396566366238227d', '\xfaf5e81fd3f0a891eed13c92decdce0bb272f1d18d108965bdeebd2c8b4dc4d1');
INSERT INTO public.ledger VALUES ('default', 3, NULL, 'tool.pinned', '\x7b2276223a312c22696e646578223a332c22707265765f68617368223a2266616635653831666433663061383931656564313363393264656364636530626232373266316431386431303839363562646565626432633862346463346431222c2274696d65223a22323032372d30312d30315430313a34383a33362e3033375a222c2274656e616e74223a2264656661756c74222c226576656e74223a22746f6f6c2e70696e6e6564222c226279223a22736572766572222c22757073747265616d223a226368696c64222c22746f6f6c223a226368696c645f6372617368222c22746f6f6c5f68617368223a2261333433656562323065643137386464623036333135653065626231313031646331323438393734656261323636343330356262393538396265356332653232227d', '\x6837971ac613579958b3372288e2c231495d9da51a3908c7facd89c50c232fd64a579878d22c15ee0e862f32694f426d06841897537a5e85a110776f13f3241846dd982a34858ba4b485cea1b2d7f32fe7d9af2aaddcce07346d1a703a1ddf24');
INSERT INTO public.ledger VALUES ('default', 4, NULL, 'tool.pinned', '\x7b2276223a312c22696e646578223a342c22707265765f68617368223a2236383337393731616336313335373939353862333337323238386532633233313439356439646135316133393038633766616364383963353063323332666436222c2274696d65223a22323032372d30312d30315430313a34383a33362e3033375a222c2274656e616e74223a2264656661756c74222c226576656e74223a22746f6f6c2e70696e6e6564222c226279223a22736572766572222c22757073747265616d223a226368696c64222c22746f6f6c223a226368696c645f656e76222c22746f6f6c5f68617368223a2262333939303739656162343531386664326636373536326233386239626163623561643465343064643734363539623233303163316164653137323537646161227d', '\x0d0073ca6837ec9028fd207fd627f07228ce387c09a3da9de005b67a5955dc79');
INSERT INTO public.ledger VALUES ('default', 5, NULL, 'tool.pinned', '\x7b2276223a312c22696e646578223a352c22707265765f68617368223a2230643030373363613638333765633930323866643230376664363237663037323238636533383763303961336461396465303035623637613539353564633739222c2274696d65223a22323032372d30312d30315430313a34383a33362e3033375a222c2274656e616e74223a2264656661756c74222c226576656e74223a22746f6f6c2e70696e6e6564222c226279223a22736572766572222c22757073747265616d223a226368696c64222c22746f6f6c223a226368696c645f666f726b222c22746f6f6c5f68617368223a2266623334643235346630613266373638306230383038666335626131393661663365383934323433666431626563383938646134643636386238396536633665227d', '\x9dccdb2ed838aa0729ab84ea6460671b7bb60fef95184e35120ee9cbd0a024be6d382056f48c05b4732b43fcc4b0f5eca36a4c7f491e3b16ed000abc14ceba7a');
INSERT INTO public.ledger VALUES ('default', 6, NULL, 'tool.pinned', '\x7b2276223a312c22696e646578223a362c22707265765f68617368223a2239646363646232656438333861613037323961623834656136343630363731623762623630666566393531383465333531323065653963626430613032346265222c2274696d65223a22323032372d30312d30315430313a34383a33362e3033375a222c2274656e616e74223a2264656661756c74222c226576656e74223a22746f6f6c2e70696e6e6564222c226279223a22736572766572222c22757073747265616d223a226368696c64222c22746f6f6c223a226368696c645f68616e67222c22746f6f6c5f68617368223a2231656232653334633864613862623136663437363262663338656233656136313932376138316434663135633164613235383633343066303466613266326364227d', '\xb5a5869516faa9a2b1511c1be3d3d695f8866ddcfa551849bcf66d014aef0144');
INSERT INTO public.ledger VALUES ('default', 7, '01a2ceef-4115-7a01-88a0-81d06ca243fe', 'call.held', '\x7b2276223a312c22696e646578223a372c22707265765f68617368223a2262356135383639353136666161396132623135313163316265336433643639356638383636646463666135353138343962636636366430313461656630313434222c2274696d65223a22323032372d30312d30315430313a34383a33362e3037305a222c2274656e616e74223a2264656661756c74222c226576656e74223a2263616c6c2e68656c64222c2263616c6c223a2230316132636565662d343131352d376130312d383861302d383164303663613234336665222c22636f6e6e656374696f6e223a2230316132636565662d343064352d376436632d616161662d373231363731646437313832222c227072696e636970616c223a22737461746963222c227a6f6e65223a22736f7665726569676e222c22746f6f6c223a226368696c645f63686174746572222c2276657264696374223a22617070726f76616c5f7265717569726564222c22646f6f72223a226d6370222c22746f6f6c5f68617368223a2235363832613834346239383433656533633864323832666230393134313633313631613861623739663963666538376335656561333538633830396566366238222c22706f6c6963795f68617368223a2264613130386337613631346438303836386537366332396162383338623332336562623666633938666235616635336566333032373662616330383864346664222c22617267756d656e74735f68617368223a2231613661663765663538643833616231316631366638326235313236323062626262373931663837363637353263323738323436343138313233613231376238222c22617070726f76616c223a2230316132636565662d343135312d376665332d616431662d356637316564653964373531227d', '\x87c2eebdda02b2bdfda30d95da85c3d54c8a26b954f87c712aa707558c1a46c91caeb373e6bb0fa698c6c137b2714356847c4be67dad2c41f76cb161d1fdac83bea16569ab2766fe59ef6035232178d947e97aa97eba1ef16ca505bc8e18a5d08c651119602326113acd9f53163eee22eeff116bf11e18d29bec2ae18812741d');
INSERT INTO public.ledger VALUES ('default', 8, NULL, 'connection.created', '\x7b2276223a312c22696e646578223a382c22707265765f68617368223a2238376332656562646461303262326264666461333064393564613835633364353463386132366239353466383763373132616137303735353863316134366339222c2274696d65223a22323032372d30312d30315430313a34383a33362e3039375a222c2274656e616e74223a2264656661756c74222c226576656e74223a22636f6e6e656374696f6e2e63726561746564222c226279223a22736572766572222c22636f6e6e656374696f6e223a2230316132636565662d343137642d373338622d393864362d376633656332393263393066222c227072696e636970616c223a226f617574683a3662636234333838366164303732633861306364346635646634326338333364222c227a6f6e65223a2275732d6e65787573222c227472757374223a35352c2273636f706573223a5b226d63703a73657276696365222c226d63703a746f6f6c73222c226d63703a7265736f7572636573225d2c2277726974655f666c6f6f72223a227075626c6963222c226772616e7473223a5b5d2c2273657474696e67735f68617368223a2266663037643433633238313336623231633238303532356630613037396631346366313836353032623139666662323234616561303762383538613931633637227d', '\xee36db78008ba26e2992f9e8e8b26c3051072b121a345025b501ea353a7156dc');
INSERT INTO public.ledger VALUES ('default', 9, '01a2ceef-4183-73d7-ae72-d10fd8ff7711', 'call.allowed', '\x7b2276223a312c22696e646578223a392c22707265765f68617368223a2265653336646237383030386261323665323939326639653865386232366333303531303732623132316133343530323562353031656133353361373135366463222c2274696d65223a22323032372d30312d30315430313a34383a33362e3039395a222c2274656e616e74223a2264656661756c74222c226576656e74223a2263616c6c2e616c6c6f776564222c2263616c6c223a2230316132636565662d343138332d373364372d616537322d643130666438666637373131222c22636f6e6e656374696f6e223a2230316132636565662d343137642d373338622d393864362d376633656332393263393066222c227072696e636970616c223a226f617574683a3662636234333838366164303732633861306364346635646634326338333364222c227a6f6e65223a2275732d6e65787573222c22746f6f6c223a2268656c645f6c697374222c2276657264696374223a22616c6c6f776564222c22646f6f72223a226d6370222c22746f6f6c5f68617368223a2265653839646461663965316632336633343133343166383165613863626237393463643736373466623533303661353136613834393737376634623861353962222c22706f6c6963795f68617368223a2264613130386337613631346438303836386537366332396162383338623332336562623666633938666235616635336566333032373662616330383864346664222c22617267756d656e74735f68617368223a2231626638303136613532336535373831393530333034656361383531636339343030626666646435623962326565613331336438383632303161636338656532222c22646561646c696e65223a22323032372d30312d30315430313a34393a33362e3039395a227d', '\xf0331b7c4f8d6429583e1619f4d1b438f6d2b3c16adfe645f14dae52930ea9024a02510a4865c27873895ececa9faed7bc3c325594b8fa5fad58a61a8ce0e7e9');
INSERT INTO public.ledger VALUES ('default', 10, '01a2ceef-4183-73d7-ae72-d10fd8ff7711', 'call.finished', '\x7b2276223a312c22696e646578223a31302c22707265765f68617368223a2266303333316237633466386436343239353833653136313966346431623433386636643262336331366164666536343566313464616535323933306561393032222c2274696d65223a22323032372d30312d30315430313a34383a33362e3130305a222c2274656e616e74223a2264656661756c74222c226576656e74223a2263616c6c2e66696e6973686564222c2263616c6c223a2230316132636565662d343138332d373364372d616537322d643130666438666637373131222c22636f6e6e656374696f6e223a2230316132636565662d343137642d373338622d393864362d376633656332393263393066222c227072696e636970616c223a226f617574683a3662636234333838366164303732633861306364346635646634326338333364222c227a6f6e65223a2275732d6e65787573222c22746f6f6c223a2268656c645f6c697374222c226f7574636f6d65223a226f6b227d', '\xb5a6281a6e0c28b2ba6e651bfeb89a1f4407e615a052b71aa437b2963d07a945');
INSERT INTO public.ledger VALUES ('default', 11, NULL, 'connection.changed', '\x7b2276223a312c22696e646578223a31312c22707265765f68617368223a2262356136323831613665306332386232626136653635316266656238396131663434303765363135613035326237316161343337623239363364303761393435222c2274696d65223a22323032372d30312d30315430313a34383a33362e3233325a222c2274656e616e74223a2264656661756c74222c226576656e74223a22636f6e6e656374696f6e2e6368616e676564222c226279223a22636c69222c22636f6e6e656374696f6e223a2230316132636565662d343137642d373338622d393864362d376633656332393263393066222c227072696e636970616c223a226f617574683a3662636234333838366164303732633861306364346635646634326338333364222c227a6f6e65223a2275732d6e65787573222c227472757374223a32302c2273636f706573223a5b226d63703a73657276696365222c226d63703a746f6f6c73222c226d63703a7265736f7572636573225d2c2277726974655f666c6f6f72223a227075626c6963222c226772616e7473223a5b5d2c2273657474696e67735f68617368223a2232633336646434623761396439623336663066626364626666386234393531363831613462613265626533653463643738343630383261653834313138326432222c226265666f7265223a7b227a6f6e65223a2275732d6e65787573222c227472757374223a35352c2277726974655f666c6f6f72223a227075626c6963222c226772616e7473223a5b5d2c226f746865725f726561645f666f6c64657273223a747275652c226f746865725f77726974655f666f6c64657273223a66616c73657d7d', '\xb39c6a8cb9ba3747dd3548c961dd7692b45b692e011745447b5f600819372e3e6f952833f59ba712c5d896a209af9b3550441b005d34a01cd38efde61d699b0f7c382274abd8c5e03fe059d23cdf4a63009bb52f02b53e96bf7f8ddec2140006');
INSERT INTO public.ledger VALUES ('default', 12, NULL, 'connection.changed', '\x7b2276223a312c22696e646578223a31322c22707265765f68617368223a2262333963366138636239626133373437646433353438633936316464373639326234356236393265303131373435343437623566363030383139333732653365222c2274696d65223a22323032372d30312d30315430313a34383a33362e3331345a222c2274656e616e74223a2264656661756c74222c226576656e74223a22636f6e6e656374696f6e2e6368616e676564222c226279223a22636c69222c22636f6e6e656374696f6e223a2230316132636565662d343137642d373338622d393864362d376633656332393263393066222c227072696e636970616c223a226f617574683a3662636234333838366164303732633861306364346635646634326338333364222c227a6f6e65223a2275732d6e65787573222c227472757374223a32302c2273636f706573223a5b226d63703a73657276696365222c226d63703a746f6f6c73222c226d63703a7265736f7572636573225d2c2277726974655f666c6f6f72223a227075626c6963222c226772616e7473223a5b7b226d61746368223a22627261696e5f6c697374222c22616c6c6f776564223a66616c73652c226175746f6e6f6d795f666c6f6f725f6f76657272696465223a6e756c6c2c226d61785f63616c6c735f7065725f686f7572223a6e756c6c7d5d2c2273657474696e67735f68617368223a2236623039353538623538366465333537636435313036363561646631323138303234633837386232613230373966653761373866386137313838613337333334222c226265666f7265223a7b227a6f6e65223a2275732d6e65787573222c227472757374223a32302c2277726974655f666c6f6f72223a227075626c6963222c226772616e7473223a5b5d2c226f746865725f726561645f666f6c64657273223a66616c73652c226f746865725f77726974655f666f6c64657273223a66616c73657d7d', '\xfefd367d5c48a8e48fda41d54dc0e0b4fa406ea1de4cb72d9c94fc6169928cfa');
INSERT INTO public.ledger_terms VALUES ('default', 35544541130439, 0);
INSERT INTO public.ledger_terms VALUES ('default', 197821046407995, 0);
INSERT INTO public.ledger_terms VALUES ('default', 231828671309752, 0);
INSERT INTO public.note_locations VALUES ('default', 'd3b2e4462a5c3039bd221397f83298624fbd5a8dc0217c4e789255dbed4db3e6', '{"id":"10085260","created":"2027-01-01T01:48:35.906Z"}');
INSERT INTO public.people VALUES ('default', 'oauth:6bcb43886ad072c8a0cd4f5df42c833d', 'alice
oauth:6bcb43886ad072c8a0cd4f5df42c833d', '{"subject":{"issuer":"https://id.example.org","id":"alice"},"username":null,"name":null,"email":null,"former_names":[]}');
INSERT INTO public.pins VALUES ('default', 'child', 'f3867aafd49cea56f26e8d5ba25132d073a2de9301cafa5b10a8699f25da20ad', '{"tools":{"pinned":{"chatter":{"raw":{"name":"chatter","inputSchema":{"type":"object"}},"digest":"5682a844b9843ee3c8d282fb0914163161a8ab79f9cfe87c5eea358c809ef6b8"},"crash":{"raw":{"name":"crash","inputSchema":{"type":"object"}},"digest":"a343eeb20ed178ddb06315e0ebb1101dc1248974eba2664305bb9589be5c2e22"},"env":{"raw":{"name":"env","inputSchema":{"type":"object"}},"digest":"b399079eab4518fd2f67562b38b9bacb5ad4e40dd74659b2301c1ade17257daa"},"fork":{"raw":{"name":"fork","inputSchema":{"type":"object"}},"digest":"fb34d254f0a2f7680b0808fc5ba196af3e894243fd1bec898da4d668b89e6c6e"},"hang":{"raw":{"name":"hang","inputSchema":{"type":"object"}},"digest":"1eb2e34c8da8bb16f4762bf38eb3ea61927a81d4f15c1da2586340f04fa2f2cd"}},"offered":{"chatter":{"raw":{"name":"chatter","inputSchema":{"type":"object"}},"digest":"5682a844b9843ee3c8d282fb0914163161a8ab79f9cfe87c5eea358c809ef6b8"},"crash":{"raw":{"name":"crash","inputSchema":{"type":"object"}},"digest":"a343eeb20ed178ddb06315e0ebb1101dc1248974eba2664305bb9589be5c2e22"},"env":{"raw":{"name":"env","inputSchema":{"type":"object"}},"digest":"b399079eab4518fd2f67562b38b9bacb5ad4e40dd74659b2301c1ade17257daa"},"fork":{"raw":{"name":"fork","inputSchema":{"type":"object"}},"digest":"fb34d254f0a2f7680b0808fc5ba196af3e894243fd1bec898da4d668b89e6c6e"},"hang":{"raw":{"name":"hang","inputSchema":{"type":"object"}},"digest":"1eb2e34c8da8bb16f4762bf38eb3ea61927a81d4f15c1da2586340f04fa2f2cd"}}},"prompts":{"pinned":{},"offered":{}}}');
INSERT INTO public.reloads VALUES (0, 0, NULL);
INSERT INTO public.replicas VALUES (0, '{"default":{"location":{"id":"10085260","created":"2027-01-01T01:48:35.906Z"},"policy":"04c7cba9eccedf0e2793ad6059708110580c4bf4dedede0cd2ba560ab1f6c145"}}');
INSERT INTO public.signed_heads VALUES ('default', 1, 13, 'dce39751b5bc8abec741d88533a80a9ffaa47ecd9eee3d7c2a6f7700d40c54e1');
INSERT INTO public.tenants VALUES ('default', 5, 'da108c7a614d80868e76c29ab838b323ebb6fc98fb5af53ef30276bac088d4fd', 0, 0);
SELECT pg_catalog.setval('public.notes_id_seq', 1, false);
ALTER TABLE ONLY public._index_migrations
    ADD CONSTRAINT _index_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.approvals
    ADD CONSTRAINT approvals_action_key UNIQUE (action);
ALTER TABLE ONLY public.approvals
    ADD CONSTRAINT approvals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.attachment_floors
    ADD CONSTRAINT attachment_floors_pkey PRIMARY KEY (tenant, ending, classification);
ALTER TABLE ONLY public.confidential_notes
    ADD CONSTRAINT confidential_notes_pkey PRIMARY KEY (tenant, folder, path);
ALTER TABLE ONLY public.connection_traces
    ADD CONSTRAINT connection_traces_pkey PRIMARY KEY (tenant, connection);
ALTER TABLE ONLY public.connections
    ADD CONSTRAINT connections_credential_key UNIQUE (credential);
ALTER TABLE ONLY public.connections
    ADD CONSTRAINT connections_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.cursors
    ADD CONSTRAINT cursors_pkey PRIMARY KEY (tenant, follower);
ALTER TABLE ONLY public.idempotency_keys
    ADD CONSTRAINT idempotency_keys_pkey PRIMARY KEY (tenant, id);
ALTER TABLE ONLY public.install
    ADD CONSTRAINT install_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.invitations
    ADD CONSTRAINT invitations_pkey PRIMARY KEY (token);
ALTER TABLE ONLY public.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (tenant, idx);
ALTER TABLE ONLY public.ledger_terms
    ADD CONSTRAINT ledger_terms_pkey PRIMARY KEY (tenant, term, block);
ALTER TABLE ONLY public.marks
    ADD CONSTRAINT marks_pkey PRIMARY KEY (connection, kind);
ALTER TABLE ONLY public.note_changes
    ADD CONSTRAINT note_changes_pkey PRIMARY KEY (tenant, number);
ALTER TABLE ONLY public.note_file_versions
    ADD CONSTRAINT note_file_versions_pkey PRIMARY KEY (tenant);
ALTER TABLE ONLY public.note_files
    ADD CONSTRAINT note_files_pkey PRIMARY KEY (tenant, path);
ALTER TABLE ONLY public.note_histories
    ADD CONSTRAINT note_histories_pkey PRIMARY KEY (tenant, path);
ALTER TABLE ONLY public.note_locations
    ADD CONSTRAINT note_locations_pkey PRIMARY KEY (tenant, configured);
ALTER TABLE ONLY public.note_revisions
    ADD CONSTRAINT note_revisions_pkey PRIMARY KEY (tenant, id);
ALTER TABLE ONLY public.notes
    ADD CONSTRAINT notes_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.notes
    ADD CONSTRAINT notes_tenant_path_key UNIQUE (tenant, path);
ALTER TABLE ONLY public.oauth_clients
    ADD CONSTRAINT oauth_clients_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.oauth_families
    ADD CONSTRAINT oauth_families_code_key UNIQUE (code);
ALTER TABLE ONLY public.oauth_families
    ADD CONSTRAINT oauth_families_pkey PRIMARY KEY (connection);
ALTER TABLE ONLY public.oauth_families
    ADD CONSTRAINT oauth_families_stem_key UNIQUE (stem);
ALTER TABLE ONLY public.oauth_tokens
    ADD CONSTRAINT oauth_tokens_pkey PRIMARY KEY (token);
ALTER TABLE ONLY public.passage_vectors
    ADD CONSTRAINT passage_vectors_pkey PRIMARY KEY (tenant, model, passage);
ALTER TABLE ONLY public.password_guesses
    ADD CONSTRAINT password_guesses_pkey PRIMARY KEY (counter);
ALTER TABLE ONLY public.people
    ADD CONSTRAINT people_pkey PRIMARY KEY (tenant, person);
ALTER TABLE ONLY public.person_limits
    ADD CONSTRAINT person_limits_pkey PRIMARY KEY (tenant, person);
ALTER TABLE ONLY public.pins
    ADD CONSTRAINT pins_pkey PRIMARY KEY (tenant, upstream);
ALTER TABLE ONLY public.proposals
    ADD CONSTRAINT proposals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.pruned_hashes
    ADD CONSTRAINT pruned_hashes_pkey PRIMARY KEY (tenant, start);
ALTER TABLE ONLY public.replicas
    ADD CONSTRAINT replicas_pkey PRIMARY KEY (slot);
ALTER TABLE ONLY public.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (token);
ALTER TABLE ONLY public.signed_heads
    ADD CONSTRAINT signed_heads_pkey PRIMARY KEY (tenant, epoch);
ALTER TABLE ONLY public.sink_health
    ADD CONSTRAINT sink_health_pkey PRIMARY KEY (tenant, sink);
ALTER TABLE ONLY public.sso_logins
    ADD CONSTRAINT sso_logins_pkey PRIMARY KEY (tenant, person);
ALTER TABLE ONLY public.standing_approvals
    ADD CONSTRAINT standing_approvals_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.users
    ADD CONSTRAINT tenant_users_pkey PRIMARY KEY (tenant, name);
ALTER TABLE ONLY public.users
    ADD CONSTRAINT tenant_users_tenant_person_key UNIQUE (tenant, person);
ALTER TABLE ONLY public.users
    ADD CONSTRAINT tenant_users_token_key UNIQUE (token);
ALTER TABLE ONLY public.tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.untrusted_revisions
    ADD CONSTRAINT untrusted_revisions_pkey PRIMARY KEY (tenant, revision);
ALTER TABLE ONLY public.upstream_login_requests
    ADD CONSTRAINT upstream_login_requests_pkey PRIMARY KEY (state);
ALTER TABLE ONLY public.upstream_logins
    ADD CONSTRAINT upstream_logins_pkey PRIMARY KEY (tenant, upstream, account);
ALTER TABLE ONLY public.verdict_counts
    ADD CONSTRAINT verdict_counts_pkey PRIMARY KEY (tenant, starts_at, verdict);
ALTER TABLE ONLY public.workflows
    ADD CONSTRAINT workflows_pkey PRIMARY KEY (id);
CREATE INDEX approvals_by_connection ON public.approvals USING btree (connection, id);
CREATE INDEX approvals_by_equivalent ON public.approvals USING btree (equivalent) WHERE (equivalent IS NOT NULL);
CREATE INDEX approvals_by_lapse ON public.approvals USING btree (lapses_at) WHERE (lapses_at IS NOT NULL);
CREATE INDEX approvals_pending ON public.approvals USING btree (connection, lapses_at) WHERE (state = 'pending'::text);
CREATE INDEX connections_by_name ON public.connections USING btree (tenant, name, id);
CREATE INDEX connections_by_person ON public.connections USING btree (tenant, person, id);
CREATE INDEX connections_by_standing ON public.connections USING btree (tenant, is_revoked, id);
CREATE INDEX connections_by_tenant ON public.connections USING btree (tenant, id);
CREATE INDEX idempotency_keys_by_expiry ON public.idempotency_keys USING btree (tenant, expires_at);
CREATE UNIQUE INDEX ledger_by_call ON public.ledger USING btree (call, event) WHERE (call IS NOT NULL);
CREATE INDEX ledger_terms_by_block ON public.ledger_terms USING btree (tenant, block);
CREATE INDEX note_changes_by_time ON public.note_changes USING btree (tenant, "time");
CREATE INDEX note_files_by_version ON public.note_files USING btree (tenant, version);
CREATE INDEX note_histories_by_key ON public.note_histories USING btree (tenant, path_key);
CREATE INDEX note_moves_by_batch ON public.note_moves USING btree (tenant, batch);
CREATE INDEX note_tokens_by_note ON public.note_tokens USING btree (note);
CREATE INDEX note_tokens_by_token ON public.note_tokens USING gin (tokens) WITH (gin_pending_list_limit='256');
CREATE INDEX notes_by_number ON public.notes USING btree (tenant, id);
CREATE INDEX oauth_clients_by_expiry ON public.oauth_clients USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX oauth_tokens_by_connection ON public.oauth_tokens USING btree (connection, expires_at);
CREATE INDEX password_guesses_by_expiry ON public.password_guesses USING btree (expires_at);
CREATE INDEX proposals_by_lapse ON public.proposals USING btree (lapses_at, connection, weight) WHERE (lapses_at IS NOT NULL);
CREATE INDEX quota_totals_by_counter ON public.quota_totals USING btree (connection, counter, at, total);
CREATE INDEX standing_approvals_by_end ON public.standing_approvals USING btree (tenant, ends_at);
CREATE INDEX users_by_name ON public.users USING btree (name);
ALTER TABLE ONLY public.note_tokens
    ADD CONSTRAINT note_tokens_note_fkey FOREIGN KEY (note) REFERENCES public.notes(id) ON DELETE CASCADE;
