// The benchmark's upstream: a stateless MCP server with plain JSON replies, in both protocol eras.
// Usage: node echo-upstream.ts PORT [TOOLS]. Only the tool `echo` runs; the others are just listed.
import { createServer, type ServerResponse } from "node:http";

const MODERN = "2026-07-28";
const LEGACY = "2025-11-25";
const serverInfo = { name: "echo", version: "1.0.0" };
const capabilities = { tools: {} };
const tools = Array.from({ length: Number(process.argv[3] ?? 1) }, (_, n) => ({
  name: n ? `echo_${n}` : "echo",
  description: "Echo text",
  inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
}));

type Message = {
  id?: number | string;
  method: string;
  params?: { arguments?: { text?: string; padding?: number } };
};

function resultOf({ method, params }: Message, isModern: boolean): object | undefined {
  const cache = isModern ? { ttlMs: 300_000, cacheScope: "public" } : {};
  switch (method) {
    case "tools/call": {
      const { text, padding } = params?.arguments ?? {};
      const content = [{ type: "text", text: `echo:${text}` }];
      if (padding) content.push({ type: "text", text: "x".repeat(padding) });
      return { content, isError: false };
    }
    case "tools/list":
      return { tools, ...cache };
    case "initialize":
      return { protocolVersion: LEGACY, capabilities, serverInfo };
    case "server/discover": {
      const _meta = { "io.modelcontextprotocol/serverInfo": serverInfo };
      return { supportedVersions: [MODERN, LEGACY], capabilities, _meta, ...cache };
    }
    case "ping":
      return {};
    default:
      return undefined;
  }
}

function send(response: ServerResponse, status: number, message?: object): void {
  const body = message ? JSON.stringify({ jsonrpc: "2.0", ...message }) : "";
  const length = Buffer.byteLength(body);
  response.writeHead(status, { "content-type": "application/json", "content-length": length });
  response.end(body);
}

const server = createServer((request, response) => {
  if (request.method !== "POST") return send(response, 405);
  const chunks: Buffer[] = [];
  request.on("data", (chunk: Buffer) => chunks.push(chunk));
  request.on("end", () => {
    const message: Message = JSON.parse(Buffer.concat(chunks).toString());
    const { id } = message;
    if (id === undefined) return send(response, 202);
    const isModern = request.headers["mcp-protocol-version"] === MODERN;
    const result = resultOf(message, isModern);
    if (!result) {
      return send(response, 200, { id, error: { code: -32601, message: "Method not found" } });
    }
    send(response, 200, { id, result: isModern ? { ...result, resultType: "complete" } : result });
  });
});
server.keepAliveTimeout = 120_000;
server.listen(Number(process.argv[2]), "127.0.0.1");
