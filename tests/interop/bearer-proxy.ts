// Adds the Authorization header that the conformance suite cannot send. All else goes unchanged,
// the path, Host and Origin included: only the host and port of TARGET_URL are used.

import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { forward } from "./forward.ts";

const [target, token] = process.argv.slice(2);
if (!target || !token) {
  console.error("usage: bearer-proxy.ts TARGET_URL TOKEN");
  process.exit(2);
}
const url = new URL(target);

const server = createServer((req, res) => {
  // Raw headers keep their case and order.
  forward(req, res, url, [...req.rawHeaders, "Authorization", `Bearer ${token}`]);
});

server.listen(0, "127.0.0.1", () => {
  console.log(`listening ${(server.address() as AddressInfo).port}`);
});
