use std::time::Duration;

use anyhow::{Context, bail};

use crate::app::compose::Backends;
use crate::ports::store::ReloadRequests;

const WAIT: Duration = Duration::from_secs(15);

pub async fn run(backends: &Backends) -> anyhow::Result<()> {
    let request = backends.database.request_reload().await?;
    let answered = async {
        loop {
            tokio::time::sleep(Duration::from_millis(100)).await;
            let status = backends.database.reloads().await?;
            if status.answered >= request {
                return anyhow::Ok(status.fault);
            }
        }
    };
    let answer = tokio::time::timeout(WAIT, answered).await.ok();
    if let Some(fault) =
        answer.context("no server answered within 15 seconds; is one running?")??
    {
        bail!("a server keeps its old config: {fault}");
    }
    eprintln!("The config is reloaded.");
    Ok(())
}
