use serde_json::Value;

use super::{front_matter::FrontMatter, lines::lines};
use crate::domain::access::Classification;
use crate::domain::primitives::{is_invisible, normalize};

pub const KEY: &str = "classification";

/// What a note says about its own classification.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoteLabel {
    Absent,
    Known(Classification),
    /// Someone tried to label the note, or may have, and it is not clear how.
    Unreadable,
}

impl NoteLabel {
    /// A label that is nearly in its place can hide a note, but never shows one.
    pub fn of(front_matter: &FrontMatter) -> Self {
        match Self::in_place(front_matter) {
            Self::Absent | Self::Known(Classification::Public | Classification::Internal)
                if front_matter.properties().any(is_misplaced_label)
                    || has_stray_label(front_matter.body()) =>
            {
                Self::Unreadable
            }
            label => label,
        }
    }

    fn in_place(front_matter: &FrontMatter) -> Self {
        if let Some(block) = front_matter.unparsed() {
            return if lines(block).any(|(_, line)| mentions_key(line)) {
                Self::Unreadable
            } else {
                Self::Absent
            };
        }
        let read: Option<Vec<_>> = front_matter.values(KEY).map(read_value).collect();
        match read {
            Some(labels) => labels.into_iter().max().map_or(Self::Absent, Self::Known),
            None => Self::Unreadable,
        }
    }

    /// When in doubt, confidential.
    pub fn classification(self) -> Option<Classification> {
        match self {
            Self::Absent => None,
            Self::Known(classification) => Some(classification),
            Self::Unreadable => Some(Classification::Confidential),
        }
    }
}

/// What a note with this text says of itself, if anything.
pub fn label_in(text: &str) -> Option<Classification> {
    NoteLabel::of(&FrontMatter::of(text)).classification()
}

pub fn read_value(value: &Value) -> Option<Classification> {
    match value {
        Value::String(label) => label.parse().ok(),
        Value::Array(labels) => {
            labels.iter().map(read_value).collect::<Option<Vec<_>>>()?.into_iter().max()
        }
        _ => None,
    }
}

/// YAML reads `classification:: x` as another key, and an indented label as part of the key above.
fn is_misplaced_label((key, value): (&String, &Value)) -> bool {
    let is_misspelt = |rest: &str| rest.trim_start().starts_with([':', '=']);
    normalize(key).strip_prefix(KEY).is_some_and(is_misspelt) || nests_confidential(value)
}

fn nests_confidential(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(nests_confidential),
        Value::Object(properties) => properties.iter().any(|(key, value)| {
            normalize(key) == KEY && read_value(value) == Some(Classification::Confidential)
                || nests_confidential(value)
        }),
        _ => false,
    }
}

/// Whether the body opens with what was meant as front matter, and that says confidential: a second
/// block left by a template, TOML between `+++`, or a fence that was mistyped or autocorrected.
fn has_stray_label(body: &str) -> bool {
    let is_blank = |c: char| c.is_whitespace() || is_invisible(c);
    let is_fence = |line: &str| {
        let line = line.trim_matches(is_blank);
        ["--", "+++", "\u{2013}", "\u{2014}"].iter().any(|fence| line.starts_with(fence))
    };
    let mut rest = lines(body).map(|(_, line)| line).skip_while(|line| line.chars().all(is_blank));
    let says_confidential = |line: &str| {
        let line = normalize(line);
        line.trim_start_matches(['"', '\'']).starts_with(KEY)
            && mentions_key(&line)
            && line.contains(&Classification::Confidential.to_string())
    };
    rest.next().is_some_and(is_fence)
        && rest.take_while(|line| !is_fence(line)).any(says_confidential)
}

/// Whether the line uses the word as a key, rather than in a sentence.
fn mentions_key(line: &str) -> bool {
    let line = normalize(line);
    let before_separator = line
        .split(KEY)
        .skip(1)
        .any(|after| after.trim_start_matches(['"', '\'', ' ', '\t']).starts_with([':', '=']));
    let lacks_separator = line.starts_with(KEY) && line.split_whitespace().count() <= 2;
    before_separator || lacks_separator
}

#[cfg(test)]
mod tests {
    use Classification::{Confidential, Public};

    use super::*;

    fn label(text: &str) -> NoteLabel {
        NoteLabel::of(&FrontMatter::of(text))
    }

    #[test]
    fn a_label_is_honoured_however_it_was_saved() {
        for note in [
            "---\nclassification: public\n---\n",
            "\u{feff}---\r\nclassification: public\r\n---\r\n",
            "---\rclassification: public\r---\r",
            "---  \n\"Classification\": 'PUBLIC'   # checked\n--- \t\n",
            "---\nclassification: [public]\n---",
            "---\nclassification:\n  - Public\n...\n",
            "\n---\nｃlassification : public\n---\n",
            "---\ncreated: {{date}} {{time}}\nclassification: public\n---\n",
        ] {
            assert_eq!(label(note), NoteLabel::Known(Public), "{note:?}");
        }
    }

    #[test]
    fn of_several_labels_the_highest_counts() {
        assert_eq!(
            label("---\nclassification: public\nCLASSIFICATION: confidential\n---\n"),
            NoteLabel::Known(Confidential)
        );
    }

    #[test]
    fn a_doubtful_label_is_unreadable() {
        for note in [
            "---\nclassification: secret\n---\n",
            "---\nclassification:\n---\n",
            "---\nclassification: [public, secret]\n---\n",
            "---\nclassification: {{level}}\n---\n",
            "---\nclassification: public\nclassification: public\n---\n",
            "---\nclassification: public\ntitle: [unclosed\n---\n",
            "---\nclassification:public\n---\n",
            "---\ntitle: a\nclassification public\n---\n",
            "---\nclassification = \"public\"\n---\n",
            "---\nclassification: public\n\nNo closing fence",
        ] {
            assert_eq!(label(note), NoteLabel::Unreadable, "{note:?}");
        }
    }

    #[test]
    fn a_label_that_is_nearly_in_its_place_hides_the_note() {
        for note in [
            "---\nclassification:: confidential\n---\n",
            "---\ntags:\n  classification: confidential\n---\n",
            "----\nclassification: confidential\n----\n",
            "---yaml\nclassification: confidential\n---\n",
            "\u{2014}\nClassification: Confidential\n\u{2014}\n",
            "\u{200b}---\nclassification: confidential\n---\n",
            "+++\nclassification = \"confidential\"\n+++\n",
            "---\nclassification: public\n---\n\n---\nclassification: confidential\n---\n",
        ] {
            assert_eq!(label(note), NoteLabel::Unreadable, "{note:?}");
        }
    }

    #[test]
    fn a_horizontal_rule_or_a_template_is_no_label() {
        for note in [
            "classification: confidential\n",
            "---\n\nThe classification of birds: a history.\n\n---\n",
            "---\nClassification of birds is old.\n",
            "---\ndate: {{date:YYYY}}\ntitle: <% tp.file.title %>\n---\n",
            "---\ntitle: [unclosed\n---\n",
            "---\n---\n",
            "---\nspecies:\n  classification: bird\n---\n",
            "---\nclassification_model: svm\n---\n",
            "+++\nclassification = \"public\"\n+++\n",
        ] {
            assert_eq!(label(note), NoteLabel::Absent, "{note:?}");
        }
    }
}
