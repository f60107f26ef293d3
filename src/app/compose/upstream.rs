//! Builds one upstream. Nothing is started here.

use std::sync::Arc;

use secrecy::ExposeSecret;

use super::backends::Backends;
use super::reloadable_components::ComponentCache;
use crate::adapters::mcp::client::stdio::Sandbox;
use crate::adapters::mcp::client::{BearerSource, UpstreamEndpoint, UpstreamSettings};
use crate::app::config::{UpstreamAddress, UpstreamConfig};
use crate::app::tenants::MountedUpstream;
use crate::app::upstream_login::UpstreamLogins;
use crate::domain::primitives::{DigestPurpose, JsonObject, TenantName, to_text};
use crate::ports::store::LoginPlace;
use crate::ports::tools::Upstream;

impl Backends {
    /// The mount is no part of the link, so a new prefix or timeout restarts no child.
    pub(super) fn upstream(
        &self,
        tenant: &TenantName,
        config: &UpstreamConfig,
        made: &mut ComponentCache<dyn Upstream>,
        earlier: &ComponentCache<dyn Upstream>,
    ) -> anyhow::Result<MountedUpstream> {
        let UpstreamConfig { mount, address, auth, is_isolated, idle, .. } = config;
        let (capabilities, public_url) =
            (mount.relay.unwrap_or_default().capabilities(), self.public_url()?);
        let auth = auth.as_ref().map(|it| {
            (
                it.mode,
                &it.client_id,
                it.client_secret.as_ref().map(ExposeSecret::expose_secret),
                &it.scopes,
                public_url,
            )
        });
        let limits = (
            self.config.limits.upstream_reply_bytes,
            is_isolated,
            idle,
            self.sandbox(tenant, config),
        );
        let settings =
            (tenant, &mount.upstream, address.fingerprint(), auth, &capabilities, limits);
        let link = made
            .keep_or_make(earlier, &settings, || self.link(tenant, config, capabilities.clone()))?;
        Ok(MountedUpstream { mount: mount.clone(), link, logins: self.logins(tenant, config)? })
    }

    /// `capabilities` are what the upstream is told that its client can do.
    pub fn link(
        &self,
        tenant: &TenantName,
        config: &UpstreamConfig,
        capabilities: JsonObject,
    ) -> anyhow::Result<Arc<dyn Upstream>> {
        let endpoint = match config.address.clone() {
            UpstreamAddress::Http { url, headers } => {
                let bearer = self
                    .logins(tenant, config)?
                    .map(|it| BearerSource { credentials: Arc::new(it), login: None });
                UpstreamEndpoint::Http { url, headers: Vec::from_iter(headers), bearer }
            }
            UpstreamAddress::Stdio { command, env, folder } => UpstreamEndpoint::Stdio {
                command,
                env: Vec::from_iter(env),
                folder,
                sandbox: self.sandbox(tenant, config),
            },
        };
        let reply_bytes = self.config.limits.upstream_reply_bytes;
        let settings = UpstreamSettings {
            endpoint,
            reply_bytes,
            capabilities,
            idle: config.idle,
            is_isolated: config.is_isolated,
        };
        Ok(self.connector.upstream(&config.mount.upstream, settings))
    }

    pub fn logins(
        &self,
        tenant: &TenantName,
        config: &UpstreamConfig,
    ) -> anyhow::Result<Option<UpstreamLogins>> {
        let (Some(settings), UpstreamAddress::Http { url, .. }) = (&config.auth, &config.address)
        else {
            return Ok(None);
        };
        let binding = self
            .stores
            .key
            .digest(DigestPurpose::Settings, &[to_text(&(url, settings.mode)).as_bytes()]);
        Ok(Some(UpstreamLogins {
            place: LoginPlace {
                tenant: tenant.clone(),
                upstream: config.mount.upstream.clone(),
                binding,
            },
            url: url.clone(),
            settings: settings.clone(),
            public_url: self.public_url()?,
            store: self.stores.logins.clone(),
            identity: self.stores.identity.clone(),
            journal: self.stores.journal.clone(),
            leases: self.database.leases(),
            sealer: self.sealer(),
            http: self.issuer_pool.clone(),
            clock: self.stores.clock.clone(),
            own_token: Arc::default(),
        }))
    }

    fn sandbox(&self, tenant: &TenantName, config: &UpstreamConfig) -> Option<Sandbox> {
        let named = config.sandbox.clone()?;
        let file = self.config.file.iter().flat_map(|file| {
            [
                ("the config file".to_owned(), file.clone()),
                ("the folder `secrets`".to_owned(), file.with_file_name("secrets")),
            ]
        });
        let secrets = self
            .config
            .secret_files
            .iter()
            .map(|it| ("a secret of the config".to_owned(), it.clone()));
        Some(Sandbox {
            read: named.read,
            write: named.write,
            network: named.network,
            connection: None,
            folder: self
                .config
                .data_dir
                .join("sandboxes")
                .join(tenant.as_str())
                .join(config.mount.upstream.as_str()),
            guarded: self.config.guarded_places().into_iter().chain(file).chain(secrets).collect(),
        })
    }
}
