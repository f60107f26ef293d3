//! One push notification for each batch.

use std::{
    collections::HashMap,
    sync::{Arc, PoisonError},
    time::Duration,
};

use async_trait::async_trait;
use reqwest::StatusCode;
use serde_json::json;
use tokio::{
    sync::{Mutex, MutexGuard},
    time::{Instant, sleep, sleep_until},
};
use url::Origin;

use super::{Settings, Surroundings, http::Endpoint};
use crate::{
    domain::{
        Invalid,
        name::TenantName,
        sink::{
            line::Line,
            message::Message,
            pace::{DailyAllowance, Pace},
        },
        time::Time,
    },
    ports::{
        Unavailable,
        clock::Clock,
        sink::{Sink, Undelivered},
    },
};

/// What happens this soon after a message is joined into the next one.
const QUIET: Duration = Duration::from_secs(1);
const PUBLIC_SERVER: &str = "ntfy.sh";
const MESSAGES_PER_DAY_THERE: u32 = 250;
const DEFAULT_PRIORITY: u8 = 3;
const HIGH_PRIORITY: u8 = 4;
const NO_SUCH_PRIORITY: u8 = 99;
const INVALID_PRIORITY_CODE: &str = "40007";

/// ntfy limits a sender and not a topic, so all the sinks on one server share a pace.
pub type Paces = std::sync::Mutex<HashMap<Origin, Arc<Mutex<Pace>>>>;
/// Those that have the same daily limit share that too.
pub type Allowances = std::sync::Mutex<HashMap<(Origin, u32), Allowance>>;
type Allowance = Arc<std::sync::Mutex<DailyAllowance>>;

struct Ntfy {
    endpoint: Endpoint,
    topic: String,
    tenant: TenantName,
    public_url: String,
    clock: Arc<dyn Clock>,
    pace: Arc<Mutex<Pace>>,
    allowance: Option<Allowance>,
    quiet_until: Mutex<Instant>,
}

pub fn open(settings: &Settings, surroundings: &Surroundings) -> Result<Arc<dyn Sink>, Invalid> {
    let (endpoint, topic) = (Endpoint::new(settings, surroundings)?, settings.required("topic")?);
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
        Some(Ok(count @ DailyAllowance::LEAST..)) => Some(count),
        Some(_) => {
            return Err(Invalid::new("`messages_per_day` is a whole number, of at least 10"));
        }
        None => (endpoint.url.host_str() == Some(PUBLIC_SERVER)).then_some(MESSAGES_PER_DAY_THERE),
    };
    let allowance = per_day.map(|count| {
        let mut all = surroundings.shared.allowances.lock().unwrap_or_else(PoisonError::into_inner);
        let fresh = || Arc::new(DailyAllowance::of(count).into());
        all.entry((endpoint.url.origin(), count)).or_insert_with(fresh).clone()
    });
    let mut paces = surroundings.shared.paces.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(Arc::new(Ntfy {
        pace: paces.entry(endpoint.url.origin()).or_default().clone(),
        allowance,
        endpoint,
        topic: topic.to_owned(),
        tenant: surroundings.tenant.clone(),
        public_url: surroundings.public_url.trim_end_matches('/').to_owned(),
        clock: surroundings.clock.clone(),
        quiet_until: Mutex::new(Instant::now()),
    }))
}

impl Ntfy {
    async fn turn(&self) -> MutexGuard<'_, Pace> {
        let pace = self.pace.lock().await;
        let daily = self.with_allowance(|allowance, now| allowance.wait(now));
        sleep(pace.wait(self.clock.now()).max(daily.unwrap_or_default())).await;
        pace
    }

    fn with_allowance<T>(&self, work: impl FnOnce(&mut DailyAllowance, Time) -> T) -> Option<T> {
        let mut allowance = self.allowance.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner);
        Some(work(&mut allowance, self.clock.now()))
    }
}

#[async_trait]
impl Sink for Ntfy {
    async fn ready(&self) {
        sleep_until(*self.quiet_until.lock().await).await;
        drop(self.turn().await);
    }

    fn has_spare_room(&self) -> bool {
        self.with_allowance(|allowance, now| allowance.has_spare(now)).unwrap_or(true)
    }

    async fn deliver(&self, lines: &[Line]) -> Result<(), Undelivered> {
        let Message { title, body, page, is_urgent } = Message::joining(&self.tenant, lines);
        let message = json!({
            "topic": self.topic,
            "title": title,
            "message": body,
            "click": format!("{}{page}", self.public_url),
            "priority": if is_urgent { HIGH_PRIORITY } else { DEFAULT_PRIORITY },
        });
        let mut pace = self.turn().await;
        let answer = self.endpoint.post(|request| request.json(&message)).await?;
        match answer.status {
            StatusCode::TOO_MANY_REQUESTS => pace.exhaust(self.clock.now()),
            _ => pace.spend(self.clock.now()),
        }
        *self.quiet_until.lock().await = Instant::now() + QUIET;
        if !answer.status.is_success() {
            return Err(answer.undelivered());
        }
        self.with_allowance(DailyAllowance::spend);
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
