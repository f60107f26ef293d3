//! A note's headings, or the folders, tags and properties of the whole brain.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::reading::NoteReading;
use crate::app::notes::backends::off_runtime;
use crate::app::notes::brain::Brain;
use crate::app::notes::error::BrainError;
use crate::app::notes::finder::{NOT_INDEXED, NoteFinder};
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
type FreshNotes = BTreeMap<NotePath, Option<(Arc<NoteSummary>, ShownNote)>>;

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
        let mut lagging = self.indexer.lagging().await?.ok_or_else(|| Invalid::new(NOT_INDEXED))?;
        lagging.retain(|path| folder.contains(path));
        let excluded = self.backends.settings().await?.excluded_below(&folder);
        let selection = NoteIndexFilter::visible_to(caller).below(&folder);
        let indexed = self.summaries.of(&*self.backends.index, &selection).await?;
        let mut notes = Vec::from_iter(indexed.into_iter().map(|(_, note)| note));
        let mut corrections = read_fresh(&finder, lagging).await?;
        for _ in 0..ATTEMPTS {
            let (excluded, places) = (excluded.clone(), places.clone());
            let overview;
            (notes, overview) = off_runtime(move || {
                notes.retain(|note| !corrections.contains_key(&note.path));
                notes.extend(corrections.into_values().flatten().map(|(note, _)| note));
                notes.retain(|note| !excluded.contains(&note.path));
                let overview = VaultOverview::of(&notes, places);
                (notes, overview)
            })
            .await?;
            corrections = read_fresh(&finder, overview.examples.keys().cloned().collect()).await?;
            let fresh = corrections.values().map(|read| read.as_ref().map(|(note, _)| note));
            if fresh.eq(overview.examples.values().map(Some)) {
                let shown = corrections.into_values().flatten().map(|(_, shown)| shown).collect();
                return Ok(NoteReading {
                    shown,
                    result: paged(json!(overview), overview.next_place),
                });
            }
        }
        Err(Invalid::new(NOT_INDEXED).into())
    }
}

async fn read_fresh(finder: &NoteFinder, paths: Vec<NotePath>) -> Result<FreshNotes, BrainError> {
    let summarize = |CurrentNote { note, modified }: &CurrentNote| {
        let parsed = ParsedNote::new(&note.path, note.text().unwrap_or_default());
        let summary = StoredSummary::of(note, &parsed).at(note.path.clone(), *modified);
        Some((note.path.clone(), Some((Arc::new(summary), ShownNote::of(note)))))
    };
    let found = finder.among(&paths, summarize).await?;
    let mut fresh = FreshNotes::from_iter(paths.into_iter().map(|path| (path, None)));
    fresh.extend(found);
    Ok(fresh)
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
