//! The little that lists and counts need to know of every note. Like the rest of the index, it only
//! suggests which notes to read.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::property_value::PropertyValue;
use crate::domain::access::Classification;
use crate::domain::notes::content::Note;
use crate::domain::notes::parse::{ParsedNote, TaskProgress, tag_key};
use crate::domain::primitives::{NotePath, Time, normalize, to_text};

const MAX_NAMES: usize = 200;
const MAX_NAME_BYTES: usize = 200;
const MAX_VALUE_BYTES: usize = 256;

/// As the index stores it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct StoredSummary {
    classification: Option<Classification>,
    tags: Vec<String>,
    /// `None` for a value that is too long to keep.
    properties: Vec<(String, Option<Vec<Value>>)>,
    has_more_properties: bool,
    tasks: Vec<TaskProgress>,
}

#[derive(Debug, PartialEq)]
pub struct NoteSummary {
    pub path: NotePath,
    pub modified: Time,
    pub classification: Classification,
    pub tags: Vec<String>,
    pub properties: Vec<SummarizedProperty>,
    has_more_properties: bool,
    /// Of its open tasks and of its done ones, the one that is due first.
    pub tasks: Vec<TaskProgress>,
}

#[derive(Debug, PartialEq)]
pub struct SummarizedProperty {
    /// Folded.
    pub key: Box<str>,
    values: Option<Box<[PropertyValue]>>,
}

impl StoredSummary {
    pub fn of(note: &Note, parsed: &ParsedNote) -> Self {
        let (mut tags, mut seen) = (parsed.tags(), HashSet::new());
        tags.retain(|tag| {
            tag.len() <= MAX_NAME_BYTES && seen.len() < MAX_NAMES && seen.insert(tag_key(tag))
        });
        let mut keys = Vec::from_iter(parsed.front_matter.properties().map(|it| normalize(it.0)));
        keys.extend((!parsed.listed_tags().is_empty()).then(|| "tags".to_owned()));
        keys.sort_unstable();
        keys.dedup();
        let (count, kept) = (keys.len(), keys.into_iter().filter(|it| it.len() <= MAX_NAME_BYTES));
        let properties = Vec::from_iter(kept.take(MAX_NAMES).map(|key| {
            let values = parsed.raw_property_values(&key);
            (key, Some(values).filter(|values| to_text(values).len() <= MAX_VALUE_BYTES))
        }));
        let tasks = parsed.tasks(&[]);
        let first_due = |done: bool| {
            let alike = tasks.iter().map(|task| task.progress).filter(|it| it.done == done);
            alike.min_by_key(|it| (it.due.is_none(), it.due))
        };
        Self {
            classification: Some(note.classification),
            tags,
            has_more_properties: properties.len() < count,
            properties,
            tasks: [false, true].into_iter().filter_map(first_due).collect(),
        }
    }

    pub fn at(self, path: NotePath, modified: Time) -> NoteSummary {
        let typed = |(key, values): (String, Option<Vec<Value>>)| SummarizedProperty {
            key: key.into(),
            values: values.map(|values| PropertyValue::all_in(&values.into()).into()),
        };
        NoteSummary {
            path,
            modified,
            classification: self.classification.unwrap_or(Classification::Confidential),
            tags: self.tags,
            properties: self.properties.into_iter().map(typed).collect(),
            has_more_properties: self.has_more_properties,
            tasks: self.tasks,
        }
    }
}

impl NoteSummary {
    /// `None` if only the note can tell.
    pub fn values(&self, key: &str) -> Option<&[PropertyValue]> {
        match self.properties.iter().find(|property| *property.key == *key) {
            Some(property) => property.values.as_deref(),
            None => (!self.has_more_properties).then_some(&[]),
        }
    }
}
