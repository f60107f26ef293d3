use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::reading::NoteReading;
use crate::app::notes::backends::off_runtime;
use crate::app::notes::brain::Brain;
use crate::app::notes::error::BrainError;
use crate::domain::identity::Caller;
use crate::domain::notes::parse::{ParsedNote, lines, slice};
use crate::domain::notes::write::{NO_NOTE, NO_REVISION, NO_SECTION};
use crate::domain::notes::{Note, ShownNote};
use crate::domain::primitives::{Digest, Invalid, NotePath};

#[derive(Deserialize)]
pub struct ReadArguments {
    pub path: NotePath,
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
    ) -> Result<NoteReading, BrainError> {
        let (note, missing) = match read.revision {
            Some(old) => (self.transaction().old_note(caller, &read.path, old).await?, NO_REVISION),
            None => {
                let found = self.backends.fetch(std::slice::from_ref(&read.path)).await?.pop();
                (found.flatten().map(|(found, _)| found.note), NO_NOTE)
            }
        };
        let note = note.filter(|note| note.is_visible_to(caller));
        let note = note.ok_or_else(|| Invalid::new(missing))?;
        Ok(off_runtime(move || read.answer(&note)).await??)
    }
}

impl ReadArguments {
    fn answer(&self, note: &Note) -> Result<NoteReading, Invalid> {
        let text = note.text()?;
        let section = match &self.section {
            Some(heading) => ParsedNote::new(&note.path, text).outline.section(heading),
            None => Some(0..text.len()),
        };
        let section = slice(text, section.ok_or_else(|| Invalid::new(NO_SECTION))?);
        let wanted = lines(section).skip(self.offset).take(self.limit.unwrap_or(usize::MAX));
        let shown = ShownNote::of(note);
        let result = json!({
            "path": note.path,
            "content": wanted.map(|(_, line)| line).collect::<String>(),
            "classification": note.classification,
            "revision": shown.revision,
        });
        Ok(NoteReading { result, shown: vec![shown] })
    }
}
