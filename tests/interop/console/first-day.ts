// From the link that a first `serve` prints to a revoked key. Prints the approved call's receipt.

import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { PHONE, press, revoke, signIn, withBrowser } from "../browser.ts";
import { agent } from "./agent.ts";
import { inspect } from "./inspect.ts";

const { url, invitation } = JSON.parse(process.argv[2] ?? "") as {
  url: string;
  invitation: string;
};
const PASSWORD = "correct horse";

await withBrowser(async (open) => {
  const page = await open({ permissions: ["clipboard-read", "clipboard-write"] });
  await page.goto(url + invitation);
  await inspect(page, "welcome");
  await page.getByLabel("Name").fill("ada");
  await page.getByLabel("New password").fill(PASSWORD);
  await page.getByLabel("The same again").fill(PASSWORD);
  await press(page, "Create the owner");

  for (const section of ["Overview", "Approvals", "Tools", "Ledger", "Connections"]) {
    await press(page, section);
    await inspect(page, `empty-${section.toLowerCase()}`);
  }
  await revoke(page, "first");
  await inspect(page, "revoked-connection");
  await press(page, "Connections");
  await inspect(page, "no-connections");
  await press(page, "New key");
  await inspect(page, "new-key");
  await page.getByLabel("Name").fill("claude-code");
  await press(page, "Create the key");
  await inspect(page, "key");
  await page.getByRole("button", { name: "Copy the key" }).click();
  await page.getByText("Copied").waitFor();
  const call = agent(url, await page.evaluate(() => navigator.clipboard.readText()));
  const deleteNote = () => call("brain_delete", { path: "Drafts/Old plan.md" });

  await press(page, "Approvals");
  const held = await deleteNote();
  assert.equal(held.verdict, "approval_required");
  await page.getByRole("link", { name: "brain_delete" }).waitFor();

  const phone = await open({ viewport: PHONE, isMobile: true, javaScriptEnabled: false });
  await phone.goto(held.link);
  await signIn(phone, "ada", PASSWORD);
  assert.equal(phone.url(), held.link);
  assert.match(await phone.locator("del").innerText(), /Superseded in May/);
  await phone.getByLabel("Rationale").fill("It is superseded");
  await press(phone, "Approve");
  assert.equal((await deleteNote()).verdict, "allowed");

  await page.goto(held.link);
  await inspect(page, "spent-approval");
  await press(page, "See the call and its receipt");
  await inspect(page, "call");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Download the receipt" }).click(),
  ]);
  console.log(await text(await download.createReadStream()));

  await press(page, "Connections");
  await revoke(page, "claude-code");
  assert.equal((await deleteNote()).verdict, "401");

  await press(page, /^ada/);
  await inspect(page, "account");
  await press(page, "Sign out");
  await signIn(page, "ada", "a wrong guess");
  await inspect(page, "sign-in");
});
