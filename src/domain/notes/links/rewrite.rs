//! Respells the links that a move would break, each in its own style.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use super::canvas::{CanvasCard, canvas_cards};
use super::parse::{LinkSyntax, NoteLink, links_in};
use super::resolve::{LinkPathStyle, LinkTarget, LinkTargets, beside};
use super::unrewritable::{bare_key, html_targets, quoted_in_base, quoted_in_embedded_bases};
use crate::domain::access::Classification;
use crate::domain::notes::content::Note;
use crate::domain::notes::parse::slice;
use crate::domain::primitives::{Folder, Invalid, NotePath, key_of, to_text, without_extension};

const ESCAPED_IN_BRACKETS: &AsciiSet =
    &CONTROLS.add(b'%').add(b'#').add(b'<').add(b'>').add(b':').add(b'|');
const ESCAPED: &AsciiSet = &ESCAPED_IN_BRACKETS.add(b' ').add(b'(').add(b')');
const NOT_IN_WIKILINKS: [char; 5] = ['[', ']', '|', '#', '^'];

/// For each note that moves, its new path and the classification that it has there.
pub type NoteMoves = BTreeMap<NotePath, (NotePath, Classification)>;

/// The moves of one write, and the files that links can lead to before and after them.
pub struct LinkRewriter {
    moves: NoteMoves,
    /// Their old paths, folded and without `.md`.
    old_paths: HashMap<String, NotePath>,
    folder: Option<Folder>,
    before: LinkTargets,
    after: LinkTargets,
}

pub struct RewrittenText {
    pub text: String,
    /// False if a link no longer leads where it did, as it cannot or may not be respelt.
    pub is_whole: bool,
}

/// What becomes of one link.
enum LinkRepair {
    NotNeeded,
    Respelt(String),
    Withheld,
}

impl LinkRewriter {
    /// `known` includes the notes that move, and `folder` is the one that moves, if any.
    pub fn new(moves: NoteMoves, folder: Option<Folder>, known: &[LinkTarget]) -> Self {
        let moved = |target: &LinkTarget| match moves.get(&target.path) {
            Some((to, classification)) => target.clone().moved_to(to, *classification),
            None => target.clone(),
        };
        Self {
            before: known.iter().cloned().collect(),
            after: known.iter().map(moved).collect(),
            old_paths: moves.keys().map(|from| (bare_key(from.as_str()), from.clone())).collect(),
            folder,
            moves,
        }
    }

    /// Whether any link of this file would lead elsewhere.
    pub fn affects(&self, file: &Note) -> bool {
        let is_same =
            |text| self.rewrite_links(file).is_ok_and(|it| it.is_whole && it.text == text);
        file.text().is_ok_and(|text| !is_same(text))
    }

    /// The text of `note`, with its links leading where they did.
    pub fn rewrite_links(&self, note: &Note) -> Result<RewrittenText, Invalid> {
        let text = note.text()?;
        match note.path.extension().as_str() {
            "canvas" => self.rewrite_canvas(note),
            "base" => Ok(RewrittenText {
                text: text.to_owned(),
                is_whole: !self.changes_any(&quoted_in_base(text)),
            }),
            _ => self.rewrite_markdown(text, note),
        }
    }

    /// Whether any of these is a path or a folder that moves, or a name that changes.
    fn changes_any(&self, quoted: &BTreeSet<String>) -> bool {
        let renamed = self.moves.iter().filter(|_| !quoted.is_empty());
        let mut names = renamed.map(|(from, (to, _))| [from, to].map(|it| key_of(it.stem())));
        let below = self.folder.as_ref().map(|folder| folder.key() + "/");
        let is_below =
            |it: &String| below.as_ref().is_some_and(|below| format!("{it}/").starts_with(below));
        quoted.iter().any(|it| self.old_paths.contains_key(it) || is_below(it))
            || names.any(|[old, new]| old != new && quoted.contains(&old))
    }

    fn breaks_html(&self, text: &str, source: &NotePath) -> bool {
        let leaves_folder =
            self.moves.get(source).is_some_and(|(to, _)| to.folder() != source.folder());
        html_targets(text).any(|target| {
            let mut readings = beside(source, &target)
                .into_iter()
                .chain([target.trim_start_matches('/').to_owned()]);
            leaves_folder && !target.starts_with('/')
                || readings.any(|it| self.old_paths.contains_key(&bare_key(&it)))
        })
    }

