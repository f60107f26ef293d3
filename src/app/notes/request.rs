use std::sync::Arc;

use serde::Deserialize;

use super::read::{
    AttachmentArguments, HistoryArguments, LinksArguments, ListArguments, OutlineArguments,
    QueryArguments, ReadArguments, ReadManyArguments, TasksArguments,
};
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::notes::links::NoteReference;
use crate::domain::notes::write::NoteWrite;
use crate::domain::primitives::{Invalid, Json, NotePath, without_extension};
use crate::domain::tools::Action;

pub enum BrainRequest {
    Query(QueryArguments),
    List(ListArguments),
    Read(ReadArguments),
    ReadMany(ReadManyArguments),
    Outline(OutlineArguments),
    Tasks(TasksArguments),
    Attachment(AttachmentArguments),
    Links(LinksArguments),
    Revisions(HistoryArguments),
    Write(NoteWrite),
}

impl BrainRequest {
    /// For every tool but `brain_daily`, whose request depends on the vault.
    pub fn of(action @ Action { tool, arguments, .. }: &Action) -> Result<Self, Invalid> {
        let names_a_note = |name: &str| {
            arguments.json().get(name).and_then(Json::as_str).and_then(without_extension).is_some()
        };
        Ok(match tool.name.as_str() {
            "brain_query" => Self::Query(arguments.parse()?),
            "brain_list" => Self::List(arguments.parse()?),
            "brain_read" => Self::Read(arguments.parse()?),
            "brain_read_many" => Self::ReadMany(arguments.parse()?),
            "brain_outline" => Self::Outline(arguments.parse()?),
            "brain_tasks" => Self::Tasks(arguments.parse()?),
            "brain_attachment" => Self::Attachment(arguments.parse()?),
            "brain_links" => Self::Links(arguments.parse()?),
            "brain_history" => Self::Revisions(arguments.parse()?),
            "capture" => Self::Write(NoteWrite::Capture(arguments.parse()?)),
            "brain_write" => Self::Write(NoteWrite::Put(arguments.parse()?)),
            "brain_append" => Self::Write(NoteWrite::Append(arguments.parse()?)),
            "brain_edit" => Self::Write(NoteWrite::Edit(arguments.parse()?)),
            "brain_set_properties" => Self::Write(NoteWrite::SetProperties(arguments.parse()?)),
            "brain_move" if names_a_note("path") || names_a_note("to") => {
                Self::Write(NoteWrite::Move(arguments.parse()?))
            }
            "brain_move" if needs_exact_paths(action) => {
                return Err(Invalid::new(
                    "the owner has rules on the paths that this tool takes, so it moves only one note \
                     at a time, by a path that ends in .md",
                ));
            }
            "brain_move" => Self::Write(NoteWrite::MoveFolder(arguments.parse()?)),
            "brain_delete" => Self::Write(NoteWrite::Delete(arguments.parse()?)),
            "brain_restore" => Self::Write(NoteWrite::Restore(arguments.parse()?)),
            _ => return Err(Invalid::new("the brain has no such tool")),
        })
    }

    /// The path of the one note that it is about, if it gives that.
    pub fn subject(&mut self) -> Option<&mut NotePath> {
        match self {
            Self::Read(ReadArguments { path: NoteReference::Path(path), .. })
            | Self::Outline(OutlineArguments { path: Some(NoteReference::Path(path)), .. })
            | Self::Links(LinksArguments { path })
            | Self::Revisions(HistoryArguments { path }) => Some(path),
            Self::Write(write) => write.subject(),
            _ => None,
        }
    }
}

/// A name or a folder would get past a rule that looks at the path.
pub fn needs_exact_paths(action: &Action) -> bool {
    let rules = &action.tool.policy.rules;
    rules.iter().any(|rule| ["path", "paths", "to"].iter().any(|name| rule.mentions(name)))
}

/// The action's caller, cleared no higher than its `up_to`.
pub fn caller_up_to(Action { caller, arguments, .. }: &Action) -> Result<Arc<Caller>, Invalid> {
    #[derive(Deserialize)]
    struct UpTo {
        up_to: Option<Classification>,
    }
    let UpTo { up_to } = arguments.parse()?;
    Ok(up_to.map_or_else(|| caller.clone(), |limit| Arc::new(caller.cleared_up_to(limit))))
}
