//! Finding the part of a note that a `section` argument names.

use std::{borrow::Cow, collections::HashMap, ops::Range, sync::LazyLock};

use regex::Regex;

use super::front_matter::FrontMatter;
use super::lines::line_start;
use super::markdown::{Heading, Outline};
use crate::domain::primitives::{Invalid, normalize};

const MAX_LISTED: usize = 60;
const MAX_LISTED_CHARACTERS: usize = 200;
/// Obsidian leaves these out of a link to a heading.
const NOT_IN_LINKS: [char; 6] = [':', '|', '^', '\\', '[', ']'];

pub struct Section {
    pub span: Range<usize>,
    pub kind: SectionKind,
}

pub enum SectionKind {
    /// It runs up to the next heading of the same or a higher level.
    Heading {
        level: usize,
        body_start: usize,
        /// It would end sooner if a heading in a comment or a formula counted.
        is_uncertain: bool,
    },
    Block {
        id: String,
        is_item: bool,
    },
}

/// The first of these by which any heading fits decides.
#[derive(Clone, Copy, PartialEq)]
enum HeadingComparison {
    AsWritten,
    /// As written or as rendered, in any letter case.
    Folded,
    AsInLinks,
}

struct HeadingSearch<'a> {
    text: &'a str,
    headings: &'a [Heading],
    commented: &'a [Heading],
    /// For each heading, the place of the one that it is under.
    parents: Vec<Option<usize>>,
}

impl Section {
    /// `asked` is `Todo`, `## Todo`, `May#Todo`, `Todo[2]` or `^block`.
    pub fn find(text: &str, asked: &str) -> Result<Self, Invalid> {
        let (outline, asked) =
            (Outline::of(text, FrontMatter::of(text).body_start()), asked.trim());
        let id = asked.trim_start_matches('#').strip_prefix('^');
        let is_asked = |own: &str| id.is_some_and(|id| id.eq_ignore_ascii_case(own));
        let mut blocks = outline.blocks.iter().filter(|block| is_asked(&block.id));
        match (blocks.next(), blocks.next()) {
            (Some(block), None) => Ok(Self {
                span: line_start(text, block.span.start)..block.span.end,
                kind: SectionKind::Block { id: block.id.clone(), is_item: block.is_item },
            }),
            (Some(_), Some(_)) => Err(Invalid::new(
                "several blocks of the note have that id; name a heading, or leave `section` out",
            )),
            _ => HeadingSearch::new(text, &outline).find(asked),
        }
    }
}

impl<'a> HeadingSearch<'a> {
    fn new(text: &'a str, Outline { headings, commented_headings, .. }: &'a Outline) -> Self {
        let (mut parents, mut open) = (Vec::new(), Vec::<(usize, usize)>::new());
        for (at, heading) in headings.iter().enumerate() {
            open.retain(|(_, level)| *level < heading.level);
            parents.push(open.last().map(|(parent, _)| *parent));
            open.push((at, heading.level));
        }
        Self { text, headings, commented: commented_headings, parents }
    }

    fn find(&self, asked: &str) -> Result<Section, Invalid> {
        let all = Vec::from_iter(0..self.headings.len());
        let mut fitting = self.fitting(asked, &all);
        if let (true, Some((name, nth))) = (fitting.is_empty(), numbered(asked)) {
            fitting.extend(self.fitting(name, &all).get(nth));
        }
        match fitting.as_slice() {
            [one] => self.section(*one).ok_or_else(|| self.missing()),
            [] => Err(self.missing()),
            several => {
                let choices = several.iter().enumerate().map(|(nth, at)| {
                    let own = (several.len() <= MAX_LISTED).then(|| self.own_name(*at, several));
                    own.flatten().unwrap_or_else(|| format!("{asked}[{}]", nth + 1))
                });
                let choices = listed(choices, several.len());
                Err(Invalid(format!(
                    "several headings fit; give one of these as `section`:{choices}"
                )))
            }
        }
    }

    fn section(&self, at: usize) -> Option<Section> {
        let (Heading { level, span, .. }, later) = self.headings.get(at..)?.split_first()?;
        let next = later.iter().find(|next| next.level <= *level);
        let whole = span.start..next.map_or(self.text.len(), |next| next.span.start);
        let is_uncertain =
            self.commented.iter().any(|it| it.level <= *level && whole.contains(&it.span.start));
        let kind = SectionKind::Heading { level: *level, body_start: span.end, is_uncertain };
        Some(Section { span: whole, kind })
    }

