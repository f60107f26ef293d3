// Ends TLS, and sends each request to the next replica in turn. As a tunnel would, it replaces the
// Host header and tells them nothing of the public address. Usage: tls-proxy.ts FOLDER
//
// FOLDER holds proxy.key, proxy.crt and, by the first request, replicas.json. It gets proxy.log.

import { appendFileSync, readFileSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { forward } from "./forward.ts";

process.chdir(process.argv[2] ?? ".");
const identity = { key: readFileSync("proxy.key"), cert: readFileSync("proxy.crt") };
let turn = 0;

const server = createServer(identity, (req, res) => {
  const replicas = JSON.parse(readFileSync("replicas.json", "utf8"));
  const [path] = (req.url ?? "").split("?");
  // A page's files must not bring the next step back to the same replica.
  if (!path?.startsWith("/console/assets/")) turn = (turn + 1) % replicas.length;
  appendFileSync("proxy.log", `${turn} ${req.method} ${path}\n`);
  const target = new URL(replicas[turn]);
  forward(req, res, target, { ...req.headers, host: target.host });
});

server.listen(0, "127.0.0.1", () => {
  console.log(`listening ${(server.address() as AddressInfo).port}`);
});
