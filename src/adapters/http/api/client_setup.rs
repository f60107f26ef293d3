use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use url::Url;

use crate::adapters::http::shared::{AgentRoutesState, SERVER_NAME};

const DESCRIPTION: &str = "The user's notes and tools, behind policy, approvals and a ledger";
const KEY_PLACEHOLDER: &str = "<DOORWARD_API_KEY>";
const SKILL: &str = include_str!("SKILL.md");

/// What to paste, and where, to connect one client.
pub struct ClientInstructions {
    pub client: &'static str,
    pub place: &'static str,
    pub text: String,
}

pub async fn manifest(State(state): State<Arc<AgentRoutesState>>) -> Json<Value> {
    let site = site(&state.settings.load().public_url);
    Json(json!({
        "name": SERVER_NAME,
        "version": env!("CARGO_PKG_VERSION"),
        "description": DESCRIPTION,
        "transport": "streamable-http",
        "url": format!("{site}/mcp"),
        "headers": {"Authorization": format!("Bearer {KEY_PLACEHOLDER}")},
        "console": format!("{site}/console"),
        "bundles": {
            "claudeSkill": format!("{site}/mcp/claude-skill/SKILL.md"),
            "openaiConnector": format!("{site}/mcp/openai-connector.json"),
        },
    }))
}

pub async fn claude_skill(State(state): State<Arc<AgentRoutesState>>) -> Response {
    let skill = SKILL.replace("{site}", &site(&state.settings.load().public_url));
    ([(CONTENT_TYPE, "text/markdown; charset=utf-8")], skill).into_response()
}

/// An element of `tools` in the Responses API. Doorward is what holds a risky call for a human.
pub async fn openai_connector(State(state): State<Arc<AgentRoutesState>>) -> Json<Value> {
    Json(json!({
        "type": "mcp",
        "server_label": SERVER_NAME,
        "server_description": DESCRIPTION,
        "server_url": format!("{}/mcp", site(&state.settings.load().public_url)),
        "authorization": KEY_PLACEHOLDER,
        "require_approval": "never",
    }))
}

pub fn client_instructions(public_url: &Url, key: &str) -> [ClientInstructions; 4] {
    let (url, bearer) = (format!("{}/mcp", site(public_url)), format!("Bearer {key}"));
    let servers = |server| format!("{:#}", json!({"mcpServers": {SERVER_NAME: server}}));
    let bridge = json!({"command": "doorward", "args": ["stdio", "--url", url], "env": {"DOORWARD_API_KEY": key}});
    [
        ClientInstructions {
            client: "Claude Code",
            place: "run this in a terminal",
            text: format!(
                r#"claude mcp add --transport http {SERVER_NAME} "{url}" --header "Authorization: {bearer}""#
            ),
        },
        ClientInstructions {
            client: "Claude Desktop",
            place: "add this to `claude_desktop_config.json`, with the full path of `doorward` as the command",
            text: servers(bridge),
        },
        ClientInstructions {
            client: "Codex",
            place: "add this to `~/.codex/config.toml`",
            text: format!(
                "[mcp_servers.{SERVER_NAME}]\nurl = \"{url}\"\nhttp_headers = {{ Authorization = \"{bearer}\" }}"
            ),
        },
        ClientInstructions {
            client: "Cursor",
            place: "add this to `~/.cursor/mcp.json`",
            text: servers(json!({"url": url, "headers": {"Authorization": bearer}})),
        },
    ]
}

fn site(public_url: &Url) -> String {
    public_url.origin().ascii_serialization()
}
