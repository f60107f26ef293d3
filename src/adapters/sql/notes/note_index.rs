//! The note index over FTS5 or a GIN index. Both only answer which notes have a token.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use async_trait::async_trait;
use tokio::time::{Instant, sleep};

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{
    Query, SqlPool, SqlSession, from_column, from_record, over_rows,
};
use crate::domain::notes::search::{
    IndexToken, IndexedNoteId, NoteIndexFilter, NoteSummary, PassageDigest, Postings, SortKey,
    SortOrder, StoredSummary,
};
use crate::domain::primitives::{Digest, NotePath, TenantName, Time, to_text};
use crate::ports::notes::{IndexEntry, NoteIndex};
use crate::ports::{Result, Unavailable};

/// Keeps a `tsvector` well under its limit of 1 MiB.
const TOKENS_PER_VECTOR: usize = 2000;

const LOCK_POLL: Duration = Duration::from_millis(20);

pub struct SqlNoteIndex {
    pool: SqlPool,
    /// Apart, so that no search waits for an update.
    writes: SqlPool,
    tenant: TenantName,
    /// Starts each of this tenant's tokens, so that a search never reads another tenant's postings.
    prefix: String,
}

impl SqlNoteIndex {
    pub fn new(pool: SqlPool, writes: SqlPool, tenant: &TenantName) -> Self {
        Self { pool, writes, tenant: tenant.clone(), prefix: Digest::of(tenant.as_str()).short(6) }
    }

    /// Replicas index the same notes, so they take turns. One that waits holds no connection, as
    /// the other may be frozen. SQLite's own write lock already puts them in turn.
    async fn begin_update(&self) -> Result<SqlSession> {
        let deadline = Instant::now() + self.writes.time_limit;
        while Instant::now() < deadline {
            let mut session = self.writes.session().await?;
            session.begin().await?;
            let lock = Query::either(
                "SELECT $1 IS NOT NULL",
                "SELECT pg_try_advisory_xact_lock(1, hashtext($1))",
            );
            if session.first(lock.bind(&self.tenant)).await? == Some((true,)) {
                return Ok(session);
            }
            session.rollback().await?;
            drop(session);
            sleep(LOCK_POLL).await;
        }
        Err(Unavailable::new("another replica keeps the index locked"))
    }

    fn stored(&self, token: &IndexToken) -> String {
        [&self.prefix, token.as_str()].concat()
    }

    fn token_rows<'a>(&self, entries: &'a [IndexEntry]) -> Vec<(&'a NotePath, String)> {
        let per_row = if self.pool.is_postgres() { TOKENS_PER_VECTOR } else { usize::MAX };
        let joined = |tokens: &[&IndexToken]| {
            tokens.iter().map(|token| self.stored(token)).collect::<Vec<_>>().join(" ")
        };
        let rows_of = |entry: &'a IndexEntry| {
            // A token in two rows would list its note twice.
            let distinct = Vec::from_iter(entry.tokens.iter().collect::<HashSet<_>>());
            distinct.chunks(per_row).map(|tokens| (&entry.path, joined(tokens))).collect::<Vec<_>>()
        };
        entries.iter().flat_map(rows_of).collect()
    }
}

impl Database {
    pub fn note_index(&self, tenant: &TenantName) -> Arc<dyn NoteIndex> {
        Arc::new(SqlNoteIndex::new(self.index.clone(), self.index_writes.clone(), tenant))
    }
}

#[async_trait]
impl NoteIndex for SqlNoteIndex {
    async fn etags(&self) -> Result<HashMap<NotePath, String>> {
        let query =
            Query::new("SELECT path, stamp FROM notes WHERE tenant = $1").bind(&self.tenant);
        let rows: Vec<(String, String)> = self.pool.all(query).await?;
        rows.into_iter().map(|(path, etag)| Ok((from_column(&path)?, etag))).collect()
    }

