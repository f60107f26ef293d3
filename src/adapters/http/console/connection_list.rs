//! The list of connections, and making a key.

use askama::Template;
use axum::response::Response;
use secrecy::{ExposeSecret, SecretString};

use super::connection_detail::connection_edit;
use super::form_fields::FormFields;
use super::human_format;
use super::page_layout::{MenuSection, Page};
use super::posted_form::PostedForm;
use super::viewer::Viewer;
use crate::adapters::http::api::{ClientInstructions, client_instructions};
use crate::domain::access::{Classification, Zones};
use crate::domain::identity::{Connection, ConnectionStatus};
use crate::domain::primitives::{ConnectionId, Digest, ZoneName};
use crate::ports::inbound::{AdminError, ConnectionSummary, ConnectionTerms, CreateKeyRequest};
use crate::ports::store::ConnectionQuery;

const PAGE_CONNECTIONS: usize = 50;
const LIFETIMES: [(&str, &str); 5] = [
    ("", "Never"),
    ("7d", "In 7 days"),
    ("30d", "In 30 days"),
    ("90d", "In 90 days"),
    ("365d", "In a year"),
];

#[derive(Template)]
#[template(path = "connections.html")]
struct ConnectionListPage<'a> {
    viewer: &'a Viewer,
    live: Vec<ConnectionSummary>,
    ended: Vec<ConnectionSummary>,
    /// The queries of the next pages of those that are not revoked, and of those that are.
    older: Option<String>,
    more_ended: Option<String>,
}

#[derive(Template)]
#[template(path = "new_key.html")]
struct NewKeyPage<'a> {
    viewer: &'a Viewer,
    form: FormFields,
    zones: &'a Zones,
    terms: &'a ConnectionTerms,
}

#[derive(Template)]
#[template(path = "key.html")]
struct KeyCreatedPage<'a> {
    connection: &'a Connection,
    key: &'a str,
    instructions: Vec<ClientInstructions>,
    warnings: Vec<String>,
    address: String,
}

impl NewKeyPage<'_> {
    fn is_closed(&self, zone: &ZoneName) -> bool {
        !self.terms.allows(zone)
    }

    fn why_closed(&self) -> &str {
        "Your profile does not allow it."
    }
}

pub async fn list(viewer: Viewer) -> Result<Response, AdminError> {
    let (before, is_revoked) =
        (viewer.query.optional("before")?, viewer.query.optional("revoked")?);
    let (mut all, mut older, mut more_ended) = (Vec::new(), None, None);
    if is_revoked != Some(true) {
        (all, older) = some(&viewer, false, before).await?;
    }
    if is_revoked != Some(false) {
        let revoked;
        (revoked, more_ended) = some(&viewer, true, before).await?;
        all.extend(revoked);
    }
    viewer.meet(all.iter().filter_map(|it| it.connection.person()).collect()).await?;
    let (live, ended) = all.into_iter().partition(|it| it.status == ConnectionStatus::Live);
    let listing = ConnectionListPage { viewer: &viewer, live, ended, older, more_ended };
    Ok(Page::of(&viewer, MenuSection::Connections, "Connections").showing(&listing))
}

/// A page of connections, and the query of the next.
async fn some(
    viewer: &Viewer,
    is_revoked: bool,
    before: Option<ConnectionId>,
) -> Result<(Vec<ConnectionSummary>, Option<String>), AdminError> {
    let query = ConnectionQuery {
        text: viewer.query.optional("text")?,
        person: viewer.query.optional("person")?,
        is_revoked: Some(is_revoked),
        before,
        limit: Some(PAGE_CONNECTIONS as u32 + 1),
        ..ConnectionQuery::default()
    };
    let mut found = viewer.state.api.connections(&viewer.human, query).await?;
    let has_more = found.len() > PAGE_CONNECTIONS;
    found.truncate(PAGE_CONNECTIONS);
    let next = |last: &ConnectionSummary| {
        viewer
            .query
            .clone()
            .with("done", "")
            .with("revoked", is_revoked)
            .with("before", last.connection.id)
            .to_query()
    };
    let next = found.last().filter(|_| has_more).map(next);
    Ok((found, next))
}

pub async fn new_key(viewer: Viewer) -> Result<Response, AdminError> {
    offer_page(&viewer, &FormFields::default(), None)
}

/// The answer is the page with the key, and no redirect, so that the key is never stored.
pub async fn create_key(PostedForm { viewer, form }: PostedForm) -> Result<Response, AdminError> {
    let (connection, secret) = match create(&viewer, &form).await {
        Ok(created) => created,
        Err(error) => return offer_page(&viewer, &form, Some(error)),
    };
    let key = secret.expose_secret();
    let instructions = client_instructions(&viewer.state.settings.load().public_url, key);
    let warnings = viewer
        .state
        .api
        .connection(&viewer.human, connection.id)
        .await
        .map(|it| it.warnings)
        .unwrap_or_default();
    let address =
        viewer.state.settings.load().public_url.join("/mcp").map(String::from).unwrap_or_default();
    let shown = KeyCreatedPage { connection: &connection, key, instructions, warnings, address };
    Ok(Page::of(&viewer, MenuSection::Connections, "Your new key").showing(&shown))
}

async fn create(
    viewer: &Viewer,
    form: &FormFields,
) -> Result<(Connection, SecretString), AdminError> {
    let lifetime = form.optional::<humantime::Duration>("expires")?.map(Into::into);
    let order = CreateKeyRequest {
        name: form.required("name")?,
        settings: connection_edit(form)?,
        lifetime,
        scopes: None,
        owner: None,
        entropy: form.optional::<Digest>("nonce")?.map(|_| {
            Digest::salted(viewer.session.expose_secret().as_bytes(), form.to_query().as_bytes())
        }),
    };
    viewer.state.api.create_key(&viewer.human, order).await
}

fn offer_page(
    viewer: &Viewer,
    form: &FormFields,
    error: Option<AdminError>,
) -> Result<Response, AdminError> {
    let terms = &viewer.state.api.terms(&viewer.human)?;
    let defaults =
        FormFields::default().with("zone", ZoneName::us_nexus()).with("trust", terms.usual_trust());
    let new_key = NewKeyPage {
        viewer,
        form: form.over(defaults).with("nonce", Digest(rand::random())),
        zones: &terms.zones,
        terms,
    };
    Ok(Page::of(viewer, MenuSection::Connections, "New key").after(error).showing(&new_key))
}
