use askama::Template;
use axum::response::Response;

use super::form_fields::FormFields;
use super::ledger_entry_text::LedgerEntryList;
use super::page_layout::{MenuSection, Page};
use super::path_id::PathId;
use super::viewer::Viewer;
use super::{human_format, ledger_entry_text, page_layout};
use crate::domain::ledger::{EntryCategory, LedgerRow, ParsedLedgerLine};
use crate::domain::primitives::{CallId, Invalid, to_text};
use crate::ports::inbound::{AdminError, FeedQuery, LedgerChainStatus, LedgerEntryBatch};

const TOPICS: [(EntryCategory, &str); 7] = [
    (EntryCategory::Allowed, "Allowed calls"),
    (EntryCategory::Held, "Held calls"),
    (EntryCategory::Refused, "Refused calls"),
    (EntryCategory::Failed, "Failed calls"),
    (EntryCategory::Decision, "Decisions"),
    (EntryCategory::Confidential, "Confidential notes and tools"),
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
    was_searched: bool,
}

#[derive(Template)]
#[template(path = "call.html")]
struct CallPage<'a> {
    viewer: &'a Viewer,
    id: CallId,
    start: &'a ParsedLedgerLine,
    steps: &'a [EntryWithLine],
}

#[derive(Template)]
#[template(path = "entry.html")]
struct EntryPage<'a> {
    viewer: &'a Viewer,
    index: u64,
    steps: &'a [EntryWithLine],
}

/// An entry, unless it is damaged, and its line as stored.
type EntryWithLine = (Option<ParsedLedgerLine>, String);

#[derive(Template)]
#[template(path = "chain.html")]
struct LedgerIntegrityPage {
    chain: LedgerChainStatus,
}

impl LedgerPage<'_> {
    fn export(&self) -> String {
        format!(
            "/console/ledger/export?{}",
            self.viewer.query.clone().with("before", "").to_query()
        )
    }

    fn page(&self, before: &str) -> String {
        format!("/console/ledger?{}", self.viewer.query.clone().with("before", before).to_query())
    }
}

pub fn query(Viewer { query, .. }: &Viewer) -> Result<FeedQuery, Invalid> {
    Ok(FeedQuery {
        topic: query.optional("topic")?,
        connection: query.optional("connection")?,
        who: query.optional("who")?,
        tool: query.text("tool").to_owned(),
        note: query.optional("note")?,
        since: query.optional("since")?,
        until: query.optional("until")?,
    })
}

pub async fn feed(viewer: Viewer) -> Result<Response, AdminError> {
    let (filter, before) = (query(&viewer)?, viewer.query.optional("before")?);
    let (feed, error) = match viewer.state.api.feed(&viewer.human, &filter, before).await {
        Err(error @ AdminError::Invalid(_)) => (LedgerEntryBatch::default(), Some(error)),
        feed => (feed?, None),
    };
    let page = LedgerPage {
        viewer: &viewer,
        feed: &feed,
        entries: LedgerEntryList::new(&viewer, &feed.entries).await?,
        is_filtered: filter != FeedQuery::default(),
        is_newest: before.is_none(),
        was_searched: error.is_none(),
    };
    Ok(Page::of(&viewer, MenuSection::Ledger, "Ledger").after(error).showing(&page))
}

pub async fn entry(viewer: Viewer, PathId(index): PathId<u64>) -> Result<Response, AdminError> {
    let row = viewer.state.api.entry(&viewer.human, index).await?;
    let steps = steps(&viewer, &[row]).await?;
    Ok(Page::of(&viewer, MenuSection::Ledger, "Entry").showing(&EntryPage {
        viewer: &viewer,
        index,
        steps: &steps,
    }))
}

async fn steps(viewer: &Viewer, rows: &[LedgerRow]) -> Result<Vec<EntryWithLine>, AdminError> {
    let step = |row: &LedgerRow| {
        (ParsedLedgerLine::read(&row.line), String::from_utf8_lossy(&row.line).into_owned())
    };
    let steps = Vec::from_iter(rows.iter().map(step));
    viewer.look_up(&Vec::from_iter(steps.iter().filter_map(|(entry, _)| entry.clone()))).await?;
    Ok(steps)
}

pub async fn call(viewer: Viewer, PathId(id): PathId<CallId>) -> Result<Response, AdminError> {
    let rows = viewer.state.api.call(&viewer.human, id).await?;
    let steps = steps(&viewer, &rows).await?;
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
