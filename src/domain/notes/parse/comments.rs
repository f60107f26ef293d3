//! `%% comments %%` and `$$ formulas $$`, which Obsidian knows and CommonMark does not.

use std::ops::Range;

use super::lines::{lines, slice};

const MARKS: [&str; 2] = ["%%", "$$"];

/// Where each kind of mark stands outside code.
#[derive(Debug, Default)]
pub struct CommentMarks([Vec<usize>; 2]);

/// For each kind, what its marks enclose, in order.
pub struct CommentSpans([Vec<Range<usize>>; 2]);

impl CommentMarks {
    pub fn find(&mut self, text: &str, prose: Range<usize>) {
        for (mark, found) in MARKS.iter().zip(&mut self.0) {
            found.extend(
                slice(text, prose.clone()).match_indices(mark).map(|it| prose.start + it.0),
            );
        }
    }

    /// Only a mark that opens its line reaches past a blank one.
    pub fn paired(&self, text: &str) -> CommentSpans {
        CommentSpans(self.0.each_ref().map(|marks| {
            let mut spans = Vec::<Range<usize>>::new();
            for &[open, close] in marks.array_windows() {
                let is_free = spans.last().is_none_or(|last| last.end < open);
                let before = slice(text, 0..open).trim_end_matches([' ', '\t', '\u{feff}']);
                let opens_line = before.is_empty() || before.ends_with(['\r', '\n']);
                let is_unbroken =
                    || lines(slice(text, open..close + 1)).all(|(_, line)| !line.trim().is_empty());
                if is_free && (opens_line || is_unbroken()) {
                    spans.push(before.len()..close);
                }
            }
            spans
        }))
    }
}

impl CommentSpans {
    pub fn cover(&self, at: usize) -> bool {
        self.0.iter().any(|spans| {
            spans.get(spans.partition_point(|span| span.end <= at)).is_some_and(|it| it.start <= at)
        })
    }
}
