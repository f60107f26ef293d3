use super::{links::Links, list::List, query::Query, read::Read, revisions::Revisions};
use crate::domain::{
    Invalid,
    action::Action,
    note::{path::NotePath, write::Write},
};

pub enum Request {
    Query(Query),
    List(List),
    Read(Read),
    Links(Links),
    Revisions(Revisions),
    Write(Write),
}

impl Request {
    pub fn of(Action { tool, arguments, .. }: &Action) -> Result<Self, Invalid> {
        Ok(match tool.name.as_str() {
            "brain_query" => Self::Query(arguments.parse()?),
            "brain_list" => Self::List(arguments.parse()?),
            "brain_read" => Self::Read(arguments.parse()?),
            "brain_links" => Self::Links(arguments.parse()?),
            "brain_history" => Self::Revisions(arguments.parse()?),
            "capture" => Self::Write(Write::Capture(arguments.parse()?)),
            "brain_write" => Self::Write(Write::Put(arguments.parse()?)),
            "brain_append" => Self::Write(Write::Append(arguments.parse()?)),
            "brain_edit" => Self::Write(Write::Edit(arguments.parse()?)),
            "brain_set_properties" => Self::Write(Write::SetProperties(arguments.parse()?)),
            "brain_move" => Self::Write(Write::Move(arguments.parse()?)),
            "brain_delete" => Self::Write(Write::Delete(arguments.parse()?)),
            "brain_restore" => Self::Write(Write::Restore(arguments.parse()?)),
            _ => return Err(Invalid::new("the brain has no such tool")),
        })
    }

    /// The path of the one note that it is about.
    pub fn subject(&mut self) -> Option<&mut NotePath> {
        match self {
            Self::Read(Read { path, .. })
            | Self::Links(Links { path })
            | Self::Revisions(Revisions { path }) => Some(path),
            Self::Write(write) => write.subject(),
            Self::Query(_) | Self::List(_) => None,
        }
    }
}
