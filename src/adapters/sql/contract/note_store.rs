use std::sync::Arc;

use super::commits::{acme, globex};
use super::test_database::TestDatabase;
use crate::adapters::notes::contract::{NOTE_BYTES, StoreUnderTest, change, listed, write};
use crate::adapters::sql::{clock::DatabaseClock, database::Database, engine::Query};
use crate::domain::primitives::Digest;
use crate::ports::notes::NoteStore;

struct InDatabase<const IS_POSTGRES: bool> {
    store: Arc<dyn NoteStore>,
    other_process: Database,
    _database: TestDatabase,
}

impl<const IS_POSTGRES: bool> StoreUnderTest for InDatabase<IS_POSTGRES> {
    async fn new() -> Self {
        let test_db =
            if IS_POSTGRES { TestDatabase::postgres().await } else { TestDatabase::sqlite() };
        let database = test_db.open().await;
        let clock = Arc::new(DatabaseClock::new(&database).await.unwrap());
        // Every case has another tenant's note beside it, under the name that most of them use.
        let neighbour = database.note_store(&globex(), NOTE_BYTES, clock.clone());
        neighbour.write(&[change("a.md", None, Some("theirs"))], &[]).await.unwrap();
        let store = database.note_store(&acme(), NOTE_BYTES, clock);
        Self { store, other_process: test_db.open().await, _database: test_db }
    }

    fn store(&self) -> &dyn NoteStore {
        &*self.store
    }

    async fn save_outside(&self, path: &str, bytes: &[u8]) {
        let mut session = self.other_process.writes.session().await.unwrap();
        let count = Query::new(
            "INSERT INTO note_file_versions AS own (tenant, version, last_deletion) VALUES ($1, 1, 0)
             ON CONFLICT (tenant) DO UPDATE SET version = own.version + 1",
        );
        let save = Query::new(
            "INSERT INTO note_files (tenant, path, version, etag, modified, bytes)
             SELECT tenant, $2, version, $3, 0, $4 FROM note_file_versions WHERE tenant = $1
             ON CONFLICT (tenant, path) DO UPDATE SET version = excluded.version, etag = $3, bytes = $4",
        );
        let save = save.bind(&acme()).bind(Vec::from(path)).bind(Digest::of(bytes).short(16));
        session.begin().await.unwrap();
        session.execute(count.bind(&acme())).await.unwrap();
        session.execute(save.bind(Vec::from(bytes))).await.unwrap();
        session.commit().await.unwrap();
    }
}

mod sqlite {
    crate::adapters::notes::contract::suite!(super::InDatabase<false>);
}

mod postgres {
    crate::adapters::notes::contract::suite!(super::InDatabase<true>, ignore = "needs Postgres");
}

#[tokio::test]
async fn a_file_and_a_folder_cannot_share_a_path() {
    let subject = InDatabase::<false>::new().await;
    let create = async |path| write(&subject, &[change(path, None, Some(""))]).await.is_ok();
    assert!(create("a.md").await && create("b.md/c.md").await && create("b.md0.md").await);
    assert!(!create("a.md/d.md").await && !create("b.md").await);
    assert_eq!(listed(&subject).await, ["a.md", "b.md/c.md", "b.md0.md"]);
}
