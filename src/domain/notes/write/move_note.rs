//! Moving notes, and rewriting the links that this would break.

use std::collections::HashSet;

use super::classify_draft::NoteDraft;
use super::denial::{NO_FOLDER, WriteDenial};
use super::plan::{MoveReport, PlannedChange, WritePlan, WrittenNote};
use super::planner::WritePlanner;
use super::request::MoveFolder;
use crate::domain::notes::content::{Note, NoteContent};
use crate::domain::notes::links::{LinkRewriter, LinkTarget, NoteMoves};
use crate::domain::notes::parse::FrontMatter;
use crate::domain::primitives::NotePath;

impl WritePlanner {
    pub(super) fn relocate(&self, folder: Option<&MoveFolder>) -> Result<WritePlan, WriteDenial> {
        let moves = self.moves()?;
        let rewriter =
            LinkRewriter::new(moves.clone(), folder.map(|it| it.path.clone()), &self.targets());
        let (mut changes, mut report) = (Vec::new(), MoveReport::default());
        for (from, (path, classification)) in &moves {
            let rewritten = rewriter.rewrite_links(self.existing(from)?)?;
            let text = checked(self.existing(from)?, rewritten.text)?;
            let note = self.settle(NoteDraft {
                path,
                text,
                declared: None,
                inherited: Some(*classification),
            })?;
            report
                .left
                .extend((!rewritten.is_whole).then(|| (path.to_string(), note.classification)));
            changes.push(PlannedChange { path: from.clone(), note: None });
            changes.push(PlannedChange { path: path.clone(), note: Some(note) });
        }
        let first = changes.iter().find_map(|change| change.note.clone());
        let first = first.ok_or_else(|| WriteDenial::does_not_apply(NO_FOLDER))?;

        let stays =
            |other: &&Note| !moves.contains_key(&other.path) && other.is_visible_to(&self.caller);
        for other in self.working_set.present().filter(stays) {
            let (Ok(before), named) =
                (other.text(), (other.path.to_string(), other.classification))
            else {
                continue;
            };
            let rewritten = rewriter.rewrite_links(other)?;
            let is_changed = rewritten.text != before;
            let is_rewritten =
                is_changed && self.caller.connection().folders.may_write(&other.path);
            if is_rewritten {
                let note = match other.path.is_note() {
                    true => self.succeed(other, checked(other, rewritten.text)?)?,
                    false => Note { content: NoteContent::Text(rewritten.text), ..other.clone() },
                };
                changes.push(PlannedChange { path: other.path.clone(), note: Some(note) });
            }
            match rewritten.is_whole && is_rewritten == is_changed {
                true => report.mended.extend(is_rewritten.then_some(named)),
                false => report.left.push(named),
            }
        }
        report.folder = folder.map(|it| (it.to.to_string(), moves.len()));
        let plan = WritePlan::about(&first, changes)?;
        Ok(WritePlan {
            written: WrittenNote { moved: Some(Box::new(report)), ..plan.written },
            moved_from: moves.into_iter().map(|(from, (to, _))| (to, from)).collect(),
            ..plan
        })
    }

    fn moves(&self) -> Result<NoteMoves, WriteDenial> {
        let (mut moves, mut taken) = (NoteMoves::new(), HashSet::new());
        // Looking a path up in all its spellings is slow, and few are in use.
        let histories =
            self.working_set.histories.iter().filter(|(_, history)| !history.is_empty());
        let used = self
            .working_set
            .present()
            .map(|note| &note.path)
            .chain(histories.map(|(path, _)| path));
        let used = HashSet::<_>::from_iter(used.map(NotePath::key));
        for (from, to) in &self.moving.paths {
            let note = self.existing(from)?;
            let deleted =
                if used.contains(&to.key()) { self.vacant(to, Some(from))? } else { None };
            let inherited = deleted.map_or(note.classification, |it| it.max(note.classification));
            let own = self.policy.classify_write(&self.caller, to, note.text()?, None);
            if !taken.insert(to.key()) {
                return Err(WriteDenial::does_not_apply(
                    "two notes in that folder differ only in letter case; move one of them first",
                ));
            }
            moves.insert(from.clone(), (to.clone(), own.max(inherited)));
        }
        Ok(moves)
    }

    /// The working set is fresher than the index.
    fn targets(&self) -> Vec<LinkTarget> {
        let is_loaded = |known: &LinkTarget| {
            known.path.is_note() && self.working_set.notes.contains_key(&known.path)
        };
        let indexed = self.moving.targets.iter().filter(|known| !is_loaded(known));
        let seen = self
            .working_set
            .present()
            .filter(|it| it.path.is_note() && it.is_visible_to(&self.caller));
        indexed.cloned().chain(seen.map(LinkTarget::of)).collect()
    }
}

fn checked(note: &Note, rewritten: String) -> Result<String, WriteDenial> {
    let is_parsed = |text| FrontMatter::of(text).unparsed().is_none();
    if is_parsed(note.text()?) && !is_parsed(&rewritten) {
        return Err(WriteDenial::does_not_apply(
            "that name would break the front matter of a note that links to it; \
             choose one without quotes, colons or commas",
        ));
    }
    Ok(rewritten)
}
