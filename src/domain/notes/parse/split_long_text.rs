//! Cuts long Markdown between its blocks. The parser takes up to 100 times the memory of its input,
//! so it gets a piece at a time.

use std::{borrow::Cow, collections::BTreeMap};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use super::lines::slice;

const PIECE_BYTES: usize = 32 << 10;
const MAX_DEPTH: usize = 32;
const MAX_OPENING_BYTES: usize = 1024;

/// Each piece, with the position in `markdown` that its first byte stands for. A piece that begins
/// inside list items or a code block opens them anew.
pub fn markdown_chunks(markdown: &str) -> impl Iterator<Item = (usize, Cow<'_, str>)> {
    let (mut at, mut opening) = (0, String::new());
    std::iter::from_fn(move || {
        let window = slice(markdown, at..markdown.floor_char_boundary(at + PIECE_BYTES));
        if window.is_empty() {
            return None;
        }
        let start = at - opening.len();
        let mut piece = Cow::Borrowed(window);
        if !opening.is_empty() {
            piece = Cow::Owned(std::mem::take(&mut opening) + window);
        }
        if at + window.len() < markdown.len() {
            let end;
            (end, opening) = cut(&piece, at - start);
            piece.to_mut().truncate(end);
        }
        at = start + piece.len();
        Some((start, piece))
    })
}

/// Where to end a piece, which is past `after`, and the lines that open what is then still open.
fn cut(piece: &str, after: usize) -> (usize, String) {
    let line_start = |at: usize| slice(piece, 0..at).rfind('\n').map_or(0, |end| end + 1);
    // If one block fills the piece, it is cut between its lines, or failing that between words.
    let ends = [piece.rfind('\n'), piece.rfind(' ')].into_iter().flatten().map(|at| at + 1);
    let end = ends.into_iter().find(|end| *end > piece.len() / 2).unwrap_or(piece.len());
    let (mut depth, mut last_block, mut open) = (0, 0, Vec::new());
    for (event, span) in Parser::new_ext(piece, Options::ENABLE_TABLES).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                let is_item = tag == Tag::Item;
                if depth == 0 || (depth == 1 && is_item) {
                    last_block = span.start;
                }
                let is_fence = matches!(tag, Tag::CodeBlock(CodeBlockKind::Fenced(_)));
                // The span of an item that a tab indents starts on the line before.
                let starts_before =
                    || !slice(piece, span.start.min(end)..end).trim_start().is_empty();
                if (is_item || is_fence) && end <= span.end && starts_before() {
                    open.push((span.start, is_item));
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    if line_start(last_block) > after {
        return (line_start(last_block), String::new());
    }
    let mut lines = BTreeMap::new();
    for (start, is_item) in open.into_iter().take(MAX_DEPTH) {
        let marked = slice(piece, start..end).trim_start();
        let (rest, filler) = match is_item {
            // A rule is content that joins no later line and is no text.
            true => (
                marked
                    .trim_start_matches(|c: char| !c.is_whitespace())
                    .trim_start_matches([' ', '\t']),
                " ___",
            ),
            false => (marked.trim_start_matches(['`', '~']), ""),
        };
        let line = line_start(end - marked.len());
        let opening = slice(piece, line..end - rest.len());
        let filler = if opening.ends_with([' ', '\t']) { filler.trim_start() } else { filler };
        lines.insert(line, [opening, filler, "\n"]);
    }
    let opening: String = lines.into_values().flatten().collect();
    (end, if opening.len() <= MAX_OPENING_BYTES { opening } else { String::new() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::notes::links::links_in;
    use crate::domain::notes::parse::markdown::Outline;

    #[test]
    fn no_text_makes_a_piece_long_or_is_left_out() {
        for unit in ["[", "é ", "> ", "- a\n", "```\n", "`", "\n", "a\n\n"] {
            let markdown = format!("```\n```\n{}", unit.repeat(3 * PIECE_BYTES / unit.len()));
            let mut covered = 0;
            for (start, piece) in markdown_chunks(&markdown) {
                assert!(start <= covered && piece.len() <= PIECE_BYTES + MAX_OPENING_BYTES);
                covered = start + piece.len();
            }
            assert_eq!(covered, markdown.len(), "{unit:?}");
        }
    }

    #[test]
    fn a_long_note_reads_as_its_parts_do() {
        let part =
            "# Day\n\n- a #tag\n    - [[One]] [b](Two.md)\n\n~~~\n# no [[No]]\n\n#no\n~~~\n\n";
        let code = format!("````\n{}````\n", "# no [[No]]\n```\n\n".repeat(PIECE_BYTES / 4));
        let list = "- a\n    - #tag\n".repeat(20_000);
        let note = [part.repeat(5_000), code, list, part.repeat(5_000)].join("\n");
        let (outline, links) = (Outline::of(&note, 0), links_in(&note));
        assert_eq!((outline.headings.len(), outline.tags.len()), (10_000, 30_000));
        assert!(links.len() == 20_000 && links.iter().all(|link| link.target != "No"));
    }

    #[test]
    fn one_long_item_keeps_its_children_and_its_code_apart() {
        let lines = |line: &str| line.repeat(3 * PIECE_BYTES / line.len());
        for item in [
            format!("- Project\n{}\t- [[Yes]]\n", lines("\t- child\n")),
            format!("1. A\n   - B\n{}       - [[Yes]]\n", lines("     7. c\n       - d\n")),
            format!("- step\n  ```sh\n{}  ```\n  [[Yes]]\n", lines("  # no [[No]]\n")),
            format!("> - ~~~\n{}>   ~~~\n> [[Yes]]\n", lines(">   # no [[No]]\n")),
        ] {
            let note = format!("# Top\n{item}\n# Next\n[[Yes]]");
            let targets: Vec<_> = links_in(&note).into_iter().map(|link| link.target).collect();
            assert!(targets == ["Yes"; 2], "{:?}", item.get(..40));
            assert_eq!(Outline::of(&note, 0).headings.len(), 2);
        }
    }
}
