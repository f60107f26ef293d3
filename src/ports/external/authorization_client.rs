use async_trait::async_trait;
use url::Url;

use crate::ports::unavailable::Result;

/// Makes requests to the addresses that an upstream names.
#[async_trait]
pub trait AuthorizationClient: Send + Sync {
    /// Fails unless `to` is as well protected as `upstream`, and no closer to this machine. It follows
    /// no redirect, and bounds the time and the reply's size.
    async fn send(
        &self,
        upstream: &Url,
        to: &Url,
        request: AuthorizationMessage,
    ) -> Result<AuthorizationReply>;
}

pub enum AuthorizationMessage {
    Get,
    GetWithBearer(String),
    Json(serde_json::Value),
    /// With a client's id and secret, if those go in a header.
    Form(Vec<(&'static str, String)>, Option<(String, String)>),
}

pub struct AuthorizationReply {
    pub status: u16,
    /// The header `WWW-Authenticate`, or empty.
    pub challenge: String,
    pub body: Vec<u8>,
}

impl AuthorizationReply {
    /// Only the code: its description is free text, and may repeat what was sent.
    pub fn error_code(&self) -> Option<String> {
        #[derive(serde::Deserialize)]
        struct ErrorBody {
            error: String,
        }
        let ErrorBody { error } = serde_json::from_slice(&self.body).ok()?;
        Some(error.chars().take_while(|c| c.is_ascii_lowercase() || *c == '_').take(40).collect())
    }
}
