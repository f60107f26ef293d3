//! The list of connections, and making a key.

use askama::Template;
use axum::response::Response;
use secrecy::{ExposeSecret, SecretString};

use super::{
    connection::adjustment,
    fields::Fields,
    page::{Page, Section},
    viewer::{Posted, Viewer},
    wording,
};
use crate::{
    adapters::http::bundles::{Recipe, recipes},
    domain::{
        classification::Classification,
        connection::{Connection, Standing, Trust},
        name::ZoneName,
        zone::Zones,
    },
    ports::console::{ConnectionStatus, KeyOrder, Setback},
};

const LIFETIMES: [(&str, &str); 5] = [
    ("", "Never"),
    ("7d", "In 7 days"),
    ("30d", "In 30 days"),
    ("90d", "In 90 days"),
    ("365d", "In a year"),
];

#[derive(Template)]
#[template(path = "connections.html")]
struct Listing<'a> {
    viewer: &'a Viewer,
    live: Vec<ConnectionStatus>,
    ended: Vec<ConnectionStatus>,
}

#[derive(Template)]
#[template(path = "new_key.html")]
struct Offer<'a> {
    viewer: &'a Viewer,
    form: Fields,
    zones: Zones,
}

#[derive(Template)]
#[template(path = "key.html")]
struct Key<'a> {
    connection: &'a Connection,
    key: &'a str,
    recipes: [Recipe; 4],
}

impl Offer<'_> {
    /// A key goes only where its maker takes it.
    fn is_closed(&self, _: &ZoneName) -> bool {
        false
    }
}

pub async fn list(viewer: Viewer) -> Result<Response, Setback> {
    let all = viewer.door.gate.connections(&viewer.human).await?.into_iter().rev();
    let (live, ended) = all.partition(|status| status.standing == Standing::Live);
    let listing = Listing { viewer: &viewer, live, ended };
    Ok(Page::of(&viewer, Section::Connections, "Connections").showing(&listing))
}

pub async fn offer(viewer: Viewer) -> Result<Response, Setback> {
    offer_page(&viewer, &Fields::default(), None)
}

/// The answer is the page with the key, and no redirect, so that the key is never stored.
pub async fn create_key(Posted { viewer, form }: Posted) -> Result<Response, Setback> {
    let (connection, secret) = match create(&viewer, &form).await {
        Ok(created) => created,
        Err(setback) => return offer_page(&viewer, &form, Some(setback)),
    };
    let key = secret.expose_secret();
    let recipes = recipes(&viewer.door.settings.load().public_url, key);
    let shown = Key { connection: &connection, key, recipes };
    Ok(Page::of(&viewer, Section::Connections, "Your new key").showing(&shown))
}

async fn create(viewer: &Viewer, form: &Fields) -> Result<(Connection, SecretString), Setback> {
    let lifetime = form.optional::<humantime::Duration>("expires")?.map(Into::into);
    let order = KeyOrder { name: form.required("name")?, settings: adjustment(form)?, lifetime };
    viewer.door.gate.create_key(&viewer.human, order).await
}

fn offer_page(
    viewer: &Viewer,
    form: &Fields,
    setback: Option<Setback>,
) -> Result<Response, Setback> {
    let defaults =
        Fields::default().with("zone", ZoneName::us_nexus()).with("trust", Trust::default());
    let offer =
        Offer { viewer, form: form.over(defaults), zones: viewer.door.gate.zones(&viewer.human)? };
    Ok(Page::of(viewer, Section::Connections, "New key").after(setback).showing(&offer))
}
