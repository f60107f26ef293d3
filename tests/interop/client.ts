// Drives an MCP server with an official TypeScript client. The contract is described in client.py.
// Flavors: "v1" is sdk 1.x, "v2" is client 2.x as it comes (it opens with `initialize`), and
// "v2-modern" is client 2.x pinned to 2026-07-28. With "answers", the report has what was "asked".
// In v1, a URL that ends in /sse is HTTP+SSE, and a step can wait for a resource's update.

import { EventEmitter, once } from "node:events";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import type { Progress } from "@modelcontextprotocol/client";
import { type Owner, prepareSignIn } from "./sign-in.ts";

type Step = {
  method: string;
  params?: object;
  progress?: boolean;
  after_seconds?: number;
  /** How many copies of the step go out at once, each with a result of its own. */
  at_once?: number;
};
type Job = {
  flavor: string;
  steps: Step[];
  /** The client's answer to each method that a server may ask of it. */
  answers?: { "sampling/createMessage"?: never; "elicitation/create"?: never };
} & (
  | { url: string; token?: string; owner?: Owner }
  | { command: [string, ...string[]]; env?: Record<string, string> }
);
type Failure = { code: number | null; message: string; data?: unknown };
type Outcome = { result: unknown; progress: Progress[] } | { error: Failure };
type Report = {
  protocolVersion: string | null;
  results: Outcome[];
  asked?: unknown[];
  /** The last that it got by signing in. */
  accessToken?: string;
  error?: Failure;
};

const INFO = { name: "doorward-interop", version: "1.0.0" };

// Both clients use these names.
const CALLS = {
  "tools/list": "listTools",
  "tools/call": "callTool",
  "resources/list": "listResources",
  "resources/templates/list": "listResourceTemplates",
  "resources/read": "readResource",
  "resources/subscribe": "subscribeResource",
  "prompts/list": "listPrompts",
  "prompts/get": "getPrompt",
  "completion/complete": "complete",
} as const;

type Call = (typeof CALLS)[keyof typeof CALLS];
type Options = { onprogress?: (update: Progress) => void };
type Connection = {
  version: string | undefined;
  // Params are `never` because they come unchecked from the job, as a test may want bad ones.
  send(call: Call, params: never, options: Options): Promise<unknown>;
  close(): Promise<void>;
};

function stdioOptions([command, ...args]: [string, ...string[]], env?: Record<string, string>) {
  return { command, args, env };
}

function httpOptions(token?: string) {
  if (signIn) return { authProvider: signIn.provider };
  return token ? { requestInit: { headers: { Authorization: `Bearer ${token}` } } } : {};
}

function capabilities({ answers = {} }: Job) {
  return {
    ...("sampling/createMessage" in answers && { sampling: {} }),
    ...("elicitation/create" in answers && { elicitation: { form: {}, url: {} } }),
  };
}

function answer({ method, params }: { method: string; params: object }): never {
  report.asked = [...(report.asked ?? []), { method, params: { ...params, _meta: undefined } }];
  return Reflect.get(job.answers ?? {}, method) as never;
}

const updates = new EventEmitter();
const updated = once(updates, "update");

async function connectV1(job: Job): Promise<Connection> {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const stdio = await import("@modelcontextprotocol/sdk/client/stdio.js");
  const http = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  const { SSEClientTransport } = await import("@modelcontextprotocol/sdk/client/sse.js");
  const types = await import("@modelcontextprotocol/sdk/types.js");
  const client = new Client(INFO, { capabilities: capabilities(job) });
  if (capabilities(job).sampling)
    client.setRequestHandler(types.CreateMessageRequestSchema, answer);
  if (capabilities(job).elicitation) client.setRequestHandler(types.ElicitRequestSchema, answer);
  client.setNotificationHandler(types.ResourceUpdatedNotificationSchema, ({ params }) => {
    updates.emit("update", params);
  });
  const Http =
    "url" in job && job.url.endsWith("/sse")
      ? SSEClientTransport
      : http.StreamableHTTPClientTransport;
  const transport: Parameters<typeof client.connect>[0] =
    "url" in job
      ? new Http(new URL(job.url), httpOptions(job.token))
      : new stdio.StdioClientTransport(stdioOptions(job.command, job.env));

  // This client tells the negotiated version to its transport alone.
  let version: string | undefined;
  const setVersion = transport.setProtocolVersion?.bind(transport);
  transport.setProtocolVersion = (negotiated) => {
    version = negotiated;
    setVersion?.(negotiated);
  };

  try {
    await client.connect(transport);
  } catch (error) {
    if (!signIn || !(transport instanceof http.StreamableHTTPClientTransport)) throw error;
    await transport.finishAuth((await signIn.consent(error)).get("code") ?? "");
    return connectV1(job);
  }
  return {
    version,
    send: (call, params, options) =>
      call === "callTool"
        ? client.callTool(params, undefined, options)
        : client[call](params, options),
    close: () => client.close(),
  };
}

