use std::collections::HashMap;

use serde_json::{Value, json};

use crate::harness::{LEGACY, MODERN};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Era {
    Legacy,
    Modern,
}

#[derive(Debug, Clone)]
pub struct Script {
    pub era: Era,
    /// Replies are event streams, and a call that has a progress token gets progress and a log.
    pub streams: bool,
    /// By default `read`, `write` and `delete`, annotated with the three risks.
    pub tools: Vec<Value>,
    pub page_size: usize,
    /// By tool, where the default is [`Answer::Echo`], or by method.
    pub answers: HashMap<String, Answer>,
    /// The bearer token that it demands.
    pub token: Option<&'static str>,
    /// It demands a token from its own authorization server.
    pub has_oauth: bool,
    /// It reads requests and answers none.
    pub hangs: bool,
    /// Where a request to `/mcp` is sent on to, with 307.
    pub moved_to: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Answer {
    /// The arguments, as text.
    Echo,
    /// This `result`, byte for byte.
    Result(String),
    /// This JSON-RPC `error`.
    Error(Value),
    /// `input_required` until the call comes with `inputResponses`, and then those.
    AskForInput,
    /// Nothing, until the tool is given another answer.
    Hold,
    /// This status, content type and body, in place of a reply.
    Garble(u16, &'static str, &'static str),
    /// A body of this content type that repeats this text for ever.
    Flood(&'static str, &'static str),
    /// It closes the connection.
    Cut,
}

impl Default for Script {
    fn default() -> Self {
        let writing = |name, is_destructive: bool| {
            let mut tool = read_only_tool(name);
            tool["annotations"] = json!({"readOnlyHint": false, "destructiveHint": is_destructive});
            tool
        };
        Self {
            era: Era::Legacy,
            streams: false,
            tools: vec![read_only_tool("read"), writing("write", false), writing("delete", true)],
            page_size: usize::MAX,
            answers: HashMap::new(),
            token: None,
            has_oauth: false,
            hangs: false,
            moved_to: None,
        }
    }
}

/// It takes any arguments, so long as `path` is a string.
pub fn read_only_tool(name: &str) -> Value {
    json!({
        "name": name,
        "description": format!("Does {name}."),
        "inputSchema": {"type": "object", "properties": {"path": {"type": "string"}}},
        "annotations": {"readOnlyHint": true},
    })
}

impl Script {
    pub fn with_tools(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let tools = names.into_iter().map(|name| read_only_tool(name.as_ref())).collect();
        Self { tools, ..Self::default() }
    }

    pub(super) fn answer_to(&self, request: &Value) -> Answer {
        let (method, params) = (request["method"].as_str().unwrap(), &request["params"]);
        if let Some(answer) = self.answers.get(method) {
            return answer.clone();
        }
        let capabilities =
            json!({"tools": {}, "resources": {}, "prompts": {}, "completions": {}, "logging": {}});
        let result = match (method, self.era) {
            ("initialize", Era::Legacy) => json!({
                "protocolVersion": LEGACY,
                "capabilities": capabilities,
                "serverInfo": {"name": "fake", "version": "1"},
            }),
            ("server/discover", Era::Modern) => {
                json!({"supportedVersions": [MODERN], "capabilities": capabilities})
            }
            ("ping" | "logging/setLevel", Era::Legacy) => json!({}),
            ("tools/list", _) => self.page(params["cursor"].as_str()),
            ("tools/call", _) => return self.call(params),
            ("resources/list", _) => json!({"resources": [{"uri": "fake://plan", "name": "plan"}]}),
            ("resources/templates/list", _) => {
                json!({"resourceTemplates": [{"uriTemplate": "fake://day/{day}", "name": "day"}]})
            }
            ("resources/read", _) => json!({"contents": [{"uri": params["uri"], "text": "Rest"}]}),
            ("prompts/list", _) => {
                json!({"prompts": [{"name": "greet", "arguments": [{"name": "who"}]}]})
            }
            ("prompts/get", _) => {
                json!({"messages": [{"role": "user", "content": text(&params["arguments"])}]})
            }
            ("completion/complete", _) => json!({"completion": {"values": ["Monday"]}}),
            _ => return Answer::Error(json!({"code": -32601, "message": "No such method"})),
        };
        self.complete(result)
    }

    fn page(&self, cursor: Option<&str>) -> Value {
        let start = cursor.map_or(0, |cursor| cursor.parse().unwrap());
        let end = self.page_size.saturating_add(start).min(self.tools.len());
        let mut page = json!({"tools": self.tools[start..end]});
        if end < self.tools.len() {
            page["nextCursor"] = end.to_string().into();
        }
        page
    }

    fn call(&self, params: &Value) -> Answer {
        let saying = |value| self.complete(json!({"content": [text(value)]}));
        let answer = self.answers.get(params["name"].as_str().unwrap()).unwrap_or(&Answer::Echo);
        match (answer, params.get("inputResponses")) {
            (Answer::Echo, _) => saying(&params["arguments"]),
            (Answer::AskForInput, Some(responses)) => saying(responses),
            (Answer::AskForInput, None) => {
                let asking = json!({
                    "resultType": "input_required",
                    "inputRequests": {"roots": {"method": "roots/list"}},
                    "requestState": "round-1",
                });
                Answer::Result(asking.to_string())
            }
            (other, _) => other.clone(),
        }
    }

    fn complete(&self, mut result: Value) -> Answer {
        if self.era == Era::Modern {
            result["resultType"] = "complete".into();
        }
        Answer::Result(result.to_string())
    }
}

fn text(value: &Value) -> Value {
    json!({"type": "text", "text": value.to_string()})
}
