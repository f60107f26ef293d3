//! What the config makes of an install, in the terms of the use cases.

use std::{collections::HashMap, sync::Arc};

use crate::{
    domain::{
        credential::ConfiguredToken, digest::Digest, name::TenantName, registry::Registry,
        tool::Source, zone::Zones,
    },
    ports::tool_source::ToolSource,
};

pub struct Setup {
    pub zones: Zones,
    pub token: Option<ConfiguredToken>,
    pub tenants: HashMap<TenantName, Arc<Tenant>>,
}

pub struct Tenant {
    pub registry: Registry,
    pub sources: HashMap<Source, Arc<dyn ToolSource>>,
    /// Names every setting that bears on a decision. Each call's first entry carries it.
    pub policy_hash: Digest,
}
