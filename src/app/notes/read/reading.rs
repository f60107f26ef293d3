use serde_json::Value;

use crate::app::notes::error::BrainError;
use crate::domain::access::Classification;
use crate::domain::notes::ShownNote;
use crate::domain::primitives::{Invalid, NotePath};

pub const MAX_CHOICES: usize = 20;

/// What a tool that reads notes gives back.
pub struct NoteReading {
    pub result: Value,
    /// Every note that the result tells of.
    pub shown: Vec<ShownNote>,
}

/// The one file that a name stands for. Unless it may be read `by_name`, the caller gets only its path.
pub fn only_choice(
    choices: Vec<(&NotePath, Classification)>,
    by_name: bool,
    if_none: &str,
) -> Result<NotePath, BrainError> {
    let why = match choices.as_slice() {
        [] => return Err(Invalid::new(if_none).into()),
        [(path, _)] if by_name => return Ok((*path).clone()),
        [_] => "the owner has rules on the paths that this tool takes; give this one".to_owned(),
        several => format!("{} files have that name; give the path of one, such as", several.len()),
    };
    let listed = choices.into_iter().take(MAX_CHOICES);
    let shown =
        Vec::from_iter(listed.map(|(path, level)| ShownNote::without_text(path.clone(), level)));
    let paths = String::from_iter(shown.iter().map(|note| format!("\n{}", note.path)));
    Err(BrainError::WithChoices(Invalid(format!("{why}:{paths}")), shown))
}
