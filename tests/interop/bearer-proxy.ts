// Adds the Authorization header that the conformance suite cannot send. All else goes unchanged,
// the path, Host and Origin included: only the host and port of TARGET_URL are used.

import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";

const [target, token] = process.argv.slice(2);
if (!target || !token) {
  console.error("usage: bearer-proxy.ts TARGET_URL TOKEN");
  process.exit(2);
}
const url = new URL(target);

const server = createServer((req, res) => {
  // Raw headers keep their case and order. With no pool, a reused socket cannot fail a request.
  const headers = [...req.rawHeaders, "Authorization", `Bearer ${token}`];
  const forward = request(url, { method: req.method, path: req.url, headers, agent: false });
  forward.on("response", (reply) => {
    res.writeHead(reply.statusCode ?? 502, reply.statusMessage, reply.rawHeaders);
    res.flushHeaders();
    // On failure the pipeline closes both sides, which is all there is to do.
    pipeline(reply, res, () => {});
  });
  forward.on("error", (error) => {
    if (!res.headersSent) res.writeHead(502).end(error.message);
  });
  // Hanging up is how a 2026-07-28 client cancels.
  res.on("close", () => forward.destroy());
  req.pipe(forward);
});

server.listen(0, "127.0.0.1", () => {
  console.log(`listening ${(server.address() as AddressInfo).port}`);
});
