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
    },
};

const NO_NOTE: &str = "there is no note at that path; find the exact path with brain_query";
const NO_SECTION: &str =
    "the note has no such heading; read it without `section` to see its headings";
const NO_REVISION: &str =
    "that is not the note's current revision; read it without `revision` to get the current one";

#[derive(Deserialize)]
pub struct Read {
    path: NotePath,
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
        let stored = self.parts.store.read(std::slice::from_ref(&read.path)).await?.pop().flatten();
        let (parts, caller) = (self.parts.clone(), caller.clone());
        let answer = off_runtime(move || {
            let note = stored.map(|note| parts.policy.classify(read.path.clone(), note.content));
            let visible = note.filter(|note| note.is_visible_to(&caller));
            read.answer(&visible.ok_or_else(|| Invalid::new(NO_NOTE))?)
        });
        Ok(answer.await??)
    }
}

impl Read {
    fn answer(&self, note: &Note) -> Result<Execution, Invalid> {
        let text = note.text()?;
        let revision = revision(text);
        if self.revision.is_some_and(|wanted| wanted != revision) {
            return Err(Invalid::new(NO_REVISION));
        }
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
            "revision": revision,
        });
        Ok(Execution::ok(result).touching(vec![(note.path.clone(), note.classification)]))
    }
}
