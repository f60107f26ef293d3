//! A note's headings, or the folders, tags and properties of the whole brain.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::reading::NoteReading;
use crate::app::notes::backends::off_runtime;
use crate::app::notes::brain::Brain;
use crate::app::notes::error::BrainError;
use crate::app::notes::finder::NOT_INDEXED;
use crate::domain::identity::Caller;
use crate::domain::notes::links::NoteReference;
use crate::domain::notes::parse::{Heading, ParsedNote, line_numbers};
use crate::domain::notes::search::{
    NO_CURSOR, NoteIndexFilter, NoteSummary, StoredSummary, VaultOverview,
};
use crate::domain::notes::{CurrentNote, Note, ShownNote};
use crate::domain::primitives::{Folder, Invalid, NotePath};

const DEFAULT_NAMES: usize = 100;
const DEFAULT_HEADINGS: usize = 500;
const ATTEMPTS: usize = 5;

#[derive(Deserialize)]
pub struct OutlineArguments {
    pub path: Option<NoteReference>,
    #[serde(default)]
    folder: Folder,
    cursor: Option<String>,
    limit: Option<usize>,
}

/// The notes that were read for this call. `None` is one that is gone or hidden.
type FreshNotes = HashMap<NotePath, Option<(Arc<NoteSummary>, ShownNote)>>;

impl Brain {
    pub async fn outline(
        &self,
        caller: &Arc<Caller>,
        asked: OutlineArguments,
        by_name: bool,
    ) -> Result<NoteReading, BrainError> {
        let start = asked
            .cursor
            .map_or(Ok(0), |it| it.parse::<u32>())
            .map_err(|_| Invalid::new(NO_CURSOR))? as usize;
        let places = |usual| start..start + asked.limit.unwrap_or(usual);
        let Some(reference) = &asked.path else {
            return self.overview(caller, asked.folder, places(DEFAULT_NAMES)).await;
        };
        let (note, places) =
            (self.note(caller, reference, None, by_name).await?, places(DEFAULT_HEADINGS));
        Ok(off_runtime(move || headings(&note, places)).await??)
    }

    /// The counts are the index's, corrected for the notes that it lags on. No name is shown until a
    /// visible note that has it was read.
    async fn overview(
        &self,
        caller: &Arc<Caller>,
        folder: Folder,
        places: Range<usize>,
    ) -> Result<NoteReading, BrainError> {
        let finder = self.finder(caller).await?;
        let mut unread = self.indexer.lagging().await?.ok_or_else(|| Invalid::new(NOT_INDEXED))?;
        unread.retain(|path| folder.contains(path));
        let excluded = self.backends.settings().await?.excluded_below(&folder);
        let selection = NoteIndexFilter::visible_to(caller).below(&folder);
        let indexed = self.summaries.of(&*self.backends.index, &selection).await?;
        let mut notes = Vec::from_iter(indexed.into_iter().map(|(_, note)| note));
        let (mut fresh, mut counted) = (FreshNotes::new(), None::<VaultOverview>);
        for _ in 0..ATTEMPTS {
            let found = finder.among(&unread, summarize).await?.into_iter();
            fresh.extend(unread.drain(..).map(|path| (path, None)));
            fresh.extend(found.map(|it| (it.0.path.clone(), Some(it))));
            let (excluded, places) = (excluded.clone(), places.clone());
            let overview;
            (notes, fresh, overview) = off_runtime(move || {
                let is_as_indexed = correct(&mut notes, &fresh);
                notes.retain(|note| !excluded.contains(&note.path));
                let overview = counted
                    .filter(|_| is_as_indexed)
                    .unwrap_or_else(|| VaultOverview::of(&notes, places));
                (notes, fresh, overview)
            })
            .await?;
            unread
                .extend(overview.examples.iter().filter(|path| !fresh.contains_key(path)).cloned());
            if unread.is_empty() {
                let shown =
                    overview.examples.iter().filter_map(|path| Some(fresh.remove(path)??.1));
                return Ok(NoteReading {
                    shown: shown.collect(),
                    result: paged(json!(overview), overview.next_place),
                });
            }
            counted = Some(overview);
        }
        Err(Invalid::new(NOT_INDEXED).into())
    }
}

fn summarize(
    CurrentNote { note, modified }: &CurrentNote,
) -> Option<(Arc<NoteSummary>, ShownNote)> {
    let parsed = ParsedNote::new(&note.path, note.text().unwrap_or_default());
    Some((
        StoredSummary::of(note, &parsed).at(note.path.clone(), *modified).into(),
        ShownNote::of(note),
    ))
}

/// Puts what was read in place of what was indexed. True if that changed nothing.
fn correct(notes: &mut Vec<Arc<NoteSummary>>, fresh: &FreshNotes) -> bool {
    let mut old = Vec::from_iter(notes.extract_if(.., |note| fresh.contains_key(&note.path)));
    let mut new = Vec::from_iter(fresh.values().flatten().map(|(note, _)| note.clone()));
    [&mut old, &mut new].into_iter().for_each(|all| all.sort_by(|a, b| a.path.cmp(&b.path)));
    let is_same = old == new;
    notes.extend(new);
    is_same
}

fn headings(note: &Note, places: Range<usize>) -> Result<NoteReading, Invalid> {
    let text = note.text()?;
    let (all, mut line_at) =
        (ParsedNote::new(&note.path, text).outline.headings, line_numbers(text));
    let describe = |it: &Heading| json!({"level": it.level, "text": it.written(text), "line": line_at(it.span.start)});
    let page = Vec::from_iter(all.iter().skip(places.start).take(places.len()).map(describe));
    let result = json!({"path": note.path, "headings": page});
    Ok(NoteReading {
        result: paged(result, Some(places.end).filter(|end| *end < all.len())),
        shown: vec![ShownNote::of(note)],
    })
}

fn paged(mut result: Value, next_place: Option<usize>) -> Value {
    if let (Some(members), Some(next)) = (result.as_object_mut(), next_place) {
        members.insert("next_cursor".to_owned(), next.to_string().into());
    }
    result
}
