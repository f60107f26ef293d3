use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Brain, Failure};
use crate::domain::{
    caller::Caller,
    classification::Classification,
    execution::Execution,
    note::{
        document::Document,
        history::Current,
        listing::{Cursor, Sort},
        path::{Folder, NotePath},
        rank::Selection,
    },
    time::Time,
};

const DEFAULT_LIMIT: u32 = 100;

#[derive(Deserialize)]
pub struct List {
    #[serde(default)]
    folder: Folder,
    #[serde(default)]
    sort: Sort,
    cursor: Option<Cursor>,
    limit: Option<u32>,
}

#[derive(Serialize)]
struct Listed {
    path: NotePath,
    title: String,
    classification: Classification,
    modified: Time,
}

impl Brain {
    pub(super) async fn list(
        &self,
        caller: &Arc<Caller>,
        list: List,
    ) -> Result<Execution, Failure> {
        let mut after = list.cursor.map(|cursor| cursor.place_in(list.sort)).transpose()?;
        let finder = self.finder(caller).await?;
        let selection = Selection::visible_to(caller).below(&list.folder);
        let limit = list.limit.unwrap_or(DEFAULT_LIMIT);
        let (mut page, room) = (Vec::new(), limit as usize);
        // Only a visible note beyond the page shows that there is another page.
        while page.len() <= room {
            let places =
                self.parts.index.list(&selection, list.sort, after.as_ref(), limit + 1).await?;
            let paths: Vec<_> = places.iter().map(|place| place.path.clone()).collect();
            let mut visible =
                finder.among(&paths, |found| Some(Listed::of(found))).await?.into_iter().peekable();
            for place in &places {
                page.extend(
                    visible
                        .next_if(|note| note.path == place.path)
                        .map(|note| (place.clone(), note)),
                );
            }
            if places.len() <= room {
                break;
            }
            after = places.into_iter().last();
        }
        let has_more = page.len() > room;
        let (places, notes): (Vec<_>, Vec<_>) = page.into_iter().take(room).unzip();
        let result = match places.last().filter(|_| has_more) {
            Some(last) => {
                json!({"notes": notes, "next_cursor": Cursor::new(list.sort, last.clone())})
            }
            None => json!({"notes": notes}),
        };
        let shown = notes.into_iter().map(|note| (note.path, note.classification));
        Ok(Execution::ok(result).touching(shown.collect()))
    }
}

impl Listed {
    fn of(Current { note, modified }: &Current) -> Self {
        let title = Document::new(&note.path, note.text().unwrap_or_default()).title();
        Self {
            path: note.path.clone(),
            title,
            classification: note.classification,
            modified: *modified,
        }
    }
}
