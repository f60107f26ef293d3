//! The structure of a note's body, as Obsidian reads it. Nothing is read out of code.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::comments::CommentMarks;
use super::lines::{line_start, slice, without_lone_cr};
use super::split_long_text::markdown_chunks;
use super::tags::leading_tag;

#[derive(Debug, Default)]
pub struct Outline {
    /// Not those in a quotation, a list, a comment or a formula, which open no section.
    pub headings: Vec<Heading>,
    pub commented_headings: Vec<Heading>,
    /// Inline `#tags`, without the `#`, each with its position.
    pub tags: Vec<(usize, String)>,
    /// The first line of each task, from its `[`.
    pub tasks: Vec<Range<usize>>,
    pub blocks: Vec<MarkedBlock>,
    comment_marks: CommentMarks,
}

#[derive(Debug)]
pub struct Heading {
    pub level: usize,
    /// As it is rendered.
    pub text: String,
    pub span: Range<usize>,
}

/// A paragraph, a list item or a whole block that is marked `^id`.
#[derive(Debug)]
pub struct MarkedBlock {
    pub id: String,
    pub span: Range<usize>,
    pub is_item: bool,
}

impl Heading {
    /// With its markup, and without its `#` marks or its underline.
    pub fn written<'a>(&self, text: &'a str) -> &'a str {
        let source = slice(text, self.span.clone()).trim();
        if let Some((above, _)) = source.rsplit_once(['\r', '\n']) {
            return above.trim();
        }
        let source = source.trim_start_matches('#');
        let unclosed = source.trim_end_matches('#');
        if unclosed.ends_with([' ', '\t']) { unclosed.trim() } else { source.trim() }
    }
}

impl Outline {
    /// Reads `text` from the byte `body_start` on. Positions count from the start of `text`.
    pub fn of(text: &str, body_start: usize) -> Self {
        let (mut outline, mut last_block) = (Self::default(), body_start..body_start);
        for (offset, piece) in
            markdown_chunks(&without_lone_cr(slice(text, body_start..text.len())))
        {
            outline.read(text, body_start + offset, &piece, &mut last_block);
        }
        let comments = outline.comment_marks.paired(text);
        outline.commented_headings =
            outline.headings.extract_if(.., |it| comments.cover(it.span.start)).collect();
        outline.tasks.retain(|task| !comments.cover(task.start));
        outline
    }

