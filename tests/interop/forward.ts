// What the proxies share.

import {
  type IncomingMessage,
  type OutgoingHttpHeaders,
  request,
  type ServerResponse,
} from "node:http";
import { pipeline } from "node:stream";

/** Only the host and port of `target` are used. */
export function forward(
  req: IncomingMessage,
  res: ServerResponse,
  target: URL,
  headers: OutgoingHttpHeaders | string[],
): void {
  // With no pool, a reused socket cannot fail a request.
  const onward = request(target, { method: req.method, path: req.url, headers, agent: false });
  onward.on("response", (reply) => {
    res.writeHead(reply.statusCode ?? 502, reply.statusMessage, reply.rawHeaders);
    res.flushHeaders();
    // On failure the pipeline closes both sides, which is all there is to do.
    pipeline(reply, res, () => {});
  });
  onward.on("error", (error) => {
    if (!res.headersSent) res.writeHead(502).end(error.message);
  });
  // Hanging up is how a 2026-07-28 client cancels.
  res.on("close", () => onward.destroy());
  req.pipe(onward);
}
