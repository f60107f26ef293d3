//! `store = "database"`: the notes and attachments themselves, so that replicas need no shared disk.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use crate::adapters::sql::database::Database;
use crate::adapters::sql::engine::{Query, SqlError, SqlSession};
use crate::domain::notes::StoreLocation;
use crate::domain::primitives::{Digest, NotePath, Principal, TenantName, Time};
use crate::ports::external::Clock;
use crate::ports::notes::{
    ChangedNotes, Etag, FileContent, NoteChange, NoteStore, NoteWriteError, StoredNote,
};
use crate::ports::{Result, Unavailable};

const POLL_PAUSE: Duration = Duration::from_millis(500);
const FULL_PASS_PERIOD: Duration = Duration::from_secs(600);

struct SqlNoteStore {
    database: Database,
    tenant: TenantName,
    note_bytes: usize,
    clock: Arc<dyn Clock>,
    /// The version up to which changes have been reported, and whether a call of `changed` waits at it.
    reported: Mutex<Option<(i64, bool)>>,
}

impl Database {
    pub fn note_store(
        &self,
        tenant: &TenantName,
        note_bytes: usize,
        clock: Arc<dyn Clock>,
    ) -> Arc<dyn NoteStore> {
        let (database, tenant, reported) = (self.clone(), tenant.clone(), Mutex::default());
        Arc::new(SqlNoteStore { database, tenant, note_bytes, clock, reported })
    }
}

impl SqlNoteStore {
    fn about(&self, sql: &'static str, path: &str) -> Query {
        Query::new(sql).bind(&self.tenant).bind(Vec::from(path))
    }

    /// The files that were written after this version, each with its etag.
    async fn files_after(&self, version: i64) -> Result<impl Iterator<Item = (String, Etag)>> {
        let query =
            Query::new("SELECT path, etag FROM note_files WHERE tenant = $1 AND version > $2");
        let rows: Vec<(Vec<u8>, String)> =
            self.database.reads.all(query.bind(&self.tenant).bind(version)).await?;
        Ok(rows
            .into_iter()
            .filter_map(|(path, etag)| Some((String::from_utf8(path).ok()?, Etag(etag)))))
    }

    async fn file(
        &self,
        path: &NotePath,
        limit: usize,
    ) -> Result<Option<(FileContent, Etag, Time)>> {
        let sql = "SELECT CASE WHEN length(bytes) <= $3 THEN bytes END, etag, modified
                   FROM note_files WHERE tenant = $1 AND path = $2";
        let row =
            self.database.reads.first(self.about(sql, path.as_str()).bind(limit as u64)).await?;
        Ok(row.map(|(bytes, etag, modified): (Option<Vec<u8>>, String, i64)| {
            (
                bytes.map_or(FileContent::TooLarge, FileContent::Bytes),
                Etag(etag),
                Time::from_millis(modified),
            )
        }))
    }

    /// Of the last write, and of the last that deleted a file.
    async fn versions(&self) -> Result<(i64, i64)> {
        let query =
            Query::new("SELECT version, last_deletion FROM note_file_versions WHERE tenant = $1");
        Ok(self.database.reads.first(query.bind(&self.tenant)).await?.unwrap_or_default())
    }

    async fn new_changes(&self) -> Result<Option<ChangedNotes>> {
        let reported = self.reported.lock().map(|(version, _)| version);
        let (version, last_deletion) = self.versions().await?;
        let new_changes = match reported {
            Some(reported) if reported == version => None,
            // A deleted file leaves no row to be found by.
            Some(reported) if (last_deletion..version).contains(&reported) => {
                let paths = self.files_after(reported).await?.flat_map(|(path, _)| path.parse());
                Some(ChangedNotes::Notes(paths.collect()))
            }
            _ => Some(ChangedNotes::Anything),
        };
        *self.reported.lock() = Some((version, new_changes.is_none()));
        Ok(new_changes)
    }

