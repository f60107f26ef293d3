use std::{collections::HashSet, ops::Range, sync::LazyLock};

use percent_encoding::percent_decode_str;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};
use regex::Regex;

use crate::domain::notes::parse::{FrontMatter, lines, markdown_chunks, slice, without_lone_cr};
use crate::domain::primitives::{Invalid, key_of, without_extension};

const MAX_TARGETS: usize = 10_000;
const MAX_LINKS_IN_A_PROPERTY: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum LinkSyntax {
    Wiki,
    Markdown,
    /// `[text](<a b.md>)`
    Bracketed,
}

#[derive(Debug, Clone)]
pub struct NoteLink {
    /// The path or name as it is meant, without a heading, block or display text.
    pub target: String,
    pub(super) syntax: LinkSyntax,
    /// Where the target is spelt.
    pub(super) span: Range<usize>,
}

impl NoteLink {
    /// As if `[[target]]` stood somewhere.
    pub fn naming(target: &str) -> Self {
        Self { target: target.to_owned(), syntax: LinkSyntax::Wiki, span: 0..0 }
    }

    /// The folded file name or alias that this link must match, whichever note it leads to.
    pub fn name(&self) -> String {
        self.key().rsplit('/').next().unwrap_or_default().to_owned()
    }

    /// Whether it looks like a link to a picture or another file that is no note.
    pub fn is_to_attachment(&self) -> bool {
        let is_extension = |end: &str| {
            end.len() <= 6
                && end.chars().all(|c| c.is_ascii_alphanumeric())
                && end.contains(char::is_alphabetic)
        };
        self.name().rsplit_once('.').is_some_and(|(_, end)| is_extension(end))
            && without_extension(&self.target).is_none()
    }

    pub(super) fn bare(&self) -> &str {
        without_extension(&self.target).unwrap_or(&self.target)
    }

    pub(super) fn key(&self) -> String {
        key_of(self.bare())
    }

    pub(super) fn is_dotted(&self) -> bool {
        self.target.starts_with("./") || self.target.starts_with("../")
    }
}

/// The links to other files of the brain, in the order of the text.
pub fn links_in(text: &str) -> Vec<NoteLink> {
    if !["[[", "](", "]:"].iter().any(|mark| text.contains(mark)) {
        return Vec::new();
    }
    let LinkScanner { mut links, code } = LinkScanner::of(text);
    links.extend(wikilinks(text, &code));
    links.sort_by_key(|link| link.span.start);
    links.dedup_by(|later, earlier| later.span.start < earlier.span.end);
    links
}

/// The first link to each target.
pub fn distinct_links(text: &str) -> Result<Vec<NoteLink>, Invalid> {
    let (mut links, mut seen) = (links_in(text), HashSet::new());
    links.retain(|link| seen.len() <= MAX_TARGETS && seen.insert(link.target.clone()));
    links.shrink_to_fit();
    match links.len() {
        ..=MAX_TARGETS => Ok(links),
        _ => Err(Invalid(format!(
            "this note links to over {MAX_TARGETS} others, which is too many to follow; tell the user"
        ))),
    }
}

#[derive(Default)]
struct LinkScanner {
    links: Vec<NoteLink>,
    /// In order.
    code: Vec<Range<usize>>,
}

impl LinkScanner {
    fn of(text: &str) -> Self {
        let (start, mut body) = (FrontMatter::of(text).body_start(), Self::default());
        for (offset, piece) in markdown_chunks(&without_lone_cr(slice(text, start..text.len()))) {
            body.read(text, start + offset, &piece);
        }
        // A property may be a Markdown link too.
        for (at, line) in lines(slice(text, 0..start)) {
            let openings = line.match_indices("](").take(MAX_LINKS_IN_A_PROPERTY);
            let closed = openings.filter(|(from, _)| slice(line, *from..line.len()).contains(')'));
            let rests = closed.map(|(from, _)| at + from + 2..at + line.len());
            body.links.extend(rests.filter_map(|rest| destination(text, rest)));
        }
        body
    }

    fn read(&mut self, text: &str, start: usize, markdown: &str) {
        let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES;
        let events = Parser::new_ext(markdown, options).into_offset_iter();
        let after = |mark: &str, span: Range<usize>| {
            let from = start + span.start;
            let found = slice(text, from..start + span.end).find(mark)?;
            destination(text, from + found + mark.len()..start + span.end)
        };
        let definitions = events.reference_definitions().iter();
        self.links.extend(definitions.filter_map(|(_, defined)| after("]:", defined.span.clone())));

        // A link's text may hold another's destination, so its own is sought where the text ends.
        let (mut open, mut read_to) = (Vec::new(), 0);
        for (event, span) in events {
            match event {
                Event::Start(Tag::Link { link_type, .. } | Tag::Image { link_type, .. }) => {
                    open.push(link_type);
                    read_to = span.start;
                    continue;
                }
                Event::End(TagEnd::Link | TagEnd::Image) => {
                    let inline = open.pop().filter(|kind| *kind == LinkType::Inline);
                    self.links.extend(inline.and_then(|_| after("](", read_to..span.end)));
                }
                Event::Start(Tag::CodeBlock(_)) | Event::Code(_) => {
                    self.code.push(start + span.start..start + span.end);
                }
                _ => {}
            }
            read_to = span.end;
        }
    }
}

/// The Markdown link whose destination opens `rest`, unless it leads out of the brain.
fn destination(text: &str, rest: Range<usize>) -> Option<NoteLink> {
    let spelt = slice(text, rest.clone()).trim_start();
    let (syntax, spelt) = match spelt.strip_prefix('<') {
        Some(inner) => (LinkSyntax::Bracketed, inner),
        None => (LinkSyntax::Markdown, spelt),
    };
    let start = rest.end - spelt.len();
    let mut depth = 0;
    let ends = |c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == '#'
            || if syntax == LinkSyntax::Bracketed {
                c == '>'
            } else {
                c.is_whitespace() || depth < 0
            }
    };
    let spelt = spelt.split(ends).next()?;
    let is_external = spelt.starts_with("//") || spelt.split('/').next()?.contains(':');
    let target = percent_decode_str(spelt).decode_utf8_lossy().replace('\\', "");
    (!is_external && !target.is_empty()).then(|| NoteLink {
        target,
        syntax,
        span: start..start + spelt.len(),
    })
}

/// These are found by their brackets, as they also count in front matter, tables and HTML.
fn wikilinks(text: &str, code: &[Range<usize>]) -> impl Iterator<Item = NoteLink> {
    static WIKILINK: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"\[\[([^\[\]\r\n|#]*)(?:[|#][^\[\]\r\n]*)?\]\]").ok());
    let found = WIKILINK.iter().flat_map(|wikilink| wikilink.captures_iter(text));
    found.filter_map(|parts| {
        let (at, spelt) = (parts.get(0)?.start(), parts.get(1)?);
        let next_code = code.get(code.partition_point(|span| span.end <= at));
        let is_quoted =
            next_code.is_some_and(|span| span.start <= at) || slice(text, 0..at).ends_with('\\');
        // In a table, the bar before the display text is escaped.
        let target = spelt.as_str().trim_end_matches('\\').trim();
        let start = spelt.end() - spelt.as_str().trim_start().len();
        (!is_quoted && !target.is_empty()).then(|| NoteLink {
            target: target.to_owned(),
            syntax: LinkSyntax::Wiki,
            span: start..start + target.len(),
        })
    })
}
