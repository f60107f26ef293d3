//! Checkboxes in lists, with their due dates as the Tasks and Dataview plugins write them.

use std::collections::HashSet;
use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::lines::{line_numbers, slice};
use super::parsed_note::ParsedNote;
use super::tags::{tag_key, tag_with_parents};

const MAX_TEXT_CHARACTERS: usize = 1000;
/// The Tasks plugin takes every other mark, such as `/` for "in progress", as not done.
const DONE_MARKS: [char; 3] = ['x', 'X', '-'];

#[derive(Debug, PartialEq, Serialize)]
pub struct NoteTask {
    pub line: usize,
    pub text: String,
    #[serde(flatten)]
    pub progress: TaskProgress,
    /// What stands between the brackets, unless that is a space or an `x`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mark: Option<char>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct TaskProgress {
    pub done: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Date>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Open,
    Done,
}

#[derive(Clone, Copy)]
pub struct TaskFilter {
    pub state: Option<TaskState>,
    pub due_before: Option<Date>,
}

impl TaskFilter {
    pub fn admits(&self, task: &TaskProgress) -> bool {
        self.state.is_none_or(|state| task.done == (state == TaskState::Done))
            && self.due_before.is_none_or(|bound| task.due.is_some_and(|due| due < bound))
    }
}

impl ParsedNote<'_> {
    /// Those that have all of these tags. A task has its own, and the note's that are on no task.
    pub fn tasks(&self, tags: &[String]) -> Vec<NoteTask> {
        let (spans, inline) = (&self.outline.tasks, &self.outline.tags);
        let is_on_a_task = |at: usize| {
            spans.get(spans.partition_point(|it| it.end <= at)).is_some_and(|it| it.start <= at)
        };
        let mut wanted = Vec::from_iter(tags.iter().map(|tag| tag_key(tag)));
        if !wanted.is_empty() {
            let (listed, shared) =
                (self.listed_tags(), inline.iter().filter(|it| !is_on_a_task(it.0)));
            let shared = keys(listed.iter().chain(shared.map(|(_, tag)| tag)));
            wanted.retain(|tag| !shared.contains(tag));
        }
        let mut line_at = line_numbers(self.text);
        let tasks = spans.iter().filter_map(|span| {
            let from = inline.partition_point(|(at, _)| *at < span.start);
            let own = inline.get(from..)?.iter().take_while(|(at, _)| *at < span.end);
            let own = keys(own.map(|(_, tag)| tag).filter(|_| !wanted.is_empty()));
            let mut rest = slice(self.text, span.clone()).chars();
            let (mark, text) = (rest.nth(1)?, rest.as_str().get(1..)?.trim());
            (!text.is_empty() && wanted.iter().all(|tag| own.contains(tag))).then(|| NoteTask {
                line: line_at(span.start),
                text: shortened(text),
                progress: TaskProgress { done: DONE_MARKS.contains(&mark), due: due_in(text) },
                mark: Some(mark).filter(|mark| !" xX".contains(*mark)),
            })
        });
        tasks.collect()
    }
}

fn keys<'a>(tags: impl Iterator<Item = &'a String>) -> HashSet<String> {
    tags.flat_map(|tag| tag_with_parents(tag)).map(tag_key).collect()
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(MAX_TEXT_CHARACTERS) {
        Some((at, _)) => format!("{}…", slice(text, 0..at)),
        None => text.to_owned(),
    }
}

fn due_in(text: &str) -> Option<Date> {
    static DUE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let label = r"[📅📆🗓]\x{FE0F}?|(?:^|[\[(\s])(?i:due)\s*::";
        Regex::new(&format!(r"(?:{label})\s*(?:\[\[)?([0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}})")).ok()
    });
    DUE.as_ref()?.captures(text)?.get(1)?.as_str().parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tasks(text: &str, tags: &[&str]) -> Vec<NoteTask> {
        let tags = Vec::from_iter(tags.iter().map(ToString::to_string));
        ParsedNote::new(&"a.md".parse().unwrap(), text).tasks(&tags)
    }

    #[test]
    fn tasks_are_read_from_every_kind_of_list_with_each_spelling_of_a_due_date() {
        let note = "\u{feff}---\na: 1\n---\n- [ ] One 📅 2027-01-05\n\t* [x] Two [due:: 2027-01-06]\n\n\
            > [!todo]\n> 1. [/] Three (Due:: [[2027-01-07]])\n\n+ [-] Four 🗓️2027-02-30 ⏳ 2027-01-01\n\
            - [ ] \n- [link](a.md)\n- [[a]] b\n\n```\n- [ ] code\n```\n[ ] prose\n";
        for ending in ["\n", "\r\n", "\r"] {
            assert_eq!(
                json!(tasks(&note.replace('\n', ending), &[])),
                json!([
                    {"line": 4, "text": "One 📅 2027-01-05", "done": false, "due": "2027-01-05"},
                    {"line": 5, "text": "Two [due:: 2027-01-06]", "done": true, "due": "2027-01-06"},
                    {"line": 8, "text": "Three (Due:: [[2027-01-07]])", "done": false, "due": "2027-01-07", "mark": "/"},
                    {"line": 10, "text": "Four 🗓️2027-02-30 ⏳ 2027-01-01", "done": true, "mark": "-"},
                ])
            );
        }
    }

    #[test]
    fn a_task_has_its_own_tags_and_the_notes_but_not_those_of_other_tasks() {
        let note = "---\ntags: [home]\n---\n#2027/q1\n- [ ] a #Work/call\n- [ ] b\n";
        let lines = |tags| Vec::from_iter(tasks(note, tags).iter().map(|task| task.line));
        assert_eq!(lines(&["#work", "home"]), [5]);
        assert_eq!(lines(&["home", "2027/q1"]), [5, 6]);
    }
}
