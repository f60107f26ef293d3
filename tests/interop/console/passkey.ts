// Enrols a passkey on a phone, signs in with it, and signs one approval alone and two together.

import assert from "node:assert/strict";
import { PHONE, press, signIn, withBrowser } from "../browser.ts";
import { inspect } from "./inspect.ts";

type Job = { url: string; password: string; page: string };
const job = JSON.parse(process.argv[2] ?? "") as Job;

await withBrowser(async (open) => {
  const page = await open({ viewport: PHONE, isMobile: true, hasTouch: true });
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("WebAuthn.enable");
  const { authenticatorId } = await devtools.send("WebAuthn.addVirtualAuthenticator", {
    options: {
      protocol: "ctap2",
      transport: "internal",
      hasResidentKey: true,
      hasUserVerification: true,
      isUserVerified: true,
    },
  });

  await page.goto(`${job.url}/console/account`);
  await signIn(page, "ada", job.password);
  await page.getByLabel("Label").fill("Phone");
  await page.getByLabel("Your password").fill(job.password);
  await press(page, "Add a passkey");
  await page.getByRole("button", { name: "Remove Phone" }).waitFor();
  await inspect(page, "passkeys");
  await page.setViewportSize(PHONE);
  await press(page, "Sign out");

  await page.goto(job.url + job.page);
  await press(page, "Use a passkey");
  assert.equal(page.url(), job.url + job.page);
  await devtools.send("WebAuthn.setUserVerified", { authenticatorId, isUserVerified: false });
  await page.getByRole("button", { name: "Approve" }).click();
  await page.getByText("Nothing was done: no passkey answered.").waitFor();
  await devtools.send("WebAuthn.setUserVerified", { authenticatorId, isUserVerified: true });
  await press(page, "Approve");
  await page.getByText("user:ada, with a passkey").waitFor();

  await page.goto(`${job.url}/console/approvals`);
  await page.getByRole("button", { name: "Select all on this page" }).click();
  await press(page, "Approve 2");
  await page.getByText("Approved. Each runs once").waitFor();
});
