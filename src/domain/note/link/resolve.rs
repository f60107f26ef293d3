//! Which note a link leads to. Only the notes that a caller may see are ever offered, so a link to
//! a hidden one leads nowhere.

use std::collections::{BTreeMap, HashMap};

use super::{Link, Syntax, links_in};
use crate::domain::{
    classification::Classification,
    note::{
        front_matter::FrontMatter,
        path::{NotePath, key_of, without_extension},
        policy::Note,
    },
};

/// A note as links know it.
#[derive(Debug, Clone)]
pub struct Target {
    pub path: NotePath,
    pub classification: Classification,
    /// Its file name and aliases, folded.
    pub names: Vec<String>,
}

impl Target {
    pub fn of(note: &Note) -> Self {
        let aliases = FrontMatter::of(note.text().unwrap_or_default()).aliases();
        let names = aliases.iter().map(String::as_str).chain([note.path.stem()]).map(key_of);
        Self {
            path: note.path.clone(),
            classification: note.classification,
            names: names.collect(),
        }
    }
}

/// How a link's target was read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reading {
    Relative,
    FromRoot,
    /// A wikilink that is not a whole path, but names a note beside its own.
    Nearby,
    Ending,
    Alias,
}

/// Notes by each of their names, with their folded paths.
#[derive(Default)]
pub struct Targets(HashMap<String, BTreeMap<NotePath, (String, Classification)>>);

impl FromIterator<Target> for Targets {
    fn from_iter<I: IntoIterator<Item = Target>>(notes: I) -> Self {
        let mut targets = Self::default();
        for Target { path, classification, names } in notes {
            let key = key_of(without_extension(path.as_str()).unwrap_or_default());
            for name in names {
                let namesakes = targets.0.entry(name).or_default();
                namesakes.insert(path.clone(), (key.clone(), classification));
            }
        }
        targets
    }
}

impl Targets {
    pub fn resolve(&self, link: &Link, source: &NotePath) -> Option<&NotePath> {
        self.find(link, source).map(|(_, path, _)| path)
    }

    pub fn any_leads_to(&self, path: &NotePath, source: &Note) -> bool {
        let links = links_in(source.text().unwrap_or_default());
        links.iter().any(|link| self.resolve(link, &source.path) == Some(path))
    }

    /// Of several notes that fit, one below the link's own folder wins, and then the shortest path.
    pub(super) fn find(
        &self,
        link: &Link,
        source: &NotePath,
    ) -> Option<(Reading, &NotePath, Classification)> {
        let (wanted, folder) = (link.key(), source.folder());
        let relative = beside(source, link.bare()).map(|path| key_of(&path));
        let (ending, is_wiki) = (format!("/{wanted}"), link.syntax == Syntax::Wiki);
        let reading = |key: &String| match wanted.strip_prefix('/') {
            _ if link.is_dotted() => (relative.as_ref() == Some(key)).then_some(Reading::Relative),
            Some(rooted) => (rooted == key).then_some(Reading::FromRoot),
            None if !is_wiki && relative.as_ref() == Some(key) => Some(Reading::Relative),
            None if wanted == *key => Some(Reading::FromRoot),
            None if relative.as_ref() == Some(key) => Some(Reading::Nearby),
            None if key.ends_with(&ending) => Some(Reading::Ending),
            None => (is_wiki && !wanted.contains('/')).then_some(Reading::Alias),
        };
        let fitting = self.0.get(&link.name())?.iter();
        fitting
            .filter_map(|(path, (key, classification))| {
                Some((reading(key)?, path, *classification))
            })
            .min_by_key(|(reading, path, _)| {
                (*reading, !folder.contains(path), path.as_str().len())
            })
    }
}

/// The path that `relative` names when read from `source`, if it is within the brain.
pub(super) fn beside(source: &NotePath, relative: &str) -> Option<String> {
    let mut parts: Vec<_> = source.as_str().split('/').collect();
    parts.pop();
    for part in relative.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
