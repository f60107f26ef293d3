// The checks on a 2026-07-28 request. They are strict so that a gateway's own requests are tested.

import type { IncomingHttpHeaders } from "node:http";
import {
  fields,
  HEADER_MISMATCH,
  INVALID_PARAMS,
  isObject,
  type Json,
  LEGACY,
  META,
  MODERN,
  type Peer,
  RpcError,
  UNSUPPORTED_VERSION,
  VERSIONS,
} from "./protocol.ts";
import { mirroredArguments } from "./tools.ts";

const NAMED_BY = new Map([
  ["tools/call", "name"],
  ["prompts/get", "name"],
  ["resources/read", "uri"],
]);

/** Either the header or the body is enough, so that a request with only one is refused. */
export function isModern(headers: IncomingHttpHeaders, params: Json): boolean {
  const version = headers["mcp-protocol-version"];
  return (
    META.version in fields(params._meta) ||
    (version !== undefined && !LEGACY.includes(String(version)))
  );
}

export function checkEnvelope(headers: IncomingHttpHeaders, method: string, params: Json): Peer {
  const meta = fields(params._meta);
  const version = meta[META.version];
  const capabilities = meta[META.capabilities];
  if (typeof version !== "string" || !isObject(capabilities)) {
    throw new RpcError(INVALID_PARAMS, "_meta needs protocolVersion and clientCapabilities", {
      status: 400,
    });
  }
  if (headers["mcp-protocol-version"] !== version) throw mismatch("MCP-Protocol-Version");
  if (version !== MODERN) {
    throw new RpcError(UNSUPPORTED_VERSION, "Unsupported protocol version", {
      status: 400,
      data: { supported: VERSIONS, requested: version },
    });
  }
  if (headers["mcp-method"] !== method) throw mismatch("Mcp-Method");

  const field = NAMED_BY.get(method);
  if (field) checkMirror(headers, "Mcp-Name", params[field]);
  if (method === "tools/call") {
    for (const [name, value] of mirroredArguments(params)) checkMirror(headers, name, value);
  }
  return { capabilities, logLevel: meta[META.logLevel] };
}

function checkMirror(headers: IncomingHttpHeaders, name: string, value: unknown): void {
  let sent = headers[name.toLowerCase()]?.toString();
  const encoded = sent?.match(/^=\?base64\?(.*)\?=$/)?.[1];
  if (encoded !== undefined) {
    // Node's decoder forgives bad padding and stray characters; encoding again exposes them.
    const bytes = Buffer.from(encoded, "base64");
    if (bytes.toString("base64") !== encoded) throw mismatch(name);
    sent = bytes.toString();
  }
  if (sent !== value?.toString()) throw mismatch(name);
}

function mismatch(header: string): RpcError {
  return new RpcError(HEADER_MISMATCH, `${header} does not match the body`, { status: 400 });
}
