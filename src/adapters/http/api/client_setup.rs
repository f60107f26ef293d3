use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use strum::IntoEnumIterator;
use url::Url;

use crate::adapters::http::shared::{AgentRoutesState, SERVER_NAME};

const DESCRIPTION: &str = "The user's notes and tools, behind policy, approvals and a ledger";
const KEY_PLACEHOLDER: &str = "<DOORWARD_API_KEY>";
const SKILL: &str = include_str!("SKILL.md");

#[derive(
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    strum::Display,
    strum::EnumIter,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "title_case")]
pub enum McpClient {
    ClaudeCode,
    ClaudeDesktop,
    Codex,
    Cursor,
    #[strum(serialize = "VS Code")]
    VsCode,
}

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

impl McpClient {
    /// `program` is how a client that starts its servers finds Doorward.
    pub fn instructions(self, public_url: &Url, key: &str, program: &str) -> ClientInstructions {
        let (url, bearer) = (format!("{}/mcp", site(public_url)), format!("Bearer {key}"));
        let under = |list: &str, server| format!("{:#}", json!({list: {SERVER_NAME: server}}));
        let remote = json!({"type": "http", "url": url, "headers": {"Authorization": bearer}});
        let (place, text) = match self {
            Self::ClaudeCode => (
                "run this in a terminal",
                format!(
                    r#"claude mcp add --scope user --transport http {SERVER_NAME} "{url}" --header "Authorization: {bearer}""#
                ),
            ),
            Self::ClaudeDesktop => (
                "add this to `claude_desktop_config.json`, where `command` must be the full path of `doorward`",
                under(
                    "mcpServers",
                    json!({"command": program, "args": ["stdio", "--url", url], "env": {"DOORWARD_API_KEY": key}}),
                ),
            ),
            Self::Codex => (
                "add this to `~/.codex/config.toml`",
                format!(
                    "[mcp_servers.{SERVER_NAME}]\nurl = \"{url}\"\nhttp_headers = {{ Authorization = \"{bearer}\" }}"
                ),
            ),
            Self::Cursor => ("add this to `~/.cursor/mcp.json`", under("mcpServers", remote)),
            Self::VsCode => ("add this to its `mcp.json`", under("servers", remote)),
        };
        ClientInstructions { client: self.into(), place, text }
    }
}

pub fn client_instructions(public_url: &Url, key: &str) -> Vec<ClientInstructions> {
    McpClient::iter().map(|client| client.instructions(public_url, key, "doorward")).collect()
}

fn site(public_url: &Url) -> String {
    public_url.origin().ascii_serialization()
}
