//! Changes to a text that keep every other byte. What is added takes the text's line ending.

use std::ops::Range;

use crate::domain::notes::parse::{Outline, Section, SectionKind, line_ending, lines, slice};
use crate::domain::primitives::Invalid;

/// Far past any note, and short of what replacing every letter with a page would take.
const MAX_ADDED_BYTES: usize = 64 << 20;

/// Adds `content` on a line of its own: at the end, or after the last words of a section.
pub fn append(text: &str, content: &str, section: Option<&str>) -> Result<String, Invalid> {
    let Some(section) = section else { return Ok(splice(text, text.len()..text.len(), content)) };
    let Section { span, kind } = Section::find(text, section)?;
    let end = said(text, span).end;
    Ok(match kind {
        // The next line would be part of the block, and its id no longer at its end.
        SectionKind::Block { is_item: false, .. } => {
            splice(text, end..end, &format!("\n{}", content.trim_start_matches(['\r', '\n'])))
        }
        SectionKind::Block { .. } => splice(text, end..end, content),
        SectionKind::Heading { .. } => splice_in_section(text, end..end, content),
    })
}

/// Links lead to a heading or an id, so those stay unless `new` brings its own.
pub fn replace_section(text: &str, section: &str, new: &str) -> Result<String, Invalid> {
    let Section { span, kind } = Section::find(text, section)?;
    let whole = said(text, span.clone());
    Ok(match kind {
        // A stray mark can make a comment of what the owner sees as the next sections.
        SectionKind::Heading { is_uncertain: true, .. } => {
            return Err(Invalid::new(
                "a heading between `%%` or `$$` marks makes it unclear where that section ends, so it \
                 was not replaced; give the text to replace as `old`",
            ));
        }
        SectionKind::Heading { level, body_start, .. } => {
            let opening = Outline::of(new, 0).headings.into_iter().next();
            let has_heading = opening.is_some_and(|it| {
                it.level == level && slice(new, 0..it.span.start).trim().is_empty()
            });
            splice_in_section(
                text,
                if has_heading { whole } else { said(text, body_start..span.end) },
                new,
            )
        }
        SectionKind::Block { id, is_item } => {
            let (id, new) = (format!("^{id}"), new.trim_end());
            let is_apart = slice(text, whole.clone()).lines().any(|line| line.trim() == id);
            let at = new.find(['\r', '\n']).filter(|_| is_item).unwrap_or(new.len());
            let gap = if is_apart && !is_item { "\n\n" } else { " " };
            match new.is_empty() || new.split_whitespace().any(|word| word == id) {
                true => splice(text, whole, new),
                false => splice(
                    text,
                    whole,
                    &[slice(new, 0..at), gap, &id, slice(new, at..new.len())].concat(),
                ),
            }
        }
    })
}

/// Replaces `old` within a section or the whole text. A line end in it matches one of any kind.
pub fn replace(
    text: &str,
    section: Option<&str>,
    (old, new): (&str, &str),
    all: bool,
) -> Result<String, Invalid> {
    let (within, place) = match section {
        Some(section) => (Section::find(text, section)?.span, "that section"),
        None => (0..text.len(), "the note"),
    };
    let part = slice(text, within.clone());
    let (plain, old, new) =
        (with_endings(part, "\n"), with_endings(old, "\n"), ended_like(text, new));
    let (Some(first), Some(last)) = (plain.find(&old), plain.rfind(&old)) else {
        return Err(Invalid(format!(
            "`old` does not occur in {place}; read it again, and copy the passage exactly"
        )));
    };
    if first != last && !all {
        return Err(Invalid::new(
            "`old` occurs more than once; include enough of the text around it to single one out, \
             or pass `all`",
        ));
    }
    if plain.matches(&old).count().saturating_mul(new.len()) > MAX_ADDED_BYTES {
        return Err(Invalid::new("the note would be over the limit note_bytes"));
    }
    // Each CRLF before a place puts it one byte further on in the real text.
    let (mut pairs, mut passed) = (part.match_indices("\r\n").peekable(), 0);
    let mut real = |place: usize| {
        while pairs.next_if(|(at, _)| at - passed < place).is_some() {
            passed += 1;
        }
        within.start + place + passed
    };
    let (mut replaced, mut copied) = (String::new(), 0);
    for (at, _) in plain.match_indices(&old) {
        replaced.extend([slice(text, copied..real(at)), &new]);
        copied = real(at + old.len());
    }
    Ok(replaced + slice(text, copied..text.len()))
}

/// The lines of `span` without the blank ones around them.
fn said(text: &str, span: Range<usize>) -> Range<usize> {
    let said = lines(slice(text, span.clone())).filter(|(_, line)| !line.trim().is_empty());
    let mut said = said.map(|(at, line)| span.start + at..span.start + at + line.len());
    let first = said.next().unwrap_or(span.start..span.start);
    first.start..said.last().unwrap_or(first).end
}

