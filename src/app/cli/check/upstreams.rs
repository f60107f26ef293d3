//! Tries a tenant's upstreams, and holds its policy against what they offer. Nothing is pinned.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::anyhow;
use futures_util::future::join_all;

use super::report::{CheckReport, of_tenant};
use crate::app::cli::{connect_upstreams, output};
use crate::app::compose::{Backends, built_in_tools};
use crate::app::config::{TenantConfig, UpstreamConfig};
use crate::app::tenants::MountedUpstream;
use crate::domain::access::{MarkKind, NamePattern};
use crate::domain::primitives::{Json, Principal, TenantName};
use crate::domain::tools::policy::ToolPolicyLayer;
use crate::domain::tools::upstream::{Pins, ResourceRouter, UpstreamCatalog};
use crate::domain::tools::{InputKinds, Registry, ToolKind};

const LONGEST_FOR_CURSOR: usize = 60 - "doorward".len();

/// What one tenant's upstreams showed.
pub struct UpstreamProbe<'a> {
    name: &'a TenantName,
    config: &'a TenantConfig,
    catalogs_found: Vec<(MountedUpstream, anyhow::Result<Arc<UpstreamCatalog>>)>,
    registry: Registry,
    open_flow: Option<String>,
}

impl<'a> UpstreamProbe<'a> {
    pub async fn take(
        backends: &Backends,
        name: &'a TenantName,
        config: &'a TenantConfig,
    ) -> anyhow::Result<Self> {
        let upstreams = backends.upstreams(name)?;
        let catalogs =
            join_all(upstreams.iter().zip(&config.upstreams).map(async |(upstream, settings)| {
                let mut catalog = connect_upstreams::catalog(&*upstream.link).await?;
                let withheld = withheld(backends, name, settings, &catalog).await;
                Arc::make_mut(&mut catalog).faults.extend(withheld);
                Ok(catalog)
            }))
            .await;
        let catalogs_found: Vec<_> = upstreams.into_iter().zip(catalogs).collect();
        let mut pins = HashMap::new();
        for (MountedUpstream { mount, .. }, catalog) in &catalogs_found {
            let stored = backends.stores.identity.pins(name, &mount.upstream).await?;
            let current = match catalog {
                Ok(catalog) => Pins::reconcile(stored.as_ref(), catalog, mount.pinning).0,
                Err(_) => stored.unwrap_or_default(),
            };
            pins.insert(mount.upstream.clone(), current);
        }
        let mounts: Vec<_> =
            catalogs_found.iter().map(|(upstream, _)| upstream.mount.clone()).collect();
        let registry = Registry::new(&built_in_tools(config)?, &mounts, &pins, &config.policy);
        let open_flow =
            backends.connections(name, Principal::command_line()).flow_warning(&registry).await?;
        Ok(Self { name, config, catalogs_found, registry, open_flow })
    }

