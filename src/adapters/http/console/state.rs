use std::sync::Arc;

use arc_swap::ArcSwap;

use crate::adapters::http::shared::HttpSettings;
use crate::ports::inbound::{AdminApi, ConsentApi, DirectoryApi, SignInApi};

pub const HOME: &str = "/console";

/// These routes have a state of their own, so that no agent's door can reach their APIs.
#[derive(Clone)]
pub struct ConsoleState {
    pub api: Arc<dyn AdminApi>,
    pub directory: Arc<dyn DirectoryApi>,
    pub sign_in: Arc<dyn SignInApi>,
    pub consent: Arc<dyn ConsentApi>,
    pub settings: Arc<ArcSwap<HttpSettings>>,
}
