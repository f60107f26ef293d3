use similar::TextDiff;

use super::output;
use crate::domain::primitives::escape_hidden;
use crate::ports::tools::NotePreview;

pub fn print_change(
    NotePreview { path, moved_to, before, after }: &NotePreview,
) -> anyhow::Result<()> {
    if let Some(to) = moved_to {
        output::line(escape_hidden(&format!("move {path} to {to}")))?;
    }
    let old_name = before.as_ref().map_or("/dev/null", |_| path);
    let new_name = after.as_ref().map_or("/dev/null", |_| moved_to.as_ref().unwrap_or(path));
    let (old, new) = (before.as_deref().unwrap_or_default(), after.as_deref().unwrap_or_default());
    let diff = TextDiff::from_lines(old, new).unified_diff().header(old_name, new_name).to_string();
    diff.lines().try_for_each(|line| output::line(escape_hidden(line)))
}
