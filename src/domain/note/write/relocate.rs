//! Moving a note, and mending the links to it.

use super::{Change, Denial, Plan, Planner, labelling::Draft, request::Move};
use crate::domain::note::{
    front_matter::FrontMatter,
    link::{mend::Mender, resolve::Target},
    policy::Note,
};

impl Planner {
    pub(super) fn relocate(&self, Move { path, to }: &Move) -> Result<Plan, Denial> {
        let note = self.existing(path)?;
        let inherited = self.vacant(to, Some(path))?.max(Some(note.classification));
        let mender = Mender::new(note, to, &self.targets());
        let text = mender.mend(note)?;
        let moved = self.settle(Draft { path: to, text, declared: None, inherited })?;
        let may_mend = |other: &&Note| {
            other.path != *path
                && other.is_visible_to(&self.caller)
                && other.may_be_mended(&self.caller, moved.classification)
                && other.text().is_ok()
        };
        let mut mended = Vec::new();
        for other in self.scene.present().filter(may_mend) {
            mended.extend(self.mended(other, mender.mend(other)?)?);
        }
        let arrivals = [moved.clone()].into_iter().chain(mended);
        let arrivals = arrivals.map(|note| Change { path: note.path.clone(), note: Some(note) });
        let changes = [Change { path: path.clone(), note: None }].into_iter().chain(arrivals);
        Ok(Plan { moved_from: Some(path.clone()), ..Plan::about(&moved, changes.collect())? })
    }

    /// The scene is fresher than the index.
    fn targets(&self) -> Vec<Target> {
        let indexed =
            self.targets.iter().filter(|known| !self.scene.notes.contains_key(&known.path));
        let seen = self.scene.present().filter(|note| note.is_visible_to(&self.caller));
        indexed.cloned().chain(seen.map(Target::of)).collect()
    }

    fn mended(&self, note: &Note, text: String) -> Result<Option<Note>, Denial> {
        let (before, is_parsed) = (note.text()?, |text| FrontMatter::of(text).unparsed().is_none());
        if text == before {
            return Ok(None);
        } else if is_parsed(before) && !is_parsed(&text) {
            return Err(Denial::unfit(
                "that name would break the front matter of a note that links to it; \
                 choose one without quotes, colons or commas",
            ));
        }
        self.succeed(note, text).map(Some)
    }
}