async function connectV2(job: Job, pin?: string): Promise<Connection> {
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
  const client = new Client(INFO, {
    capabilities: capabilities(job),
    ...(pin && { versionNegotiation: { mode: { pin } } }),
  });
  if (capabilities(job).sampling) client.setRequestHandler("sampling/createMessage", answer);
  if (capabilities(job).elicitation) client.setRequestHandler("elicitation/create", answer);
  const transport =
    "url" in job
      ? new StreamableHTTPClientTransport(new URL(job.url), httpOptions(job.token))
      : new StdioClientTransport(stdioOptions(job.command, job.env));
  try {
    await client.connect(transport);
  } catch (error) {
    if (!signIn || !(transport instanceof StreamableHTTPClientTransport)) throw error;
    await transport.finishAuth(await signIn.consent(error));
    return connectV2(job, pin);
  }
  return {
    version: client.getNegotiatedProtocolVersion(),
    // Every step must reach the server, yet output validation reads tools from the cache.
    send: (call, params, options) => client[call](params, { ...options, cacheMode: "refresh" }),
    close: () => client.close(),
  };
}

function connect(job: Job): Promise<Connection> {
  if (job.flavor === "v1") return connectV1(job);
  if (job.flavor === "v2") return connectV2(job);
  if (job.flavor === "v2-modern") return connectV2(job, "2026-07-28");
  throw new Error(`unknown flavor ${job.flavor}`);
}

function resolve(value: unknown, results: Outcome[]): unknown {
  if (Array.isArray(value)) return value.map((item) => resolve(item, results));
  if (typeof value === "object" && value !== null) {
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, resolve(item, results)]),
    );
  }
  if (typeof value !== "string" || !/^\$\d+\//.test(value)) return value;
  const [step, ...tokens] = value.slice(1).split("/");
  let found: unknown = results[Number(step)];
  for (const token of ["result", ...tokens]) {
    const key = token.replaceAll("~1", "/").replaceAll("~0", "~");
    if (typeof found !== "object" || found === null || !Object.hasOwn(found, key)) {
      throw new Error(`${value} points at nothing`);
    }
    found = Reflect.get(found, key);
  }
  return found;
}

function describe(error: unknown): Failure {
  const { code, message, data } = error as { code?: unknown; message: string; data?: unknown };
  return { code: typeof code === "number" ? code : null, message, data };
}

async function runStep(connection: Connection, step: Step, results: Outcome[]): Promise<Outcome> {
  const progress: Progress[] = [];
  const options: Options = step.progress ? { onprogress: (update) => progress.push(update) } : {};
  await setTimeout((step.after_seconds ?? 0) * 1000);
  try {
    if (step.method === "notifications/resources/updated") {
      return { result: (await updated)[0], progress };
    }
    const call = CALLS[step.method as keyof typeof CALLS];
    if (!call) throw new Error(`unknown method ${step.method}`);
    const params = resolve(step.params, results) as never;
    return { result: await connection.send(call, params, options), progress };
  } catch (error) {
    return { error: describe(error) };
  }
}

const job = (await json(process.stdin)) as Job;
const signIn = "owner" in job && job.owner && (await prepareSignIn(INFO.name, job.owner));
const report: Report = { protocolVersion: null, results: [] };
try {
  const connection = await connect(job);
  report.protocolVersion = connection.version ?? null;
  for (const step of job.steps) {
    const copies = Array.from({ length: step.at_once ?? 1 }, () =>
      runStep(connection, step, report.results),
    );
    report.results.push(...(await Promise.all(copies)));
  }
  if (signIn) report.accessToken = signIn.provider.tokens()?.access_token;
  await connection.close();
} catch (error) {
  report.error = describe(error);
  process.exitCode = 1;
}
console.log(JSON.stringify(report));
