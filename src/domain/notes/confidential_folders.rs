//! A folder's name is all that protects its notes, and any editor can change it. So its notes are
//! remembered. If they all leave at once they are *displaced*, and stay confidential wherever they
//! turn up. A note that leaves on its own was moved out on purpose, and is forgotten.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::content::NoteContent;
use crate::domain::primitives::{Digest, Folder, NotePath, key_of};

/// The etag of every note in the store.
pub type NoteEtags = BTreeMap<NotePath, String>;

/// What is remembered of one confidential folder.
#[derive(Clone)]
pub struct ConfidentialFolderState {
    pub folder: Folder,
    pub notes: BTreeMap<NotePath, ConfidentialFolderNote>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ConfidentialFolderNote {
    fingerprint: NoteFingerprint,
    /// How many parts its path has below the folder.
    depth: usize,
    is_displaced: bool,
    /// The folder that it turned up in, if that held no other notes and so is the old one renamed.
    renamed_to: Option<Folder>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct NoteFingerprint {
    #[serde(rename = "stamp")]
    etag: String,
    /// `None` for a text that tells nothing apart: a blank or an unreadable one.
    text: Option<Digest>,
}

/// The places outside the confidential folders that are confidential all the same.
#[derive(Debug, Clone, Default)]
pub struct DisplacedNotes {
    path_keys: HashSet<String>,
    folders: Vec<Folder>,
}

/// A confidential folder whose owner must say what became of it.
#[derive(Debug, Clone, PartialEq)]
pub struct VanishedFolder {
    pub folder: Folder,
    /// Its notes that no confidential folder holds now.
    pub found: Vec<NotePath>,
}

impl NoteFingerprint {
    pub fn new(etag: String, content: &NoteContent) -> Self {
        let text = match content {
            NoteContent::Text(text) if !text.trim().is_empty() => Some(Digest::of(text)),
            _ => None,
        };
        Self { etag, text }
    }
}

impl ConfidentialFolderNote {
    pub fn is_displaced(&self) -> bool {
        self.is_displaced
    }
}

impl ConfidentialFolderState {
    /// If the folder has lost notes and has none as it was, the folder as they spelt it. A file
    /// that is still there, but changed, may be a new one in a new folder of the old name.
    pub fn emptied(&self, listing: &NoteEtags) -> Option<Folder> {
        let mut inside = self.notes.iter().filter(|(_, member)| !member.is_displaced);
        let (path, member) = inside.clone().find(|(path, _)| !listing.contains_key(path))?;
        let is_emptied = inside.all(|(path, it)| listing.get(path) != Some(&it.fingerprint.etag));
        above(path, member.depth).filter(|_| is_emptied)
    }

    /// `is_emptied` and `is_gone` say whether the folder has lost all its notes, and itself too.
    pub fn note_departures(&mut self, listing: &NoteEtags, is_emptied: bool, is_gone: bool) {
        let inside = self.notes.values().filter(|member| !member.is_displaced).count();
        if is_emptied && (is_gone || inside > 1) {
            self.notes.values_mut().for_each(|member| member.is_displaced = true);
        }
        self.notes.retain(|path, member| member.is_displaced || listing.contains_key(path));
    }

    pub fn has_displaced(&self) -> bool {
        self.notes.values().any(|member| member.is_displaced)
    }

    /// The notes whose fingerprints [`Self::follow`] needs. `arrivals` are those at new paths.
    pub fn to_read(&self, listing: &NoteEtags, arrivals: &HashSet<NotePath>) -> Vec<NotePath> {
        let missing = self.notes.keys().filter(|path| !listing.contains_key(path));
        let names: HashSet<_> = missing.map(name_of).collect();
        let is_wanted = |(path, etag): &(&NotePath, &String)| match self.notes.get(path) {
            Some(member) => member.fingerprint.etag != **etag,
            None => {
                self.folder.contains(path)
                    || arrivals.contains(path)
                    || !names.is_empty() && names.contains(&name_of(path))
            }
        };
        listing.iter().filter(is_wanted).map(|(path, _)| path.clone()).collect()
    }

    /// Takes in the notes that are new or changed, and finds the displaced ones among them.
    pub fn follow(
        &mut self,
        listing: &NoteEtags,
        arrivals: &HashSet<NotePath>,
        read: BTreeMap<NotePath, NoteFingerprint>,
    ) {
        let found = self.recognize(listing, arrivals, &read);
        let is_ours = |path: &NotePath| {
            arrivals.contains(path) || found.contains_key(path) || self.notes.contains_key(path)
        };
        let candidates = found.iter().filter_map(|(path, (_, depth))| above(path, *depth));
        let candidates = candidates.map(|folder| (folder.key(), folder)).collect::<HashMap<_, _>>();
        let mut renamed = self.displaced().folders;
        renamed.extend(
            candidates
                .into_values()
                .filter(|folder| listing.keys().filter(|path| folder.contains(path)).all(is_ours)),
        );

        for (old, _) in found.values().filter(|(old, _)| !listing.contains_key(old)) {
            self.notes.remove(old);
        }
        for (path, fingerprint) in read {
            let is_inside = self.folder.contains(&path);
            let renamed_to = renamed.iter().find(|folder| !is_inside && folder.contains(&path));
            let depth = match renamed_to.or(is_inside.then_some(&self.folder)) {
                Some(folder) => Some(parts(path.as_str()) - folder.ancestry().count()),
                None => (found.get(&path).map(|(_, depth)| *depth))
                    .or(self.notes.get(&path).map(|known| known.depth)),
            };
            let Some(depth) = depth else { continue };
            let (is_displaced, renamed_to) = (!is_inside, renamed_to.cloned());
            self.notes.insert(
                path,
                ConfidentialFolderNote { fingerprint, depth, is_displaced, renamed_to },
            );
        }
        // A folder that is renamed back has its files untouched, so they were not read.
        for (path, member) in &mut self.notes {
            member.is_displaced &= !(listing.contains_key(path) && self.folder.contains(path));
            member.renamed_to.take_if(|_| !listing.contains_key(path));
        }
    }

    /// For each note that is a displaced one, where that was and its depth. It is known by its
    /// text or, as it may have been edited since, by arriving under a missing one's file name.
    fn recognize(
        &self,
        listing: &NoteEtags,
        arrivals: &HashSet<NotePath>,
        read: &BTreeMap<NotePath, NoteFingerprint>,
    ) -> HashMap<NotePath, (NotePath, usize)> {
        let displaced = self.notes.iter().filter(|(_, member)| member.is_displaced);
        let by_text: HashMap<_, _> =
            displaced.clone().filter_map(|old| Some((old.1.fingerprint.text?, old))).collect();
        let missing = displaced.filter(|(path, _)| !listing.contains_key(path));
        let by_name: HashMap<_, _> = missing.map(|old| (name_of(old.0), old)).collect();
        let strangers = read.iter().filter(|(path, _)| !self.notes.contains_key(path));
        let recognized = strangers.filter_map(|(path, fingerprint)| {
            let is_it = |old: &ConfidentialFolderNote| {
                arrivals.contains(path) || old.fingerprint == *fingerprint
            };
            let named = || by_name.get(&name_of(path)).filter(|(_, old)| is_it(old));
            let (old, member) = fingerprint.text.and_then(|it| by_text.get(&it)).or_else(named)?;
            Some((path.clone(), ((*old).clone(), member.depth)))
        });
        recognized.collect()
    }

    pub fn displaced(&self) -> DisplacedNotes {
        let mut all = DisplacedNotes::default();
        for (path, member) in self.notes.iter().filter(|(_, member)| member.is_displaced) {
            all.path_keys.insert(path.key());
            all.folders.extend(member.renamed_to.clone().filter(|it| !all.folders.contains(it)));
        }
        all
    }

    /// `None` if there is nothing to settle. `configured` are all the confidential folders.
    pub fn vanished(&self, listing: &NoteEtags, configured: &[Folder]) -> Option<VanishedFolder> {
        let present = self.notes.keys().filter(|path| listing.contains_key(path));
        let is_exposed = |path: &&NotePath| !configured.iter().any(|it| it.contains(path));
        let found: Vec<_> = present.clone().filter(is_exposed).cloned().collect();
        (!found.is_empty() || self.has_displaced() && present.count() == 0)
            .then(|| VanishedFolder { folder: self.folder.clone(), found })
    }
}

impl DisplacedNotes {
    pub fn contains(&self, path: &NotePath) -> bool {
        !self.path_keys.is_empty() && self.path_keys.contains(&path.key())
            || self.folders.iter().any(|folder| folder.contains(path))
    }

    pub fn add(&mut self, more: Self) {
        self.path_keys.extend(more.path_keys);
        self.folders.extend(more.folders);
    }
}

/// The folder that is `depth` parts above the end of the path, unless that is the root.
fn above(path: &NotePath, depth: usize) -> Option<Folder> {
    path.folder().ancestry().nth(depth.saturating_sub(1))
}

fn name_of(path: &NotePath) -> String {
    key_of(path.stem())
}

fn parts(path: &str) -> usize {
    path.split('/').count()
}
