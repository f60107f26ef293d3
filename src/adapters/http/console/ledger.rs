use askama::Template;
use axum::response::Response;

use super::ledger_entry_text::LedgerEntryList;
use super::page_layout::{MenuSection, Page};
use super::path_id::PathId;
use super::viewer::Viewer;
use super::{human_format, ledger_entry_text, page_layout};
use crate::domain::ledger::{EntryCategory, LedgerRow, ParsedLedgerLine};
use crate::domain::primitives::{CallId, to_text};
use crate::ports::inbound::{AdminError, FeedQuery, LedgerChainStatus, LedgerEntryBatch};

const TOPICS: [(EntryCategory, &str); 7] = [
    (EntryCategory::Allowed, "Allowed calls"),
    (EntryCategory::Held, "Held calls"),
    (EntryCategory::Refused, "Refused calls"),
    (EntryCategory::Failed, "Failed calls"),
    (EntryCategory::Decision, "Decisions"),
    (EntryCategory::Confidential, "Confidential notes"),
    (EntryCategory::Change, "Changes"),
];

#[derive(Template)]
#[template(path = "ledger.html")]
struct LedgerPage<'a> {
    viewer: &'a Viewer,
    feed: &'a LedgerEntryBatch,
    entries: LedgerEntryList<'a>,
    is_filtered: bool,
    is_newest: bool,
}

#[derive(Template)]
#[template(path = "call.html")]
struct CallPage<'a> {
    viewer: &'a Viewer,
    id: CallId,
    start: &'a ParsedLedgerLine,
    /// Each with its line as stored. A line that is damaged has no summary.
    steps: &'a [(Option<ParsedLedgerLine>, String)],
}

#[derive(Template)]
#[template(path = "chain.html")]
struct LedgerIntegrityPage {
    chain: LedgerChainStatus,
}

impl LedgerPage<'_> {
    fn page(&self, before: &str) -> String {
        format!("/console/ledger?{}", self.viewer.query.clone().with("before", before).to_query())
    }
}

pub async fn feed(viewer: Viewer) -> Result<Response, AdminError> {
    let query = &viewer.query;
    let filter = FeedQuery {
        topic: query.optional("topic")?,
        connection: query.optional("connection")?,
        who: query.optional("who")?,
        tool: query.text("tool").to_owned(),
    };
    let before = query.optional("before")?;
    let feed = viewer.state.api.feed(&viewer.human, &filter, before).await?;
    Ok(Page::of(&viewer, MenuSection::Ledger, "Ledger").showing(&LedgerPage {
        viewer: &viewer,
        feed: &feed,
        entries: LedgerEntryList::new(&viewer, &feed.entries).await?,
        is_filtered: filter != FeedQuery::default(),
        is_newest: before.is_none(),
    }))
}

pub async fn call(viewer: Viewer, PathId(id): PathId<CallId>) -> Result<Response, AdminError> {
    let rows = viewer.state.api.call(&viewer.human, id).await?;
    let step = |row: &LedgerRow| {
        (ParsedLedgerLine::read(&row.line), String::from_utf8_lossy(&row.line).into_owned())
    };
    let steps: Vec<_> = rows.iter().map(step).collect();
    viewer
        .meet(steps.iter().flat_map(|(entry, _)| entry).flat_map(|it| it.principals()).collect())
        .await?;
    let start = steps.iter().flat_map(|(entry, _)| entry).find(|entry| entry.call == Some(id));
    let call =
        CallPage { viewer: &viewer, id, start: start.ok_or(AdminError::NotFound)?, steps: &steps };
    Ok(Page::of(&viewer, MenuSection::Ledger, "Call").showing(&call))
}

pub async fn receipt(viewer: Viewer, PathId(id): PathId<CallId>) -> Result<Response, AdminError> {
    let receipt = viewer.state.api.receipt(&viewer.human, id).await?;
    Ok(page_layout::download(&format!("receipt-{id}.json"), "application/json", to_text(&receipt)))
}

pub async fn chain(viewer: Viewer) -> Result<Response, AdminError> {
    let chain = viewer.state.api.chain(&viewer.human, viewer.query.optional("before")?).await?;
    Ok(Page::of(&viewer, MenuSection::Ledger, "The chain").showing(&LedgerIntegrityPage { chain }))
}

pub async fn checkpoint(viewer: Viewer) -> Result<Response, AdminError> {
    let note = viewer.state.api.checkpoint(&viewer.human).await?;
    Ok(page_layout::download("checkpoint.txt", "text/plain; charset=utf-8", note))
}
