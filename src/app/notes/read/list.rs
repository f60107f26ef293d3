use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::reading::NoteReading;
use crate::app::notes::brain::Brain;
use crate::app::notes::error::BrainError;
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::notes::parse::ParsedNote;
use crate::domain::notes::search::{ListCursor, NoteIndexFilter, SortOrder};
use crate::domain::notes::{CurrentNote, ShownNote};
use crate::domain::primitives::{Folder, NotePath, Time};

const DEFAULT_LIMIT: u32 = 100;

#[derive(Deserialize)]
pub struct ListArguments {
    #[serde(default)]
    folder: Folder,
    #[serde(default)]
    sort: SortOrder,
    cursor: Option<ListCursor>,
    limit: Option<u32>,
}

#[derive(Serialize)]
struct ListedNote {
    path: NotePath,
    title: String,
    classification: Classification,
    modified: Time,
    #[serde(skip)]
    shown: ShownNote,
}

impl Brain {
    pub async fn list(
        &self,
        caller: &Arc<Caller>,
        list: ListArguments,
    ) -> Result<NoteReading, BrainError> {
        let mut after = list.cursor.map(|cursor| cursor.place_in(list.sort)).transpose()?;
        let finder = self.finder(caller).await?;
        let selection = NoteIndexFilter::visible_to(caller).below(&list.folder);
        let limit = list.limit.unwrap_or(DEFAULT_LIMIT);
        let (mut page, page_size) = (Vec::new(), limit as usize);
        // Only a visible note beyond the page shows that there is another page.
        while page.len() <= page_size {
            let places =
                self.backends.index.list(&selection, list.sort, after.as_ref(), limit + 1).await?;
            let paths: Vec<_> = places.iter().map(|place| place.path.clone()).collect();
            let mut visible = finder
                .among(&paths, |found| Some(ListedNote::of(found)))
                .await?
                .into_iter()
                .peekable();
            for place in &places {
                page.extend(
                    visible
                        .next_if(|note| note.path == place.path)
                        .map(|note| (place.clone(), note)),
                );
            }
            if places.len() <= page_size {
                break;
            }
            after = places.into_iter().last();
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
    fn of(CurrentNote { note, modified }: &CurrentNote) -> Self {
        let title = ParsedNote::new(&note.path, note.text().unwrap_or_default()).title();
        Self {
            path: note.path.clone(),
            title,
            classification: note.classification,
            modified: *modified,
            shown: ShownNote::of(note),
        }
    }
}
