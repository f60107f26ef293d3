//! What travels beside a call's arguments, between a door and an upstream. No decision reads it.

use std::sync::Arc;

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::domain::json::{Object, RawObject};

#[derive(Clone, Default)]
pub struct Exchange {
    /// The request's other `params`, as sent: `_meta`, `inputResponses`, `requestState`, and
    /// members that we do not know. A caller of the older era has no client capabilities in `_meta`.
    pub params: Object,
    /// Where the call's progress and log messages go, if its caller can take them. A full channel
    /// drops the message: a slow caller must not hold up an upstream that others share.
    pub notices: Option<mpsc::Sender<Notice>>,
    /// Set when the caller cancels. A caller that merely hangs up, in the older era, does not.
    pub cancelled: CancellationToken,
    /// What the door counts this call against. It lives as long as the call, whose caller may leave.
    pub _claim: Option<Arc<dyn Send + Sync>>,
}

/// The `params` of a notification. Progress carries the caller's own token.
#[derive(Debug)]
pub enum Notice {
    Progress(RawObject),
    Log(RawObject),
}
