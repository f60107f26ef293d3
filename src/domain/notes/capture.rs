use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

use super::classification_policy::{NotePolicy, label_property};
use super::content::{Note, NoteContent};
use super::parse::{FrontMatter, opening_words, slice};
use crate::domain::access::Classification;
use crate::domain::identity::Caller;
use crate::domain::primitives::{Folder, Invalid, Time};

pub const DEFAULT_FOLDER: &str = "inbox";
const MAX_SLUG_WORDS: usize = 8;
const MAX_SLUG_BYTES: usize = 80;

/// A request to keep some text as a new note.
#[derive(Deserialize)]
pub struct CaptureNote {
    content: String,
    title: Option<String>,
    classification: Option<Classification>,
    #[serde(default)]
    tags: Vec<String>,
    folder: Option<Folder>,
}

impl CaptureNote {
    /// The note to store, classified at least `floor`. Its front matter says who wrote it, whatever
    /// the content claimed.
    pub fn note(
        &self,
        writer: &Caller,
        policy: &NotePolicy,
        floor: Classification,
        now: Time,
        suffix: [u8; 4],
    ) -> Result<Note, Invalid> {
        if self.content.trim().is_empty() {
            return Err(Invalid::new("`content` is empty"));
        }
        let sent = FrontMatter::of(&self.content);
        let title = self.title.as_deref().map(str::trim).filter(|title| !title.is_empty());
        let title = title.map(str::to_owned).or_else(|| sent.texts(&["title"]).into_iter().next());
        let slug = slug(&title.clone().unwrap_or_else(|| opening_words(sent.body())));
        let name = format!("{}-{slug}-{}.md", now.date(), hex::encode(suffix));
        let path = self.folder()?.join(&name)?;

        let classification =
            policy.classify_write(writer, &path, &self.content, self.classification).max(floor);
        let mut properties = label_property(classification);
        let connection = writer.connection();
        properties.insert("principal".into(), connection.principal.as_str().into());
        properties.insert("zone".into(), connection.zone.as_str().into());
        properties.insert("created".into(), now.to_string().into());
        properties.extend(title.map(|title| ("title".into(), title.into())));
        if !self.tags.is_empty() {
            properties.insert("tags".into(), self.merged_tags(&sent).into());
        }
        let text = sent.edit(&properties, &[]).unwrap_or_else(|_| sent.prepend(&properties));
        policy.check_size(&text)?;
        // The title or the tags may call for more than the content did.
        let due = policy.content_floor(&path, &text);
        if due > classification {
            return self.note(writer, policy, due, now, suffix);
        }
        let note = policy.classify(path, NoteContent::Text(text));
        if note.classification != classification {
            return Err(Invalid::new("the title and tags are too long for a note's front matter"));
        }
        Ok(note)
    }

    fn folder(&self) -> Result<Folder, Invalid> {
        let folder = self.folder.clone().map_or_else(|| DEFAULT_FOLDER.parse(), Ok)?;
        if folder.is_named_like_a_note() {
            return Err(Invalid::new(
                "no part of `folder` may end in .md, since the server chooses the file's name",
            ));
        }
        Ok(folder)
    }

    fn merged_tags(&self, sent: &FrontMatter) -> Vec<String> {
        // Obsidian ends a tag at a space.
        let tidy = |tag: &String| {
            tag.trim().trim_start_matches('#').split_whitespace().collect::<Vec<_>>().join("-")
        };
        let mut seen = std::collections::HashSet::new();
        let tags = sent.texts(&["tags"]).into_iter().chain(self.tags.iter().map(tidy));
        tags.filter(|tag| !tag.is_empty() && seen.insert(tag.clone())).collect()
    }
}

fn slug(title: &str) -> String {
    let title: String = title.nfc().collect();
    let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let slug = words.take(MAX_SLUG_WORDS).collect::<Vec<_>>().join("-").to_lowercase();
    match slice(&slug, 0..slug.floor_char_boundary(MAX_SLUG_BYTES)).trim_end_matches('-') {
        "" => "note".to_owned(),
        slug => slug.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::slug;

    #[test]
    fn a_title_gives_one_name_in_either_unicode_form() {
        assert_eq!([slug("R\u{e9}sum\u{e9} 2"), slug("Re\u{301}sume\u{301} 2")], ["résumé-2"; 2]);
    }
}
