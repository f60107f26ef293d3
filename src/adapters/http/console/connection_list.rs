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
use crate::domain::access::{Classification, Trust, Zones};
use crate::domain::identity::{Connection, ConnectionStatus};
use crate::domain::primitives::ZoneName;
use crate::ports::inbound::{AdminError, ConnectionSummary, CreateKeyRequest};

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
}

#[derive(Template)]
#[template(path = "new_key.html")]
struct NewKeyPage<'a> {
    viewer: &'a Viewer,
    form: FormFields,
    zones: Zones,
}

#[derive(Template)]
#[template(path = "key.html")]
struct KeyCreatedPage<'a> {
    connection: &'a Connection,
    key: &'a str,
    instructions: [ClientInstructions; 4],
}

impl NewKeyPage<'_> {
    /// A key goes only where its maker takes it.
    fn is_closed(&self, _: &ZoneName) -> bool {
        false
    }
}

pub async fn list(viewer: Viewer) -> Result<Response, AdminError> {
    let all = viewer.state.api.connections(&viewer.human).await?.into_iter().rev();
    let (live, ended) = all.partition(|status| status.status == ConnectionStatus::Live);
    let listing = ConnectionListPage { viewer: &viewer, live, ended };
    Ok(Page::of(&viewer, MenuSection::Connections, "Connections").showing(&listing))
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
    let shown = KeyCreatedPage { connection: &connection, key, instructions };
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
    };
    viewer.state.api.create_key(&viewer.human, order).await
}

fn offer_page(
    viewer: &Viewer,
    form: &FormFields,
    error: Option<AdminError>,
) -> Result<Response, AdminError> {
    let defaults =
        FormFields::default().with("zone", ZoneName::us_nexus()).with("trust", Trust::default());
    let new_key = NewKeyPage {
        viewer,
        form: form.over(defaults),
        zones: viewer.state.api.zones(&viewer.human)?,
    };
    Ok(Page::of(viewer, MenuSection::Connections, "New key").after(error).showing(&new_key))
}
