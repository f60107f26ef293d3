//! Respells the links that a move would break, each in its own style.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::parse::{LinkSyntax, NoteLink, links_in};
use super::resolve::{LinkPathStyle, LinkTarget, LinkTargets, beside};
use crate::domain::notes::content::Note;
use crate::domain::notes::parse::slice;
use crate::domain::primitives::{Invalid, NotePath, without_extension};

const ESCAPED_IN_BRACKETS: &AsciiSet =
    &CONTROLS.add(b'%').add(b'#').add(b'<').add(b'>').add(b':').add(b'|');
const ESCAPED: &AsciiSet = &ESCAPED_IN_BRACKETS.add(b' ').add(b'(').add(b')');
const NOT_IN_WIKILINKS: [char; 5] = ['[', ']', '|', '#', '^'];

/// One move, and the notes that links can lead to before and after it.
pub struct LinkRewriter<'a> {
    from: &'a NotePath,
    to: &'a NotePath,
    before: LinkTargets,
    after: LinkTargets,
}

impl<'a> LinkRewriter<'a> {
    pub fn new(moving: &'a Note, to: &'a NotePath, others: &[LinkTarget]) -> Self {
        let others = || others.iter().filter(|other| other.path != moving.path).cloned();
        let moved = Note { path: to.clone(), ..moving.clone() };
        Self {
            from: &moving.path,
            to,
            before: others().chain([LinkTarget::of(moving)]).collect(),
            after: others().chain([LinkTarget::of(&moved)]).collect(),
        }
    }

    /// The text of `note`, with its links leading where they did.
    pub fn rewrite_links(&self, note: &Note) -> Result<String, Invalid> {
        let text = note.text()?;
        let (mut rewritten, mut copied) = (String::new(), 0);
        for link in links_in(text) {
            let Some(target) = self.rewritten_link(&link, note) else { continue };
            rewritten.push_str(slice(text, copied..link.span.start));
            rewritten.push_str(&escaped(&target, link.syntax, slice(text, link.span.clone()))?);
            copied = link.span.end;
        }
        Ok(rewritten + slice(text, copied..text.len()))
    }

    fn rewritten_link(&self, link: &NoteLink, note: &Note) -> Option<String> {
        let is_moving = note.path == *self.from;
        let home = if is_moving { self.to } else { &note.path };
        let (reading, wanted) = match self.before.find(link, &note.path) {
            Some((reading, path, _)) if path == self.from => (reading, self.to),
            _ if !is_moving => return None,
            // The path of a note that is classified higher must not be spelt out in this one.
            Some((reading, path, level)) if level <= note.classification => (reading, path),
            _ => return rebased(link, self.from, self.to),
        };
        let leads_there = |link: &NoteLink| {
            self.after.find(link, home).is_some_and(|(now, path, _)| {
                path == wanted && (reading != LinkPathStyle::Relative || now == reading)
            })
        };
        if leads_there(link) {
            return None;
        }
        let has_extension = without_extension(&link.target).is_some();
        let whole = without_extension(wanted.as_str()).filter(|_| !has_extension);
        let whole = whole.unwrap_or(wanted.as_str());
        let name = whole.rsplit('/').next().unwrap_or(whole);
        let spellings = match reading {
            LinkPathStyle::Relative => return Some(relative(link, home, whole)),
            _ if link.target.starts_with('/') => vec![],
            _ if link.target.contains('/') => vec![whole],
            _ => vec![name, whole],
        };
        let mut spellings = spellings.into_iter().map(str::to_owned);
        let fitting =
            spellings.find(|new| leads_there(&NoteLink { target: new.clone(), ..link.clone() }));
        Some(fitting.unwrap_or_else(|| format!("/{whole}")))
    }
}

/// A relative link of the moved note to something unknown: an attachment, or a note out of sight.
fn rebased(link: &NoteLink, from: &NotePath, to: &NotePath) -> Option<String> {
    let is_to_note = link.syntax != LinkSyntax::Wiki && without_extension(&link.target).is_some();
    let is_relative = link.is_dotted() || is_to_note && !link.target.starts_with('/');
    let meant = beside(from, &link.target).filter(|_| is_relative)?;
    (beside(to, &link.target).as_ref() != Some(&meant)).then(|| relative(link, to, &meant))
}

fn relative(link: &NoteLink, source: &NotePath, path: &str) -> String {
    let folders =
        |path: &'_ str| path.rsplit_once('/').map_or(0, |(above, _)| above.split('/').count());
    let pairs = source.as_str().split('/').zip(path.split('/'));
    let depth = folders(source.as_str());
    let shared =
        pairs.take(depth.min(folders(path))).take_while(|(one, other)| one == other).count();
    let way = match depth - shared {
        0 if link.syntax == LinkSyntax::Wiki || link.target.starts_with("./") => "./".to_owned(),
        up => "../".repeat(up),
    };
    way + &path.split('/').skip(shared).collect::<Vec<_>>().join("/")
}

fn escaped(target: &str, syntax: LinkSyntax, was: &str) -> Result<String, Invalid> {
    let set = match syntax {
        LinkSyntax::Wiki if target.contains(NOT_IN_WIKILINKS) => {
            return Err(Invalid::new(
                "wikilinks lead to this note, and none can hold [ ] | # or ^; choose another path",
            ));
        }
        LinkSyntax::Wiki => return Ok(target.to_owned()),
        LinkSyntax::Markdown => ESCAPED,
        LinkSyntax::Bracketed => ESCAPED_IN_BRACKETS,
    };
    let escapes_letters = ["%C", "%D", "%E"].iter().any(|lead| was.to_uppercase().contains(lead));
    let spell = |c: char| {
        let c = c.to_string();
        if c.is_ascii() || escapes_letters { utf8_percent_encode(&c, set).to_string() } else { c }
    };
    Ok(target.chars().map(spell).collect())
}
