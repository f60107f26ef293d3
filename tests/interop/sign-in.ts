// What an application adds to the official TypeScript clients for OAuth: a place to keep things, and
// a browser. The clients do the rest.

import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { promisify } from "node:util";
import type {
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from "@modelcontextprotocol/client";

/** With no password, they use single sign-on. */
export type Owner = { name: string; password?: string };

export async function prepareSignIn(clientName: string, owner: Owner) {
  const callback = createServer((_, res) => res.end("You can close this tab."));
  await once(callback.listen(0, "127.0.0.1").unref(), "listening");
  const redirectUrl = `http://127.0.0.1:${(callback.address() as AddressInfo).port}/callback`;

  let client: StoredOAuthClientInformation | undefined;
  let tokens: StoredOAuthTokens | undefined;
  let discovery: OAuthDiscoveryState | undefined;
  let verifier = "";
  let link: URL | undefined;
  return {
    provider: {
      redirectUrl,
      clientMetadata: {
        client_name: clientName,
        redirect_uris: [redirectUrl],
        grant_types: ["authorization_code", "refresh_token"],
      },
      clientInformation: () => client,
      tokens: () => tokens,
      discoveryState: () => discovery,
      codeVerifier: () => verifier,
      saveClientInformation(given: StoredOAuthClientInformation) {
        client = given;
      },
      saveTokens(given: StoredOAuthTokens) {
        tokens = given;
      },
      saveDiscoveryState(given: OAuthDiscoveryState) {
        discovery = given;
      },
      saveCodeVerifier(given: string) {
        verifier = given;
      },
      redirectToAuthorization(given: URL) {
        link = given;
      },
    },

    /** Takes the error that ended a first try to connect, and returns what the browser brings back. */
    async consent(error: unknown): Promise<URLSearchParams> {
      if (!link) throw error;
      const job = JSON.stringify({ url: link, ...owner });
      link = undefined;
      const { stdout } = await promisify(execFile)("node", ["consent.ts", job]);
      return new URL(stdout).searchParams;
    },
  };
}
