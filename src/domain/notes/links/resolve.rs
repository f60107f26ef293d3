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
    /// Its aliases and then its file name, folded.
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

    pub fn of_attachment(path: NotePath, classification: Classification) -> Self {
        Self { names: vec![key_of(path.stem())], path, classification }
    }

    pub(super) fn moved_to(mut self, path: &NotePath, classification: Classification) -> Self {
        self.names.pop();
        self.names.push(key_of(path.stem()));
        Self { path: path.clone(), classification, names: self.names }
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
            let key = key_of(without_extension(path.as_str()).unwrap_or(path.as_str()));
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

    /// All that fit best, for a link that stands in no note and so is nearer to none of them.
    pub fn all_named(&self, link: &NoteLink) -> Vec<(&NotePath, Classification)> {
        let fitting = Vec::from_iter(self.fitting(link, None));
        let best = fitting.iter().map(|(reading, ..)| *reading).min();
        let best = fitting.into_iter().filter(|(reading, ..)| Some(*reading) == best);
        best.map(|(_, path, classification)| (path, classification)).collect()
    }

    /// Of several notes that fit, one below the link's own folder wins, and then the shortest path.
    pub(super) fn find(
        &self,
        link: &NoteLink,
        source: &NotePath,
    ) -> Option<(LinkPathStyle, &NotePath, Classification)> {
        let folder = source.folder();
        self.fitting(link, Some(source)).min_by_key(|(reading, path, _)| {
            (*reading, !folder.contains(path), path.as_str().len())
        })
    }

    fn fitting<'a>(
        &'a self,
        link: &NoteLink,
        source: Option<&NotePath>,
    ) -> impl Iterator<Item = (LinkPathStyle, &'a NotePath, Classification)> {
        let wanted = link.key();
        let relative = source.and_then(|it| beside(it, link.bare())).map(|path| key_of(&path));
        let (ending, is_wiki) = (format!("/{wanted}"), link.syntax == LinkSyntax::Wiki);
        let reading = move |key: &String| match wanted.strip_prefix('/') {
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
        let namesakes = self.0.get(&link.name()).into_iter().flatten();
        namesakes.filter_map(move |(path, (key, level))| Some((reading(key)?, path, *level)))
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
