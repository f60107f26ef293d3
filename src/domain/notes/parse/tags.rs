//! What a tag is made of, and when two are the same.

use crate::domain::primitives::normalize;

const MAX_DEPTH: usize = 16;

/// The tag that `text` opens with. As in Obsidian, all but spaces and punctuation is part of it.
pub fn leading_tag(text: &str) -> &str {
    let ends = |c: char| match c {
        '_' | '-' | '/' | '\u{200C}' | '\u{200D}' => false,
        '\u{A0}'..='\u{BF}'
        | '\u{2000}'..='\u{206F}'
        | '\u{2E00}'..='\u{2E7F}'
        | '\u{3000}'..='\u{303F}'
        | '\u{FF00}'..='\u{FF65}'
        | '\0'..='\u{9F}' => !c.is_alphanumeric(),
        _ => c.is_whitespace(),
    };
    text.split(ends).next().unwrap_or_default()
}

/// Without regard to letter case, Unicode form, or the selector that some keyboards add to an emoji.
pub fn tag_key(tag: &str) -> String {
    normalize(tag.trim().trim_start_matches('#')).replace('\u{FE0F}', "")
}

/// The tags that find this one: `work/meetings` is also `work`.
pub fn tag_with_parents(tag: &str) -> impl Iterator<Item = &str> {
    tag.match_indices('/').take(MAX_DEPTH).filter_map(|(at, _)| tag.get(..at)).chain([tag])
}
