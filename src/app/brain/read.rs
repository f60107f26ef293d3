use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::{Brain, Failure, off_runtime};
use crate::domain::{
    Invalid,
    caller::Caller,
    digest::Digest,
    execution::Execution,
    note::{
        document::Document,
        lines::{lines, slice},
        path::NotePath,
        policy::{Note, revision},
        write::{NO_NOTE, NO_REVISION, NO_SECTION},
    },
};

#[derive(Deserialize)]
pub struct Read {
    pub path: NotePath,
    section: Option<String>,
    #[serde(default)]
    offset: usize,
    limit: Option<usize>,
    revision: Option<Digest>,
}

impl Brain {
    pub(super) async fn read(
        &self,
        caller: &Arc<Caller>,
        read: Read,
    ) -> Result<Execution, Failure> {
        let (note, missing) = match read.revision {
            Some(old) => (self.desk().old_note(caller, &read.path, old).await?, NO_REVISION),
            None => {
                let found = self.parts.fetch(std::slice::from_ref(&read.path)).await?.pop();
                (found.flatten().map(|(found, _)| found.note), NO_NOTE)
            }
        };
        let note = note.filter(|note| note.is_visible_to(caller));
        let note = note.ok_or_else(|| Invalid::new(missing))?;
        Ok(off_runtime(move || read.answer(&note)).await??)
    }
}

impl Read {
    fn answer(&self, note: &Note) -> Result<Execution, Invalid> {
        let text = note.text()?;
        let section = match &self.section {
            Some(heading) => Document::new(&note.path, text).outline.section(heading),
            None => Some(0..text.len()),
        };
        let section = slice(text, section.ok_or_else(|| Invalid::new(NO_SECTION))?);
        let wanted = lines(section).skip(self.offset).take(self.limit.unwrap_or(usize::MAX));
        let result = json!({
            "path": note.path,
            "content": wanted.map(|(_, line)| line).collect::<String>(),
            "classification": note.classification,
            "revision": revision(text),
        });
        Ok(Execution::ok(result).touching(vec![(note.path.clone(), note.classification)]))
    }
}
