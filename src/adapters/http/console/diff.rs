use std::time::{Duration, Instant};

use askama::Template;
use similar::{DiffOp, DiffTag, TextDiff};

const CONTEXT_LINES: usize = 3;
/// Of unchanged text, on either side of a change. More would push the change off a phone's screen.
const CONTEXT_CHARACTERS: usize = 160;
const TIMEOUT: Duration = Duration::from_millis(100);

#[derive(Template)]
#[template(path = "diff.html")]
pub struct Diff {
    /// Each with the line of the old text that it starts at.
    hunks: Vec<(usize, Vec<DiffLines>)>,
}

/// Lines that share a fate. Where they replace others, `changed` is the part that differs.
struct DiffLines {
    element: &'static str,
    head: String,
    changed: String,
    tail: String,
}

impl Diff {
    /// For all the diffs on one page. Past it a diff is still right, but not the shortest.
    pub fn deadline() -> Instant {
        Instant::now() + TIMEOUT
    }

    pub fn between(before: &str, after: &str, deadline: Instant) -> Self {
        let diff = TextDiff::configure().deadline(deadline).diff_lines(before, after);
        let runs = |op: &DiffOp| {
            let (tag, old, new) = op.as_tag_tuple();
            let old: String = old.filter_map(|line| diff.old_slice(line)).collect();
            let new: String = new.filter_map(|line| diff.new_slice(line)).collect();
            match tag {
                DiffTag::Equal => vec![DiffLines::whole("div", old)],
                DiffTag::Delete => vec![DiffLines::whole("del", old)],
                DiffTag::Insert => vec![DiffLines::whole("ins", new)],
                DiffTag::Replace => {
                    vec![
                        DiffLines::against("del", &old, &new),
                        DiffLines::against("ins", &new, &old),
                    ]
                }
            }
        };
        let hunk = |ops: Vec<DiffOp>| {
            let line = ops.first().map_or(0, |op| op.old_range().start) + 1;
            let mut runs: Vec<DiffLines> = ops.iter().flat_map(runs).collect();
            if let Some(above) = runs.first_mut().filter(|run| run.element == "div") {
                above.head = last_of(&above.head);
            }
            (line, runs)
        };
        Self { hunks: diff.grouped_ops(CONTEXT_LINES).into_iter().map(hunk).collect() }
    }
}

impl DiffLines {
    fn whole(element: &'static str, head: String) -> Self {
        Self { element, head, changed: String::new(), tail: String::new() }
    }

    fn against(element: &'static str, text: &str, other: &str) -> Self {
        let start = shared_bytes(text.chars(), other.chars());
        let ((head, rest), (_, other_rest)) = (text.split_at(start), other.split_at(start));
        let end = shared_bytes(rest.chars().rev(), other_rest.chars().rev());
        let (changed, tail) = rest.split_at(rest.len() - end);
        Self { element, head: last_of(head), changed: changed.into(), tail: tail.into() }
    }
}

fn shared_bytes(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(same, _)| same.len_utf8()).sum()
}

fn last_of(unchanged: &str) -> String {
    match unchanged.char_indices().nth_back(CONTEXT_CHARACTERS) {
        Some((at, _)) => format!("…{}", unchanged.split_at(at).1),
        None => unchanged.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replaced_line_marks_the_part_that_differs() {
        let diff = Diff::between("a\nPay é 10 €\n", "a\nPay é 1000 €\n", Diff::deadline());
        let (line, runs) = &diff.hunks[0];
        let runs = runs
            .iter()
            .map(|run| format!("{} {}[{}]{}", run.element, run.head, run.changed, run.tail));
        assert_eq!(
            Vec::from_iter(runs),
            ["div a\n[]", "del Pay é 10[] €\n", "ins Pay é 10[00] €\n"]
        );
        assert_eq!(*line, 1);
    }
}
