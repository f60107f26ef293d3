use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use jsonschema::Validator;
use reqwest::Method;
use serde_json::{Value, json};

use super::{Reply, Request, each, eventually, request::Endpoint};

pub const LEGACY: &str = "2025-11-25";
pub const MODERN: &str = "2026-07-28";

/// A way in. REST has only `capture`, so other tools fall back to legacy MCP.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Door {
    Rest,
    LegacyMcp,
    ModernMcp,
}

impl Door {
    pub const ALL: [Self; 3] = [Self::Rest, Self::LegacyMcp, Self::ModernMcp];
}

/// A caller of one server. It uses legacy MCP unless sent [`through`](Self::through) another door.
#[derive(Clone)]
pub struct Agent {
    endpoint: Endpoint,
    door: Door,
    headers: Vec<(String, String)>,
    /// By tool. A server's agents share them, so that each is fetched once.
    output_schemas: Arc<Mutex<HashMap<String, Arc<Validator>>>>,
}

impl Agent {
    pub(super) fn new(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            door: Door::LegacyMcp,
            headers: Vec::new(),
            output_schemas: Arc::default(),
        }
    }

    pub fn through(&self, door: Door) -> Self {
        Self { door, ..self.clone() }
    }

    pub fn with_header(&self, name: &str, value: &str) -> Self {
        let mut agent = self.clone();
        agent.headers.push((name.to_owned(), value.to_owned()));
        agent
    }

    pub async fn capture(&self, content: &str) -> Reply {
        self.call("capture", json!({"content": content})).await
    }

    pub async fn read(&self, path: &str) -> Reply {
        self.call("brain_read", json!({"path": path})).await
    }

    /// The paths that a search finds, best first. It asks again while the first index is being made.
    pub async fn find(&self, query: &str) -> Vec<String> {
        let mut answer = None;
        eventually("the notes are indexed", async || {
            let reply = answer.insert(self.call("brain_query", json!({"query": query})).await);
            !(reply.is_error && reply.text.contains("not all indexed yet"))
        })
        .await;
        each(&answer.unwrap().result()["results"], "path")
    }

    /// Like [`find`](Self::find), but waits until the index has caught up enough to find something.
    pub async fn await_found(&self, query: &str) -> Vec<String> {
        eventually(&format!("{query:?} is found"), async || !self.find(query).await.is_empty())
            .await;
        self.find(query).await
    }

    pub async fn tools(&self) -> Vec<String> {
        each(&self.rpc("tools/list", json!({})).await.rpc_result()["tools"], "name")
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.try_call(tool, arguments).await.unwrap()
    }

    /// For when the server may be gone.
    pub async fn try_call(&self, tool: &str, arguments: Value) -> reqwest::Result<Reply> {
        let response = self.call_request(tool, &arguments.to_string()).attempt().await?;
        if self.is_rest(tool) {
            return Ok(Reply::from_rest(response));
        }
        let reply = Reply::from_mcp(response);
        if let Some(result) = &reply.structured {
            let fit = self.output_schema(tool).await?.validate(result).map_err(|e| e.to_string());
            assert_eq!(fit, Ok(()), "{tool} broke its outputSchema with {result}");
        }
        Ok(reply)
    }

    /// A call whose arguments go out exactly as written, even if they are not JSON.
    pub fn call_request(&self, tool: &str, arguments: &str) -> Request {
        if self.is_rest(tool) {
            return self.post("/capture").body(arguments.to_owned());
        }
        let params = json!({"name": tool, "arguments": "ARGUMENTS"});
        let body = self.message("tools/call", params.clone()).to_string();
        self.rpc("tools/call", params).body(body.replacen("\"ARGUMENTS\"", arguments, 1))
    }

    /// A JSON-RPC request with all that this agent's era of MCP requires.
    pub fn rpc(&self, method: &str, params: Value) -> Request {
        let mut request = self.post("/mcp");
        if self.door == Door::ModernMcp {
            request = request.header("mcp-protocol-version", MODERN).header("mcp-method", method);
            if let Some(name) = params["name"].as_str().or(params["uri"].as_str()) {
                request = request.header("mcp-name", name);
            }
        } else if method != "initialize" {
            request = request.header("mcp-protocol-version", LEGACY);
        }
        request.body(self.message(method, params).to_string())
    }

    /// The body that [`rpc`](Self::rpc) sends.
    pub fn message(&self, method: &str, mut params: Value) -> Value {
        if self.door == Door::ModernMcp {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
        }
        json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
    }

    pub fn post(&self, path: &str) -> Request {
        let request = self.endpoint.request(Method::POST, path);
        let request = request.header("content-type", "application/json");
        let request = request.header("accept", "application/json, text/event-stream");
        self.headers.iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    fn is_rest(&self, tool: &str) -> bool {
        self.door == Door::Rest && tool == "capture"
    }

    async fn output_schema(&self, tool: &str) -> reqwest::Result<Arc<Validator>> {
        if let Some(known) = self.output_schemas.lock().unwrap().get(tool) {
            return Ok(known.clone());
        }
        let list = self.rpc("tools/list", json!({})).attempt().await?.rpc_result();
        let listed = list["tools"].as_array().unwrap().iter().find(|listed| listed["name"] == tool);
        let schema = listed.and_then(|listed| listed.get("outputSchema"));
        let schema = Arc::new(jsonschema::validator_for(schema.unwrap_or(&json!(true))).unwrap());
        self.output_schemas.lock().unwrap().insert(tool.to_owned(), schema.clone());
        Ok(schema)
    }
}
