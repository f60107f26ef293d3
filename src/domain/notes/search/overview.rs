//! The folders, tags and properties that are in use, and how many notes have each.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use serde::Serialize;

use super::summary::NoteSummary;
use crate::domain::notes::parse::tag_key;
use crate::domain::primitives::NotePath;

#[derive(Serialize)]
pub struct VaultOverview {
    notes: usize,
    /// Each count includes the folders below.
    folders: BTreeMap<String, usize>,
    tags: BTreeMap<String, usize>,
    properties: BTreeMap<String, usize>,
    /// Where the next page starts, if any list was cut.
    #[serde(skip)]
    pub next_place: Option<usize>,
    /// Notes that between them have every name, and the highest classification that was counted.
    #[serde(skip)]
    pub examples: BTreeMap<NotePath, Arc<NoteSummary>>,
}

#[derive(Clone, Copy)]
struct NameCount<'a> {
    name: &'a str,
    notes: usize,
    example: &'a Arc<NoteSummary>,
}

#[derive(Default)]
struct NameCounts<'a>(HashMap<&'a str, NameCount<'a>>);

impl VaultOverview {
    /// These `places` of each list: the top folders come first, and the most used tags and properties.
    pub fn of(notes: &[Arc<NoteSummary>], places: Range<usize>) -> Self {
        let [mut folders, mut tags, mut properties]: [NameCounts; 3] = Default::default();
        for note in notes {
            let path = note.path.as_str();
            let above = path.match_indices('/').filter_map(|(at, _)| path.get(..at));
            above.for_each(|folder| folders.add(folder, note));
            note.tags.iter().for_each(|tag| tags.add(tag, note));
            note.properties.iter().for_each(|it| properties.add(&it.key, note));
        }
        let mut folders = Vec::from_iter(folders.0.into_values());
        folders.sort_by_cached_key(|it| (it.name.matches('/').count(), it.name));
        let lists = [folders, tags.most_used(), properties.most_used()];
        let example = |note: &Arc<NoteSummary>| (note.path.clone(), note.clone());
        let mut examples = BTreeMap::from_iter(
            notes.iter().min_by_key(|it| Reverse(it.classification)).map(example),
        );
        let next_place = lists.iter().any(|list| list.len() > places.end).then_some(places.end);
        let [folders, tags, properties] = lists.map(|list| {
            let page = list.iter().skip(places.start).take(places.len());
            examples.extend(page.clone().map(|it| example(it.example)));
            page.map(|it| (it.name.to_owned(), it.notes)).collect()
        });
        Self { notes: notes.len(), folders, tags, properties, next_place, examples }
    }
}

impl<'a> NameCounts<'a> {
    fn add(&mut self, name: &'a str, note: &'a Arc<NoteSummary>) {
        self.0.entry(name).or_insert(NameCount { name, notes: 0, example: note }).notes += 1;
    }

    /// The spellings of one name count together, under the most used one.
    fn most_used(self) -> Vec<NameCount<'a>> {
        let order = |it: &NameCount<'a>| (Reverse(it.notes), it.name);
        let (mut spellings, mut merged) = (Vec::from_iter(self.0.into_values()), HashMap::new());
        spellings.sort_by_key(order);
        for count in spellings {
            merged.entry(tag_key(count.name)).or_insert(NameCount { notes: 0, ..count }).notes +=
                count.notes;
        }
        let mut merged = Vec::from_iter(merged.into_values());
        merged.sort_by_key(order);
        merged
    }
}
