//! Choosing the servers to import, and asking what flow control needs to know of each.

use std::path::{Path, PathBuf};

use anyhow::Context;
use url::Url;

use super::questions::Questions;
use crate::app::cli::upstream::{NewUpstream, client_config};
use crate::app::cli::{output, read_file};
use crate::domain::primitives::{UpstreamName, escape_hidden};

pub type ChosenServers = Vec<(UpstreamName, NewUpstream)>;

/// Without asking, since its owner named it.
pub fn import(file: &Path, public_url: &Url) -> anyhow::Result<ChosenServers> {
    let mut chosen = Vec::new();
    for (written, server) in read(file, public_url)? {
        match server {
            Ok(server) => chosen.push(server),
            Err(why) => eprintln!("{}", escape_hidden(&format!("Skipped `{written}`: {why}."))),
        }
    }
    Ok(chosen)
}

pub fn choose(
    found: &[PathBuf],
    public_url: &Url,
    questions: Questions,
) -> anyhow::Result<ChosenServers> {
    let mut chosen = ChosenServers::new();
    for file in found {
        let offered = import(file, public_url).inspect_err(|it| output::warning(format!("{it:#}")));
        let mut new = offered.unwrap_or_default();
        new.retain(|server| !chosen.contains(server));
        let names = Vec::from_iter(new.iter().map(|(name, _)| name.as_str())).join(", ");
        let question = format!("Start and use the servers in {} ({names})?", file.display());
        if new.is_empty() || !questions.may(&question)? {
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
             strangers wrote. You are then asked about fewer of its calls. One for the web or mail is not."
        );
    }
    for (name, server) in servers {
        server.is_local_and_closed = server.may_be_local()
            && questions.whether(&format!("Is `{name}` local and closed?"), false)?;
        let question = format!(
            "`{name}` can open the files of your notes, confidential ones too. Keep it from hosted assistants?"
        );
        server.is_confidential = vault.is_some_and(|vault| server.is_given(vault, folder))
            && questions.whether(&question, true)?;
    }
    Ok(())
}

fn read(file: &Path, public_url: &Url) -> anyhow::Result<Vec<client_config::ClientServer>> {
    let servers =
        client_config::read(&read_file::text(file)?, &std::path::absolute(file)?, public_url);
    servers.with_context(|| format!("cannot import {}", file.display()))
}
