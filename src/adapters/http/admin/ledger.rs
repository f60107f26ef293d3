use std::collections::BTreeMap;

use axum::Json;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_with::{As, DisplayFromStr};
use utoipa::{IntoParams, ToSchema};

use super::paging::{Paged, SearchParameters, page_size};
use super::request::{AdminResult, Owner, PathParts, QueryParameters, named};
use crate::domain::access::Classification;
use crate::domain::ledger::{ChartPeriod, ExportQuery, Receipt, TimeBound};
use crate::domain::primitives::NotePath;
use crate::ports::Unavailable;
use crate::ports::inbound::{AdminError, LedgerChainStatus};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct LedgerParameters {
    /// A time, a date in UTC, or a span ago such as `24h`.
    #[param(value_type = Option<String>)]
    #[serde(default, deserialize_with = "As::<Option<DisplayFromStr>>::deserialize")]
    since: Option<TimeBound>,
    #[param(value_type = Option<String>)]
    #[serde(default, deserialize_with = "As::<Option<DisplayFromStr>>::deserialize")]
    until: Option<TimeBound>,
    /// A name, an e-mail address or a principal. It is an error if it matches nobody.
    principal: Option<String>,
    #[param(value_type = Option<String>)]
    classification: Option<Classification>,
    /// The path of a note or an attachment.
    note: Option<String>,
    /// The `next` of the page before.
    #[param(format = "uint64")]
    cursor: Option<u64>,
    #[param(minimum = 1, maximum = 1000)]
    limit: Option<u32>,
}

#[derive(Serialize, ToSchema)]
pub struct LedgerPageBody {
    /// Byte for byte as they were chained. A page may be short, or empty, before the last.
    #[schema(value_type = Vec<Object>)]
    items: Vec<Box<RawValue>>,
    /// The `cursor` of the next page, or null after the last.
    next: Option<String>,
    /// What their providers call the principals on this page.
    people: BTreeMap<String, String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ChainParameters {
    /// Check the entries below this index, and not the newest.
    #[param(format = "uint64")]
    before: Option<u64>,
}

#[derive(Serialize, ToSchema)]
pub struct ChainBody {
    size: u64,
    /// The entries from the first of these up to the second were reread.
    checked_from: u64,
    checked_to: u64,
    fault: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct CheckpointBody {
    /// A C2SP signed note.
    checkpoint: String,
    /// The key that verifies it.
    key: String,
}

#[derive(Serialize, ToSchema)]
pub struct SinkBody {
    name: String,
    kind: &'static str,
    /// How many entries it has yet to deal with.
    lag: u64,
    rejected: u64,
    last_error: Option<String>,
}

/// Read the ledger, oldest first
#[utoipa::path(
    get, path = "/admin/ledger", operation_id = "listEntries",
    params(LedgerParameters),
    responses((status = 200, description = "A page of it", body = LedgerPageBody))
)]
pub async fn list(
    owner: Owner,
    QueryParameters(asked): QueryParameters<LedgerParameters>,
) -> AdminResult<Json<LedgerPageBody>> {
    let LedgerParameters { since, until, principal, classification, note, cursor, limit } = asked;
    let note = note.as_deref().map(NotePath::of_note_or_attachment).transpose()?;
    let query = ExportQuery { since, until, principal, classification, note };
    let page =
        owner.api.export(&owner.human, &query, cursor.unwrap_or(0), page_size(limit)?).await?;
    let items =
        page.rows.iter().map(|row| serde_json::from_slice(&row.line)).collect::<Result<_, _>>();
    let items = items
        .map_err(|_| AdminError::from(Unavailable::new("an entry of the ledger is damaged")))?;
    let people = page
        .labels
        .0
        .into_iter()
        .map(|(principal, label)| (principal.to_string(), label))
        .collect();
    Ok(Json(LedgerPageBody { items, next: page.next.map(|it| it.to_string()), people }))
}

/// Sign a checkpoint
#[utoipa::path(
    get, path = "/admin/ledger/checkpoint", operation_id = "getCheckpoint",
    responses((status = 200, description = "It covers every entry so far", body = CheckpointBody))
)]
pub async fn checkpoint(owner: Owner) -> AdminResult<Json<CheckpointBody>> {
    let signed = owner.api.chain(&owner.human, Some(0)).await?.signed;
    let (checkpoint, key) = signed.map_err(AdminError::from)?;
    Ok(Json(CheckpointBody { checkpoint, key: key.to_string() }))
}

/// Check a stretch of the chain
#[utoipa::path(
    get, path = "/admin/ledger/chain", operation_id = "checkChain",
    params(ChainParameters),
    responses((status = 200, description = "What was found", body = ChainBody))
)]
pub async fn chain(
    owner: Owner,
    QueryParameters(asked): QueryParameters<ChainParameters>,
) -> AdminResult<Json<ChainBody>> {
    let LedgerChainStatus { size, checked, fault, .. } =
        owner.api.chain(&owner.human, asked.before).await?;
    Ok(Json(ChainBody {
        size,
        checked_from: checked.start,
        checked_to: checked.end,
        fault: fault.map(|it| it.to_string()),
    }))
}

/// Get the proof of a call
#[utoipa::path(
    get, path = "/admin/ledger/receipts/{id}", operation_id = "getAnyReceipt",
    params(("id" = String, Path)),
    responses((status = 200, description = "Its entries",
        body = ref("#/components/schemas/Receipt"), content_type = "application/json"))
)]
pub async fn receipt(owner: Owner, PathParts([id]): PathParts<1>) -> AdminResult<Json<Receipt>> {
    Ok(Json(owner.api.receipt(&owner.human, named(&id)?).await?))
}

/// See how the sinks keep up
#[utoipa::path(
    get, path = "/admin/sinks", operation_id = "listSinks",
    params(SearchParameters),
    responses((status = 200, description = "A page of them", body = Paged<SinkBody>))
)]
pub async fn sinks(
    owner: Owner,
    QueryParameters(asked): QueryParameters<SearchParameters>,
) -> AdminResult<Json<Paged<SinkBody>>> {
    let all =
        owner.api.overview(&owner.human, ChartPeriod::Day).await?.sinks.into_iter().map(|it| {
            SinkBody {
                name: it.name.to_string(),
                kind: it.kind,
                lag: it.lag,
                rejected: it.rejected,
                last_error: it.last_error,
            }
        });
    Ok(Json(Paged::within(all, asked, |it| it.name.clone())?))
}