    fn fitting(&self, asked: &str, among: &[usize]) -> Vec<usize> {
        use HeadingComparison::{AsInLinks, AsWritten, Folded};
        let bare = asked.trim_start_matches('#');
        let level = asked.len() - bare.len();
        let has_level = level > 0 && (bare.is_empty() || bare.starts_with(' '));
        let readings = [has_level.then_some((bare, Some(level))), Some((asked, None))];
        for (name, level) in
            readings.into_iter().chain([(level > 0).then_some((bare, None))]).flatten()
        {
            for comparison in [AsWritten, Folded, AsInLinks] {
                let (name, mut known) = (comparison.key(name), HashMap::new());
                let fits = |at: &usize| {
                    level.is_none_or(|level| {
                        self.headings.get(*at).is_some_and(|it| it.level == level)
                    }) && self.is_named(*at, &name, comparison, &mut known)
                };
                let found = Vec::from_iter(among.iter().copied().filter(fits));
                if !found.is_empty() {
                    return found;
                }
            }
        }
        Vec::new()
    }

    /// Whether `name` is the heading's own, after those of any that it is under. Those are
    /// compared once for each heading below them, so their keys are kept in `known`.
    fn is_named(
        &self,
        at: usize,
        name: &str,
        comparison: HeadingComparison,
        known: &mut HashMap<usize, Vec<String>>,
    ) -> bool {
        let Some(mut left) = without_last(name, &self.keys(at, comparison)) else { return false };
        for above in self.chain(at).skip(1) {
            let Some(rest) = left else { break };
            let keys = known.entry(above).or_insert_with(|| self.keys(above, comparison));
            left = without_last(rest, keys).unwrap_or(left);
        }
        left.is_none()
    }

    fn keys(&self, at: usize, comparison: HeadingComparison) -> Vec<String> {
        let Some(heading) = self.headings.get(at) else { return Vec::new() };
        let rendered = (comparison != HeadingComparison::AsWritten)
            .then(|| without_obsidian_marks(&heading.text));
        let key = |form: &str| match comparison {
            HeadingComparison::AsInLinks => comparison.key(&form.replace('#', " ")),
            _ => comparison.key(form),
        };
        [heading.written(self.text)].into_iter().chain(rendered.as_deref()).map(key).collect()
    }

    /// The heading's place, and then that of each one that it is under.
    fn chain(&self, at: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(at), |at| *self.parents.get(*at)?)
    }

    /// The shortest name that tells it from its namesakes.
    fn own_name(&self, at: usize, namesakes: &[usize]) -> Option<String> {
        let mut chain = Vec::from_iter(
            self.chain(at).filter_map(|at| Some(self.headings.get(at)?.written(self.text))),
        );
        chain.reverse();
        let paths =
            (0..chain.len() - 1).rev().filter_map(|from| Some(chain.get(from..)?.join("#")));
        let mut names = paths.chain(self.headings.get(at).map(|own| self.with_level(own)));
        names.find(|name| {
            name.len() <= MAX_LISTED_CHARACTERS && self.fitting(name, namesakes) == [at]
        })
    }

    fn with_level(&self, heading: &Heading) -> String {
        format!("{} {}", "#".repeat(heading.level), heading.written(self.text))
    }

    fn missing(&self) -> Invalid {
        let all = listed(self.headings.iter().map(|it| self.with_level(it)), self.headings.len());
        match self.headings {
            [] => Invalid::new("the note has no such heading or block, and no headings at all"),
            _ => Invalid(format!("the note has no such heading or block; its headings are:{all}")),
        }
    }
}

impl HeadingComparison {
    fn key(self, name: &str) -> String {
        let part = |part: &str| {
            let gap =
                |c: char| c.is_whitespace() || self == Self::AsInLinks && NOT_IN_LINKS.contains(&c);
            let words = Vec::from_iter(part.split(gap).filter(|word| !word.is_empty())).join(" ");
            if self == Self::AsWritten { words } else { normalize(&words) }
        };
        Vec::from_iter(name.split('#').map(part)).join("#")
    }
}

/// Obsidian does not render a comment, a block's id, or the marks that highlight and strike out.
fn without_obsidian_marks(heading: &str) -> Cow<'_, str> {
    static MARKS: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"%%.*?%%|==|~~| \^[A-Za-z0-9-]+$").ok());
    MARKS.as_ref().map_or(heading.into(), |marks| marks.replace_all(heading, ""))
}

