//! One push notification for each batch.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use reqwest::StatusCode;
use serde_json::json;
use tokio::{
    sync::{Mutex, MutexGuard},
    time::{Instant, sleep, sleep_until},
};

use super::environment::{SharedDailyLimit, SinkEnvironment};
use super::http::SinkEndpoint;
use super::settings::SinkSettings;
use crate::adapters::support::APPROVAL_PAGES;
use crate::domain::primitives::{Invalid, TenantName, Time};
use crate::domain::sinks::{PushBurstLimit, PushDailyLimit, PushMessage, SinkLine};
use crate::ports::Unavailable;
use crate::ports::external::{Clock, DeliveryError, Sink};

/// What happens this soon after a message is joined into the next one.
const QUIET: Duration = Duration::from_secs(1);
const PUBLIC_SERVER: &str = "ntfy.sh";
const MESSAGES_PER_DAY_THERE: u32 = 250;
const DEFAULT_PRIORITY: u8 = 3;
const HIGH_PRIORITY: u8 = 4;
const NO_SUCH_PRIORITY: u8 = 99;
const INVALID_PRIORITY_CODE: &str = "40007";

struct NtfySink {
    endpoint: SinkEndpoint,
    topic: String,
    tenant: TenantName,
    public_url: String,
    clock: Arc<dyn Clock>,
    burst_limit: Arc<Mutex<PushBurstLimit>>,
    daily_limit: Option<SharedDailyLimit>,
    quiet_until: Mutex<Instant>,
}

pub fn open(
    settings: &SinkSettings,
    environment: &SinkEnvironment,
) -> Result<Arc<dyn Sink>, Invalid> {
    let (endpoint, topic) =
        (SinkEndpoint::new(settings, environment)?, settings.required("topic")?);
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    if !(1..=64).contains(&topic.len()) || !topic.chars().all(is_allowed) {
        return Err(Invalid::new("`topic` has 1 to 64 letters, digits, `-` and `_`"));
    }
    // Sent to a topic's address, the JSON itself would become the message.
    if endpoint.url.path() != "/" {
        return Err(Invalid::new(
            "`url` is the server's address, with no path; write `topic` apart",
        ));
    }
    let per_day = match settings.optional("messages_per_day").map(str::parse) {
        Some(Ok(count @ PushDailyLimit::LEAST..)) => Some(count),
        Some(_) => {
            return Err(Invalid::new("`messages_per_day` is a whole number, of at least 10"));
        }
        None => (endpoint.url.host_str() == Some(PUBLIC_SERVER)).then_some(MESSAGES_PER_DAY_THERE),
    };
    let daily_limit = per_day.map(|count| {
        let mut all = environment.shared.daily_limits.lock();
        let fresh = || Arc::new(PushDailyLimit::of(count).into());
        all.entry((endpoint.url.origin(), count)).or_insert_with(fresh).clone()
    });
    let mut burst_limits = environment.shared.burst_limits.lock();
    Ok(Arc::new(NtfySink {
        burst_limit: burst_limits.entry(endpoint.url.origin()).or_default().clone(),
        daily_limit,
        endpoint,
        topic: topic.to_owned(),
        tenant: environment.tenant.clone(),
        public_url: environment.public_url.trim_end_matches('/').to_owned(),
        clock: environment.clock.clone(),
        quiet_until: Mutex::new(Instant::now()),
    }))
}

impl NtfySink {
    async fn wait_for_limits(&self) -> MutexGuard<'_, PushBurstLimit> {
        let burst_limit = self.burst_limit.lock().await;
        let daily = self.with_daily_limit(|daily_limit, now| daily_limit.wait(now));
        sleep(burst_limit.wait(self.clock.now()).max(daily.unwrap_or_default())).await;
        burst_limit
    }

    fn with_daily_limit<T>(&self, work: impl FnOnce(&mut PushDailyLimit, Time) -> T) -> Option<T> {
        let mut daily_limit = self.daily_limit.as_ref()?.lock();
        Some(work(&mut daily_limit, self.clock.now()))
    }
}

#[async_trait]
impl Sink for NtfySink {
    async fn ready(&self) {
        sleep_until(*self.quiet_until.lock().await).await;
        drop(self.wait_for_limits().await);
    }

    fn has_spare_capacity(&self) -> bool {
        self.with_daily_limit(|daily_limit, now| daily_limit.has_spare(now)).unwrap_or(true)
    }

    async fn deliver(&self, lines: &[SinkLine]) -> Result<(), DeliveryError> {
        let PushMessage { title, body, request, is_urgent } =
            PushMessage::joining(&self.tenant, lines);
        let page = request.map_or("/console".to_owned(), |id| format!("{APPROVAL_PAGES}{id}"));
        let message = json!({
            "topic": self.topic,
            "title": title,
            "message": body,
            "click": format!("{}{page}", self.public_url),
            "priority": if is_urgent { HIGH_PRIORITY } else { DEFAULT_PRIORITY },
        });
        let mut burst_limit = self.wait_for_limits().await;
        let answer = self.endpoint.post(|request| request.json(&message)).await?;
        match answer.status {
            StatusCode::TOO_MANY_REQUESTS => burst_limit.exhaust(self.clock.now()),
            _ => burst_limit.spend(self.clock.now()),
        }
        *self.quiet_until.lock().await = Instant::now() + QUIET;
        if !answer.status.is_success() {
            return Err(answer.undelivered());
        }
        self.with_daily_limit(PushDailyLimit::spend);
        Ok(())
    }

    /// ntfy checks the right to publish before it finds the priority invalid, and sends nothing.
    async fn probe(&self) -> Result<(), Unavailable> {
        let message = json!({"topic": self.topic, "priority": NO_SUCH_PRIORITY});
        let answer = self.endpoint.post(|request| request.json(&message)).await?;
        let is_allowed = answer.status.is_success() || answer.mentions(INVALID_PRIORITY_CODE);
        if is_allowed { Ok(()) } else { Err(answer.fault()) }
    }
}
