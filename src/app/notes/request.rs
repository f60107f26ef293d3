use std::sync::Arc;

use serde::Deserialize;

use super::read::{HistoryArguments, LinksArguments, ListArguments, QueryArguments, ReadArguments};
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::notes::write::NoteWrite;
use crate::domain::primitives::{Invalid, NotePath};
use crate::domain::tools::Action;

pub enum BrainRequest {
    Query(QueryArguments),
    List(ListArguments),
    Read(ReadArguments),
    Links(LinksArguments),
    Revisions(HistoryArguments),
    Write(NoteWrite),
}

impl BrainRequest {
    pub fn of(Action { tool, arguments, .. }: &Action) -> Result<Self, Invalid> {
        Ok(match tool.name.as_str() {
            "brain_query" => Self::Query(arguments.parse()?),
            "brain_list" => Self::List(arguments.parse()?),
            "brain_read" => Self::Read(arguments.parse()?),
            "brain_links" => Self::Links(arguments.parse()?),
            "brain_history" => Self::Revisions(arguments.parse()?),
            "capture" => Self::Write(NoteWrite::Capture(arguments.parse()?)),
            "brain_write" => Self::Write(NoteWrite::Put(arguments.parse()?)),
            "brain_append" => Self::Write(NoteWrite::Append(arguments.parse()?)),
            "brain_edit" => Self::Write(NoteWrite::Edit(arguments.parse()?)),
            "brain_set_properties" => Self::Write(NoteWrite::SetProperties(arguments.parse()?)),
            "brain_move" => Self::Write(NoteWrite::Move(arguments.parse()?)),
            "brain_delete" => Self::Write(NoteWrite::Delete(arguments.parse()?)),
            "brain_restore" => Self::Write(NoteWrite::Restore(arguments.parse()?)),
            _ => return Err(Invalid::new("the brain has no such tool")),
        })
    }

    /// The path of the one note that it is about.
    pub fn subject(&mut self) -> Option<&mut NotePath> {
        match self {
            Self::Read(ReadArguments { path, .. })
            | Self::Links(LinksArguments { path })
            | Self::Revisions(HistoryArguments { path }) => Some(path),
            Self::Write(write) => write.subject(),
            Self::Query(_) | Self::List(_) => None,
        }
    }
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
