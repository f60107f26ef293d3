//! How an agent names a file to read: by its path, or as a link would.

use std::str::FromStr;

use serde_with::DeserializeFromStr;

use super::parse::NoteLink;
use crate::domain::primitives::{Invalid, NotePath};

#[derive(Clone, DeserializeFromStr)]
pub enum NoteReference {
    /// It stands for no other note, even if there is none at that path.
    Path(NotePath),
    /// A name, an alias or the end of a path, with any heading or block after its `#`.
    Link(NoteLink, Option<String>),
}

impl FromStr for NoteReference {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if let Ok(path) = text.parse() {
            return Ok(Self::Path(path));
        }
        let text = text.trim();
        let inner =
            text.trim_start_matches('!').strip_prefix("[[").and_then(|it| it.strip_suffix("]]"));
        let target =
            inner.and_then(|it| it.split('|').next()).map_or(text, |it| it.trim_end_matches('\\'));
        let (name, section) =
            target.split_once('#').map_or((target, None), |(name, it)| (name, Some(it)));
        NotePath::of_any_file(name.trim())?;
        let section = section.filter(|it| !it.trim().is_empty()).map(str::to_owned);
        Ok(Self::Link(NoteLink::naming(name.trim()), section))
    }
}