    /// Makes the changes, short of committing them. False if a file was not as expected.
    async fn stage(&self, session: &mut SqlSession, changes: &[NoteChange]) -> Result<bool> {
        session.begin().await?;
        let next = Query::new(
            "INSERT INTO note_file_versions AS own (tenant, version, last_deletion) VALUES ($1, 1, $2)
             ON CONFLICT (tenant) DO UPDATE SET version = own.version + 1,
                 last_deletion = CASE WHEN $2 = 1 THEN own.version + 1 ELSE own.last_deletion END
             RETURNING version",
        );
        let deletes = i64::from(changes.iter().any(|change| change.bytes.is_none()));
        let (version,): (i64,) =
            session.first(next.bind(&self.tenant).bind(deletes)).await?.unwrap_or_default();
        for NoteChange { path, expected, bytes, modified } in changes {
            let found = self.about(
                "SELECT etag FROM note_files WHERE tenant = $1 AND path = $2",
                path.as_str(),
            );
            if session.first(found).await?.map(|(etag,)| Etag(etag)) != *expected {
                return Ok(false);
            }
            let Some(bytes) = bytes else {
                let delete = "DELETE FROM note_files WHERE tenant = $1 AND path = $2";
                session.execute(self.about(delete, path.as_str())).await?;
                continue;
            };
            if expected.is_none() {
                self.require_no_path_clash(session, path).await?;
            }
            let save = "INSERT INTO note_files (tenant, path, version, etag, modified, bytes)
                        VALUES ($1, $2, $3, $4, $5, $6)
                        ON CONFLICT (tenant, path) DO UPDATE SET version = $3, etag = $4, modified = $5, bytes = $6";
            let save =
                self.about(save, path.as_str()).bind(version).bind(Digest::of(bytes).short(16));
            session
                .execute(
                    save.bind(modified.unwrap_or_else(|| self.clock.now())).bind(bytes.clone()),
                )
                .await?;
        }
        Ok(true)
    }

    /// No folder could hold a file and a folder of one name, so neither could an export.
    async fn require_no_path_clash(&self, session: &mut SqlSession, path: &NotePath) -> Result<()> {
        let sql =
            "SELECT version FROM note_files WHERE tenant = $1 AND path >= $2 AND path < $3 LIMIT 1";
        let is_file = path
            .folder()
            .ancestry()
            .map(|it| (it.to_string(), format!("{it}\0")))
            .collect::<Vec<_>>();
        // `0` is the byte after `/`.
        for (from, to) in is_file.into_iter().chain([(format!("{path}/"), format!("{path}0"))]) {
            if session
                .first::<(i64,)>(self.about(sql, &from).bind(to.into_bytes()))
                .await?
                .is_some()
            {
                return Err(Unavailable::new("a file and a folder cannot have the same path"));
            }
        }
        Ok(())
    }
}

#[async_trait]
impl NoteStore for SqlNoteStore {
    async fn location(&self) -> Result<StoreLocation> {
        Ok(StoreLocation { id: "database".to_owned(), created: None })
    }

    async fn list(&self) -> Result<Vec<(NotePath, Etag)>> {
        Ok(self
            .files_after(0)
            .await?
            .filter_map(|(path, etag)| Some((path.parse().ok()?, etag)))
            .collect())
    }

    async fn read(&self, paths: &[NotePath]) -> Result<Vec<Option<StoredNote>>> {
        let mut notes = Vec::new();
        for path in paths {
            let found = self.file(path, self.note_bytes).await?;
            notes.push(found.map(|(content, etag, modified)| StoredNote {
                content: content.into(),
                etag,
                modified,
            }));
        }
        Ok(notes)
    }

    async fn list_attachments(&self) -> Result<Vec<NotePath>> {
        Ok(self
            .files_after(0)
            .await?
            .filter_map(|(path, _)| NotePath::of_attachment(&path))
            .collect())
    }

    async fn read_attachment(&self, path: &NotePath, limit: usize) -> Result<Option<FileContent>> {
        Ok(self.file(path, limit).await?.map(|(content, ..)| content))
    }

    async fn write(&self, changes: &[NoteChange], _: &[Principal]) -> Result<(), NoteWriteError> {
        let failed = |cause: SqlError| NoteWriteError::Failed(cause.into());
        let mut session = self.database.writes.session().await.map_err(failed)?;
        match self.stage(&mut session, changes).await {
            Ok(true) => {
                session.commit().await.map_err(|cause| NoteWriteError::Uncertain(cause.into()))
            }
            unstaged => {
                session.rollback().await.ok();
                Err(unstaged.map_or_else(NoteWriteError::Failed, |_| NoteWriteError::Conflict))
            }
        }
    }

    async fn changed(&self) -> ChangedNotes {
        let next = async {
            loop {
                if let Ok(Some(new_changes)) = self.new_changes().await {
                    return new_changes;
                }
                sleep(POLL_PAUSE).await;
            }
        };
        timeout(FULL_PASS_PERIOD, next).await.unwrap_or(ChangedNotes::Anything)
    }

    async fn is_quiet(&self) -> Result<bool> {
        let (version, _) = self.versions().await?;
        Ok(*self.reported.lock() == Some((version, true)))
    }
}
