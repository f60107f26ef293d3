use clap::Subcommand;

use super::output;
use crate::app::compose::Backends;
use crate::domain::primitives::TenantName;
use crate::domain::sinks::SinkStatus;

#[derive(Subcommand)]
pub enum SinkCommand {
    /// Show how far each sink is behind the ledger, and its last error
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

impl SinkCommand {
    pub async fn run(self, backends: &Backends, tenant: &TenantName) -> anyhow::Result<()> {
        let Self::List { json } = self;
        backends.delivery.reroute(backends.routes()?);
        let statuses = backends.delivery.statuses(Some(tenant)).await?;
        if json {
            return output::json(&statuses);
        }
        let header = ["NAME", "KIND", "LAG", "REJECTED", "FAILING SINCE", "LAST ERROR"];
        output::table(header, statuses.into_iter().map(row))
    }
}

fn row(status: SinkStatus) -> [String; 6] {
    [
        status.name.to_string(),
        status.kind.to_owned(),
        status.lag.to_string(),
        status.rejected.to_string(),
        status.failing_since.map_or_else(|| "-".to_owned(), |since| since.to_string()),
        status.last_error.unwrap_or_else(|| "-".to_owned()),
    ]
}
