//! The structure of a note's body, as Obsidian reads it. Nothing is read out of code.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::lines::{slice, without_lone_cr};
use super::split_long_text::markdown_chunks;
use crate::domain::primitives::normalize;

#[derive(Debug, Default)]
pub struct Outline {
    pub headings: Vec<Heading>,
    /// Inline `#tags`, without the `#`.
    pub tags: Vec<String>,
    length: usize,
}

#[derive(Debug)]
pub struct Heading {
    pub level: usize,
    pub text: String,
    pub span: Range<usize>,
}

impl Outline {
    /// Reads `text` from the byte `body_start` on. Positions count from the start of `text`.
    pub fn of(text: &str, body_start: usize) -> Self {
        let mut outline = Self { length: text.len(), ..Self::default() };
        for (offset, piece) in
            markdown_chunks(&without_lone_cr(slice(text, body_start..text.len())))
        {
            outline.read(text, body_start + offset, &piece);
        }
        outline
    }

    fn read(&mut self, text: &str, start: usize, markdown: &str) {
        let options = Options::ENABLE_WIKILINKS | Options::ENABLE_TABLES | Options::ENABLE_MATH;
        let (mut heading, mut in_code, mut prose) = (None::<Heading>, false, 0..0);
        for (event, span) in Parser::new_ext(markdown, options).into_offset_iter() {
            let span = span.start + start..span.end + start;
            if let (Some(heading), Event::Text(part) | Event::Code(part)) = (&mut heading, &event) {
                heading.text.push_str(part);
            }
            match event {
                Event::Start(Tag::Heading { level, .. }) => {
                    heading = Some(Heading { level: level as usize, text: String::new(), span });
                }
                Event::End(TagEnd::Heading(_)) => self.headings.extend(heading.take()),
                Event::Start(Tag::CodeBlock(_)) => in_code = true,
                Event::End(TagEnd::CodeBlock) => in_code = false,
                // The parser splits text at punctuation, so adjacent pieces are read as one.
                Event::Text(_) if !in_code && span.start == prose.end => prose.end = span.end,
                Event::Text(_) if !in_code => {
                    self.read_tags(text, std::mem::replace(&mut prose, span))
                }
                _ => {}
            }
        }
        self.read_tags(text, prose);
    }

    /// The first section with this heading, up to the next heading of the same or a higher level.
    pub fn section(&self, title: &str) -> Option<Range<usize>> {
        let wanted = [normalize(title), normalize(title.trim().trim_start_matches('#'))];
        let mut rest =
            self.headings.iter().skip_while(|heading| !wanted.contains(&normalize(&heading.text)));
        let heading = rest.next()?;
        let next = rest.find(|later| later.level <= heading.level);
        Some(heading.span.start..next.map_or(self.length, |next| next.span.start))
    }

    /// The headings of the sections that hold the byte before `at`, outermost first.
    pub fn headings_over(self, at: usize) -> Vec<String> {
        let mut open = Vec::<Heading>::new();
        for heading in self.headings.into_iter().take_while(|heading| heading.span.start < at) {
            open.retain(|outer| outer.level < heading.level);
            open.push(heading);
        }
        open.into_iter().map(|heading| heading.text).collect()
    }

    fn read_tags(&mut self, text: &str, prose: Range<usize>) {
        let starts_a_word = |at: usize| {
            // Emphasis or a quotation may open just before it.
            let opens = |c| c == '\u{feff}' || at == prose.start && "*_>".contains(c);
            !slice(text, 0..at).ends_with(|c: char| !c.is_whitespace() && !opens(c))
        };
        for (at, _) in slice(text, prose.clone()).match_indices('#') {
            let after = slice(text, prose.start + at + 1..prose.end);
            let tag = after
                .split(|c: char| !c.is_alphanumeric() && !"_-/".contains(c))
                .next()
                .unwrap_or_default();
            if starts_a_word(prose.start + at) && tag.contains(|c: char| !c.is_ascii_digit()) {
                self.tags.push(tag.to_owned());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_come_from_prose_only() {
        let note = "#first and #work/q_1_a, not #12, a#b, \\#no or `#code`.\n\n```\n#fenced\n```\n[x](y#anchor) #日本";
        for ending in ["\n", "\r\n", "\r"] {
            let tags = Outline::of(&note.replace('\n', ending), 0).tags;
            assert_eq!(tags, ["first", "work/q_1_a", "日本"], "{ending:?}");
        }
    }

    #[test]
    fn a_section_runs_to_the_next_heading_of_its_level() {
        let note = "# A\n## The `Plan`\none\n```\n## not a heading\n```\n### Deep\ntwo\n## Next\n";
        let section = Outline::of(note, 0).section("## the plan").unwrap();
        assert_eq!(
            slice(note, section),
            "## The `Plan`\none\n```\n## not a heading\n```\n### Deep\ntwo\n"
        );
    }
}
