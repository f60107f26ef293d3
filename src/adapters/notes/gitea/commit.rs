//! The commit that a write asks for, and how to tell from a tree whether it was made.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::Serialize;
use sha1::{Digest as _, Sha1};
use sha2::{Digest as _, Sha256};

use super::tree::{GitEntryKind, GitTree};
use crate::domain::primitives::{NotePath, Principal};
use crate::ports::Unavailable;
use crate::ports::notes::{Etag, NoteChange, NoteWriteError};

const SHA1_DIGITS: usize = 40;
const MAX_PATH_CHARS: usize = 500;

/// The body of `POST …/contents`.
#[derive(Serialize)]
pub struct GiteaCommitRequest<'a> {
    branch: &'a str,
    /// It holds nothing that a caller wrote, not even a path: Gitea obeys `fixes #2`.
    message: String,
    author: GitAuthor,
    files: Vec<FileChange<'a>>,
}

#[derive(Serialize, PartialEq)]
struct GitAuthor {
    name: String,
    email: String,
}

#[derive(Serialize)]
struct FileChange<'a> {
    operation: &'static str,
    path: &'a NotePath,
    /// Without it, Gitea would replace or delete whatever is there.
    #[serde(skip_serializing_if = "Option::is_none")]
    sha: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<String>,
}

#[derive(Debug, PartialEq)]
pub enum GitCommitStatus {
    Made,
    NotMade,
    /// Someone else has changed the notes, before the commit or after it.
    Overwritten,
}

impl<'a> GiteaCommitRequest<'a> {
    pub fn new(branch: &'a str, changes: &[&'a NoteChange], principals: &[Principal]) -> Self {
        let author = GitAuthor::of(principals.first().unwrap_or(&Principal::server()));
        let mut others = Vec::new();
        for identity in principals.iter().map(GitAuthor::of) {
            if identity != author && !others.contains(&identity) {
                others.push(identity);
            }
        }
        let subject = match changes.len() {
            1 => "Change 1 note".to_owned(),
            count => format!("Change {count} notes"),
        };
        let trailers: String = others
            .iter()
            .map(|GitAuthor { name, email }| format!("\nCo-authored-by: {name} <{email}>"))
            .collect();
        let files = changes.iter().map(|change| FileChange::of(change)).collect();
        Self { branch, message: format!("{subject}\n{trailers}"), author, files }
    }
}

impl GitAuthor {
    /// The domain is reserved, so the address is no Gitea user's.
    fn of(principal: &Principal) -> Self {
        let mailbox = principal.as_str().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        Self { name: principal.to_string(), email: format!("{mailbox}@doorward.invalid") }
    }
}

impl<'a> FileChange<'a> {
    fn of(NoteChange { path, expected, bytes, .. }: &'a NoteChange) -> Self {
        let operation = match (expected, bytes) {
            (None, _) => "create",
            (Some(_), Some(_)) => "update",
            (Some(_), None) => "delete",
        };
        let sha = expected.as_ref().map(|Etag(blob)| blob.as_str());
        Self { operation, path, sha, content: bytes.as_ref().map(|bytes| STANDARD.encode(bytes)) }
    }
}

/// Whether the change can be made on `tree`.
pub fn check(change: &NoteChange, tree: &GitTree) -> Result<(), NoteWriteError> {
    let path = &change.path;
    let is_taken = tree.entry(path.as_str()).is_some_and(|entry| entry.kind != GitEntryKind::File);
    if is_taken || !is_pending(change, tree) {
        return Err(NoteWriteError::Conflict);
    }
    let folder = path.folder();
    let mut above = folder.ancestry().filter_map(|folder| tree.entry(&folder.to_string()));
    let fault = if above.any(|entry| entry.kind != GitEntryKind::Folder) {
        "a file, link or submodule is where the note's folder should be"
    } else if path.as_str().starts_with(['-', ':']) {
        "Gitea takes a path that starts with `-` or `:` for an option of git's"
    } else if path.as_str().chars().count() > MAX_PATH_CHARS {
        "Gitea cannot write a path of over 500 characters"
    } else {
        return Ok(());
    };
    Err(NoteWriteError::Failed(Unavailable::new(fault)))
}

/// A commit is all or nothing, so one note that is as it was shows that it was not made.
pub fn status_of(changes: &[&NoteChange], tree: &GitTree) -> GitCommitStatus {
    if changes.iter().all(|change| is_done(change, tree)) {
        GitCommitStatus::Made
    } else if changes.iter().any(|change| is_pending(change, tree)) {
        GitCommitStatus::NotMade
    } else {
        GitCommitStatus::Overwritten
    }
}

pub fn is_done(change: &NoteChange, tree: &GitTree) -> bool {
    match (&change.bytes, tree.note(&change.path)) {
        (Some(bytes), Some(entry)) => is_blob_of(&entry.id, bytes),
        (bytes, entry) => bytes.is_none() && entry.is_none(),
    }
}

fn is_pending(change: &NoteChange, tree: &GitTree) -> bool {
    tree.note(&change.path).map(|entry| entry.etag()) == change.expected
}

/// A repository names its objects by SHA-1 or by SHA-256.
fn is_blob_of(id: &str, bytes: &[u8]) -> bool {
    let header = format!("blob {}\0", bytes.len());
    id == if id.len() == SHA1_DIGITS {
        hex::encode(Sha1::new().chain_update(header).chain_update(bytes).finalize())
    } else {
        hex::encode(Sha256::new().chain_update(header).chain_update(bytes).finalize())
    }
}