    pub fn report(&self, report: &mut CheckReport) -> anyhow::Result<()> {
        let (of_tenant, mut resources) = (of_tenant(self.name), Vec::new());
        for (MountedUpstream { mount, .. }, catalog) in &self.catalogs_found {
            let subject = format!("upstream {}{of_tenant}", mount.upstream);
            let finding = catalog.as_deref().map(summary).map_err(|cause| anyhow!("{cause:#}"));
            report.add(&subject, finding)?;
            if mount.classification > mount.clearance
                && self.config.policy.flow.tracks(MarkKind::Confidential)
            {
                output::warning(format!(
                    "{subject} is classified above its zone, so each call to it after the first is held or refused; if it is private, set its `zone` to \"sovereign\""
                ));
            }
            let Ok(catalog) = catalog else { continue };
            catalog.faults.iter().for_each(|fault| output::warning(format!("{subject}: {fault}")));
            let entry = self.registry.find(ToolKind::Resources, mount.upstream.as_str());
            resources.extend(entry.map(|entry| (entry.clone(), catalog.clone())));
        }
        for collision in
            [self.registry.collisions(), &ResourceRouter(resources).collisions()].concat()
        {
            report.add(&format!("names{of_tenant}"), Err(anyhow!(collision)))?;
        }
        for tool in self.registry.entries().filter(|tool| tool.kind == ToolKind::Tool) {
            let name = &tool.name;
            if !tool.schema.is_enforced() {
                output::warning(format!(
                    "the input schema of `{name}`{of_tenant} does not compile, so only its upstream checks its arguments"
                ));
            }
            if name.len() > LONGEST_FOR_CURSOR {
                output::warning(format!(
                    "Cursor drops `{name}`{of_tenant}, as with the server's name `doorward` it has over 60 characters; set a shorter `prefix`"
                ));
            }
        }
        let waiting = self.registry.entries().filter(|tool| !tool.is_pinned).count();
        if waiting > 0 {
            output::warning(format!(
                "{waiting} new or changed tools{of_tenant} are hidden; see `doorward tool list --refresh`"
            ));
        }
        self.open_flow.iter().for_each(|open| output::warning(format!("flow{of_tenant}: {open}")));
        warn_of_unmatched_globs(&self.config.policy.own, &of_tenant, &[self]);
        for profile in &self.config.profiles.all {
            let is_idle =
                |glob: &&NamePattern| !self.registry.entries().any(|tool| glob.matches(&tool.name));
            for glob in profile.tools.iter().flatten().filter(is_idle) {
                output::warning(format!(
                    "the glob `{glob}` of {profile}{of_tenant} matches no tool"
                ));
            }
        }
        Ok(())
    }
}

/// A misspelt glob protects nothing. One in `[all_tenants]` need match in only one tenant.
pub fn warn_of_unmatched_global_globs(probes: &[UpstreamProbe]) {
    if let Some(UpstreamProbe { config, .. }) = probes.first() {
        let all: Vec<_> = probes.iter().collect();
        warn_of_unmatched_globs(&config.policy.global, " in [all_tenants]", &all);
    }
}

fn warn_of_unmatched_globs(layer: &ToolPolicyLayer, place: &str, probes: &[&UpstreamProbe]) {
    let tools = || probes.iter().flat_map(|probe| probe.registry.entries());
    let is_idle = |glob: &NamePattern| !tools().any(|tool| glob.matches(&tool.name));
    for (glob, _) in layer.overrides.iter().filter(|(glob, _)| is_idle(glob)) {
        output::warning(format!("the [[tools]] glob `{glob}`{place} matches no tool"));
    }
    for rule in layer.rules.iter().filter(|rule| is_idle(&rule.pattern)) {
        let (glob, name) = (&rule.pattern, &rule.name);
        output::warning(format!("the glob `{glob}` of the rule `{name}`{place} matches no tool"));
    }
}

/// The tools that an upstream lists only to a client that it can ask for more than ours can be.
async fn withheld(
    backends: &Backends,
    tenant: &TenantName,
    config: &UpstreamConfig,
    listed: &UpstreamCatalog,
) -> Option<String> {
    let mut capabilities = InputKinds { elicitation: true, sampling: true }.capabilities();
    capabilities.insert("roots".to_owned(), Json::empty_object());
    let all = connect_upstreams::catalog(&*backends.link(tenant, config, capabilities).ok()?)
        .await
        .ok()?;
    let more = all.tools.keys().filter(|name| !listed.tools.contains_key(*name));
    let names = more
        .map(|name| format!("`{name}`"))
        .reduce(|earlier, later| format!("{earlier}, {later}"))?;
    Some(format!(
        "it offers {names} only to a client with elicitation, sampling or roots; `relay` can allow the first two"
    ))
}

fn summary(UpstreamCatalog { tools, prompts, resources, .. }: &UpstreamCatalog) -> String {
    [(tools.len(), "tool"), (prompts.len(), "prompt"), (resources.len(), "resource")]
        .map(|(number, thing)| output::counted(number, thing))
        .join(", ")
}
