use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::reading::NoteReading;
use crate::app::notes::brain::Brain;
use crate::app::notes::error::BrainError;
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::notes::parse::{ParsedNote, Properties};
use crate::domain::notes::search::{
    ListCursor, NoteIndexFilter, NoteSummary, PropertyFilter, SortKey, SortOrder,
};
use crate::domain::notes::{CurrentNote, ShownNote};
use crate::domain::primitives::{Folder, NotePath, Time, normalize, to_text};

const DEFAULT_LIMIT: usize = 100;
const MAX_VALUE_BYTES: usize = 2000;
const TOO_LONG: &str = "(too long for a list; read the note)";

#[derive(Deserialize)]
pub struct ListArguments {
    #[serde(default)]
    folder: Folder,
    #[serde(default)]
    sort: SortOrder,
    cursor: Option<ListCursor>,
    limit: Option<usize>,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default, rename = "where")]
    filter: PropertyFilter,
    #[serde(default)]
    properties: Vec<String>,
}

#[derive(Serialize)]
struct ListedNote {
    path: NotePath,
    title: String,
    classification: Classification,
    modified: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    properties: Option<Properties>,
    #[serde(skip)]
    shown: ShownNote,
}

impl Brain {
    pub async fn list(
        &self,
        caller: &Arc<Caller>,
        mut list: ListArguments,
    ) -> Result<NoteReading, BrainError> {
        let after = list.cursor.take().map(|cursor| cursor.place_in(list.sort)).transpose()?;
        let finder = self.finder(caller).await?;
        let excluded = self.backends.settings().await?.excluded_below(&list.folder);
        let selection = NoteIndexFilter::visible_to(caller).below(&list.folder).tagged(&list.tags);
        let (page_size, filter, list) =
            (list.limit.unwrap_or(DEFAULT_LIMIT), list.filter.clone(), Arc::new(list));
        let is_wanted = move |note: &NoteSummary, place: &SortKey| {
            Some(place) > after.as_ref()
                && filter.may_admit(|key| note.values(key))
                && !excluded.contains(&note.path)
        };
        let (mut candidates, mut page) =
            (self.candidates(&selection, list.sort, is_wanted).await?, Vec::new());
        // Only a visible note beyond the page shows that there is another page.
        while let Some(places) = candidates.take((page_size + 1).saturating_sub(page.len())) {
            let (paths, asked) =
                (Vec::from_iter(places.iter().map(|it| it.path.clone())), list.clone());
            let visible = finder.among(&paths, move |found| ListedNote::of(found, &asked)).await?;
            let mut visible = visible.into_iter().peekable();
            for place in places {
                page.extend(
                    visible.next_if(|note| note.path == place.path).map(|note| (place, note)),
                );
            }
        }
        let has_more = page.len() > page_size;
        let (places, notes): (Vec<_>, Vec<_>) = page.into_iter().take(page_size).unzip();
        let result = match places.last().filter(|_| has_more) {
            Some(last) => {
                json!({"notes": notes, "next_cursor": ListCursor::new(list.sort, last.clone())})
            }
            None => json!({"notes": notes}),
        };
        Ok(NoteReading { result, shown: notes.into_iter().map(|note| note.shown).collect() })
    }
}

impl ListedNote {
    fn of(CurrentNote { note, modified }: &CurrentNote, asked: &ListArguments) -> Option<Self> {
        let parsed = ParsedNote::new(&note.path, note.text().unwrap_or_default());
        let value = |key: &String| {
            let value = parsed.front_matter.values(&normalize(key)).next()?.clone();
            let is_short = to_text(&value).len() <= MAX_VALUE_BYTES;
            Some((key.clone(), if is_short { value } else { TOO_LONG.into() }))
        };
        asked.filter.admits(&parsed).then(|| Self {
            path: note.path.clone(),
            title: parsed.title(),
            classification: note.classification,
            modified: *modified,
            properties: (!asked.properties.is_empty())
                .then(|| asked.properties.iter().filter_map(value).collect()),
            shown: ShownNote::of(note),
        })
    }
}
