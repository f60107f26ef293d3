//! Moving a note, and rewriting the links to it.

use super::classify_draft::NoteDraft;
use super::denial::WriteDenial;
use super::plan::{PlannedChange, WritePlan};
use super::planner::WritePlanner;
use super::request::MoveNote;
use crate::domain::notes::content::Note;
use crate::domain::notes::links::{LinkRewriter, LinkTarget};
use crate::domain::notes::parse::FrontMatter;

impl WritePlanner {
    pub(super) fn relocate(
        &self,
        MoveNote { path, to }: &MoveNote,
    ) -> Result<WritePlan, WriteDenial> {
        let note = self.existing(path)?;
        let inherited = self.vacant(to, Some(path))?.max(Some(note.classification));
        let rewriter = LinkRewriter::new(note, to, &self.targets());
        let text = rewriter.rewrite_links(note)?;
        let moved = self.settle(NoteDraft { path: to, text, declared: None, inherited })?;
        let may_rewrite = |other: &&Note| {
            other.path != *path
                && other.is_visible_to(&self.caller)
                && other.may_be_rewritten(&self.caller, moved.classification)
                && other.text().is_ok()
        };
        let mut rewritten = Vec::new();
        for other in self.working_set.present().filter(may_rewrite) {
            rewritten.extend(self.rewritten(other, rewriter.rewrite_links(other)?)?);
        }
        let arrivals = [moved.clone()].into_iter().chain(rewritten);
        let arrivals =
            arrivals.map(|note| PlannedChange { path: note.path.clone(), note: Some(note) });
        let changes =
            [PlannedChange { path: path.clone(), note: None }].into_iter().chain(arrivals);
        Ok(WritePlan {
            moved_from: Some(path.clone()),
            ..WritePlan::about(&moved, changes.collect())?
        })
    }

    /// The working set is fresher than the index.
    fn targets(&self) -> Vec<LinkTarget> {
        let indexed =
            self.targets.iter().filter(|known| !self.working_set.notes.contains_key(&known.path));
        let seen = self.working_set.present().filter(|note| note.is_visible_to(&self.caller));
        indexed.cloned().chain(seen.map(LinkTarget::of)).collect()
    }

    fn rewritten(&self, note: &Note, text: String) -> Result<Option<Note>, WriteDenial> {
        let (before, is_parsed) = (note.text()?, |text| FrontMatter::of(text).unparsed().is_none());
        if text == before {
            return Ok(None);
        } else if is_parsed(before) && !is_parsed(&text) {
            return Err(WriteDenial::does_not_apply(
                "that name would break the front matter of a note that links to it; \
                 choose one without quotes, colons or commas",
            ));
        }
        self.succeed(note, text).map(Some)
    }
}
