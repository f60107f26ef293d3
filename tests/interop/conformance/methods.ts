// Which methods each era has, and what 2026-07-28 adds to their results.

import { LOG_LEVELS, listen } from "./notifications.ts";
import { complete, getPrompt, listPrompts } from "./prompts.ts";
import {
  type Call,
  fields,
  type Handler,
  INVALID_PARAMS,
  type Json,
  LEGACY,
  META,
  METHOD_NOT_FOUND,
  RpcError,
  VERSIONS,
} from "./protocol.ts";
import { listResources, listTemplates, readResource } from "./resources.ts";
import { callTool, listTools } from "./tools.ts";

const SERVER_INFO = { name: "conformance-upstream", version: "1.0.0" };

const SHARED: Record<string, Handler> = {
  "tools/list": listTools,
  "tools/call": callTool,
  "resources/list": listResources,
  "resources/templates/list": listTemplates,
  "resources/read": readResource,
  "prompts/list": listPrompts,
  "prompts/get": getPrompt,
  "completion/complete": complete,
};

const MODERN_METHODS = new Map(
  Object.entries({ ...SHARED, "server/discover": discover, "subscriptions/listen": listen }),
);

const LEGACY_METHODS = new Map(
  Object.entries({
    ...SHARED,
    initialize,
    ping: () => ({}),
    "logging/setLevel": setLevel,
    // No resource ever changes, so there is nothing to remember.
    "resources/subscribe": () => ({}),
    "resources/unsubscribe": () => ({}),
  }),
);

function discover(): Json {
  const changing = { listChanged: true };
  return {
    supportedVersions: VERSIONS,
    capabilities: {
      tools: changing,
      prompts: changing,
      resources: { subscribe: true },
      completions: {},
      logging: {},
    },
  };
}

// No listChanged here: the older era would need a GET stream to carry it.
function initialize({ params }: Call): Json {
  return {
    protocolVersion: LEGACY.find((version) => version === params.protocolVersion) ?? LEGACY[0],
    capabilities: {
      tools: {},
      prompts: {},
      resources: { subscribe: true },
      completions: {},
      logging: {},
    },
    serverInfo: SERVER_INFO,
  };
}

function setLevel({ params, peer }: Call): Json {
  if (!LOG_LEVELS.includes(params.level)) throw new RpcError(INVALID_PARAMS, "Unknown log level");
  peer.logLevel = params.level;
  return {};
}

export async function dispatch(method: string, call: Call): Promise<Json> {
  const handler: Handler | undefined = (call.modern ? MODERN_METHODS : LEGACY_METHODS).get(method);
  if (!handler) {
    throw new RpcError(METHOD_NOT_FOUND, `Unknown method: ${method}`, {
      status: call.modern ? 404 : 200,
    });
  }
  const result = await handler(call);
  if (!call.modern) return result;
  const cacheable = /\/(list|read|discover)$/.test(method);
  return {
    resultType: "complete",
    ...(cacheable && { ttlMs: 0, cacheScope: "public" }),
    ...result,
    _meta: { ...fields(result._meta), [META.serverInfo]: SERVER_INFO },
  };
}
