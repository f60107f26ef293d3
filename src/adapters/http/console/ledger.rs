use askama::Template;
use axum::response::Response;

use super::{
    entries::{self, Entries},
    page::{self, Page, Section},
    viewer::{Named, Viewer},
    wording,
};
use crate::{
    domain::{
        id::CallId,
        json::to_text,
        ledger::{
            gist::{FeedFilter, Gist, Topic},
            head::Row,
        },
    },
    ports::console::{Chain, Feed, Setback},
};

const TOPICS: [(Topic, &str); 7] = [
    (Topic::Allowed, "Allowed calls"),
    (Topic::Held, "Held calls"),
    (Topic::Refused, "Refused calls"),
    (Topic::Failed, "Failed calls"),
    (Topic::Decision, "Decisions"),
    (Topic::Confidential, "Confidential notes"),
    (Topic::Change, "Changes"),
];

#[derive(Template)]
#[template(path = "ledger.html")]
struct Listing<'a> {
    viewer: &'a Viewer,
    feed: &'a Feed,
    entries: Entries<'a>,
    is_filtered: bool,
    is_newest: bool,
}

#[derive(Template)]
#[template(path = "call.html")]
struct Call<'a> {
    viewer: &'a Viewer,
    id: CallId,
    start: &'a Gist,
    /// Each with its line as stored. A line that is damaged has no gist.
    steps: &'a [(Option<Gist>, String)],
}

#[derive(Template)]
#[template(path = "chain.html")]
struct ChainState {
    chain: Chain,
}

impl Listing<'_> {
    fn page(&self, before: &str) -> String {
        format!("/console/ledger?{}", self.viewer.query.clone().with("before", before).to_query())
    }
}

pub async fn feed(viewer: Viewer) -> Result<Response, Setback> {
    let query = &viewer.query;
    let filter = FeedFilter {
        topic: query.optional("topic")?,
        connection: query.optional("connection")?,
        who: query.text("who").to_owned(),
        tool: query.text("tool").to_owned(),
    };
    let before = query.optional("before")?;
    let feed = viewer.door.gate.feed(&viewer.human, &filter, before).await?;
    Ok(Page::of(&viewer, Section::Ledger, "Ledger").showing(&Listing {
        viewer: &viewer,
        feed: &feed,
        entries: Entries { viewer: &viewer, entries: &feed.entries },
        is_filtered: filter != FeedFilter::default(),
        is_newest: before.is_none(),
    }))
}

pub async fn call(viewer: Viewer, Named(id): Named<CallId>) -> Result<Response, Setback> {
    let rows = viewer.door.gate.call(&viewer.human, id).await?;
    let step = |row: &Row| (Gist::read(row), String::from_utf8_lossy(&row.line).into_owned());
    let steps: Vec<_> = rows.iter().map(step).collect();
    let start = steps.iter().flat_map(|(entry, _)| entry).find(|entry| entry.call == Some(id));
    let call = Call { viewer: &viewer, id, start: start.ok_or(Setback::NotFound)?, steps: &steps };
    Ok(Page::of(&viewer, Section::Ledger, "Call").showing(&call))
}

pub async fn receipt(viewer: Viewer, Named(id): Named<CallId>) -> Result<Response, Setback> {
    let receipt = viewer.door.gate.receipt(&viewer.human, id).await?;
    Ok(page::download(&format!("receipt-{id}.json"), "application/json", to_text(&receipt)))
}

pub async fn chain(viewer: Viewer) -> Result<Response, Setback> {
    let chain = viewer.door.gate.chain(&viewer.human, viewer.query.optional("before")?).await?;
    Ok(Page::of(&viewer, Section::Ledger, "The chain").showing(&ChainState { chain }))
}

pub async fn checkpoint(viewer: Viewer) -> Result<Response, Setback> {
    let note = viewer.door.gate.checkpoint(&viewer.human).await?;
    Ok(page::download("checkpoint.txt", "text/plain; charset=utf-8", note))
}
