//! The config that `init` writes, with today's recommended settings.

use std::path::Path;

use toml_edit::{Array, Value};

use super::servers::ChosenServers;

pub const RECOMMENDED_MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";

pub fn text(
    data_dir: Option<&str>,
    vault: Option<&Path>,
    confidential: &[String],
    model: Option<&str>,
    servers: &ChosenServers,
) -> String {
    let data_dir = setting("data_dir", data_dir, "~/.local/share/doorward");
    let path = setting("path", vault.and_then(Path::to_str), "~/Notes");
    let (model, confidential) =
        (setting("model", model, RECOMMENDED_MODEL), Array::from_iter(confidential));
    let closed = closed_tools(servers);
    format!(
        r#"# Doorward's config. After a change, run `doorward check` and then `doorward reload`.
# Every key is described in docs/configuration.md.

# The database and the signing key. With no folder named, they are in your user's data folder.
{data_dir}

[brain]
# Your notes. With no path, they are kept in Doorward's data folder.
{path}
# Hosted assistants cannot see what is in these folders, or a note that has
# `classification: confidential` in its front matter.
confidential_folders = {confidential}

[search]
# This model runs on your machine, and finds notes by their meaning. With none, search goes by words.
{model}

[flow]
# Ask you before an agent that has read confidential data sends anything out.
confidential = "hold"
# Ask you before an agent that has read a stranger's text sends anything out, changes something at
# another server, or deletes a note.
untrusted = "hold"

[secrets]
# Keep passwords and API keys in notes and results from hosted assistants.
detect = true

[approvals]
# A held call waits this long for your answer. Many clients give up after a minute.
wait = "45s"
{closed}"#
    )
}

/// With no value, it is an example in a comment.
fn setting(key: &str, value: Option<&str>, example: &str) -> String {
    format!("{}{key} = {}", value.map_or("# ", |_| ""), Value::from(value.unwrap_or(example)))
}

fn closed_tools(servers: &ChosenServers) -> String {
    let prefixes = Vec::from_iter(servers.iter().map(|(name, _)| format!("{name}_")));
    // A glob must not cover another server's tools.
    let is_its_own = |own: &String| {
        prefixes.iter().all(|it| it == own || !it.starts_with(own) && !own.starts_with(it))
    };
    (prefixes.iter().zip(servers))
        .filter(|(prefix, (_, server))| server.is_local_and_closed && is_its_own(prefix))
        .map(|(prefix, _)| format!("\n# These send nothing off this machine.\n[[tools]]\nmatch = \"{prefix}*\"\nsends = false\n"))
        .collect()
}
