//! A held call in a few words, for a list. Only its own page shows it whole.

use serde_json::Value;

use crate::domain::primitives::Json;
use crate::domain::tools::{Tool, ToolSourceId};

const MAX_VALUE_CHARACTERS: usize = 80;
const MAX_VALUES: usize = 3;
/// By these words in its name, an argument says what a call acts on or where it sends to.
const TARGET_WORDS: [&str; 20] = [
    "path",
    "paths",
    "file",
    "files",
    "folder",
    "source",
    "destination",
    "to",
    "cc",
    "bcc",
    "recipient",
    "recipients",
    "url",
    "uri",
    "repo",
    "owner",
    "channel",
    "branch",
    "table",
    "id",
];

pub fn names_a_target(argument: &str) -> bool {
    let spaced =
        argument.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain([c]));
    let name = String::from_iter(spaced).to_lowercase();
    name.split(['_', '-']).any(|word| TARGET_WORDS.contains(&word))
}

pub fn headline(tool: &Tool, arguments: &Json) -> String {
    let value = |name: &str| arguments.get(name).map(shown).unwrap_or_default();
    let path = value("path");
    match (tool.source == ToolSourceId::Brain).then_some(tool.name.as_str()) {
        Some("capture") => format!(
            "Save a new note: {}",
            value(if value("title").is_empty() { "content" } else { "title" })
        ),
        Some("brain_write") => format!("Write {path}"),
        Some("brain_append") => format!("Add to {path}"),
        Some("brain_edit") => format!("Edit {path}"),
        Some("brain_set_properties") => format!("Set the properties of {path}"),
        Some("brain_move") => format!("Move {path} to {}", value("to")),
        Some("brain_daily") if value("append").is_empty() => "Open a daily note".to_owned(),
        Some("brain_daily") => format!("Add to a daily note: {}", value("append")),
        Some("brain_delete") => format!("Delete {path}"),
        Some("brain_restore") => format!("Restore an earlier {path}"),
        _ => from_name_and_arguments(tool, arguments),
    }
}

/// What the tool requires comes first and then what it declares, so that an agent cannot crowd those out.
fn from_name_and_arguments(tool: &Tool, arguments: &Json) -> String {
    let mut words = tool.own_name.replace(['_', '-'], " ");
    words.get_mut(..1).map(str::make_ascii_uppercase);
    let Json::Object(members) = arguments else { return words };
    let required = tool.schema.source.get("required").and_then(Value::as_array);
    let place = |name: &str| required.and_then(|all| all.iter().position(|it| it == name));
    let mut named: Vec<_> = members.iter().collect();
    let is_declared = |name: &str| {
        tool.schema.source.get("properties").is_some_and(|all| all.get(name).is_some())
    };
    named.sort_by_key(|(name, _)| {
        (place(name).is_none(), !is_declared(name), !names_a_target(name), place(name))
    });
    let mut parts: Vec<_> = named
        .iter()
        .take(MAX_VALUES)
        .map(|(name, value)| match name.as_str() {
            "path" => shown(value),
            _ => format!("{}: {}", shown(&Json::String(name.to_string())), shown(value)),
        })
        .collect();
    parts.extend(
        (named.len() > MAX_VALUES).then(|| format!("and {} more", named.len() - MAX_VALUES)),
    );
    format!("{words} {}", parts.join(", ")).trim_end().to_owned()
}

/// A text that could pass for more than one value is written as JSON. A long one keeps both ends.
fn shown(value: &Json) -> String {
    let is_plain = |text: &&str| !text.trim().is_empty() && !text.contains(['"', ',', '\n']);
    let text = value.as_str().filter(is_plain).map_or_else(|| value.canonical(), str::to_owned);
    let Some(excess) = text.chars().count().checked_sub(MAX_VALUE_CHARACTERS + 1) else {
        return text;
    };
    let (start, end) = (
        text.chars().take(MAX_VALUE_CHARACTERS / 2),
        text.chars().skip(MAX_VALUE_CHARACTERS / 2 + excess + 1),
    );
    start.chain(['…']).chain(end).collect()
}

#[cfg(test)]
mod tests {
    use super::headline;
    use crate::domain::testing::fixtures::{json, tool};
    use crate::domain::tools::policy::Policy;

    #[test]
    fn a_headline_leads_with_the_target_and_says_what_it_leaves_out() {
        let of = |arguments: &str| headline(&tool(&Policy::default()), &json(arguments));
        assert_eq!(of("{}"), "Read");
        assert_eq!(of(r#"{"body": "Hi", "path": "a.txt"}"#), "Read a.txt, body: Hi");
        assert_eq!(
            of(r#"{"a": 1, "b": 2, "c": 3, "to": "x, y"}"#),
            r#"Read to: "x, y", a: 1, b: 2, and 1 more"#
        );
        assert_eq!(
            of(r#"{"file": 1, "id": 2, "sendTo": 3, "n": 9}"#),
            "Read n: 9, file: 1, id: 2, and 1 more"
        );
        let long = of(&format!(r#"{{"path": "start{}end"}}"#, "é".repeat(500)));
        assert!(long.starts_with("Read start") && long.ends_with("end") && long.contains('…'));
        assert_eq!(long.chars().count(), "Read ".len() + 81);
    }
}
