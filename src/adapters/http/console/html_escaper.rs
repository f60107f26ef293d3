//! How a value enters a page; `askama.toml` names these. Markup is escaped, and a character that
//! would hide or reorder text is spelt out, so that no template can forget either.

use std::fmt::{self, Write};

use askama::filters::{Escaper, Html};

use crate::domain::primitives::escape_hidden;

#[derive(Clone, Copy)]
pub struct SingleLineEscaper;

/// Keeps line breaks and tabs, for text in a box of its own.
#[derive(Clone, Copy)]
pub struct MultilineEscaper;

impl Escaper for SingleLineEscaper {
    fn write_escaped_str<W: Write>(&self, page: W, text: &str) -> fmt::Result {
        Html.write_escaped_str(page, &escape_hidden(text))
    }
}

impl Escaper for MultilineEscaper {
    fn write_escaped_str<W: Write>(&self, mut page: W, text: &str) -> fmt::Result {
        text.split_inclusive(['\n', '\t']).try_for_each(|piece| {
            let words =
                piece.strip_suffix("\r\n").or(piece.strip_suffix(['\n', '\t'])).unwrap_or(piece);
            SingleLineEscaper.write_escaped_str(&mut page, words)?;
            page.write_str(piece.split_at(words.len()).1.trim_start_matches('\r'))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn escaped(escaper: impl Escaper) -> String {
        let mut page = String::new();
        escaper.write_escaped_str(&mut page, "<b>\u{202e}\"\r\n\r\tz").unwrap();
        page
    }

    #[test]
    fn only_text_in_a_box_keeps_its_line_breaks() {
        assert_eq!(escaped(SingleLineEscaper), r"&#60;b&#62;\u{202e}&#34;\u{d}\u{a}\u{d}\u{9}z");
        assert_eq!(escaped(MultilineEscaper), "&#60;b&#62;\\u{202e}&#34;\n\\u{d}\tz");
    }
}
