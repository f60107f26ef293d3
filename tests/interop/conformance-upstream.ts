// An MCP server of both eras with the tools, resources and prompts that the official conformance
// suite calls by name. It serves on any path. Port 0 picks a free port.

import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { serve } from "./conformance/transport.ts";

const port = Number(process.argv[2]);
if (!Number.isInteger(port)) {
  console.error("usage: conformance-upstream.ts PORT");
  process.exit(2);
}

// Idle connections stay open, so that closing one never races with a gateway's reuse of it.
const server = createServer({ keepAliveTimeout: 0 }, serve);
server.listen(port, "127.0.0.1", () => {
  console.log(`listening ${(server.address() as AddressInfo).port}`);
});
