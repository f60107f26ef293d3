// Names and types that the other modules share.

export type Json = Record<string, unknown>;

export const MODERN = "2026-07-28";
export const LEGACY = ["2025-11-25", "2025-06-18", "2025-03-26"];
export const VERSIONS = [MODERN, ...LEGACY];

export const META = {
  version: "io.modelcontextprotocol/protocolVersion",
  capabilities: "io.modelcontextprotocol/clientCapabilities",
  logLevel: "io.modelcontextprotocol/logLevel",
  serverInfo: "io.modelcontextprotocol/serverInfo",
  subscriptionId: "io.modelcontextprotocol/subscriptionId",
} as const;

export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;
export const LEGACY_RESOURCE_NOT_FOUND = -32002;
export const HEADER_MISMATCH = -32020;
export const MISSING_CAPABILITY = -32021;
export const UNSUPPORTED_VERSION = -32022;

export class RpcError extends Error {
  code: number;
  status: number;
  data: unknown;

  constructor(code: number, message: string, extra: { status?: number; data?: unknown } = {}) {
    super(message);
    this.code = code;
    this.status = extra.status ?? 200;
    this.data = extra.data;
  }
}

/** What a client has told the server: once per session in the older era, per request in the new. */
export type Peer = { capabilities: Json; logLevel?: unknown };

/** One request, as a handler sees it. */
export type Call = {
  id: unknown;
  params: Json;
  modern: boolean;
  peer: Peer;
  notify(method: string, params: Json): void;
  /** Settles when the reply ends or the client hangs up. */
  closed: Promise<void>;
};

export type Handler = (call: Call) => Json | Promise<Json>;

export function isObject(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Lets a handler read into a field that may be absent or of the wrong type. */
export function fields(value: unknown): Json {
  return isObject(value) ? value : {};
}

export function requireCapability(call: Call, name: string): void {
  if (isObject(call.peer.capabilities[name])) return;
  throw new RpcError(MISSING_CAPABILITY, `The client did not declare ${name}`, {
    status: call.modern ? 400 : 200,
    data: { requiredCapabilities: { [name]: {} } },
  });
}
