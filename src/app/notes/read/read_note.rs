use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::reading::{NoteReading, only_choice};
use crate::app::notes::backends::off_runtime;
use crate::app::notes::brain::Brain;
use crate::app::notes::error::BrainError;
use crate::domain::identity::Caller;
use crate::domain::notes::links::{LinkTargets, NoteReference};
use crate::domain::notes::parse::{Section, lines, slice};
use crate::domain::notes::write::{NO_NOTE, NO_REVISION};
use crate::domain::notes::{Note, ShownNote};
use crate::domain::primitives::{Digest, Invalid, NotePath};

const NO_NAME: &str = "there is no note with that name or alias; find its path with brain_query or, for a picture or a PDF, use brain_attachment if it is offered";

#[derive(Deserialize)]
pub struct ReadArguments {
    pub path: NoteReference,
    section: Option<String>,
    #[serde(default)]
    offset: usize,
    limit: Option<usize>,
    revision: Option<Digest>,
}

impl Brain {
    pub async fn read(
        &self,
        caller: &Arc<Caller>,
        read: ReadArguments,
        by_name: bool,
    ) -> Result<NoteReading, BrainError> {
        let note = self.note(caller, &read.path, read.revision, by_name).await?;
        off_runtime(move || read.answer(&note)).await?
    }

    /// A note that `caller` may see, as it is or as it was.
    pub(super) async fn note(
        &self,
        caller: &Arc<Caller>,
        reference: &NoteReference,
        revision: Option<Digest>,
        by_name: bool,
    ) -> Result<Note, BrainError> {
        let path = match reference {
            NoteReference::Path(path) => path.clone(),
            NoteReference::Link(link, _) => {
                let named =
                    self.finder(caller).await?.named(&BTreeSet::from([link.name()])).await?;
                only_choice(LinkTargets::from_iter(named).all_named(link), by_name, NO_NAME)?
            }
        };
        let (note, missing) = match revision {
            Some(old) => (self.transaction().old_note(caller, &path, old).await?, NO_REVISION),
            None => {
                let found = self.backends.fetch(&[path]).await?.pop();
                (found.flatten().map(|(found, _)| found.note), NO_NOTE)
            }
        };
        Ok(note.filter(|note| note.is_visible_to(caller)).ok_or_else(|| Invalid::new(missing))?)
    }
}

impl ReadArguments {
    pub fn at(path: NotePath, section: Option<String>) -> Self {
        Self { section, ..Self::whole(NoteReference::Path(path)) }
    }

    pub fn whole(path: NoteReference) -> Self {
        Self { path, section: None, offset: 0, limit: None, revision: None }
    }

    fn answer(&self, note: &Note) -> Result<NoteReading, BrainError> {
        let (text, shown) = (note.text()?, ShownNote::of(note));
        let linked = match &self.path {
            NoteReference::Link(_, section) => section.as_ref(),
            NoteReference::Path(_) => None,
        };
        let section = match self.section.as_ref().or(linked).map(|it| Section::find(text, it)) {
            Some(Ok(section)) => slice(text, section.span),
            Some(Err(why)) => return Err(BrainError::WithChoices(why, vec![shown])),
            None => text,
        };
        let wanted = lines(section).skip(self.offset).take(self.limit.unwrap_or(usize::MAX));
        let result = json!({
            "path": note.path,
            "content": wanted.map(|(_, line)| line).collect::<String>(),
            "classification": note.classification,
            "revision": shown.revision,
        });
        Ok(NoteReading { result, shown: vec![shown] })
    }
}
