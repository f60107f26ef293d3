use std::{collections::HashMap, sync::Arc};

use tokio::sync::Mutex;
use url::Origin;

use super::settings::SinkSettings;
use crate::adapters::support::HttpClientPool;
use crate::domain::primitives::{Invalid, TenantName};
use crate::domain::sinks::{PushBurstLimit, PushDailyLimit};
use crate::ports::external::{Clock, Sink};

/// ntfy limits a sender and not a topic, so all the sinks on one server share a pace.
pub type BurstLimits = parking_lot::Mutex<HashMap<Origin, Arc<Mutex<PushBurstLimit>>>>;
/// Those that have the same daily limit share that too.
pub type DailyLimits = parking_lot::Mutex<HashMap<(Origin, u32), SharedDailyLimit>>;
pub type SharedDailyLimit = Arc<parking_lot::Mutex<PushDailyLimit>>;

/// Checks the settings, and touches nothing.
pub type SinkConstructor = fn(&SinkSettings, &SinkEnvironment) -> Result<Arc<dyn Sink>, Invalid>;

/// What a sink may use beside its settings.
pub struct SinkEnvironment<'a> {
    pub tenant: &'a TenantName,
    pub public_url: &'a str,
    pub clock: &'a Arc<dyn Clock>,
    pub shared: &'a SharedSinkState,
}

/// What all the sinks of a process have in common.
#[derive(Default)]
pub struct SharedSinkState {
    pub(super) pool: Arc<HttpClientPool>,
    pub(super) burst_limits: BurstLimits,
    pub(super) daily_limits: DailyLimits,
}
