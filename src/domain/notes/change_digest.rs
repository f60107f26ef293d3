//! Names a change to the notes, so that an approval covers only the change that was shown.

use serde::{Deserialize, Serialize};

use super::parse::{FrontMatter, Outline, lines};
use super::write::{LoadedNotes, NoteWrite, OpenDailyNote};
use crate::domain::primitives::{Digest, DigestKey, DigestPurpose, to_text};

/// As many as a diff shows.
const CONTEXT_LINES: usize = 3;

/// The same for changes that remove and add the same lines in the same places. The default stands
/// for a call that changes no existing note, or whose change cannot be shown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NoteChangeDigest(pub Digest);

impl NoteChangeDigest {
    pub fn of(
        key: &DigestKey,
        write: &NoteWrite,
        before: &LoadedNotes,
        after: &LoadedNotes,
    ) -> Self {
        let changed = after.notes.keys().filter(|path| before.text(path) != after.text(path));
        let hunks: Vec<_> = changed
            .map(|path| (path, DiffHunk::between(write, before.text(path), after.text(path))))
            .collect();
        // A capture's path and time are the server's choice, and its arguments fix the rest.
        if hunks.is_empty() || matches!(write, NoteWrite::Capture(_)) {
            return Self::default();
        }
        let mut shown = to_text(&hunks);
        if let NoteWrite::Daily(OpenDailyNote { day, .. }) = write
            && before.note(&day.path).is_none()
        {
            shown += &to_text(&day.template.as_ref().and_then(|it| before.revision(it)));
        }
        Self(key.digest(DigestPurpose::Change, &[shown.as_bytes()]))
    }

    /// Whether approving this change covers the one that the call would make now.
    pub fn covers(self, now: Self) -> bool {
        now == self || now == Self::default()
    }
}

/// All from the first changed line to the last. That takes linear time, unlike a shortest diff.
#[derive(PartialEq, Debug, Serialize)]
struct DiffHunk<'a> {
    exists: [bool; 2],
    place: Vec<String>,
    removed: Vec<&'a str>,
    added: Vec<&'a str>,
}

impl<'a> DiffHunk<'a> {
    fn between(write: &NoteWrite, before: Option<&'a str>, after: Option<&'a str>) -> Self {
        let [mut removed, mut added] = [before, after].map(|text| {
            let all = lines(text.unwrap_or_default());
            Vec::from_iter(all.map(|(_, line)| line.trim_end_matches(['\r', '\n'])))
        });
        let start = removed.iter().zip(&added).take_while(|(old, new)| old == new).count();
        let above: Vec<_> = removed.drain(..start).collect();
        added.drain(..start);
        let same = removed.iter().rev().zip(added.iter().rev()).take_while(|(old, new)| old == new);
        let same = same.count();
        let below = removed.split_off(removed.len() - same);
        added.truncate(added.len() - same);
        // A template may hold the time. Its revision and the arguments fix the rest.
        if matches!(write, NoteWrite::Daily(_)) && before.is_none() {
            added.clear();
        }
        let text = before.unwrap_or_default();
        // The other writes name their own place: a property, a link, the end or the whole note.
        let place = match write {
            NoteWrite::Append(append) if append.section.is_some() => headings_above(text, start),
            NoteWrite::Daily(daily) if daily.section.is_some() => headings_above(text, start),
            NoteWrite::Edit(_) => {
                let first = removed.first().or(added.first()).copied().unwrap_or_default();
                let mut place = [headings_above(text, start), context(&above, first)].concat();
                if let (Some(old), Some(new)) = (removed.first(), added.first())
                    && above.iter().chain(&below).any(|line| is_like(line, old, new))
                {
                    let record = below.iter().take_while(|line| !line.trim().is_empty());
                    place.extend(record.take(CONTEXT_LINES).map(|line| line.to_string()));
                }
                place
            }
            _ => Vec::new(),
        };
        Self { exists: [before.is_some(), after.is_some()], place, removed, added }
    }
}

fn headings_above(text: &str, line: usize) -> Vec<String> {
    let at = lines(text).nth(line).map_or(text.len(), |(at, _)| at);
    Outline::of(text, FrontMatter::of(text).body_start()).headings_over(at)
}

