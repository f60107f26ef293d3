//! Reading a posted form.

use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::StatusCode,
    response::Response,
};

use super::{form_fields::FormFields, page_layout, state::ConsoleState, viewer::Viewer};
use crate::adapters::http::shared::body;
use crate::domain::primitives::Digest;

const FORM_BYTES: usize = 64 * 1024;

/// Only for the forms that come before a session. Any other is a [`PostedForm`].
impl FromRequest<ConsoleState> for FormFields {
    type Rejection = Response;

    async fn from_request(request: Request, _: &ConsoleState) -> Result<Self, Response> {
        match body::receive(request.into_body(), FORM_BYTES).await {
            Ok(bytes) => Ok(Self::decode(&bytes)),
            Err(fault @ body::BodyError::TooLarge(_)) => Err(page_layout::error_page(
                fault.status(),
                &format!("a form holds at most {FORM_BYTES} bytes; go back and shorten it"),
            )),
            Err(fault) => Err(page_layout::error_page(fault.status(), &fault.to_string())),
        }
    }
}

const STALE_FORM: &str =
    "this form is not from your session, so nothing was done; open its page again";

/// A form that came from a page shown to this very session.
pub struct PostedForm {
    pub viewer: Viewer,
    pub form: FormFields,
}

impl FromRequest<ConsoleState> for PostedForm {
    type Rejection = Response;

    async fn from_request(request: Request, state: &ConsoleState) -> Result<Self, Response> {
        let (mut parts, body) = request.into_parts();
        let viewer = Viewer::from_request_parts(&mut parts, state).await?;
        let form = FormFields::from_request(Request::from_parts(parts, body), state).await?;
        let token = form.required::<Digest>("form_token");
        if !token.is_ok_and(|token| token.equals_in_constant_time(&viewer.form_token())) {
            return Err(page_layout::error_page(StatusCode::FORBIDDEN, STALE_FORM));
        }
        Ok(Self { viewer, form })
    }
}
