//! Loading what a move bears on: the notes that move, and the notes, canvases and bases that link to them.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::transaction::NoteWriteTransaction;
use crate::app::notes::backends::{NOTES_PER_READ, off_runtime};
use crate::app::notes::error::BrainError;
use crate::app::notes::finder::{NOT_INDEXED, NoteFinder};
use crate::domain::identity::Caller;
use crate::domain::notes::links::{LinkRewriter, LinkTarget, distinct_links};
use crate::domain::notes::search::{NoteIndexFilter, SortOrder};
use crate::domain::notes::write::{MoveContext, MoveFolder, MoveNote, NoteWrite};
use crate::domain::notes::{CurrentNote, Note};
use crate::domain::primitives::{Invalid, NotePath, key_of};
use crate::ports::notes::NoteStore;

/// The most notes that one move takes, and the most other files whose links it mends.
const MAX_FILES: usize = 500;
const MAX_MIB: usize = 16;

impl NoteWriteTransaction {
    pub(super) async fn open_move(
        &mut self,
        caller: &Arc<Caller>,
        write: &NoteWrite,
    ) -> Result<MoveContext, BrainError> {
        let (paths, folder) = match write {
            NoteWrite::Move(MoveNote { path, to }) => (vec![(path.clone(), to.clone())], None),
            NoteWrite::MoveFolder(asked) => {
                (self.paths_below(caller, asked).await?, Some(asked.path.clone()))
            }
            _ => return Ok(MoveContext::default()),
        };
        let (sources, destinations): (Vec<_>, Vec<_>) = paths.iter().cloned().unzip();
        self.open(&sources).await?;
        let moving = Vec::from_iter(
            sources.iter().filter_map(|it| self.working_set.visible(caller, it)).cloned(),
        );
        if moving.is_empty() {
            return Ok(MoveContext { paths, ..MoveContext::default() });
        }
        self.open(&destinations).await?;
        self.open_spellings(&destinations).await?;
        let finder = NoteFinder::new(&self.backends, &self.indexer, caller).await?;
        let own = Vec::from_iter(moving.iter().map(LinkTarget::of));
        let arriving = destinations.iter().map(|to| key_of(to.stem()));
        let mut names = Vec::from_iter(own.iter().flat_map(|it| it.names.clone()).chain(arriving));
        names.extend(folder.as_ref().and_then(|it| it.key().rsplit('/').next().map(str::to_owned)));
        let mut linked = off_runtime(move || linked_names(&moving)).await??;
        linked.extend(names.iter().cloned());
        let mut targets = finder.named(&linked).await?;

        let moves = own.iter().filter_map(|it| {
            let (from, to) = paths.iter().find(|(from, _)| *from == it.path)?;
            Some((from.clone(), (to.clone(), it.classification)))
        });
        let rewriter =
            LinkRewriter::new(moves.collect(), folder, &[targets.clone(), own.clone()].concat());
        let affected = Arc::new(move |file: &Note| {
            let is_affected = !sources.contains(&file.path) && rewriter.affects(file);
            is_affected.then(|| (file.path.clone(), file.text().map_or(0, str::len)))
        });
        let (attachments, shared) =
            (self.backends.store.list_attachments().await?, affected.clone());
        let mut linking = finder.linking(&names, move |note| shared(note)).await?;
        let canvases =
            attachments.iter().filter(|it| ["canvas", "base"].contains(&it.extension().as_str()));
        let mut canvases =
            finder.among(&Vec::from_iter(canvases.cloned()), move |it| affected(&it.note)).await?;

        let is_wanted = |path: &NotePath| {
            linked.contains(&key_of(path.file_name())) || canvases.iter().any(|it| it.0 == *path)
        };
        let attachments = self
            .backends
            .visible_attachments(&self.indexer, caller, attachments, is_wanted)
            .await?;
        canvases.retain(|(path, _)| attachments.iter().any(|it| it.path == *path));
        linking.extend(canvases);
        self.open(&within_limits(linking, "link to it; ask the user to move it in their editor")?)
            .await?;
        for LinkTarget { path, classification, .. } in &attachments {
            self.found.raise(path, *classification);
            self.working_set.raise(path, *classification);
        }
        targets.extend(attachments);
        Ok(MoveContext { paths, targets })
    }

    /// Each visible note below the folder, and where it would go.
    async fn paths_below(
        &self,
        caller: &Arc<Caller>,
        MoveFolder { path: folder, to }: &MoveFolder,
    ) -> Result<Vec<(NotePath, NotePath)>, BrainError> {
        let finder = NoteFinder::new(&self.backends, &self.indexer, caller).await?;
        let lagging = self.indexer.lagging().await?.ok_or_else(|| Invalid::new(NOT_INDEXED))?;
        let selection = NoteIndexFilter::visible_to(caller).below(folder);
        let indexed = self.backends.index.list(&selection, SortOrder::Path, None, u32::MAX).await?;
        let known = indexed
            .into_iter()
            .map(|it| it.path)
            .chain(lagging)
            .chain(self.working_set.notes.keys().cloned());
        let known =
            BTreeSet::from_iter(known.filter(|path| path.is_note() && folder.contains(path)));
        let (loaded, unread): (Vec<_>, Vec<_>) =
            known.into_iter().partition(|it| self.working_set.notes.contains_key(it));

        let size = |note: &Note| (note.path.clone(), note.text().map_or(0, str::len));
        let mut notes = Vec::from_iter(
            loaded.iter().filter_map(|it| self.working_set.visible(caller, it)).map(size),
        );
        for paths in unread.chunks(NOTES_PER_READ) {
            if notes.len() <= MAX_FILES {
                notes.extend(
                    finder.among(paths, move |it: &CurrentNote| Some(size(&it.note))).await?,
                );
            }
        }
        let notes = within_limits(notes, "are in that folder; move a part at a time")?.into_iter();
        let moves: Result<Vec<_>, Invalid> =
            notes.map(|from| Ok((folder.relocate(&from, to)?, from))).collect();
        Ok(moves?
            .into_iter()
            .filter(|(to, from)| to != from)
            .map(|(to, from)| (from, to))
            .collect())
    }
}

fn linked_names(notes: &[Note]) -> Result<BTreeSet<String>, Invalid> {
    let mut names = BTreeSet::new();
    for note in notes {
        names.extend(
            distinct_links(note.text().unwrap_or_default())?.iter().map(|link| link.name()),
        );
    }
    Ok(names)
}

fn within_limits(files: Vec<(NotePath, usize)>, advice: &str) -> Result<Vec<NotePath>, Invalid> {
    let (paths, bytes): (Vec<_>, Vec<_>) = files.into_iter().unzip();
    if paths.len() > MAX_FILES || bytes.iter().sum::<usize>() > MAX_MIB << 20 {
        return Err(Invalid(format!(
            "over {MAX_FILES} notes, or over {MAX_MIB} MiB of them, {advice}"
        )));
    }
    Ok(paths)
}
