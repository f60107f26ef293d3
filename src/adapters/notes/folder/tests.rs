use std::{
    fs::{self, Permissions},
    os::unix::{
        fs::{PermissionsExt, symlink},
        net::UnixListener,
    },
    path::PathBuf,
};

use tempfile::TempDir;
use tokio::time::timeout;

use super::{store::FolderStore, temp_file};
use crate::adapters::notes::contract::{
    NOTE_BYTES, StoreUnderTest, TIMEOUT, change, content, etag, listed, path, suite, text, write,
};
use crate::ports::notes::{ChangedNotes, NoteStore, NoteWriteError};

struct Vault {
    around: TempDir,
    root: PathBuf,
    store: FolderStore,
}

impl StoreUnderTest for Vault {
    async fn new() -> Self {
        let around = TempDir::new().unwrap();
        let root = around.path().join("vault");
        fs::create_dir(&root).unwrap();
        Self { store: FolderStore::open(&root, NOTE_BYTES).unwrap(), root, around }
    }

    fn store(&self) -> &dyn NoteStore {
        &self.store
    }

    async fn save_outside(&self, path: &str, bytes: &[u8]) {
        let file = self.root.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, bytes).unwrap();
    }
}

impl Vault {
    fn mode(&self, path: &str) -> u32 {
        fs::metadata(self.root.join(path)).unwrap().permissions().mode() & 0o777
    }

    fn set_mode(&self, path: &str, mode: u32) {
        fs::set_permissions(self.root.join(path), Permissions::from_mode(mode)).unwrap();
    }

    async fn next_change(&self) -> ChangedNotes {
        timeout(TIMEOUT, self.store.changed()).await.unwrap()
    }
}

suite!(Vault);

#[tokio::test]
async fn links_and_special_files_are_neither_read_nor_written() {
    let vault = Vault::new().await;
    let outside = vault.around.path().join("outside.md");
    fs::write(&outside, "private").unwrap();
    symlink(&outside, vault.root.join("file.md")).unwrap();
    symlink(vault.around.path(), vault.root.join("folder")).unwrap();
    UnixListener::bind(vault.root.join("socket.md")).unwrap();
    assert!(listed(&vault).await.is_empty());
    for at in ["file.md", "folder/outside.md", "folder/new/a.md", "socket.md"] {
        assert_eq!(content(&vault, at).await, None);
        let refused = write(&vault, &[change(at, None, Some("x"))]).await.unwrap_err();
        assert!(!matches!(refused, NoteWriteError::Uncertain(_)));
        assert!(!refused.to_string().contains(".md"), "{refused}");
    }
    assert_eq!(fs::read_to_string(outside).unwrap(), "private");
    assert_eq!(fs::read_dir(vault.around.path()).unwrap().count(), 2);
}

#[tokio::test]
async fn a_write_keeps_permissions_and_leaves_no_draft() {
    let vault = Vault::new().await;
    vault.save_outside("usual.md", b"").await;
    vault.save_outside("kept.md", b"").await;
    vault.set_mode("kept.md", 0o660);
    let replace = change("kept.md", etag(&vault, "kept.md").await, Some("a"));
    write(&vault, &[replace, change("new.md", None, Some("b"))]).await.unwrap();
    assert_eq!((vault.mode("kept.md"), vault.mode("new.md")), (0o660, vault.mode("usual.md")));
    assert_eq!(fs::read_dir(&vault.root).unwrap().count(), 3);
}

#[tokio::test]
async fn what_cannot_be_read_does_not_stop_the_rest() {
    let vault = Vault::new().await;
    for file in ["locked/a.md", "locked.md", "open.md"] {
        vault.save_outside(file, b"x").await;
    }
    vault.set_mode("locked", 0);
    vault.set_mode("locked.md", 0);
    let list = listed(&vault).await;
    let read = vault.store.read(&["locked/a.md", "locked.md", "open.md"].map(path)).await;
    vault.set_mode("locked", 0o700);
    assert!(list.contains(&"open.md".to_owned()));
    assert_eq!(read.unwrap().remove(2).map(|note| note.content), text("x"));
}

#[tokio::test]
async fn a_vanished_root_is_an_error_and_is_not_made_again() {
    let vault = Vault::new().await;
    fs::remove_dir(&vault.root).unwrap();
    assert!(vault.store.list().await.is_err() && vault.store.read(&[path("a.md")]).await.is_err());
    let refused = write(&vault, &[change("a.md", None, Some("x"))]).await;
    assert!(matches!(refused, Err(NoteWriteError::Failed(_))) && !vault.root.exists());
}

#[tokio::test]
async fn more_stores_than_a_user_may_have_watchers_each_hear_of_their_own_notes() {
    let mut vaults = Vec::new();
    for _ in 0..130 {
        let vault = Vault::new().await;
        assert_eq!(vault.next_change().await, ChangedNotes::Anything);
        vaults.push(vault);
    }
    for (at, vault) in vaults.iter().enumerate() {
        vault.save_outside(".obsidian/workspace.md", b"x").await;
        vault.save_outside(&format!("{at}.md"), b"x").await;
    }
    let changes = futures_util::future::join_all(vaults.iter().map(Vault::next_change)).await;
    for (at, changed) in changes.into_iter().enumerate() {
        assert_eq!(changed, ChangedNotes::Notes(vec![path(&format!("{at}.md"))]));
    }
}

#[tokio::test]
async fn a_folder_that_is_moved_away_is_reported() {
    let vault = Vault::new().await;
    vault.save_outside("old/a.md", b"x").await;
    vault.next_change().await;
    fs::rename(vault.root.join("old"), vault.around.path().join("old")).unwrap();
    assert_eq!(vault.next_change().await, ChangedNotes::Anything);
}

#[tokio::test(start_paused = true)]
async fn a_folder_that_cannot_be_watched_is_still_scanned() {
    let vault = Vault::new().await;
    fs::remove_dir(&vault.root).unwrap();
    for _ in 0..3 {
        assert_eq!(vault.store.changed().await, ChangedNotes::Anything);
    }
}

#[tokio::test]
async fn a_scan_removes_abandoned_drafts_and_nothing_else() {
    let vault = Vault::new().await;
    let (abandoned, in_use) = (format!("a/{}", temp_file::new_name()), temp_file::new_name());
    vault.save_outside(&in_use, b"x").await;
    for old in [&abandoned, ".doorward-mine.tmp", "a/old.md"] {
        vault.save_outside(old, b"x").await;
        fs::File::open(vault.root.join(old)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    assert_eq!(listed(&vault).await, ["a/old.md"]);
    let is_left = |file: &str| vault.root.join(file).exists();
    assert!(!is_left(&abandoned) && is_left(&in_use) && is_left(".doorward-mine.tmp"));
}
