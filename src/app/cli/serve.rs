use anyhow::bail;
use secrecy::SecretString;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::{options::GlobalOptions, startup_banner, telemetry};
use crate::app::admin::invite_first_owner;
use crate::app::compose::{Backends, BackgroundTasks, Server};
use crate::app::config::Config;
use crate::app::identity::NewApiKey;
use crate::app::retry::AuthorityChangeError;
use crate::domain::identity::User;
use crate::domain::primitives::{Principal, TenantName};

pub async fn start(options: &GlobalOptions) -> anyhow::Result<()> {
    let config = Config::load(options.config.as_deref())?;
    let traces = telemetry::start_for_server(&config)?;
    let backends = Backends::open(config).await?;
    let served = run(&backends).await;
    backends.database.close().await;
    if let Some(traces) = traces {
        traces.flush();
    }
    served
}

async fn run(backends: &Backends) -> anyhow::Result<()> {
    backends.install.require_usable()?;
    let needs_first_key = !has_credential(backends).await?;
    if needs_first_key && !backends.config.is_local() {
        bail!(NO_CREDENTIAL);
    }
    backends.stores.receipts.require_signer().await?;
    // That may have made the signing key, which is among the secrets to detect.
    let detects = backends.config.tenants.values().any(|tenant| tenant.policy.secrets.is_some());
    let backends = &if detects { backends.clone().reloaded()? } else { backends.clone() };
    let tasks = BackgroundTasks::default();
    let (hangups, shutdown) = (signal(SignalKind::hangup())?, on_termination(tasks.clone())?);
    // The port is taken first: a key that is shown once must not be lost to a failed start.
    let server = Server::bind(backends).await?;
    let first_key = if needs_first_key { create_first_key(backends).await? } else { None };
    let mut invitation = None;
    if backends.config.is_local() {
        invitation = invite_first_owner(&backends.stores, &backends.database).await?;
    }
    startup_banner::announce(&backends.config, &server, first_key.as_ref(), invitation.as_ref());
    let served = server.run(&tasks, hangups, shutdown).await;
    tasks.stop().await;
    served
}

pub const NO_CREDENTIAL: &str = "no agent has a credential, and there is no anonymous mode; \
    run `doorward key create NAME`, set `token`, add an issuer or `[sso]`, or for OAuth run \
    `doorward user create NAME --role owner`";

/// Revoked keys count: an owner who revoked them all does not want a new one printed to a log.
pub async fn has_credential(backends: &Backends) -> anyhow::Result<bool> {
    if backends.config.token.is_some() || backends.config.issuers().next().is_some() {
        return Ok(true);
    }
    // An owner can let an agent in by consent. A local start prints its first key all the same.
    let takes_consent = backends.server_config()?.is_some() && !backends.config.is_local();
    for (tenant, config) in &backends.config.tenants {
        if config.sso.is_some() {
            return Ok(true);
        }
        if takes_consent
            && backends.stores.identity.users(tenant).await?.iter().any(User::may_own_connections)
        {
            return Ok(true);
        }
        if backends.connections(tenant, Principal::server()).list().await?.1.has_issued_any() {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn create_first_key(backends: &Backends) -> anyhow::Result<Option<SecretString>> {
    let key = NewApiKey::named("first".parse()?);
    match backends.connections(&TenantName::default(), Principal::server()).create_key(&key).await {
        Ok((_, secret)) => Ok(Some(secret)),
        // A replica that started alongside took the name, and has shown its key.
        Err(AuthorityChangeError::Invalid(_)) => Ok(None),
        Err(other) => Err(other.into()),
    }
}

/// The first signal lets calls finish, and a second does not wait for them. Both end every child.
fn on_termination(tasks: BackgroundTasks) -> anyhow::Result<CancellationToken> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let shutdown = CancellationToken::new();
    let asked = shutdown.clone();
    tokio::spawn(async move {
        let mut next_signal =
            async || tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} };
        next_signal().await;
        tracing::info!("stopping once the calls in flight are recorded");
        asked.cancel();
        next_signal().await;
        tasks.stop().await;
        std::process::exit(1);
    });
    Ok(shutdown)
}
