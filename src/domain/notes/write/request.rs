//! What the write tools ask for, and what can be said of that without looking at any note.

use serde::Deserialize;

use super::denial::WriteDenial;
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::notes::capture::CaptureNote;
use crate::domain::notes::classification_policy::NotePolicy;
use crate::domain::notes::parse::{Properties, label, label_in};
use crate::domain::notes::vault::DailyNote;
use crate::domain::primitives::{Digest, Folder, Invalid, NotePath, normalize};

pub enum NoteWrite {
    Capture(CaptureNote),
    Put(PutNote),
    Append(AppendToNote),
    Edit(EditNote),
    SetProperties(SetProperties),
    Move(MoveNote),
    MoveFolder(MoveFolder),
    Daily(OpenDailyNote),
    Delete(DeleteNote),
    Restore(RestoreNote),
}

#[derive(Deserialize)]
pub struct PutNote {
    pub path: NotePath,
    pub content: String,
    pub classification: Option<Classification>,
    pub revision: Option<Digest>,
}

#[derive(Deserialize)]
pub struct AppendToNote {
    pub path: NotePath,
    pub content: String,
    pub section: Option<String>,
}

#[derive(Deserialize)]
pub struct EditNote {
    pub path: NotePath,
    pub old: Option<String>,
    pub section: Option<String>,
    pub new: String,
    #[serde(default)]
    pub all: bool,
    pub revision: Option<Digest>,
}

#[derive(Deserialize)]
pub struct SetProperties {
    pub path: NotePath,
    #[serde(default)]
    pub set: Properties,
    #[serde(default)]
    pub unset: Vec<String>,
}

#[derive(Deserialize)]
pub struct MoveNote {
    pub path: NotePath,
    pub to: NotePath,
}

#[derive(Deserialize)]
pub struct MoveFolder {
    pub path: Folder,
    pub to: Folder,
}

/// Makes the note if it is missing, and adds any text.
pub struct OpenDailyNote {
    pub day: DailyNote,
    pub append: Option<String>,
    pub section: Option<String>,
}

#[derive(Deserialize)]
pub struct DeleteNote {
    pub path: NotePath,
}

#[derive(Deserialize)]
pub struct RestoreNote {
    pub path: NotePath,
    pub revision: Digest,
}

impl NoteWrite {
    /// The paths that the request names.
    pub fn paths(&self) -> Vec<NotePath> {
        match self {
            Self::Capture(_) | Self::MoveFolder(_) => Vec::new(),
            Self::Daily(daily) => vec![daily.day.path.clone()],
            Self::Move(MoveNote { path, to }) => vec![path.clone(), to.clone()],
            Self::Put(PutNote { path, .. })
            | Self::Append(AppendToNote { path, .. })
            | Self::Edit(EditNote { path, .. })
            | Self::SetProperties(SetProperties { path, .. })
            | Self::Delete(DeleteNote { path })
            | Self::Restore(RestoreNote { path, .. }) => vec![path.clone()],
        }
    }

    /// The path of the note that it is about.
    pub fn subject(&mut self) -> Option<&mut NotePath> {
        match self {
            Self::Capture(_) | Self::MoveFolder(_) => None,
            Self::Daily(daily) => Some(&mut daily.day.path),
            Self::Put(PutNote { path, .. })
            | Self::Append(AppendToNote { path, .. })
            | Self::Edit(EditNote { path, .. })
            | Self::SetProperties(SetProperties { path, .. })
            | Self::Move(MoveNote { path, .. })
            | Self::Delete(DeleteNote { path })
            | Self::Restore(RestoreNote { path, .. }) => Some(path),
        }
    }

    /// Whether its outcome tells what the note holds, as when a passage is or is not found.
    pub fn probes_text(&self) -> bool {
        matches!(self, Self::Edit(_)) || self.names_a_section()
    }

    /// If it fails, it may list the note's headings.
    pub fn names_a_section(&self) -> bool {
        matches!(
            self,
            Self::Append(AppendToNote { section: Some(_), .. })
                | Self::Edit(EditNote { section: Some(_), .. })
                | Self::Daily(OpenDailyNote { section: Some(_), .. })
        )
    }