    fn rewrite_markdown(&self, text: &str, note: &Note) -> Result<RewrittenText, Invalid> {
        let (mut rewritten, mut copied) = (String::new(), 0);
        let mut is_whole = !self.breaks_html(text, &note.path)
            && !self.changes_any(&quoted_in_embedded_bases(text));
        for link in links_in(text) {
            match self.repair(&link, note) {
                LinkRepair::NotNeeded => {}
                LinkRepair::Withheld => is_whole = false,
                LinkRepair::Respelt(target) => {
                    rewritten.push_str(slice(text, copied..link.span.start));
                    rewritten.push_str(&escaped(
                        &target,
                        link.syntax,
                        slice(text, link.span.clone()),
                    )?);
                    copied = link.span.end;
                }
            }
        }
        Ok(RewrittenText { text: rewritten + slice(text, copied..text.len()), is_whole })
    }

    fn rewrite_canvas(&self, canvas: &Note) -> Result<RewrittenText, Invalid> {
        let moved =
            |path: &str| self.moves.get(self.old_paths.get(&key_of(without_extension(path)?))?);
        let (text, mut rewritten, mut copied, mut is_whole) =
            (canvas.text()?, String::new(), 0, true);
        for CanvasCard { is_file, value: old, span } in canvas_cards(text) {
            let new = match is_file.then(|| moved(&old)) {
                None => self.rewrite_markdown(&old, canvas)?,
                Some(Some((to, level))) if *level <= canvas.classification => {
                    RewrittenText { text: to.to_string(), is_whole: true }
                }
                Some(moved) => RewrittenText { text: old.clone(), is_whole: moved.is_none() },
            };
            is_whole &= new.is_whole;
            if new.text != old {
                rewritten.extend([slice(text, copied..span.start), &to_text(&new.text)]);
                copied = span.end;
            }
        }
        Ok(RewrittenText { text: rewritten + slice(text, copied..text.len()), is_whole })
    }

    fn repair(&self, link: &NoteLink, note: &Note) -> LinkRepair {
        let after =
            |path: &NotePath, level| self.moves.get(path).cloned().unwrap_or((path.clone(), level));
        let (home, own_level) = &after(&note.path, note.classification);
        let rebased = || rebased(link, &note.path, home).map(LinkRepair::Respelt);
        let Some((reading, path, level)) = self.before.find(link, &note.path) else {
            return rebased().unwrap_or(LinkRepair::NotNeeded);
        };
        let (wanted, level) = &after(path, level);
        let leads_there = |link: &NoteLink| {
            self.after.find(link, home).is_some_and(|(now, path, _)| {
                path == wanted && (reading != LinkPathStyle::Relative || now == reading)
            })
        };
        if leads_there(link) {
            return LinkRepair::NotNeeded;
        } else if level > own_level {
            // The path of a file that is classified higher must not be spelt out in this one.
            let is_as_written = path == wanted && reading == LinkPathStyle::Relative;
            return rebased().filter(|_| is_as_written).unwrap_or(LinkRepair::Withheld);
        }
        let has_extension = without_extension(&link.target).is_some();
        let whole = without_extension(wanted.as_str()).filter(|_| !has_extension);
        let whole = whole.unwrap_or(wanted.as_str());
        let name = whole.rsplit('/').next().unwrap_or(whole);
        let spellings = match reading {
            LinkPathStyle::Relative => return LinkRepair::Respelt(relative(link, home, whole)),
            _ if link.target.starts_with('/') => vec![],
            _ if link.target.contains('/') => vec![whole],
            _ => vec![name, whole],
        };
        let mut spellings = spellings.into_iter().map(str::to_owned);
        let fitting =
            spellings.find(|new| leads_there(&NoteLink { target: new.clone(), ..link.clone() }));
        LinkRepair::Respelt(fitting.unwrap_or_else(|| format!("/{whole}")))
    }
}

/// A relative link of the moved note to something unknown: an attachment, or a note out of sight.
fn rebased(link: &NoteLink, from: &NotePath, to: &NotePath) -> Option<String> {
    let is_to_note = link.syntax != LinkSyntax::Wiki && without_extension(&link.target).is_some();
    let is_relative = link.is_dotted() || is_to_note && !link.target.starts_with('/');
    let meant = beside(from, &link.target).filter(|_| is_relative && from != to)?;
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
