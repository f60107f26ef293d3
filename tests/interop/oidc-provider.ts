// The npm `oidc-provider`, at which "alice" signs in and consents without being asked.
// POST /rotate gives it a new signing key and withdraws the old one.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import Provider from "oidc-provider";

const ACCOUNT = "alice";
const SCOPES = "mcp:service mcp:tools mcp:resources";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const { port } = server.address() as AddressInfo;
const issuer = `http://127.0.0.1:${port}`;

function withNewKey(): Provider {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return new Provider(issuer, {
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    cookies: { keys: [randomUUID()] },
    clients: ["hosted-chat", "homelab-cli"].map((client_id) => ({
      client_id,
      client_secret: "secret",
      token_endpoint_auth_method: "client_secret_post",
      redirect_uris: [`${issuer}/callback`],
    })),
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    ttl: { AccessToken: 600, Grant: 600, Interaction: 600, Session: 600 },
    features: {
      devInteractions: { enabled: false },
      resourceIndicators: {
        getResourceServerInfo: () => ({ scope: SCOPES, accessTokenFormat: "jwt" }),
      },
    },
  });
}

let provider = withNewKey();

async function consent(req: IncomingMessage, res: ServerResponse): Promise<void> {
  const { params } = await provider.interactionDetails(req, res);
  const grant = new provider.Grant({ accountId: ACCOUNT, clientId: String(params.client_id) });
  grant.addResourceScope(String(params.resource), String(params.scope));
  const result = { login: { accountId: ACCOUNT }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(req, res, result);
}

server.on("request", async (req, res) => {
  if (req.url === "/rotate") {
    provider = withNewKey();
    res.end();
  } else if (req.url?.startsWith("/interaction/")) {
    await consent(req, res);
  } else {
    await provider.callback()(req, res);
  }
});
console.log(`listening ${port}`);
