//! A form that uses a passkey is posted twice: first for the prompt, and then with the answer.

use axum::{
    Json,
    response::{IntoResponse, Response},
};
use serde_json::json;

use super::form_fields::FormFields;
use crate::adapters::http::shared::explained;
use crate::domain::identity::PasskeyPublicKey;
use crate::domain::primitives::Base64Url;
use crate::ports::inbound::{AdminError, PasskeyPrompt};

pub fn is_asked_for(form: &FormFields) -> bool {
    form.text("step") == "prompt"
}

pub fn respond(prompt: Result<PasskeyPrompt, AdminError>) -> Response {
    match prompt {
        Ok(PasskeyPrompt { rp_id, challenge, credentials, batch, issued }) => Json(json!({
            "rpId": rp_id,
            "challenge": Base64Url(challenge.0.to_vec()),
            "credentials": credentials,
            "algorithms": PasskeyPublicKey::ALGORITHMS,
            "batch": batch,
            "issued": issued,
        }))
        .into_response(),
        Err(error) => {
            let (status, why) = explained(error);
            (status, Json(json!({"error": why}))).into_response()
        }
    }
}
