//! The browser's part of OAuth: the authorization endpoint, and the page where a user answers.

use askama::Template;
use axum::{
    extract::State,
    http::{StatusCode, Uri},
    response::{IntoResponse, Redirect, Response},
};

use super::form_fields::FormFields;
use super::page_layout::Page;
use super::posted_form::PostedForm;
use super::state::ConsoleState;
use super::viewer::Viewer;
use super::{page_layout, security_headers};
use crate::domain::access::Scope;
use crate::domain::oauth::{
    AuthorizationError, ClientRegistration, ConsentConnectionChoice, OAuthParameters,
    ZoneReauthRequirement,
};
use crate::domain::primitives::{Invalid, ZoneName};
use crate::ports::inbound::{AdminError, ConsentAnswer, ConsentError, ConsentOptions};

pub const PATH: &str = "/console/consent";

#[derive(Template)]
#[template(path = "consent.html")]
struct ConsentPage<'a> {
    viewer: &'a Viewer,
    offer: &'a ConsentOptions,
    form: FormFields,
}

impl ConsentPage<'_> {
    fn is_closed(&self, zone: &ZoneName) -> bool {
        self.offer.request.step_up(zone, &self.offer.terms.zones)
            == ZoneReauthRequirement::Forbidden
            || !self.offer.terms.allows(zone)
    }

    fn needs_password(&self, zone: &ZoneName) -> bool {
        self.offer.request.step_up(zone, &self.offer.terms.zones)
            == ZoneReauthRequirement::WithPassword
    }

    fn may_rise(&self) -> bool {
        self.offer
            .terms
            .zones
            .iter()
            .any(|(zone, _)| self.needs_password(zone) && !self.is_closed(zone))
    }

    fn may_reuse_a_higher_zone(&self) -> bool {
        self.offer.earlier.iter().any(|(connection, _)| self.needs_password(&connection.zone))
    }

    fn abilities(&self) -> &'static str {
        let scopes = &self.offer.request.scopes;
        match (scopes.cover(Scope::Tools), scopes.cover(Scope::Resources)) {
            (true, true) => "call tools, and use resources and prompts",
            (true, false) => "call tools",
            (false, true) => "list tools, and use resources and prompts",
            (false, false) => "only list tools",
        }
    }
}

pub async fn authorize(
    State(state): State<ConsoleState>,
    uri: Uri,
) -> Result<Redirect, ConsentError> {
    state.consent.precheck(&query(&uri)).await?;
    Ok(Redirect::to(&format!("{PATH}?{}", uri.query().unwrap_or_default())))
}

pub async fn show(uri: Uri, viewer: Viewer) -> Result<Response, ConsentError> {
    offer_page(&viewer, &uri, &FormFields::default(), None).await
}

pub async fn decide(
    uri: Uri,
    PostedForm { viewer, form }: PostedForm,
) -> Result<Response, ConsentError> {
    let answered = match answer(&form) {
        Ok(answer) => viewer.state.consent.answer(&viewer.human, &query(&uri), answer).await,
        Err(why) => Err(why.into()),
    };
    match answered {
        Err(ConsentError::Admin(error)) => offer_page(&viewer, &uri, &form, Some(error)).await,
        answered => Ok(Redirect::to(answered?.as_str()).into_response()),
    }
}

fn answer(form: &FormFields) -> Result<ConsentAnswer, Invalid> {
    let choice = match form.text("answer") {
        "allow" => ConsentConnectionChoice::New {
            name: form.required("name")?,
            zone: form.required("zone")?,
            trust: form.required("trust")?,
        },
        "reuse" => ConsentConnectionChoice::Earlier(form.required("connection")?),
        "deny" => return Ok(ConsentAnswer::Deny),
        _ => return Err(Invalid::new("choose whether to allow it")),
    };
    Ok(ConsentAnswer::Allow { choice, password: form.secret("password") })
}

async fn offer_page(
    viewer: &Viewer,
    uri: &Uri,
    form: &FormFields,
    error: Option<AdminError>,
) -> Result<Response, ConsentError> {
    let offer = viewer.state.consent.offer(&viewer.human, &query(uri)).await?;
    viewer.meet(vec![viewer.human.principal().clone()]).await?;
    let defaults = FormFields::default()
        .with("name", offer.name.as_ref().map_or("", |name| name.as_str()))
        .with("connection", offer.own.as_ref().map(|own| own.id.to_string()).unwrap_or_default())
        .with(
            "zone",
            Some(offer.request.suggested_zone())
                .filter(|it| offer.terms.allows(it))
                .unwrap_or_else(ZoneName::us_nexus),
        )
        .with("trust", offer.request.suggested_trust(&offer.earlier, offer.terms.usual_trust()));
    let consent = ConsentPage { viewer, offer: &offer, form: form.over(defaults) };
    let page = Page::bare("Connect a client").after(error).showing(&consent);
    Ok((security_headers::allow_form_redirects(), page).into_response())
}

fn query(uri: &Uri) -> OAuthParameters {
    OAuthParameters::decode(uri.query().unwrap_or_default().as_bytes())
}

impl IntoResponse for ConsentError {
    fn into_response(self) -> Response {
        match self {
            Self::Rejected(AuthorizationError::Returned(url)) => {
                Redirect::to(url.as_str()).into_response()
            }
            Self::Rejected(AuthorizationError::Shown(fault)) => {
                page_layout::error_page(StatusCode::BAD_REQUEST, &fault.why)
            }
            Self::Admin(error) => error.into_response(),
        }
    }
}
