//! Cuts long Markdown between its blocks. The parser takes up to 100 times the memory of its input,
//! so it gets a piece at a time.

use std::borrow::Cow;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use super::lines::slice;

const PIECE_BYTES: usize = 128 << 10;
const MAX_FENCE_BYTES: usize = 256;

/// Each piece, with the position in `markdown` that its first byte stands for. A piece that begins
/// inside a code block opens with that block's fence.
pub fn pieces(markdown: &str) -> impl Iterator<Item = (usize, Cow<'_, str>)> {
    let (mut at, mut fence) = (0, String::new());
    std::iter::from_fn(move || {
        let window = slice(markdown, at..markdown.floor_char_boundary(at + PIECE_BYTES));
        if window.is_empty() {
            return None;
        }
        let start = at - fence.len();
        let mut piece = Cow::Borrowed(window);
        if !fence.is_empty() {
            piece = Cow::Owned(std::mem::take(&mut fence) + window);
        }
        if at + window.len() < markdown.len() {
            let end;
            (end, fence) = cut(&piece, at - start);
            piece.to_mut().truncate(end);
        }
        at = start + piece.len();
        Some((start, piece))
    })
}

/// Where to end a piece, which is past `after`, and the fence that is then still open.
fn cut(piece: &str, after: usize) -> (usize, String) {
    let line_start = |at: usize| slice(piece, 0..at).rfind('\n').map_or(0, |end| end + 1);
    let (mut depth, mut last_block, mut is_fenced) = (0, 0, false);
    for (event, span) in Parser::new_ext(piece, Options::ENABLE_TABLES).into_offset_iter() {
        match event {
            Event::Start(tag) => {
                if depth == 0 || (depth == 1 && tag == Tag::Item) {
                    last_block = span.start;
                    is_fenced = matches!(tag, Tag::CodeBlock(CodeBlockKind::Fenced(_)))
                        && span.end == piece.len();
                }
                depth += 1;
            }
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    let block = line_start(last_block);
    if block > after {
        return (block, String::new());
    }
    // One block fills the piece, so it is cut between its lines, or failing that between words.
    let ends = [piece.rfind('\n'), piece.rfind(' ')].into_iter().flatten().map(|at| at + 1);
    let end = ends.into_iter().find(|end| *end > after.max(piece.len() / 2)).unwrap_or(piece.len());
    let marks = slice(piece, last_block..end).chars().take_while(|mark| "`~".contains(*mark));
    let fence = marks.take(MAX_FENCE_BYTES).chain(['\n']).filter(|_| is_fenced);
    (end, fence.collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::note::{link::links_in, markdown::Outline};

    #[test]
    fn no_text_makes_a_piece_long_or_is_left_out() {
        for unit in ["[", "é ", "> ", "- a\n", "```\n", "`", "\n", "a\n\n"] {
            let markdown = format!("```\n```\n{}", unit.repeat(3 * PIECE_BYTES / unit.len()));
            let mut covered = 0;
            for (start, piece) in pieces(&markdown) {
                assert!(start <= covered && piece.len() <= PIECE_BYTES + MAX_FENCE_BYTES + 1);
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
}
