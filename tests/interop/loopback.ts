// Loaded before a server from a package, which would listen on every interface at a fixed port.
// It moves the server to free ports of the loopback, and prints the one for MCP as our own servers do.

import { once } from "node:events";
import { type AddressInfo, createServer, Server } from "node:net";

async function freePort(): Promise<string> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  server.close();
  return String(port);
}

const [port, authorizationPort] = await Promise.all([freePort(), freePort()]);
Object.assign(process.env, { PORT: port, MCP_PORT: port, MCP_AUTH_PORT: authorizationPort });

const { log } = console;
const { listen } = Server.prototype;
console.log = () => {};
Server.prototype.listen = function (this: Server, wanted: unknown) {
  if (String(wanted) === port) this.once("listening", () => log(`listening ${port}`));
  return listen.call(this, { port: Number(wanted), host: "127.0.0.1" });
};
