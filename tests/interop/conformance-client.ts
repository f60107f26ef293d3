// Makes Doorward the client in one scenario of the official conformance suite. It mounts the suite's
// server, plays the human at each login, and calls the tools through Doorward as an agent would.
// Usage: conformance-client.ts DOORWARD URL

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

type Call = { name: string; arguments?: Record<string, unknown> };
type Context = { client_id?: string; client_secret?: string; toolCalls?: Call[] };

const ARGUMENTS: Record<string, Call["arguments"]> = {
  add_numbers: { a: 2, b: 3 },
  valid_tool: { region: "north" },
};

const [binary = "", url = ""] = process.argv.slice(2);
const { MCP_CONFORMANCE_SCENARIO: scenario = "", MCP_CONFORMANCE_CONTEXT = "{}" } = process.env;
const context: Context = JSON.parse(MCP_CONFORMANCE_CONTEXT);
const isModern = process.env.MCP_CONFORMANCE_PROTOCOL_VERSION === "2026-07-28";
const hasLogin = scenario.startsWith("auth/") && !scenario.includes("client-credentials");
const cwd = mkdtempSync(`${tmpdir()}/doorward-`);

function configure(listen: string): void {
  // The suite accepts this one document alone, and never fetches it.
  const document = "https://conformance-test.local/client-metadata.json";
  const upstream = {
    url,
    prefix: "",
    default_risk: "read",
    pin: "record",
    relay: isModern ? undefined : ["elicitation"],
    auth: hasLogin ? "oauth" : context.client_secret && "client-credentials",
    client_id: scenario === "auth/basic-cimd" ? document : context.client_id,
    client_secret: context.client_secret,
  };
  const settings = Object.entries(upstream).filter(([, value]) => value !== undefined);
  const lines = [
    `listen = "${listen}"`,
    'data_dir = "data"',
    'brain.store = "none"',
    ...settings.map(([key, value]) => `upstreams.suite.${key} = ${JSON.stringify(value)}`),
  ];
  writeFileSync(`${cwd}/doorward.toml`, lines.join("\n"));
}

async function doorward(...command: string[]): Promise<string> {
  return (await promisify(execFile)(binary, command, { cwd })).stdout.trim();
}

async function serve(): Promise<string> {
  const server = spawn(binary, ["serve"], { cwd });
  process.on("exit", () => {
    server.kill("SIGKILL");
    rmSync(cwd, { recursive: true, force: true, maxRetries: 3 });
  });
  server.stderr.pipe(process.stderr);
  for await (const line of createInterface(server.stderr)) {
    const address = /Listening on http:\/\/(\S+)/.exec(line)?.[1];
    if (address) return address;
  }
  throw new Error("Doorward did not start");
}

/** The suite's authorization server consents at once, and leads back to Doorward. */
async function logIn(): Promise<boolean> {
  const login = spawn(binary, ["upstream", "login", "suite"], { cwd });
  const ended = once(login, "exit");
  login.stderr.pipe(process.stderr);
  for await (const address of createInterface(login.stdout)) await fetch(address);
  return (await ended)[0] === 0;
}

async function connect(address: string, key: string): Promise<Client> {
  const client = new Client(
    { name: "doorward-interop", version: "1.0.0" },
    {
      capabilities: { elicitation: { form: { applyDefaults: true } } },
      ...(isModern && { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
    },
  );
  client.setRequestHandler("elicitation/create", () => ({
    action: "accept",
    content: Object.fromEntries(isModern ? [["confirmed", true]] : []),
  }));
  const requestInit = { headers: { Authorization: `Bearer ${key}` } };
  await client.connect(
    new StreamableHTTPClientTransport(new URL(`http://${address}/mcp`), { requestInit }),
  );
  return client;
}

/** Uses all that is offered, and returns what the tools said. */
async function useEverything(client: Client): Promise<string> {
  const fresh = { cacheMode: "refresh" } as const;
  let tools: Call[] = [];
  for (let tries = 0; tools.length === 0 && tries < 40; tries++) {
    await sleep(250);
    const listed = (await client.listTools({}, fresh)).tools;
    tools = listed.filter(({ name }) => !/^(held|guardian)_/.test(name));
  }
  const results: unknown[] = [];
  const calls = tools.map(({ name }) => ({
    name,
    arguments: ARGUMENTS[name] ?? {},
  }));
  for (const call of context.toolCalls ?? calls)
    results.push(await client.callTool(call).catch(String));
  for (const { uri } of (await client.listResources({}, fresh)).resources)
    await client.readResource({ uri });
  for (const { name } of (await client.listPrompts({}, fresh)).prompts)
    await client.getPrompt({ name });
  return JSON.stringify(results);
}

configure("127.0.0.1:0");
const key = await doorward("key", "create", "agent");
const address = await serve();
configure(address);
const client = await connect(address, key);
// A human who is told to log in again does so, once.
for (let logins = 0; logins < 2 && (!hasLogin || (await logIn())); logins++) {
  const said = await useEverything(client);
  console.log(said);
  if (!hasLogin || !/login|^\[\]$/.test(said)) break;
}
process.exit(0);
