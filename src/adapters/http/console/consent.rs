//! The browser's part of OAuth: the authorization endpoint, and the page where an owner answers.

use askama::Template;
use axum::{
    extract::State,
    http::{StatusCode, Uri},
    response::{IntoResponse, Redirect, Response},
};

use super::{
    Door,
    fields::Fields,
    page::{self, Page},
    shield,
    viewer::{Posted, Viewer},
};
use crate::{
    domain::{
        Invalid,
        authorization::{
            client::Registration,
            consent::{Admission, Placement},
            parameters::Parameters,
            request::Rejection,
        },
        name::ZoneName,
        scope::Scope,
    },
    ports::{
        authorization_gate::{Answer, Halt, Offer},
        console::Setback,
    },
};

pub const PATH: &str = "/console/consent";

#[derive(Template)]
#[template(path = "consent.html")]
struct Consent<'a> {
    viewer: &'a Viewer,
    offer: &'a Offer,
    form: Fields,
}

impl Consent<'_> {
    fn is_closed(&self, zone: &ZoneName) -> bool {
        self.offer.request.admission(zone, &self.offer.zones) == Admission::Closed
    }

    fn needs_password(&self, zone: &ZoneName) -> bool {
        self.offer.request.admission(zone, &self.offer.zones) == Admission::WithPassword
    }

    fn may_rise(&self) -> bool {
        self.offer.zones.iter().any(|(zone, _)| self.needs_password(zone))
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

pub async fn authorize(State(door): State<Door>, uri: Uri) -> Result<Redirect, Halt> {
    door.consent.screen(&query(&uri)).await?;
    Ok(Redirect::to(&format!("{PATH}?{}", uri.query().unwrap_or_default())))
}

pub async fn show(uri: Uri, viewer: Viewer) -> Result<Response, Halt> {
    offer_page(&viewer, &uri, &Fields::default(), None).await
}

pub async fn decide(uri: Uri, Posted { viewer, form }: Posted) -> Result<Response, Halt> {
    let answered = match answer(&form) {
        Ok(answer) => viewer.door.consent.answer(&viewer.human, &query(&uri), answer).await,
        Err(why) => Err(why.into()),
    };
    match answered {
        Err(Halt::Setback(setback)) => offer_page(&viewer, &uri, &form, Some(setback)).await,
        answered => Ok(Redirect::to(answered?.as_str()).into_response()),
    }
}

fn answer(form: &Fields) -> Result<Answer, Invalid> {
    let placement = match form.text("answer") {
        "allow" => Placement::New {
            name: form.required("name")?,
            zone: form.required("zone")?,
            trust: form.required("trust")?,
        },
        "reuse" => Placement::Earlier(form.required("connection")?),
        "deny" => return Ok(Answer::Deny),
        _ => return Err(Invalid::new("choose whether to allow it")),
    };
    Ok(Answer::Allow { placement, password: form.secret("password") })
}

async fn offer_page(
    viewer: &Viewer,
    uri: &Uri,
    form: &Fields,
    setback: Option<Setback>,
) -> Result<Response, Halt> {
    let offer = viewer.door.consent.offer(&viewer.human, &query(uri)).await?;
    let defaults = Fields::default()
        .with("name", offer.name.as_ref().map_or("", |name| name.as_str()))
        .with("connection", offer.own.as_ref().map(|own| own.id.to_string()).unwrap_or_default())
        .with("zone", offer.request.suggested_zone())
        .with("trust", offer.request.suggested_trust(&offer.earlier));
    let consent = Consent { viewer, offer: &offer, form: form.over(defaults) };
    let page = Page::bare("Connect a client").after(setback).showing(&consent);
    Ok((shield::letting_forms_lead_away(), page).into_response())
}

fn query(uri: &Uri) -> Parameters {
    Parameters::decode(uri.query().unwrap_or_default().as_bytes())
}

impl IntoResponse for Halt {
    fn into_response(self) -> Response {
        match self {
            Self::Rejected(Rejection::Returned(url)) => Redirect::to(url.as_str()).into_response(),
            Self::Rejected(Rejection::Shown(fault)) => {
                page::dead_end(StatusCode::BAD_REQUEST, &fault.why)
            }
            Self::Setback(setback) => setback.into_response(),
        }
    }
}
