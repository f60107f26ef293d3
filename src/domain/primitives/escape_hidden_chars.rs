//! Text that someone else wrote, made safe for a human to judge.

use std::{borrow::Cow, sync::LazyLock};

use regex::Regex;

/// The sequences in which an invisible character is part of an emoji: a keycap, one of the three
/// flags that are made of tags, or pictures with their presentation and joiners.
static EMOJI: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let picture = r"\p{Extended_Pictographic}[\x{fe0e}\x{fe0f}\p{Emoji_Modifier}]?";
    let tags =
        |name: &str| -> String { name.bytes().map(|it| format!(r"\x{{e00{it:x}}}")).collect() };
    let flags = ["gbeng", "gbsct", "gbwls"].map(tags).join("|");
    let others = format!(r"[0-9#*]\x{{fe0f}}\x{{20e3}}|\x{{1f3f4}}(?:{flags})\x{{e007f}}");
    Regex::new(&format!(r"{others}|{picture}(?:\x{{200d}}{picture})*")).ok()
});

/// Writes each control, invisible or bidirectional character as an escape, such as `\u{202e}`.
/// A line break is one of them, so that the text cannot pose as another line. An emoji stays whole.
pub fn escape_hidden(text: &str) -> Cow<'_, str> {
    if !text.contains(is_hidden) {
        return text.into();
    }
    let mut emoji = EMOJI.iter().flat_map(|pattern| pattern.find_iter(text)).peekable();
    let mut shown = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        emoji.next_if(|found| found.end() <= at);
        if is_hidden(c) && emoji.peek().is_none_or(|found| at < found.start()) {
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

    #[test]
    fn an_emoji_stays_whole_and_nothing_hides_beside_it() {
        let scotland = "🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}";
        for emoji in
            ["❤\u{fe0f}", "👩🏽\u{200d}💻", "🏳\u{fe0f}\u{200d}🌈", "1\u{fe0f}\u{20e3}", scotland]
        {
            assert_eq!(
                escape_hidden(&format!("{emoji}{emoji}\n")),
                format!(r"{emoji}{emoji}\u{{a}}")
            );
        }
        assert_eq!(escape_hidden("❤\u{fe0f}\u{fe0f}"), "❤\u{fe0f}\\u{fe0f}");
        assert_eq!(escape_hidden("🏴\u{e0061}\u{e007f}"), r"🏴\u{e0061}\u{e007f}");
        assert_eq!(escape_hidden("a\u{200d}💻\u{200d}"), r"a\u{200d}💻\u{200d}");
    }
}