    fn read(&mut self, text: &str, start: usize, markdown: &str, block: &mut Range<usize>) {
        let options = Options::ENABLE_WIKILINKS | Options::ENABLE_TABLES | Options::ENABLE_MATH;
        let (mut heading, mut in_code, mut prose) = (None::<Heading>, false, 0..0);
        let (mut depth, mut items, mut block_before) = (0, Vec::new(), block.start);
        for (event, own) in Parser::new_ext(markdown, options).into_offset_iter() {
            let span = own.start + start..own.end + start;
            match (&mut heading, &event) {
                (Some(it), Event::Text(part) | Event::Code(part) | Event::InlineMath(part)) => {
                    it.text.push_str(part)
                }
                (Some(it), Event::SoftBreak | Event::HardBreak) => it.text.push(' '),
                _ => {}
            }
            match event {
                Event::Start(tag) => {
                    if depth == 0 {
                        let last = std::mem::replace(block, span.clone());
                        let is_heading =
                            self.headings.last().is_some_and(|it| it.span.end == last.end);
                        block_before =
                            if is_heading || last.is_empty() { span.start } else { last.start };
                    }
                    match tag {
                        Tag::Heading { level, .. } if depth == 0 => {
                            let span = line_start(text, span.start)..span.end;
                            heading =
                                Some(Heading { level: level as usize, text: String::new(), span });
                        }
                        Tag::CodeBlock(_) => in_code = true,
                        Tag::Item => {
                            // The span of an item that a tab indents starts on the line before.
                            let item = slice(markdown, own).trim_start_matches(is_margin);
                            items.push(span.end - item.len()..span.end);
                            self.tasks.extend(task_in(item, span.end));
                        }
                        _ => {}
                    }
                    depth += 1;
                }
                Event::End(tag) => {
                    depth -= 1;
                    match tag {
                        TagEnd::Heading(_) => self.headings.extend(heading.take()),
                        TagEnd::CodeBlock => in_code = false,
                        TagEnd::Item => drop(items.pop()),
                        _ => {}
                    }
                }
                // A block of HTML runs on to the next blank line, past a comment's closing mark.
                Event::Html(line) if line.trim() == "%%" => {
                    self.read_prose(text, std::mem::take(&mut prose));
                    self.comment_marks.find(text, span);
                }
                // It also runs on over a heading, which the editor still shows as one.
                Event::Html(line) if depth == 1 && !is_raw_html(slice(text, block.clone())) => {
                    let level = line.len() - line.trim_start_matches('#').len();
                    if (1..=6).contains(&level) && line.split_at(level).1.starts_with([' ', '\t']) {
                        let heading = Heading { level, text: String::new(), span };
                        self.headings
                            .push(Heading { text: heading.written(text).to_owned(), ..heading });
                    }
                }
                Event::Text(_) if !in_code => {
                    if let Some(id) = block_id(text, &span).filter(|_| heading.is_none()) {
                        let stands_alone = span.start == block.start && span.len() == id.len() + 1;
                        let whole = if stands_alone { block_before } else { block.start };
                        let span = items.last().cloned().unwrap_or(whole..block.end);
                        let (id, is_item) = (id.to_owned(), !items.is_empty());
                        self.blocks.push(MarkedBlock { id, span, is_item });
                    }
                    // The parser splits text at punctuation, so adjacent pieces are read as one.
                    match span.start == prose.end {
                        true => prose.end = span.end,
                        false => self.read_prose(text, std::mem::replace(&mut prose, span)),
                    }
                }
                _ => {}
            }
        }
        self.read_prose(text, prose);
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

    fn read_prose(&mut self, text: &str, prose: Range<usize>) {
        self.comment_marks.find(text, prose.clone());
        let starts_a_word = |at: usize| {
            // Emphasis, a quotation or a table's cell may open just before it.
            let opens = |c| c == '\u{feff}' || at == prose.start && "*_>|".contains(c);
            !slice(text, 0..at).ends_with(|c: char| !c.is_whitespace() && !opens(c))
        };
        for (at, _) in slice(text, prose.clone()).match_indices('#') {
            let at = prose.start + at;
            let tag = leading_tag(slice(text, at + 1..prose.end));
            if starts_a_word(at) && tag.contains(|c: char| !c.is_ascii_digit()) {
                self.tags.push((at, tag.to_owned()));
            }
        }
    }
}

/// Whether a block of HTML is one that ends only at its closing tag, and holds no Markdown.
fn is_raw_html(block: &str) -> bool {
    let opens_with = |tag: &str| {
        block.trim_start().get(..tag.len()).is_some_and(|it| it.eq_ignore_ascii_case(tag))
    };
    ["<!", "<pre", "<script", "<style", "<textarea"].into_iter().any(opens_with)
}

fn is_margin(c: char) -> bool {
    c.is_whitespace() || c == '>'
}

/// The rest of the item's first line, if that opens with a checkbox. The item ends at `end`.
fn task_in(item: &str, end: usize) -> Option<Range<usize>> {
    let rest = item.split_once([' ', '\t', '\r', '\n'])?.1.trim_start_matches([' ', '\t']);
    let line = rest.split(['\r', '\n']).next()?;
    let mut inside = line.strip_prefix('[')?.chars();
    let (_mark, after) = (inside.next()?, inside.as_str().strip_prefix(']')?);
    let is_on_first_line = !slice(item, 0..item.len() - rest.len()).contains(['\r', '\n']);
    (is_on_first_line && after.starts_with([' ', '\t']))
        .then(|| end - rest.len()..end - rest.len() + line.len())
}

/// The `^id` that this text ends its line with.
fn block_id<'a>(text: &'a str, span: &Range<usize>) -> Option<&'a str> {
    let (before, id) = slice(text, span.clone()).trim_end().rsplit_once('^')?;
    let is_id = !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let after = slice(text, span.end..text.len()).trim_start_matches([' ', '\t']);
    let ends_line = after.is_empty() || after.starts_with(['\r', '\n']);
    (is_id && ends_line && (before.is_empty() || before.ends_with([' ', '\t']))).then_some(id)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_come_from_prose_only() {
        let note = "#first and #work/q_1_a, not #12, a#b, \\#no or `#code`.\n\n```\n#fenced\n```\n\
            [x](y#anchor) #日本。 #📚 #plan/🔥hot #हिन्दी #👩‍💻! #cafe\u{301}…";
        let expected =
            ["first", "work/q_1_a", "日本", "📚", "plan/🔥hot", "हिन्दी", "👩‍💻", "cafe\u{301}"];
        for ending in ["\n", "\r\n", "\r"] {
            let tags = Outline::of(&note.replace('\n', ending), 0).tags;
            assert_eq!(Vec::from_iter(tags.iter().map(|(_, tag)| tag)), expected, "{ending:?}");
        }
    }

    #[test]
    fn a_heading_right_below_a_line_of_html_is_one() {
        let headings =
            Outline::of("## A\n<br>\n## B\nb\n</details>\r\n### C #\r\n#no\n", 0).headings;
        assert_eq!(Vec::from_iter(headings.iter().map(|it| &it.text)), ["A", "B", "C"]);
    }

    #[test]
    fn what_only_looks_like_a_heading_is_none() {
        for inner in [
            "> [!note]\n> ## Inner",
            "- ## Inner",
            "- item\n\n  ## Inner",
            "```\n## Inner\n```",
            "    ## Inner",
            "%%\n## Inner\n%%",
            "%% draft\n\n## Inner\n\n- [ ] no task\n\n%%",
            "%%\n<div>draft</div>\n%%",
            "$$\na\n=\nb\n$$",
            "<!--\n\n## Inner\n-->",
        ] {
            let note = format!("## One\n\n100%% sure, for $$\n\n{inner}\n\n ## Two ##\n\n50%%\n");
            let outline = Outline::of(&note, 0);
            let found = outline.headings.iter().map(|heading| heading.written(&note));
            assert_eq!(Vec::from_iter(found), ["One", "Two"], "{inner}");
            assert!(outline.tasks.is_empty());
        }
    }
}
