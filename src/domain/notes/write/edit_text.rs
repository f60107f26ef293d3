//! Changes to a text that keep every other byte. What is added takes the text's line ending.

use super::denial::NO_SECTION;
use crate::domain::notes::parse::{FrontMatter, Outline, line_ending, lines, slice};
use crate::domain::primitives::Invalid;

/// Adds `content` on a line of its own: at the end, or after the last words of a section.
pub fn append(text: &str, content: &str, section: Option<&str>) -> Result<String, Invalid> {
    let at = match section {
        None => text.len(),
        Some(heading) => {
            let section = Outline::of(text, FrontMatter::of(text).body_start()).section(heading);
            let section = section.ok_or_else(|| Invalid::new(NO_SECTION))?;
            let said =
                lines(slice(text, section.clone())).filter(|(_, line)| !line.trim().is_empty());
            said.last().map_or(section.end, |(at, line)| section.start + at + line.len())
        }
    };
    let (head, tail) = (slice(text, 0..at), slice(text, at..text.len()));
    let ending = line_ending(text);
    let closing = |part: &str| {
        let is_closed =
            part.trim_start_matches('\u{feff}').is_empty() || part.ends_with(['\r', '\n']);
        if is_closed { "" } else { ending }
    };
    let (before, after) = (closing(head), if tail.is_empty() { "" } else { closing(content) });
    Ok([head, before, &ended_like(text, content), after, tail].concat())
}

/// A line end in `old` matches a line end of any kind.
pub fn replace_once(text: &str, old: &str, new: &str) -> Result<String, Invalid> {
    let (plain, old) = (with_endings(text, "\n"), with_endings(old, "\n"));
    let (Some(start), Some(last)) = (plain.find(&old), plain.rfind(&old)) else {
        return Err(Invalid::new(
            "`old` does not occur in the note; read it again, and copy the passage exactly",
        ));
    };
    if start != last {
        return Err(Invalid::new(
            "`old` occurs more than once; include enough of the text around it to single one out",
        ));
    }
    // Each CRLF before a place puts it one byte further on in the real text.
    let real = |place: usize| {
        let pairs = text.match_indices("\r\n").enumerate();
        place + pairs.take_while(|(earlier, (at, _))| at - earlier < place).count()
    };
    let (head, tail) =
        (slice(text, 0..real(start)), slice(text, real(start + old.len())..text.len()));
    Ok([head, &ended_like(text, new), tail].concat())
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

    #[test]
    fn an_append_starts_a_line_and_takes_the_notes_line_ending() {
        for (text, section, expected) in [
            ("", None, "x\ny"),
            ("\u{feff}", None, "\u{feff}x\ny"),
            ("a", None, "a\nx\ny"),
            ("a\r\nb", None, "a\r\nb\r\nx\r\ny"),
            ("# A\r\n- a\r\n\r\n# B\r\n", Some("a"), "# A\r\n- a\r\nx\r\ny\r\n\r\n# B\r\n"),
            ("# A\n# B", Some("B"), "# A\n# B\nx\ny"),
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
