//! `GET /openapi.json`: the REST routes, from their handlers and the `capture` tool's own schemas.

use std::sync::Arc;

use axum::{Json, extract::State};
use serde_json::{Value, json};
use strum::VariantNames;
use utoipa::OpenApi;

use super::{approvals, capture, health, receipts};
use crate::adapters::http::admin;
use crate::adapters::http::shared::{AgentRoutesState, VerdictFields};
use crate::domain::tools::Verdict;

#[derive(OpenApi)]
#[openapi(
    info(title = "Doorward", description = "The REST routes. MCP is at /mcp."),
    paths(
        capture::handler,
        receipts::handler,
        approvals::pending,
        approvals::decide,
        approvals::withdraw,
        approvals::take_back,
        approvals::standing,
        health::alive,
        health::identity,
        health::ready
    ),
    components(schemas(VerdictFields))
)]
struct OpenApiRoutes;

pub async fn document(State(state): State<Arc<AgentRoutesState>>) -> Json<Value> {
    let of_capture = |key| state.capture_tool.get(key).and_then(Value::as_object).cloned();
    // Over REST the result has its ruling beside it.
    let mut result = of_capture("outputSchema").unwrap_or_default();
    result.remove("additionalProperties");
    let bearer =
        |description| json!({"type": "http", "scheme": "bearer", "description": description});
    let schema = |name, schema| ("/components/schemas", name, schema);
    let text = json!({"type": "string"});
    let proof =
        json!({"type": "string", "description": "A C2SP `tlog-proof`, with its checkpoint"});
    let entries = json!({"type": "array", "items": {"$ref": "#/components/schemas/ProvenEntry"}});
    let security = json!({
        "agent": bearer("An API key, the static token, or an OAuth access token"),
        "human": bearer("`human_token`, or what `doorward user token` prints"),
        "owner": bearer("What `doorward user token` prints for an owner"),
    });
    let url = state.settings.load().public_url.as_str().trim_end_matches('/').to_owned();
    let additions = [
        ("", "servers", json!([{"url": url}])),
        ("/components", "securitySchemes", security),
        schema("CaptureArguments", json!(of_capture("inputSchema"))),
        schema("Captured", json!({"allOf": [result, {"$ref": "#/components/schemas/Ruling"}]})),
        schema("Verdict", json!({"type": "string", "enum": Verdict::VARIANTS})),
        schema("Receipt", object([("salt", &text), ("entries", &entries)])),
        ("/components/schemas/Receipt/properties", "request_salt", text.clone()),
        schema("ProvenEntry", object([("line", &text), ("proof", &proof)])),
    ];
    let mut document = json!(OpenApiRoutes::openapi().merge_from(admin::description()));
    for (place, key, value) in additions {
        if let Some(Value::Object(members)) = document.pointer_mut(place) {
            members.insert(key.to_owned(), value);
        }
    }
    Json(document)
}

fn object(members: [(&str, &Value); 2]) -> Value {
    let properties = std::collections::BTreeMap::from(members);
    json!({"type": "object", "required": members.map(|(name, _)| name), "properties": properties})
}
