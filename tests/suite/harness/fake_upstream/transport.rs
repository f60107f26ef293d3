use std::{io, sync::Arc};

use axum::{
    body::{Body, Bytes, to_bytes},
    http::{HeaderMap, Method, Request, Response},
};
use futures_util::{StreamExt, stream};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::{net::TcpListener, task::JoinSet};

use super::{Answer, Era, Received, Script, Shared};
use crate::harness::MODERN;

const JSON: &str = "application/json";

pub(super) async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    let mut connections = JoinSet::new();
    loop {
        let (socket, _) = listener.accept().await.unwrap();
        socket.set_nodelay(true).unwrap();
        let number = {
            let mut memory = shared.memory.lock().unwrap();
            memory.connections += 1;
            memory.connections
        };
        let shared = shared.clone();
        let service = service_fn(move |request| respond(shared.clone(), number, request));
        connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(socket), service));
    }
}

async fn respond(
    shared: Arc<Shared>,
    connection: usize,
    request: Request<Incoming>,
) -> io::Result<Response<Body>> {
    let (head, body) = request.into_parts();
    if let Some(place) = shared.script.borrow().moved_to.as_ref().filter(|_| head.uri == "/mcp") {
        return Ok(Response::builder()
            .status(307)
            .header("location", place)
            .body(Body::empty())
            .unwrap());
    }
    if head.method != Method::POST {
        return Ok(response(405, JSON, ""));
    }
    let body = to_bytes(Body::new(body), usize::MAX).await.map_err(io::Error::other)?;
    let body = String::from_utf8(body.into()).unwrap();
    if let Some((status, body)) =
        shared.memory.lock().unwrap().tokens.answer(head.uri.path(), &body)
    {
        return Ok(response(status, JSON, body.to_string()));
    }
    let json: Value = serde_json::from_str(&body).unwrap();
    let objection = objection(&shared, &head.headers, &json);
    let was_admitted = objection.is_none();
    let received =
        Received { body, json: json.clone(), headers: head.headers, connection, was_admitted };
    shared.memory.lock().unwrap().requests.push(received);

    let streams = shared.script.subscribe().wait_for(|script| !script.hangs).await.unwrap().streams;
    if let Some((status, code)) = objection {
        let error = json!({"code": code, "message": "Turned away"});
        return Ok(response(status, JSON, envelope(&json, "error", &error.to_string())));
    }
    if json.get("id").is_none() || json.get("method").is_none() {
        return Ok(response(202, JSON, ""));
    }
    let mut response = reply(shared.clone(), json.clone(), streams).await?;
    if json["method"] == "initialize" {
        let session = uuid::Uuid::new_v4().to_string();
        response.headers_mut().insert("mcp-session-id", session.parse().unwrap());
        shared.memory.lock().unwrap().sessions.push(session);
    }
    Ok(response)
}

/// The HTTP status and JSON-RPC code with which a real server would turn this request away.
fn objection(shared: &Shared, headers: &HeaderMap, request: &Value) -> Option<(u16, i32)> {
    let Script { era, token, has_oauth, .. } = *shared.script.borrow();
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap());
    if token.is_some_and(|token| header("authorization") != Some(&format!("Bearer {token}")))
        || has_oauth && !shared.memory.lock().unwrap().tokens.admit(header("authorization"))
    {
        return Some((401, -32600));
    }
    let (method, params) = (request["method"].as_str(), &request["params"]);
    match (era, header("mcp-session-id")) {
        (Era::Legacy, _) if method == Some("initialize") => None,
        (Era::Legacy, None) => Some((400, -32000)),
        (Era::Legacy, Some(session)) => {
            let sessions = &shared.memory.lock().unwrap().sessions;
            (!sessions.iter().any(|known| known == session)).then_some((404, -32001))
        }
        (Era::Modern, _) => {
            let meta = |key| &params["_meta"][format!("io.modelcontextprotocol/{key}")];
            if meta("protocolVersion") != MODERN || !meta("clientCapabilities").is_object() {
                return Some((400, -32602));
            }
            let mirrored =
                [Some(MODERN), method, params["name"].as_str().or(params["uri"].as_str())];
            let sent = ["mcp-protocol-version", "mcp-method", "mcp-name"].map(header);
            (sent != mirrored).then_some((400, -32020))
        }
    }
}

async fn reply(shared: Arc<Shared>, request: Value, streams: bool) -> io::Result<Response<Body>> {
    let answer = shared.script.borrow().answer_to(&request);
    if let Answer::Garble(status, kind, body) = answer {
        return Ok(response(status, kind, body));
    }
    if let Answer::Flood(kind, text) = answer {
        let chunks = stream::repeat(Bytes::from(text.repeat(1000))).map(io::Result::Ok);
        return Ok(response(200, kind, Body::from_stream(chunks)));
    }
    if !streams {
        return Ok(response(200, JSON, last_message(shared, request, answer).await?));
    }
    let notices = stream::iter(notices(&request)).map(|notice| Ok(notice.to_string()));
    let messages = notices.chain(stream::once(last_message(shared, request, answer)));
    let events =
        messages.map(|message| message.map(|it| format!("event: message\ndata: {it}\n\n")));
    Ok(response(200, "text/event-stream", Body::from_stream(events)))
}

fn notices(request: &Value) -> Vec<Value> {
    let Some(token) = request["params"]["_meta"].get("progressToken") else { return Vec::new() };
    let notice = |method, params| json!({"jsonrpc": "2.0", "method": method, "params": params});
    let progress =
        |step| notice("notifications/progress", json!({"progressToken": token, "progress": step}));
    let log = notice("notifications/message", json!({"level": "warning", "data": "Halfway"}));
    vec![progress(1), log, progress(2)]
}

async fn last_message(
    shared: Arc<Shared>,
    request: Value,
    mut answer: Answer,
) -> io::Result<String> {
    if answer == Answer::Hold {
        let (_held, mut script) = (Held::new(&shared), shared.script.subscribe());
        let released = script.wait_for(|script| script.answer_to(&request) != Answer::Hold);
        answer = released.await.unwrap().answer_to(&request);
    }
    match answer {
        Answer::Result(result) => Ok(envelope(&request, "result", &result)),
        Answer::Error(error) => Ok(envelope(&request, "error", &error.to_string())),
        _ => Err(io::ErrorKind::ConnectionAborted.into()),
    }
}

struct Held<'a>(&'a Shared);

impl<'a> Held<'a> {
    fn new(shared: &'a Shared) -> Self {
        shared.memory.lock().unwrap().held += 1;
        Self(shared)
    }
}

impl Drop for Held<'_> {
    fn drop(&mut self) {
        self.0.memory.lock().unwrap().held -= 1;
    }
}

fn envelope(request: &Value, member: &str, value: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{},"{member}":{value}}}"#, request["id"])
}

fn response(status: u16, kind: &str, body: impl Into<Body>) -> Response<Body> {
    Response::builder().status(status).header("content-type", kind).body(body.into()).unwrap()
}
