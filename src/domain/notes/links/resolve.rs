//! Which note a link leads to. Only the notes that a caller may see are ever offered, so a link to
//! a hidden one leads nowhere.

use std::collections::{BTreeMap, HashMap};

use super::parse::{LinkSyntax, NoteLink, links_in};
use crate::domain::access::Classification;
use crate::domain::notes::content::Note;
use crate::domain::notes::parse::FrontMatter;
use crate::domain::primitives::{NotePath, key_of, without_extension};

/// A note as links know it.
#[derive(Debug, Clone)]
pub struct LinkTarget {
    pub path: NotePath,
    pub classification: Classification,
    /// Its file name and aliases, folded.
    pub names: Vec<String>,
}

impl LinkTarget {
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
pub(super) enum LinkPathStyle {
    Relative,
    FromRoot,
    /// A wikilink that is not a whole path, but names a note beside its own.
    Nearby,
    Ending,
    Alias,
}

/// Notes by each of their names, with their folded paths.
#[derive(Default)]
pub struct LinkTargets(HashMap<String, BTreeMap<NotePath, (String, Classification)>>);

impl FromIterator<LinkTarget> for LinkTargets {
    fn from_iter<I: IntoIterator<Item = LinkTarget>>(notes: I) -> Self {
        let mut targets = Self::default();
        for LinkTarget { path, classification, names } in notes {
            let key = key_of(without_extension(path.as_str()).unwrap_or_default());
            for name in names {
                let namesakes = targets.0.entry(name).or_default();
                namesakes.insert(path.clone(), (key.clone(), classification));
            }
        }
        targets
    }
}

impl LinkTargets {
    pub fn resolve(&self, link: &NoteLink, source: &NotePath) -> Option<&NotePath> {
        self.find(link, source).map(|(_, path, _)| path)
    }

    pub fn any_leads_to(&self, path: &NotePath, source: &Note) -> bool {
        let links = links_in(source.text().unwrap_or_default());
        links.iter().any(|link| self.resolve(link, &source.path) == Some(path))
    }

    /// Of several notes that fit, one below the link's own folder wins, and then the shortest path.
    pub(super) fn find(
        &self,
        link: &NoteLink,
        source: &NotePath,
    ) -> Option<(LinkPathStyle, &NotePath, Classification)> {
        let (wanted, folder) = (link.key(), source.folder());
        let relative = beside(source, link.bare()).map(|path| key_of(&path));
        let (ending, is_wiki) = (format!("/{wanted}"), link.syntax == LinkSyntax::Wiki);
        let reading = |key: &String| match wanted.strip_prefix('/') {
            _ if link.is_dotted() => {
                (relative.as_ref() == Some(key)).then_some(LinkPathStyle::Relative)
            }
            Some(rooted) => (rooted == key).then_some(LinkPathStyle::FromRoot),
            None if !is_wiki && relative.as_ref() == Some(key) => Some(LinkPathStyle::Relative),
            None if wanted == *key => Some(LinkPathStyle::FromRoot),
            None if relative.as_ref() == Some(key) => Some(LinkPathStyle::Nearby),
            None if key.ends_with(&ending) => Some(LinkPathStyle::Ending),
            None => (is_wiki && !wanted.contains('/')).then_some(LinkPathStyle::Alias),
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
