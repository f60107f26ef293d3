use std::path::Path;

use super::environment::ProcessEnvironment;
use super::limits::LimitsConfig;
use super::sink::SinkConfigs;
use crate::domain::access::Zones;
use crate::domain::secrets::KnownSecrets;
use crate::domain::tools::policy::ToolPolicyLayer;

/// The settings of the whole install that a tenant's sections build on.
pub struct InstallSettings<'a> {
    pub environment: &'a ProcessEnvironment,
    pub data_dir: &'a Path,
    pub limits: LimitsConfig,
    pub zones: &'a Zones,
    pub secrets: &'a KnownSecrets,
    /// From `[all_tenants]`.
    pub global: &'a ToolPolicyLayer,
    /// From `[all_tenants]`.
    pub sinks: &'a SinkConfigs,
}
