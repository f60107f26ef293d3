//! All that the Ledger page's filter finds, as a download.

use std::{io, sync::Arc};

use axum::{body::Body, response::Response};
use futures_util::{StreamExt, stream};
use serde::Serialize;
use serde_json::value::RawValue;

use super::{ledger, page_layout, viewer::Viewer};
use crate::domain::ledger::ParsedLedgerLine;
use crate::domain::primitives::{NotePath, to_text};
use crate::ports::inbound::{AdminError, FeedQuery};

#[derive(Serialize)]
struct ExportedEntry<'a> {
    who: Option<String>,
    by: Option<String>,
    /// Null for one that the server does not know.
    notes: Vec<Option<NotePath>>,
    /// Byte for byte as it was chained.
    entry: Option<&'a RawValue>,
}

pub async fn download(viewer: Viewer) -> Result<Response, AdminError> {
    let asked = Arc::new((ledger::query(&viewer)?, viewer));
    // The first page apart, so that a bad filter is answered with a page and not a broken download.
    let (first, before) = page(&asked, None).await?;
    let rest = stream::try_unfold(before, move |before| {
        let asked = asked.clone();
        async move {
            let Some(before) = before else { return Ok(None) };
            page(&asked, Some(before)).await.map(Some).map_err(io::Error::other)
        }
    });
    let body = Body::from_stream(stream::iter([Ok(first)]).chain(rest));
    Ok(page_layout::download("ledger.jsonl", "application/jsonl", body))
}

/// Its lines, and where the next page begins.
async fn page(
    (query, viewer): &(FeedQuery, Viewer),
    before: Option<u64>,
) -> Result<(String, Option<u64>), AdminError> {
    let feed = viewer.state.api.feed(&viewer.human, query, before).await?;
    viewer.look_up(&feed.entries).await?;
    let line = |(entry, line): (&ParsedLedgerLine, &Vec<u8>)| {
        let [who, by] =
            [&entry.principal, &entry.by].map(|it| it.as_ref().map(|it| viewer.name_of(it)));
        let notes =
            entry.notes.iter().chain(&entry.held_notes).map(|note| viewer.path_of(note)).collect();
        to_text(&ExportedEntry { who, by, notes, entry: serde_json::from_slice(line).ok() }) + "\n"
    };
    Ok((
        feed.entries.iter().zip(&feed.lines).map(line).collect(),
        feed.has_more.then_some(feed.rest),
    ))
}
