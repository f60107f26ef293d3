//! Text that someone else wrote, made safe for a human to judge.

use std::borrow::Cow;

/// Writes each control, invisible or bidirectional character as an escape, such as `\u{202e}`.
/// A line break is one of them, so that the text cannot pose as another line.
pub fn escape_hidden(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) {
            shown.extend(c.escape_unicode());
        } else {
            shown.push(c);
        }
    }
    shown.into()
}

/// The ranges are Unicode's default ignorable code points, the blank Braille cell and the
/// annotation marks.
fn is_hidden(c: char) -> bool {
    c.is_control()
        || (c.is_whitespace() && c != ' ')
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}'..='\u{1160}' | '\u{17b4}'..='\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}'
            | '\u{feff}' | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}'
            | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_reader_would_miss_is_escaped_and_the_rest_is_kept() {
        assert_eq!(
            escape_hidden("a\u{1b}[2K\n\u{202e}\u{200b}\u{a0}\u{e0041}z"),
            r"a\u{1b}[2K\u{a}\u{202e}\u{200b}\u{a0}\u{e0041}z"
        );
        assert!(matches!(escape_hidden("café, 東京, שלום \"x\""), Cow::Borrowed(_)));
    }
}