/// An underlined heading would take in a line that is put right above it.
fn splice_in_section(text: &str, place: Range<usize>, content: &str) -> String {
    let next = lines(slice(text, place.end..text.len())).next().map_or("", |(_, line)| line.trim());
    match next.is_empty() || next.starts_with('#') {
        true => splice(text, place, content),
        false => splice(text, place, &format!("{}\n\n", content.trim_end())),
    }
}

/// Puts `content`, as whole lines, in place of these.
fn splice(text: &str, place: Range<usize>, content: &str) -> String {
    let (head, tail) = (slice(text, 0..place.start), slice(text, place.end..text.len()));
    let closing = |part: &str| {
        let is_closed =
            part.trim_start_matches('\u{feff}').is_empty() || part.ends_with(['\r', '\n']);
        if is_closed { "" } else { line_ending(text) }
    };
    let is_last = tail.is_empty() && !slice(text, place).ends_with(['\r', '\n']);
    let after = if is_last { "" } else { closing(content) };
    [head, closing(head), &ended_like(text, content), after, tail].concat()
}

fn ended_like(text: &str, added: &str) -> String {
    if text.contains(['\r', '\n']) {
        with_endings(added, line_ending(text))
    } else {
        added.to_owned()
    }
}

fn with_endings(text: &str, ending: &str) -> String {
    text.replace("\r\n", "\n").replace(['\r', '\n'], ending)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replace_once(text: &str, old: &str, new: &str) -> Result<String, Invalid> {
        replace(text, None, (old, new), false)
    }

    #[test]
    fn a_section_is_replaced_between_its_heading_and_the_next() {
        for (text, section, new, expected) in [
            ("# A\r\n\r\na\r\n## B\r\nb\r\n\r\n# C", "A", "x\ny", "# A\r\n\r\nx\r\ny\r\n\r\n# C"),
            ("# A\na\n# C\n", "A", "# New\nx\n", "# New\nx\n# C\n"),
            ("# A\na\n", "A", "## Sub", "# A\n## Sub\n"),
            ("# A\na\n\n# C", "A", "", "# A\n\n# C"),
            ("# A", "A", "x", "# A\nx"),
            ("a ^id\n\nb\n", "^id", "x\n", "x ^id\n\nb\n"),
            ("- a ^id\n  - b\n- c\n", "^id", "- x\n  - y", "- x ^id\n  - y\n- c\n"),
            ("> a\n\n^id\n", "^id", "> x", "> x\n\n^id\n"),
        ] {
            assert_eq!(replace_section(text, section, new).unwrap(), expected);
        }
    }

    #[test]
    fn a_section_whose_end_a_stray_comment_mark_hides_is_not_replaced() {
        let text = "# One\nold %% start\n\nmore\n%%\n# Two\nkeep %% c %%\n";
        assert!(replace_section(text, "One", "x").is_err());
    }

    #[test]
    fn every_match_is_replaced_on_request_but_none_outside_the_section() {
        let text = "a\r\n# S\r\na\r\nb a\r\n# T\r\na\r\n";
        let replaced = replace(text, Some("S"), ("a\n", "x\n"), true).unwrap();
        assert_eq!(replaced, "a\r\n# S\r\nx\r\nb x\r\n# T\r\na\r\n");
    }

    #[test]
    fn an_append_starts_a_line_and_takes_the_notes_line_ending() {
        for (text, section, expected) in [
            ("", None, "x\ny"),
            ("\u{feff}", None, "\u{feff}x\ny"),
            ("a", None, "a\nx\ny"),
            ("a\r\nb", None, "a\r\nb\r\nx\r\ny"),
            ("# A\r\n- a\r\n\r\n# B\r\n", Some("a"), "# A\r\n- a\r\nx\r\ny\r\n\r\n# B\r\n"),
            ("# A\n# B", Some("B"), "# A\n# B\nx\ny"),
            ("# A\n> [!note]\n> # In\n\n # B", Some("A"), "# A\n> [!note]\n> # In\nx\ny\n\n # B"),
            ("# A\nB\n=\n", Some("A"), "# A\nx\ny\n\nB\n=\n"),
            ("a ^id\n\nb", Some("^id"), "a ^id\n\nx\ny\n\nb"),
        ] {
            assert_eq!(append(text, "x\ny", section).unwrap(), expected);
        }
    }

    #[test]
    fn an_edit_matches_across_any_line_ends_and_keeps_those_around_it() {
        assert_eq!(
            replace_once("a\r\nb\r\nc\nd\r\n", "b\nc", "x\ny").unwrap(),
            "a\r\nx\r\ny\nd\r\n"
        );
        assert_eq!(replace_once("a\r\nb\r\nc", "\nb\n", "-").unwrap(), "a-c");
    }

    #[test]
    fn an_edit_needs_exactly_one_match_even_if_two_overlap() {
        for (text, old) in [("a", "b"), ("a a", "a"), ("aaa", "aa")] {
            assert!(replace_once(text, old, "x").is_err(), "{text}");
        }
    }
}
