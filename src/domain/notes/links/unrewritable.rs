//! References that a move cannot respell safely, and so names: paths in HTML, and what a base's query quotes.

use std::{collections::BTreeSet, sync::LazyLock};

use percent_encoding::percent_decode_str;
use regex::Regex;

use crate::domain::primitives::{key_of, without_extension};

/// The paths within the brain that the note's HTML gives.
pub fn html_targets(text: &str) -> impl Iterator<Item = String> {
    static IN_HTML: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let value = r#"(?:"([^"<>]+)"|'([^'<>]+)'|([^\s"'<>]+\.\w+))"#;
        Regex::new(&format!(r"\s(?i-u:src|href|data|poster)\s*=\s*{value}")).ok()
    });
    let found = IN_HTML.iter().filter(|_| text.contains('<')).flat_map(|it| it.captures_iter(text));
    let values = found
        .filter_map(|it| it.iter().skip(1).flatten().next()?.as_str().split(['#', '?']).next());
    let own = values.filter(|it| !it.is_empty() && !it.starts_with("//") && !it.contains(':'));
    own.map(|it| percent_decode_str(it).decode_utf8_lossy().into_owned())
}

/// Each quoted name, path or folder in a base, folded and without `.md`.
pub fn quoted_in_base(base: &str) -> BTreeSet<String> {
    base.split(['"', '\'', '[', ']', '|']).map(|part| bare_key(part.trim())).collect()
}

/// The same for the bases in a note's code blocks.
pub fn quoted_in_embedded_bases(text: &str) -> BTreeSet<String> {
    let blocks = text.split("```base").skip(1).filter_map(|rest| rest.split("```").next());
    blocks.flat_map(quoted_in_base).collect()
}

/// The names by which the index finds a note that has any of these.
pub fn unrewritable_names(text: &str) -> BTreeSet<String> {
    let paths = html_targets(text).map(|it| bare_key(&it)).chain(quoted_in_embedded_bases(text));
    paths.flat_map(|path| Vec::from_iter(path.split('/').map(str::to_owned))).collect()
}

pub(super) fn bare_key(path: &str) -> String {
    key_of(without_extension(path).unwrap_or(path))
}
