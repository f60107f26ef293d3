// The npm `oidc-provider`. For the clients of JWTs, "alice" signs in and consents without being asked.
// For the client "doorward", a page asks for a name.
// POST /rotate gives it a new signing key and withdraws the old one.
// POST /register takes the redirect URI of "doorward", and POST /people everyone's groups, by name.

import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json, text } from "node:stream/consumers";
import Provider from "oidc-provider";

const ACCOUNT = "alice";
const SCOPES = "mcp:service mcp:tools mcp:resources";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
const { port } = server.address() as AddressInfo;
const issuer = `http://127.0.0.1:${port}`;

let redirect = `${issuer}/callback`;
let people: Record<string, string[]> = { [ACCOUNT]: [] };

function findAccount(_: unknown, sub: string) {
  const name = sub.replace(/^id-/, "");
  const groups = people[name];
  const claims = () => ({ sub, groups, preferred_username: name, email: `${name}@example.org` });
  return groups && { accountId: sub, claims };
}

function withNewKey(): Provider {
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  return new Provider(issuer, {
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    cookies: { keys: [randomUUID()] },
    clients: ["hosted-chat", "homelab-cli", "doorward"].map((client_id) => ({
      client_id,
      client_secret: "secret",
      token_endpoint_auth_method: "client_secret_post",
      grant_types: ["authorization_code", "refresh_token"],
      redirect_uris: [client_id === "doorward" ? redirect : `${issuer}/callback`],
    })),
    findAccount,
    claims: { profile: ["preferred_username"], email: ["email"], groups: ["groups"] },
    rotateRefreshToken: true,
    ttl: {
      AccessToken: 600,
      Grant: 600,
      IdToken: 600,
      Interaction: 600,
      RefreshToken: 600,
      Session: 600,
    },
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
  const name = new URL(req.url ?? "", issuer).searchParams.get("name");
  if (params.client_id === "doorward" && name === null) {
    res.setHeader("content-type", "text/html");
    res.end('<form><label>Account <input name="name"></label><button>Continue</button></form>');
    return;
  }
  const accountId = name === null ? ACCOUNT : `id-${name}`;
  const grant = new provider.Grant({ accountId, clientId: String(params.client_id) });
  if (params.resource) grant.addResourceScope(String(params.resource), String(params.scope));
  else grant.addOIDCScope(String(params.scope));
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(req, res, result);
}

server.on("request", async (req, res) => {
  if (req.url === "/rotate") {
    provider = withNewKey();
    res.end();
  } else if (req.url === "/register") {
    redirect = await text(req);
    provider = withNewKey();
    res.end();
  } else if (req.url === "/people") {
    people = (await json(req)) as typeof people;
    res.end();
  } else if (req.url?.startsWith("/interaction/")) {
    await consent(req, res);
  } else {
    await provider.callback()(req, res);
  }
});
console.log(`listening ${port}`);
