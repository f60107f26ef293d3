// Streamable HTTP. A reply is plain JSON unless its handler sends a notification first.

import { randomUUID } from "node:crypto";
import type { IncomingMessage, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import { checkEnvelope, isModern } from "./envelope.ts";
import { dispatch } from "./methods.ts";
import {
  fields,
  INTERNAL_ERROR,
  INVALID_REQUEST,
  type Json,
  PARSE_ERROR,
  type Peer,
  RpcError,
} from "./protocol.ts";

const LOOPBACK = /^(https?:\/\/)?(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;

const sessions = new Map<unknown, Peer>();

export async function serve(req: IncomingMessage, res: ServerResponse): Promise<void> {
  let id: unknown;
  try {
    const { host = "", origin = host } = req.headers;
    if (!LOOPBACK.test(host) || !LOOPBACK.test(origin)) {
      throw new RpcError(INVALID_REQUEST, "Host and Origin must be loopback", { status: 403 });
    }
    if (req.method === "DELETE") {
      res.writeHead(sessions.delete(req.headers["mcp-session-id"]) ? 204 : 404).end();
      return;
    }
    if (req.method !== "POST") {
      res.writeHead(405, { Allow: "POST, DELETE" }).end();
      return;
    }
    const message = await readMessage(req);
    id = message.id;
    if (id === undefined) res.writeHead(202).end();
    else finish(res, 200, { id, result: await answer(req, res, message) });
  } catch (error) {
    const { status, code, message, data } =
      error instanceof RpcError
        ? error
        : new RpcError(INTERNAL_ERROR, String(error), { status: 500 });
    finish(res, status, { id, error: { code, message, data } });
  }
}

async function readMessage(req: IncomingMessage): Promise<Json> {
  const body = await json(req).catch(() => {
    throw new RpcError(PARSE_ERROR, "The body is not JSON", { status: 400 });
  });
  const message = fields(body);
  if (message.jsonrpc !== "2.0" || typeof message.method !== "string") {
    throw new RpcError(INVALID_REQUEST, "Expected one request or notification", { status: 400 });
  }
  return message;
}

function answer(req: IncomingMessage, res: ServerResponse, message: Json): Promise<Json> {
  const method = String(message.method);
  const params = fields(message.params);
  const modern = isModern(req.headers, params);
  let peer: Peer;
  if (modern) peer = checkEnvelope(req.headers, method, params);
  else if (method === "initialize") peer = openSession(res, params);
  else peer = findSession(req);
  return dispatch(method, {
    id: message.id,
    params,
    modern,
    peer,
    notify: (method, params) => sendEvent(res, { method, params }),
    closed: new Promise((resolve) => res.once("close", resolve)),
  });
}

function openSession(res: ServerResponse, params: Json): Peer {
  const id = randomUUID();
  const peer = { capabilities: fields(params.capabilities) };
  sessions.set(id, peer);
  res.setHeader("Mcp-Session-Id", id);
  return peer;
}

function findSession(req: IncomingMessage): Peer {
  const id = req.headers["mcp-session-id"];
  const peer = sessions.get(id);
  if (!peer) throw new RpcError(INVALID_REQUEST, "No such session", { status: id ? 404 : 400 });
  return peer;
}

function encode(message: Json): string {
  return JSON.stringify({ jsonrpc: "2.0", ...message });
}

function sendEvent(res: ServerResponse, message: Json): void {
  if (!res.headersSent) {
    res.writeHead(200, { "Content-Type": "text/event-stream", "Cache-Control": "no-cache" });
  }
  res.write(`event: message\ndata: ${encode(message)}\n\n`);
}

function finish(res: ServerResponse, status: number, message: Json): void {
  if (res.headersSent) {
    sendEvent(res, message);
    res.end();
  } else {
    res.writeHead(status, { "Content-Type": "application/json" }).end(encode(message));
  }
}
