use std::collections::BTreeMap;

use axum::{Json, http::StatusCode};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::paging::{Paged, SearchParameters};
use super::request::{AdminResult, JsonBody, Owner, QueryParameters};
use crate::domain::primitives::Digest;
use crate::domain::tools::upstream::UnpinnedDefinition;
use crate::domain::tools::{Tool, ToolKind, ToolSourceId};
use crate::ports::inbound::ToolOverview;

/// For `/admin/tools` and `tool list --json`.
#[derive(Serialize, ToSchema)]
#[schema(as = Tool, description = "An entry of the registry")]
pub struct ToolBody {
    pub name: String,
    #[schema(value_type = String)]
    pub kind: ToolKind,
    pub upstream: Option<String>,
    pub risk: String,
    pub autonomy_floor: i64,
    pub requires_approval: bool,
    pub classification: String,
    max_calls_per_hour: Option<u32>,
    /// `pinned`, `new`, `changed` or `forbidden`.
    pub state: &'static str,
    digest: String,
    /// The definitions that wait to be accepted.
    offered: Vec<OfferBody>,
}

#[derive(Serialize, ToSchema)]
pub struct OfferBody {
    digest: String,
    #[schema(value_type = Object)]
    definition: Value,
    #[schema(value_type = Option<Object>)]
    pinned: Value,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AcceptanceBody {
    name: String,
    /// That of the offered definition.
    #[schema(value_type = String, pattern = "^[0-9a-f]{64}$")]
    digest: Digest,
}

#[derive(Serialize, ToSchema)]
pub struct UpstreamBody {
    name: String,
    tools: Option<usize>,
    /// Why it cannot be used now.
    fault: Option<String>,
}

/// List the tools, in order of name
#[utoipa::path(
    get, path = "/admin/tools", operation_id = "listTools",
    params(SearchParameters),
    responses((status = 200, description = "A page of them", body = Paged<ToolBody>))
)]
pub async fn list(
    owner: Owner,
    QueryParameters(asked): QueryParameters<SearchParameters>,
) -> AdminResult<Json<Paged<ToolBody>>> {
    let ToolOverview { tools, waiting, .. } = owner.api.tools(&owner.human).await?;
    let all = tools.iter().map(|tool| ToolBody::new(tool, &waiting));
    Ok(Json(Paged::within(all, asked, |it| it.name.clone())?))
}

/// Pin a new or changed definition
#[utoipa::path(
    post, path = "/admin/tools/accept", operation_id = "acceptTool",
    request_body = AcceptanceBody,
    responses((status = 204, description = "It is pinned"))
)]
pub async fn accept(
    owner: Owner,
    JsonBody(sent): JsonBody<AcceptanceBody>,
) -> AdminResult<StatusCode> {
    owner.api.accept_tool(&owner.human, &sent.name, sent.digest).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// List the upstreams, as this replica sees them
#[utoipa::path(
    get, path = "/admin/upstreams", operation_id = "listUpstreams",
    params(SearchParameters),
    responses((status = 200, description = "A page of them", body = Paged<UpstreamBody>))
)]
pub async fn upstreams(
    owner: Owner,
    QueryParameters(asked): QueryParameters<SearchParameters>,
) -> AdminResult<Json<Paged<UpstreamBody>>> {
    let all = owner.api.tools(&owner.human).await?.upstreams.into_iter().map(|(name, status)| {
        UpstreamBody {
            name: name.to_string(),
            tools: status.catalog.map(|it| it.tools.len()),
            fault: status.fault.map(|it| it.0),
        }
    });
    Ok(Json(Paged::within(all, asked, |it| it.name.clone())?))
}

impl ToolBody {
    pub fn new(tool: &Tool, waiting: &BTreeMap<String, Vec<UnpinnedDefinition>>) -> Self {
        let Tool { name, policy, .. } = tool;
        let offers = waiting.get(name).map_or(&[][..], Vec::as_slice);
        let offer = |UnpinnedDefinition { pinned, offered }: &UnpinnedDefinition| OfferBody {
            digest: offered.digest.to_string(),
            definition: offered.json().to_value(),
            pinned: pinned.as_ref().map(|it| it.json().to_value()).unwrap_or_default(),
        };
        Self {
            name: name.clone(),
            kind: tool.kind,
            upstream: matches!(tool.source, ToolSourceId::Upstream(_))
                .then(|| tool.source.to_string()),
            risk: policy.risk.to_string(),
            autonomy_floor: policy.autonomy_floor.into(),
            requires_approval: policy.requires_approval,
            classification: policy.classification.to_string(),
            max_calls_per_hour: policy.max_calls_per_hour,
            state: match offers.first() {
                _ if policy.forbidden => "forbidden",
                Some(UnpinnedDefinition { pinned: None, .. }) => "new",
                Some(UnpinnedDefinition { pinned: Some(_), .. }) => "changed",
                None => "pinned",
            },
            digest: tool.digest.to_string(),
            offered: offers.iter().map(offer).collect(),
        }
    }
}
