use std::time::Duration;

use anyhow::{Context, bail};

use crate::app::compose::Backends;
use crate::ports::store::ReloadRequests;

const WAIT: Duration = Duration::from_secs(15);

pub async fn run(backends: &Backends) -> anyhow::Result<()> {
    let answer = ask(backends, WAIT)
        .await?
        .context("no server answered within 15 seconds; is one running?")?;
    if let Err(fault) = answer {
        bail!("a server keeps its old config: {fault}");
    }
    eprintln!("The config is reloaded.");
    Ok(())
}

/// The first server's answer, if one comes in time.
pub async fn ask(
    backends: &Backends,
    wait: Duration,
) -> anyhow::Result<Option<Result<(), String>>> {
    let request = backends.database.request_reload().await?;
    let answered = async {
        loop {
            tokio::time::sleep(Duration::from_millis(100)).await;
            let status = backends.database.reloads().await?;
            if status.answered >= request {
                return Ok(status.fault.map_or(Ok(()), Err));
            }
        }
    };
    tokio::time::timeout(wait, answered).await.ok().transpose()
}