    async fn update(&self, put: Vec<IndexEntry>, gone: Vec<NotePath>) -> Result<()> {
        let stale: Vec<_> =
            put.iter().map(|entry| &entry.path).chain(&gone).map(|path| [path]).collect();
        // Given the first form, Postgres reads all of the tenant's notes.
        let forget = Query::either(
            "DELETE FROM notes WHERE tenant = $1 AND path IN (SELECT value->>0 FROM json_each($2))",
            "DELETE FROM notes WHERE id = ANY (ARRAY(
                 SELECT (SELECT id FROM notes WHERE tenant = $1 AND path = value->>0)
                 FROM json_array_elements($2::json)))",
        );
        let passages = |entry: &IndexEntry| {
            Vec::from_iter(entry.passages.iter().map(ToString::to_string)).join(" ")
        };
        let notes: Vec<_> = put
            .iter()
            .map(|entry| {
                (
                    &entry.path,
                    &entry.etag,
                    entry.modified.millis(),
                    passages(entry),
                    to_text(&entry.summary),
                )
            })
            .collect();
        let add_notes = over_rows!(
            "INSERT INTO notes (tenant, path, stamp, modified, passages, summary)
             SELECT $1, value->>0, value->>1, CAST(value->>2 AS BIGINT), value->>3, value->>4 FROM",
            "$2",
            ""
        );
        let add_tokens = Query::either(
            "INSERT INTO note_tokens (rowid, tokens) SELECT notes.id, value->>1
             FROM json_each($2) CROSS JOIN notes ON tenant = $1 AND notes.path = value->>0",
            "INSERT INTO note_tokens (note, tokens)
             SELECT (SELECT id FROM notes WHERE tenant = $1 AND path = value->>0),
                    array_to_tsvector(string_to_array(value->>1, ' '))
             FROM json_array_elements($2::json)",
        );
        let statements = [
            forget.bind(&self.tenant).bind_json(&stale),
            add_notes.bind(&self.tenant).bind_json(&notes),
            add_tokens.bind(&self.tenant).bind_json(&self.token_rows(&put)),
        ];
        let mut session = self.begin_update().await?;
        for statement in statements {
            session.execute(statement).await?;
        }
        Ok(session.commit().await?)
    }

    async fn postings(&self, tokens: Vec<IndexToken>) -> Result<Postings> {
        let query = Query::either(
            "SELECT value, (SELECT string_agg(rowid, ',') FROM note_tokens
                            WHERE note_tokens MATCH '\"' || value || '\"')
             FROM json_each($1)",
            "SELECT value, (SELECT string_agg(note::text, ',') FROM note_tokens
                            WHERE tokens @@ quote_literal(value)::tsquery)
             FROM json_array_elements_text($1::json)",
        );
        let mut asked: HashMap<_, _> =
            tokens.into_iter().map(|token| (self.stored(&token), token)).collect();
        let query = query.bind_json(&asked.keys().collect::<Vec<_>>());
        let mut postings = Postings::new();
        for (stored, notes) in self.pool.all::<(String, Option<String>)>(query).await? {
            if let (Some(token), Some(notes)) = (asked.remove(&stored), notes) {
                postings
                    .insert(token, notes.split(',').map(from_column).collect::<Result<_, _>>()?);
            }
        }
        Ok(postings)
    }

    async fn list(
        &self,
        selection: &NoteIndexFilter,
        sort: SortOrder,
        after: Option<&SortKey>,
        limit: u32,
    ) -> Result<Vec<SortKey>> {
        let (path, having) = match self.pool.is_postgres() {
            false => (
                "path",
                "SELECT note_tokens.rowid AS note FROM json_each(?) CROSS JOIN note_tokens
                 WHERE note_tokens MATCH '\"' || value || '\"'",
            ),
            true => (
                r#"path COLLATE "C""#,
                "SELECT note FROM json_array_elements_text(?::json), LATERAL (
                     SELECT note FROM note_tokens WHERE tokens @@ quote_literal(value)::tsquery
                     OFFSET 0) AS having_it",
            ),
        };
        let groups =
            (6..).zip(selection.groups()).map(|(at, _)| having.replace('?', &format!("${at}")));
        let query = Query::assembled(format!(
            "SELECT modified * $2, {path} FROM ({}) AS selected CROSS JOIN notes
             WHERE id = selected.note AND tenant = $1 AND (modified * $2, {path}) > ($3, $4)
             GROUP BY id ORDER BY 1, 2 LIMIT $5",
            groups.collect::<Vec<_>>().join(" INTERSECT ")
        ));
        let (rank, after) = after.map_or((i64::MIN, ""), |place| (place.rank, place.path.as_str()));
        let query = query.bind(&self.tenant).bind(sort.weight_of_time()).bind(rank).bind(after);
        let query = selection.groups().iter().fold(query.bind(limit), |query, any| {
            query.bind_json(&any.iter().map(|token| self.stored(token)).collect::<HashSet<_>>())
        });
        let rows: Vec<(i64, String)> = self.pool.all(query).await?;
        rows.into_iter()
            .map(|(rank, path)| Ok(SortKey { rank, path: from_column(&path)? }))
            .collect()
    }

    async fn having_prefix(&self, prefixes: Vec<IndexToken>) -> Result<Vec<IndexedNoteId>> {
        // A token has no quote, so neither query needs escapes. The subquery keeps Postgres on its index.
        let query = Query::either(
            "SELECT rowid FROM note_tokens WHERE note_tokens MATCH $1 ORDER BY 1",
            "SELECT DISTINCT note FROM note_tokens WHERE tokens @@ (SELECT $1::tsquery) ORDER BY 1",
        );
        let (quote, star, or) =
            if self.pool.is_postgres() { ('\'', ":*", " | ") } else { ('"', "*", " OR ") };
        let any = HashSet::<String>::from_iter(
            prefixes.iter().map(|it| format!("{quote}{}{quote}{star}", self.stored(it))),
        );
        let notes: Vec<(i64,)> = self.pool.all(query.bind(Vec::from_iter(any).join(or))).await?;
        Ok(notes.into_iter().map(|(note,)| note).collect())
    }

    async fn passages(
        &self,
        after: IndexedNoteId,
        limit: u32,
    ) -> Result<Vec<(IndexedNoteId, Vec<PassageDigest>)>> {
        let query = Query::new(
            "SELECT id, passages FROM notes WHERE tenant = $1 AND id > $2 ORDER BY id LIMIT $3",
        );
        let rows: Vec<(i64, String)> =
            self.pool.all(query.bind(&self.tenant).bind(after).bind(limit)).await?;
        let digests = |all: String| all.split_whitespace().map(from_column).collect::<Result<_>>();
        rows.into_iter().map(|(note, all)| Ok((note, digests(all)?))).collect()
    }

    async fn summaries(
        &self,
        after: IndexedNoteId,
        limit: u32,
    ) -> Result<Vec<(IndexedNoteId, NoteSummary)>> {
        let query = Query::new(
            "SELECT id, path, modified, summary FROM notes
             WHERE tenant = $1 AND id > $2 ORDER BY id LIMIT $3",
        );
        let rows: Vec<(i64, String, i64, String)> =
            self.pool.all(query.bind(&self.tenant).bind(after).bind(limit)).await?;
        let read = |(note, path, modified, summary): (_, String, _, String)| {
            let stored =
                if summary.is_empty() { StoredSummary::default() } else { from_record(&summary)? };
            Ok((note, stored.at(from_column(&path)?, Time::from_millis(modified))))
        };
        rows.into_iter().map(read).collect()
    }

    async fn paths(&self, notes: &[IndexedNoteId]) -> Result<Vec<(IndexedNoteId, NotePath)>> {
        let query = over_rows!(
            "SELECT (SELECT notes.path FROM notes WHERE tenant = $1 AND notes.id = CAST(value->>1 AS BIGINT))
             FROM",
            "$2",
            "ORDER BY CAST(value->>0 AS BIGINT)"
        );
        let wanted: Vec<_> = notes.iter().enumerate().collect();
        let found: Vec<(Option<String>,)> =
            self.pool.all(query.bind(&self.tenant).bind_json(&wanted)).await?;
        let found = notes.iter().zip(found).filter_map(|(note, (path,))| Some((*note, path?)));
        found.map(|(note, path)| Ok((note, from_column(&path)?))).collect()
    }
}