/// The lines that say what `line` is about. A task does not depend on the tasks beside it, so
/// ticking one does not undo the approval for the next.
fn context(above: &[&str], line: &str) -> Vec<String> {
    let depth = item_depth(line);
    let is_beside = |other: &str| depth.is_some() && is_task(other) && item_depth(other) >= depth;
    let in_section = above.iter().rev().take_while(|other| !is_heading(other));
    let telling = in_section.filter(|other| !other.trim().is_empty() && !is_beside(other));
    telling.take(CONTEXT_LINES).map(|other| other.to_string()).collect()
}

/// Whether `line` has all that the edit keeps of `old`, as each `Status:` in a list of records has.
/// Then `old` does not say which record it is of, and the lines below it may.
fn is_like(line: &str, old: &str, new: &str) -> bool {
    let length =
        |pairs: &mut dyn Iterator<Item = (u8, u8)>| pairs.take_while(|(a, b)| a == b).count();
    let start = length(&mut old.bytes().zip(new.bytes()));
    let end = length(&mut old.bytes().rev().zip(new.bytes().rev())).min(old.len() - start);
    length(&mut line.bytes().zip(old.bytes())) >= start
        && length(&mut line.bytes().rev().zip(old.bytes().rev())) >= end
}

fn is_task(item: &str) -> bool {
    matches!(item.trim_start().as_bytes(), [_, b' ', b'[', _, b']', ..])
}

fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
}

fn item_depth(line: &str) -> Option<usize> {
    let rest = line.trim_start();
    let is_item = ["- ", "* ", "+ ", "|"].iter().any(|mark| rest.starts_with(mark));
    is_item.then_some(line.len() - rest.len())
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    fn is_same_edit(then: &str, now: &str) -> bool {
        let edit = json!({"path": "a.md", "old": "pending", "new": "PAID"});
        let edit = NoteWrite::Edit(from_value(edit).unwrap());
        let [then_paid, now_paid] = [then, now].map(|text| text.replace("pending", "PAID"));
        DiffHunk::between(&edit, Some(then), Some(&then_paid))
            == DiffHunk::between(&edit, Some(now), Some(&now_paid))
    }

    #[test]
    fn an_edit_differs_once_its_passage_is_about_something_else() {
        for (then, now) in [
            ("Al: pending\nBo: held", "Al: gone\nBo: pending"),
            ("# Al\npending\n# Bo\nheld", "# Al\ngone\n# Bo\npending"),
            ("# Al\n## Pay\npending", "# Al\n## Pay\ngone\n# Bo\n## Pay\npending"),
            ("Al\n\npending\n\nBo\n\nheld", "Al\n\ngone\n\nBo\n\npending"),
            ("- Al\n  - pending\n- Bo\n  - held", "- Al\n  - gone\n- Bo\n  - pending"),
            ("Al\n- pending\nBo\n- held", "Al\n- gone\nBo\n- pending"),
            (
                "- To: Al\n- Is: pending\n\n- To: Bo\n- Is: held",
                "- To: Al\n- Is: gone\n\n- To: Bo\n- Is: pending",
            ),
            ("| Al |\n|-|\n| pending |\n\n| Bo |\n|-|\n| held |", "| Bo |\n|-|\n| pending |"),
            ("Is: pending\nTo: Al\n\nIs: held\nTo: Bo", "Is: pending\nTo: Bo\n\nIs: held\nTo: Al"),
        ] {
            assert!(!is_same_edit(then, now), "{now}");
        }
    }

    #[test]
    fn an_edit_stays_the_same_when_the_note_changes_elsewhere() {
        for (then, now) in [
            ("Al: pending\nBo: held", "Al: pending\r\nBo: paid\r\nCy: new\r\n"),
            ("# Pay\nAl: pending", "Intro\n\n# Pay\nAl: pending"),
            ("Pay\n- [ ] Bo\n- Al pending", "Pay\n- [x] Bo\n- [ ] Cy\n- Al pending"),
        ] {
            assert!(is_same_edit(then, now), "{now}");
        }
    }
}
