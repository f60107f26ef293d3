//! Choosing the servers to import, and asking what flow control needs to know of each.

use std::path::Path;

use url::Url;

use super::discovery::ClientConfig;
use super::questions::Questions;
use crate::app::cli::output;
use crate::app::cli::upstream::{NewUpstream, client_config};
use crate::domain::primitives::{UpstreamName, escape_hidden};

pub type ChosenServers = Vec<(UpstreamName, NewUpstream)>;

/// Without asking, since its owner named it.
pub fn import(file: &Path, public_url: &Url) -> anyhow::Result<ChosenServers> {
    let servers = client_config::read_file(file, public_url)?;
    client_config::require_some(file, &servers)?;
    Ok(usable(servers))
}

fn usable(servers: Vec<client_config::ClientServer>) -> ChosenServers {
    let mut chosen = Vec::new();
    for (written, server) in servers {
        match server {
            Ok(server) => chosen.push(server),
            Err(why) => eprintln!("{}", escape_hidden(&format!("Skipped `{written}`: {why}."))),
        }
    }
    chosen
}

pub fn choose(
    found: &[ClientConfig],
    public_url: &Url,
    questions: Questions,
) -> anyhow::Result<ChosenServers> {
    let mut chosen = ChosenServers::new();
    for ClientConfig { file, is_of_a_project, .. } in found {
        let offered = client_config::read_file(file, public_url)
            .map(usable)
            .inspect_err(|it| output::warning(format!("{it:#}")));
        let mut new = offered.unwrap_or_default();
        new.retain(|server| !chosen.contains(server));
        if new.is_empty() {
            continue;
        }
        eprintln!("\n{} has these servers:", escape_hidden(&file.display().to_string()));
        new.iter().for_each(|(name, server)| {
            eprintln!("  {name}  ({})", escape_hidden(&server.summary()))
        });
        let question = "Start them, and put them behind Doorward?";
        // A project's file may have come from anyone.
        if !(if *is_of_a_project {
            questions.whether(question, false)
        } else {
            questions.may(question)
        })? {
            continue;
        }
        for (name, server) in new {
            let is_taken = |name: &UpstreamName| chosen.iter().any(|(taken, _)| taken == name);
            let name =
                client_config::free_name(name.as_str(), is_taken).map_err(anyhow::Error::msg)?;
            chosen.push((name, server));
        }
    }
    Ok(chosen)
}

/// `folder` is the config's.
pub fn describe(
    servers: &mut ChosenServers,
    vault: Option<&Path>,
    folder: &Path,
    questions: Questions,
) -> anyhow::Result<()> {
    if questions == Questions::Asked && servers.iter().any(|(_, it)| it.may_be_local()) {
        eprintln!(
            "\nA server is local and closed if it sends nothing off this machine and returns no text that\n\
             strangers wrote. You may then be asked about fewer calls. One for the web or mail is not."
        );
    }
    for (name, server) in servers {
        server.is_local_and_closed = server.is_enabled()
            && server.may_be_local()
            && questions.whether(&format!("Is `{name}` local and closed?"), false)?;
        let question = format!(
            "`{name}` seems to reach your notes by itself, confidential ones too. Keep it from hosted assistants?"
        );
        // Obsidian's own plugins serve a vault without being told its path.
        let is_for_obsidian = name.as_str().contains("obsidian") || server.mentions("obsidian");
        let reaches_notes =
            vault.is_some_and(|vault| is_for_obsidian || server.is_given(vault, folder));
        server.is_confidential = reaches_notes && questions.whether(&question, true)?;
    }
    Ok(())
}