    /// The path at which it may make a note.
    pub fn claim(&self) -> Option<&NotePath> {
        match self {
            Self::Put(PutNote { path, revision: None, .. })
            | Self::Restore(RestoreNote { path, .. })
            | Self::Daily(OpenDailyNote { day: DailyNote { path, .. }, .. })
            | Self::Move(MoveNote { to: path, .. }) => Some(path),
            _ => None,
        }
    }

    /// The denials that are the same whatever the brain holds.
    pub fn precheck(&self, caller: &Caller, policy: &NotePolicy) -> Result<(), WriteDenial> {
        if let Self::MoveFolder(MoveFolder { path, to }) = self {
            let [path, to] =
                [path, to].map(|folder| folder.join("a.md").map_err(WriteDenial::Invalid));
            self.stated().map_err(WriteDenial::Invalid)?;
            return Self::Move(MoveNote { path: path?, to: to? }).precheck(caller, policy);
        }
        let (connection, paths) = (caller.connection(), self.paths());
        // Changing a note tells of it, and so needs the right to read it too.
        let is_within = |path: &NotePath| {
            connection.folders.may_write(path)
                && (connection.folders.may_read(path)
                    || self.claim() == Some(path) && !matches!(self, Self::Daily(_)))
        };
        if !paths.iter().all(is_within) {
            return Err(WriteDenial::Outside);
        }
        let stated = self.stated().map_err(WriteDenial::Invalid)?;
        let Some(path) = paths.last().filter(|_| !matches!(self, Self::Delete(_))) else {
            return Ok(());
        };
        let least = policy.floor(path).max(connection.write_floor);
        let least = stated.map_or(least, |stated| stated.max(least));
        if caller.may_hold(least) { Ok(()) } else { Err(WriteDenial::Above(least)) }
    }

    /// The highest classification that the request itself gives, if it makes sense.
    fn stated(&self) -> Result<Option<Classification>, Invalid> {
        let fault = match self {
            _ if self.claim().is_some_and(|path| path.folder().is_named_like_a_note()) => {
                "only the last part of a path may end in .md"
            }
            Self::Put(put) => return Ok(put.classification.max(label_in(&put.content))),
            Self::Append(append) if append.content.is_empty() => "`content` is empty",
            Self::Append(append) => return Ok(label_in(&append.content)),
            Self::Edit(EditNote { old: Some(old), .. }) if old.is_empty() => {
                "`old` is empty; to add text, use brain_append"
            }
            Self::Edit(EditNote { old: None, section: None, .. }) => {
                "give `old`, `section` or both"
            }
            Self::Daily(daily) => return Ok(daily.append.as_deref().and_then(label_in)),
            Self::MoveFolder(MoveFolder { path, .. }) if path.is_root() => {
                "`path` names no note or folder"
            }
            Self::MoveFolder(MoveFolder { path, to }) if path == to => {
                "`to` is where the folder already is"
            }
            Self::MoveFolder(MoveFolder { path, to })
                if to.key().starts_with(&(path.key() + "/")) =>
            {
                "a folder cannot move into itself"
            }
            Self::Move(MoveNote { path, to }) if path == to => "`to` is where the note already is",
            Self::SetProperties(properties) => return properties.label(),
            _ => return Ok(None),
        };
        Err(Invalid::new(fault))
    }
}

impl SetProperties {
    /// The classification in `set`, if the request makes sense.
    pub(super) fn label(&self) -> Result<Option<Classification>, Invalid> {
        let mut keys: Vec<_> =
            self.set.keys().chain(&self.unset).map(|key| normalize(key)).collect();
        keys.sort_unstable();
        if keys.is_empty() {
            return Err(Invalid::new("give `set`, `unset` or both"));
        } else if keys.array_windows().any(|[one, next]| one == next) {
            return Err(Invalid::new("a property is named twice, if in another letter case"));
        }
        let given = self.set.iter().find(|(key, _)| normalize(key) == label::KEY);
        let read = |(_, value)| label::read_value(value).map_or_else(|| "".parse(), Ok);
        given.map(read).transpose()
    }
}