/// What is left of `name` without its last heading, if that has one of these keys. `Some(None)` is nothing.
fn without_last<'a>(name: &'a str, keys: &[String]) -> Option<Option<&'a str>> {
    keys.iter().find_map(|key| match name.strip_suffix(key)? {
        "" => Some(None),
        rest => rest.strip_suffix('#').map(Some),
    })
}

/// `Todo[2]` is the second that `Todo` fits.
fn numbered(asked: &str) -> Option<(&str, usize)> {
    let (name, number) = asked.strip_suffix(']')?.rsplit_once('[')?;
    Some((name.trim_end(), number.parse::<usize>().ok()?.checked_sub(1)?))
}

fn listed(names: impl Iterator<Item = String>, count: usize) -> String {
    let line = |name: String| {
        format!(
            "\n{}",
            name.get(..name.floor_char_boundary(2 * MAX_LISTED_CHARACTERS)).unwrap_or("")
        )
    };
    let more = count.checked_sub(MAX_LISTED).filter(|more| *more > 0);
    let more = more.map(|more| format!("\nand {more} more, which brain_outline lists"));
    names.take(MAX_LISTED).map(line).chain(more).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::notes::parse::lines::slice;

    fn read(note: &str, asked: &str) -> Result<String, String> {
        Section::find(note, asked).map(|it| slice(note, it.span).to_owned()).map_err(|why| why.0)
    }

    #[test]
    fn a_section_runs_to_the_next_heading_of_its_level() {
        let section = "## The `Plan`\none\n```\n## not a heading\n```\n### Deep\ntwo\n";
        assert_eq!(read(&format!("# A\n{section}## Next\n"), "## the plan").unwrap(), section);
    }

    #[test]
    fn a_heading_is_found_as_written_as_rendered_and_as_a_link_has_it() {
        for (heading, names) in [
            ("The `run` step", &["The run step", "Top#the `run`  step"][..]),
            ("Call with [[Ada]]", &["call with ada"]),
            ("Call with [[People/Ada|her]]", &["Call with her"]),
            ("**Open** items", &["Open items", "### Open items", "#Open items"]),
            ("C# and #tags", &["Top#C# and #tags", "C and tags"]),
            ("Step 1: go", &["Step 1 go"]),
            ("#idea", &["Top##idea"]),
            ("List[1]", &[]),
            ("^up", &[]),
            ("==Hi== %%c%% ^id", &["Hi"]),
        ] {
            let section = format!("## {heading}\r\ntext\r\n");
            let note = format!("\u{feff}# Top\r\n{section}## Other\r\n");
            for name in names.iter().copied().chain([heading, &format!("## {heading}")]) {
                assert_eq!(read(&note, name).unwrap(), section, "{name}");
            }
        }
        assert_eq!(read("Two\nlines\n===\ntext", "Two lines").unwrap(), "Two\nlines\n===\ntext");
    }

    #[test]
    fn each_choice_that_an_error_lists_leads_to_its_own_section() {
        let note =
            "# Todo\n0\n# June\n## Todo\n1\n# May\n## Todo\n2\n# July\n## Todo\n3\n## Todo\n4\n";
        let error = read(note, "Todo").unwrap_err();
        let choices = Vec::from_iter(error.lines().skip(1));
        assert_eq!(choices, ["# Todo", "June#Todo", "May#Todo", "Todo[4]", "Todo[5]"]);
        for (nth, choice) in choices.iter().enumerate() {
            assert!(read(note, choice).unwrap().ends_with(&format!("Todo\n{nth}\n")));
        }
        assert!(read(note, "August#Todo").unwrap_err().contains("are:\n# Todo\n# June\n## Todo"));
    }

    #[test]
    fn a_block_is_its_paragraph_its_item_or_what_stands_above_its_id() {
        let note =
            "One\ntwo ^a\n\n- x\n\t- y ^b\n\t\t- z\n- w\n\n> quoted\n\n^c-1\n\n`no ^d`\nx^e\n";
        for (id, block) in
            [("^a", "One\ntwo ^a"), ("#^B", "\t- y ^b\n\t\t- z"), ("^c-1", "> quoted\n\n^c-1")]
        {
            assert_eq!(read(note, id).unwrap().trim_end(), block);
        }
        for above in ["---\na: 1\n---\n", "text\n# Heading\n"] {
            assert_eq!(read(&format!("{above}\n^id"), "^id").unwrap(), "^id");
        }
        assert!(read(note, "^d").is_err() && read(note, "^e").is_err());
    }
}
