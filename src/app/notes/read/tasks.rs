use std::sync::Arc;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::reading::NoteReading;
use crate::app::notes::brain::Brain;
use crate::app::notes::error::BrainError;
use crate::domain::identity::Caller;
use crate::domain::notes::parse::{NoteTask, ParsedNote, TaskFilter, TaskState};
use crate::domain::notes::search::{NoteIndexFilter, NoteSummary, SortKey, SortOrder, TaskCursor};
use crate::domain::notes::vault::NamedDay;
use crate::domain::notes::{CurrentNote, ShownNote};
use crate::domain::primitives::{Folder, NotePath};

const DEFAULT_LIMIT: usize = 200;
const NOTES_AT_A_TIME: usize = 24;

#[derive(Deserialize)]
pub struct TasksArguments {
    state: Option<TaskState>,
    #[serde(default)]
    folder: Folder,
    #[serde(default)]
    tags: Vec<String>,
    due_before: Option<NamedDay>,
    cursor: Option<TaskCursor>,
    limit: Option<usize>,
}

#[derive(Serialize)]
struct ListedTask {
    path: NotePath,
    #[serde(flatten)]
    task: NoteTask,
}

impl Brain {
    pub async fn tasks(
        &self,
        caller: &Arc<Caller>,
        asked: TasksArguments,
    ) -> Result<NoteReading, BrainError> {
        let due_before: Option<Date> =
            asked.due_before.map(|day| day.date(&self.backends.local_time()));
        let filter = TaskFilter { state: asked.state, due_before };
        let finder = self.finder(caller).await?;
        let excluded = self.backends.settings().await?.excluded_from_tasks(&asked.folder);
        let selection =
            NoteIndexFilter::visible_to(caller).below(&asked.folder).tagged(&asked.tags);
        let (limit, from) =
            (asked.limit.unwrap_or(DEFAULT_LIMIT), asked.cursor.as_ref().map(|it| it.path.clone()));
        let is_wanted = move |note: &NoteSummary, _: &SortKey| {
            note.tasks.iter().any(|it| filter.admits(it))
                && Some(&note.path) >= from.as_ref()
                && !excluded.contains(&note.path)
        };
        let mut candidates = self.candidates(&selection, SortOrder::Path, is_wanted).await?;
        let read = Arc::new(move |CurrentNote { note, .. }: &CurrentNote| {
            let passed =
                asked.cursor.as_ref().filter(|it| it.path == note.path).map_or(0, |it| it.line);
            let tasks =
                ParsedNote::new(&note.path, note.text().ok()?).tasks(&asked.tags).into_iter();
            let tasks = tasks.filter(|task| task.line > passed && filter.admits(&task.progress));
            Some((ShownNote::of(note), Vec::from_iter(tasks.take(limit + 1))))
        });

        let (mut tasks, mut shown) = (Vec::new(), Vec::new());
        while let Some(places) = candidates.take(NOTES_AT_A_TIME).filter(|_| tasks.len() <= limit) {
            let (paths, read) =
                (Vec::from_iter(places.into_iter().map(|it| it.path)), read.clone());
            for (note, own) in finder.among(&paths, move |found| read(found)).await? {
                let (path, is_shown) = (note.path.clone(), tasks.len() < limit && !own.is_empty());
                tasks.extend(own.into_iter().map(|task| ListedTask { path: path.clone(), task }));
                shown.extend(is_shown.then_some(note));
            }
        }
        let is_cut = tasks.len() > limit;
        tasks.truncate(limit);
        let result = match tasks.last().filter(|_| is_cut) {
            Some(ListedTask { path, task }) => {
                json!({"tasks": tasks, "next_cursor": TaskCursor { path: path.clone(), line: task.line }})
            }
            None => json!({"tasks": tasks}),
        };
        Ok(NoteReading { result, shown })
    }
}
