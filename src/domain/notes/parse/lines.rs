//! Lines as editors save them: ended by LF, CRLF or a lone CR.

/// The lines of `text`, each with its ending and its byte offset.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let rest = text.get(offset..).filter(|rest| !rest.is_empty())?;
        let length = match rest.find(['\r', '\n']) {
            Some(at) if rest.get(at..at + 2) == Some("\r\n") => at + 2,
            Some(at) => at + 1,
            None => rest.len(),
        };
        let start = offset;
        offset += length;
        Some((start, rest.get(..length)?))
    })
}

/// `text` with an LF for each lone CR, which the Markdown parser misses in code. No offset changes.
pub fn without_lone_cr(text: &str) -> String {
    let ended = |line| str::strip_suffix(line, '\r').map_or([line, ""], |rest| [rest, "\n"]);
    lines(text).flat_map(|(_, line)| ended(line)).collect()
}

/// The ending that added lines should have: that of the text's first line.
pub fn line_ending(text: &str) -> &'static str {
    match lines(text).next() {
        Some((_, line)) if line.ends_with("\r\n") => "\r\n",
        _ => "\n",
    }
}

/// The part of `text` in `range`, which comes from a parser and so lies on character boundaries.
pub fn slice(text: &str, range: std::ops::Range<usize>) -> &str {
    text.get(range).unwrap_or_default()
}

/// Where the line that holds `at` starts, past any byte order mark.
pub fn line_start(text: &str, at: usize) -> usize {
    slice(text, 0..at).trim_end_matches(|c| !matches!(c, '\r' | '\n' | '\u{feff}')).len()
}

/// Gives the number of the line at each position, from 1. The positions must not go back.
pub fn line_numbers(text: &str) -> impl FnMut(usize) -> usize {
    let (mut starts, mut number) = (lines(text).map(|(start, _)| start).peekable(), 0);
    move |at| {
        while starts.next_if(|start| *start <= at).is_some() {
            number += 1;
        }
        number
    }
}
