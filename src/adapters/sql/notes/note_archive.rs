use std::{collections::BTreeMap, sync::Arc};

use async_trait::async_trait;

use super::change_log::{self, path_key};
use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, from_column, from_record, over_rows};
use crate::adapters::sql::journal::WalEraser;
use crate::domain::access::Classification;
use crate::domain::notes::{
    ChangeNumber, ChangeSelection, ConfidentialFolderNote, IdempotencyRecord, LoggedChange,
    NoteHistory, NoteMove, StoreLocation,
};
use crate::domain::primitives::{
    ConnectionId, Digest, Folder, NotePath, TenantName, Time, UndoId, to_text,
};
use crate::ports::notes::{ArchiveUpdate, NoteArchive};
use crate::ports::{Result, Unavailable};

pub struct SqlNoteArchive {
    pub database: Database,
    pub tenant: TenantName,
}

impl Database {
    pub fn note_archive(&self, tenant: &TenantName) -> Arc<dyn NoteArchive> {
        Arc::new(SqlNoteArchive { database: self.clone(), tenant: tenant.clone() })
    }
}

#[async_trait]
impl NoteArchive for SqlNoteArchive {
    async fn histories(&self, paths: &[NotePath]) -> Result<Vec<(NotePath, NoteHistory)>> {
        let query = over_rows!(
            "SELECT path, record FROM note_histories
             WHERE tenant = $1 AND path_key IN (SELECT value->>0 FROM",
            "$2",
            ")"
        );
        let keys: Vec<_> = paths.iter().map(|path| [path_key(path)]).collect();
        let rows: Vec<(String, String)> =
            self.database.reads.all(query.bind(&self.tenant).bind_json(&keys)).await?;
        rows.iter().map(|(path, record)| Ok((from_column(path)?, from_record(record)?))).collect()
    }

    async fn text(&self, id: &Digest) -> Result<Option<String>> {
        let query = Query::new("SELECT bytes FROM note_revisions WHERE tenant = $1 AND id = $2");
        self.text_from(query.bind(&self.tenant).bind(id.to_string())).await
    }

    async fn changes(
        &self,
        selection: ChangeSelection,
    ) -> Result<Vec<(ChangeNumber, LoggedChange)>> {
        self.changes_from(change_log::selected(&self.tenant, selection)).await
    }

    async fn changes_at(&self, path: &NotePath) -> Result<Vec<(ChangeNumber, LoggedChange)>> {
        self.changes_from(change_log::at(&self.tenant, path)).await
    }

    async fn removed_by(&self, change: ChangeNumber) -> Result<Option<String>> {
        let query =
            Query::new("SELECT removed FROM note_changes WHERE tenant = $1 AND number = $2");
        self.text_from(query.bind(&self.tenant).bind(change)).await
    }

    async fn paths(&self) -> Result<Vec<NotePath>> {
        let query =
            Query::new("SELECT path FROM note_histories WHERE tenant = $1").bind(&self.tenant);
        Ok(self
            .database
            .reads
            .all::<(String,)>(query)
            .await?
            .iter()
            .flat_map(|(path,)| path.parse())
            .collect())
    }

    async fn moves(&self) -> Result<Vec<NoteMove>> {
        let query = Query::new(
            "SELECT time, source, target FROM note_moves WHERE tenant = $1 ORDER BY time",
        );
        let rows: Vec<(i64, String, String)> =
            self.database.reads.all(query.bind(&self.tenant)).await?;
        let read = |(time, from, to): (i64, String, String)| {
            Some(NoteMove {
                time: Time::from_millis(time),
                from: from.parse().ok()?,
                to: to.parse().ok()?,
            })
        };
        Ok(rows.into_iter().filter_map(read).collect())
    }

    async fn undos(&self, connection: ConnectionId) -> Result<Vec<(UndoId, Time)>> {
        let rows: Vec<(String, i64)> =
            self.database.reads.all(change_log::undos(&self.tenant, connection)).await?;
        rows.iter().map(|(undo, time)| Ok((from_column(undo)?, Time::from_millis(*time)))).collect()
    }

    async fn attachment_floors(&self, endings: &[String]) -> Result<Vec<(String, Classification)>> {
        let query = over_rows!(
            "SELECT ending, classification FROM attachment_floors
             WHERE tenant = $1 AND ending IN (SELECT value->>0 FROM",
            "$2",
            ")"
        );
        let asked = BTreeMap::from_iter(endings.iter().map(|it| (Digest::of(it).to_string(), it)));
        let query =
            query.bind(&self.tenant).bind_json(&Vec::from_iter(asked.keys().map(|it| [it])));
        let rows: Vec<(String, String)> = self.database.reads.all(query).await?;
        let found = rows.iter().filter_map(|(digest, level)| Some((*asked.get(digest)?, level)));
        found.map(|(ending, level)| Ok((ending.clone(), from_column(level)?))).collect()
    }

    async fn untrusted(&self, revisions: &[Digest]) -> Result<Vec<Digest>> {
        let query = over_rows!(
            "SELECT revision FROM untrusted_revisions
             WHERE tenant = $1 AND revision IN (SELECT value->>0 FROM",
            "$2",
            ")"
        );
        let Some(query) = self.over(query, revisions.iter().map(|id| [id])).next() else {
            return Ok(Vec::new());
        };
        let rows: Vec<(String,)> = self.database.reads.all(query).await?;
        rows.iter().map(|(revision,)| from_column(revision)).collect()
    }

    async fn first_result(&self, key: &Digest, now: Time) -> Result<Option<IdempotencyRecord>> {
        let query = Query::new(
            "SELECT record FROM idempotency_keys WHERE tenant = $1 AND id = $2 AND expires_at > $3",
        );
        self.database.reads.record(query.bind(&self.tenant).bind(key.to_string()).bind(now)).await
    }

    async fn update(&self, mut update: ArchiveUpdate, now: Time) -> Result<()> {
        let statements = [
            change_log::updates(&self.tenant, &mut update, now),
            self.put_attachment_floors(&update.attachment_floors),
            self.put_histories(&update.histories),
            self.put_texts(update.texts, &update.dropped_texts),
            self.put_untrusted(&update.untrusted),
            self.put_results(&update.results, now),
        ];
        self.transaction(statements.into_iter().flatten().collect()).await?;
        if update.purged.is_some() {
            let writes = &self.database.writes;
            WalEraser::new(writes.clone()).erase(&mut writes.session().await?).await;
        }
        Ok(())
    }

    async fn location(&self, configured: &Digest) -> Result<Option<StoreLocation>> {
        let query =
            Query::new("SELECT record FROM note_locations WHERE tenant = $1 AND configured = $2");
        self.database.reads.record(query.bind(&self.tenant).bind(configured.to_string())).await
    }

    async fn set_location(&self, configured: &Digest, location: &StoreLocation) -> Result<()> {
        let query = Query::new(
            "INSERT INTO note_locations (tenant, configured, record) VALUES ($1, $2, $3)
             ON CONFLICT (tenant, configured) DO UPDATE SET record = $3",
        );
        let query = query.bind(&self.tenant).bind(configured.to_string()).bind_json(location);
        Ok(self.database.writes.execute(query).await.map(drop)?)
    }

    async fn members(&self, folder: &Folder) -> Result<BTreeMap<NotePath, ConfidentialFolderNote>> {
        let query = Query::new(
            "SELECT path, record FROM confidential_notes WHERE tenant = $1 AND folder = $2",
        );
        let query = query.bind(&self.tenant).bind(Digest::of(folder.key()).to_string());
        let rows: Vec<(String, String)> = self.database.reads.all(query).await?;
        rows.iter().map(|(path, record)| Ok((from_column(path)?, from_record(record)?))).collect()
    }

    async fn update_members(
        &self,
        folder: &Folder,
        changes: Vec<(NotePath, Option<ConfidentialFolderNote>)>,
    ) -> Result<()> {
        let remove = over_rows!(
            "DELETE FROM confidential_notes
             WHERE tenant = $1 AND (folder, path) IN (SELECT value->>0, value->>1 FROM",
            "$2",
            ")"
        );
        let put = over_rows!(
            "INSERT INTO confidential_notes (tenant, folder, path, record)
             SELECT $1, value->>0, value->>1, value->>2 FROM",
            "$2",
            "WHERE true ON CONFLICT (tenant, folder, path) DO UPDATE SET record = excluded.record"
        );
        let folder = Digest::of(folder.key());
        let gone = changes.iter().filter(|(_, member)| member.is_none());
        let kept =
            changes.iter().filter_map(|(path, it)| Some((folder, path, to_text(it.as_ref()?))));
        let removals = self.over(remove, gone.map(|(path, _)| (folder, path)));
        self.transaction(removals.chain(self.over(put, kept)).collect()).await
    }
}

impl SqlNoteArchive {
    async fn text_from(&self, query: Query) -> Result<Option<String>> {
        let found: Option<(Vec<u8>,)> = self.database.reads.first(query).await?;
        let text = found.map(|(bytes,)| String::from_utf8(bytes)).transpose();
        text.map_err(|_| Unavailable::new("the database holds a damaged revision"))
    }

    async fn changes_from(&self, query: Query) -> Result<Vec<(ChangeNumber, LoggedChange)>> {
        let rows: Vec<(i64, String)> = self.database.reads.all(query).await?;
        rows.into_iter().map(|(number, record)| Ok((number, from_record(&record)?))).collect()
    }

    fn put_attachment_floors(&self, floors: &[(String, Classification)]) -> Vec<Query> {
        let add = over_rows!(
            "INSERT INTO attachment_floors (tenant, ending, classification)
             SELECT $1, value->>0, value->>1 FROM",
            "$2",
            "WHERE true ON CONFLICT DO NOTHING"
        );
        self.over(add, floors.iter().map(|(ending, level)| (Digest::of(ending), level))).collect()
    }

    async fn transaction(&self, statements: Vec<Query>) -> Result<()> {
        let mut session = self.database.writes.session().await?;
        session.begin().await?;
        for statement in statements {
            session.execute(statement).await?;
        }
        Ok(session.commit().await?)
    }

    fn put_histories(&self, histories: &[(NotePath, NoteHistory)]) -> Vec<Query> {
        let remove = over_rows!(
            "DELETE FROM note_histories WHERE tenant = $1 AND path IN (SELECT value->>0 FROM",
            "$2",
            ")"
        );
        let add = over_rows!(
            "INSERT INTO note_histories (tenant, path, path_key, record)
             SELECT $1, value->>0, value->>1, value->>2 FROM",
            "$2",
            ""
        );
        let kept = histories.iter().filter(|(_, history)| !history.is_empty());
        let rows = kept.map(|(path, history)| (path, path_key(path), to_text(history)));
        let paths = histories.iter().map(|(path, _)| [path]);
        self.over(remove, paths).chain(self.over(add, rows)).collect()
    }

    fn put_texts(&self, texts: Vec<(Digest, String)>, dropped: &[Digest]) -> Vec<Query> {
        let add = |(id, text): (Digest, String)| {
            Query::new(
                "INSERT INTO note_revisions (tenant, id, bytes) VALUES ($1, $2, $3)
                 ON CONFLICT DO NOTHING",
            )
            .bind(&self.tenant)
            .bind(id.to_string())
            .bind(text.into_bytes())
        };
        let remove = over_rows!(
            "DELETE FROM note_revisions WHERE tenant = $1 AND id IN (SELECT value->>0 FROM",
            "$2",
            ")"
        );
        texts.into_iter().map(add).chain(self.over(remove, dropped.iter().map(|id| [id]))).collect()
    }

    fn put_untrusted(&self, revisions: &[Digest]) -> Vec<Query> {
        let add = over_rows!(
            "INSERT INTO untrusted_revisions (tenant, revision) SELECT $1, value->>0 FROM",
            "$2",
            "WHERE true ON CONFLICT DO NOTHING"
        );
        self.over(add, revisions.iter().map(|id| [id])).collect()
    }

    fn put_results(
        &self,
        results: &[(Digest, Option<IdempotencyRecord>)],
        now: Time,
    ) -> Vec<Query> {
        let expire =
            Query::new("DELETE FROM idempotency_keys WHERE tenant = $1 AND expires_at <= $2");
        let remove = over_rows!(
            "DELETE FROM idempotency_keys WHERE tenant = $1 AND id IN (SELECT value->>0 FROM",
            "$2",
            ")"
        );
        let add = over_rows!(
            "INSERT INTO idempotency_keys (tenant, id, expires_at, record)
             SELECT $1, value->>0, CAST(value->>1 AS BIGINT), value->>2 FROM",
            "$2",
            ""
        );
        let rows = results.iter().filter_map(|(key, first)| {
            first.as_ref().map(|first| (key, first.expires_at.millis(), to_text(first)))
        });
        let removals = self.over(remove, results.iter().map(|(key, _)| [key]));
        removals.chain(self.over(add, rows)).chain([expire.bind(&self.tenant).bind(now)]).collect()
    }

    /// The statement over these rows, unless there are none.
    fn over(
        &self,
        statement: Query,
        rows: impl Iterator<Item = impl serde::Serialize>,
    ) -> std::option::IntoIter<Query> {
        let rows: Vec<_> = rows.collect();
        (!rows.is_empty()).then(|| statement.bind(&self.tenant).bind_json(&rows)).into_iter()
    }
}
