// Every form is sent twice at once, and then again from a tab that was opened before. Scripts are off
// for that, as they would hold the second back. Then, with scripts, a tool's row must stay in place.

import assert from "node:assert/strict";
import type { Page } from "playwright-core";
import { PHONE, press, signIn, withBrowser } from "../browser.ts";
import { agent } from "./agent.ts";
import { inspect } from "./inspect.ts";

type Job = { url: string; key: string; password: string; consent: string; chat: string };
const { url, key, password, consent, chat } = JSON.parse(process.argv[2] ?? "") as Job;
const call = agent(url, key);

/** What a browser would send for this button. */
const submission = (page: Page, name: string | RegExp) =>
  page
    .getByRole("button", { name, exact: true, includeHidden: true })
    .first()
    .evaluate((button: HTMLButtonElement) => ({
      address: button.hasAttribute("formaction") ? button.formAction : (button.form?.action ?? ""),
      fields: [...new FormData(button.form ?? undefined, button)] as [string, string][],
    }));

await withBrowser(async (open) => {
  const page = await open({ viewport: PHONE, javaScriptEnabled: false });
  await page.goto(`${url}/console/connections`);
  await signIn(page, "ada", password);

  /** Returns the three answers. None may be a failure, or blame the user for the repeat. */
  async function thrice(path: string, name: string | RegExp, typed: Record<string, string> = {}) {
    await page.goto(new URL(path, url).href);
    const { address, fields } = await submission(page, name);
    const body = new URLSearchParams(fields);
    for (const [field, value] of Object.entries(typed)) body.set(field, value);
    const headers = { "content-type": "application/x-www-form-urlencoded" };
    const send = () => page.request.post(address, { headers, data: `${body}`, maxRedirects: 0 });
    const answers = [...(await Promise.all([send(), send()])), await send()];
    const texts = await Promise.all(answers.map((it) => it.text()));
    const told = texts.map((text) => /fault" role="alert">(.*?)<\/p>/s.exec(text)?.[1]);
    const what = `${name} at ${path}: ${answers.map((it) => it.status())} ${told}`;
    assert.ok(
      answers.some((it) => it.status() < 400),
      what,
    );
    assert.ok(
      answers.every((it) => it.status() < 500),
      what,
    );
    return { texts, told, what, statuses: answers.map((it) => it.status()) };
  }
  async function harmless(...form: Parameters<typeof thrice>) {
    const sent = await thrice(...form);
    assert.ok(
      sent.statuses.every((status) => status < 400),
      sent.what,
    );
    return sent.texts;
  }

  const made = await harmless("/console/connections/new", "Create the key", { name: "new" });
  const keys = new Set(made.map((text) => /dw_live_[\w-]+/.exec(text)?.[0] ?? ""));
  assert.equal(keys.size, 1);
  assert.equal((await agent(url, [...keys].join(""))("held_list", {})).verdict, "allowed");
  await harmless(consent, "Allow", { name: "app" });
  await harmless(consent, "Deny");
  await harmless(chat, "Save", { trust: "60" });
  await harmless(chat, "Add the grant", { tools: "brain_q*", calls_per_hour: "9" });
  await harmless(chat, /^Remove/);
  for (const choice of ["Deny", "Allow", "Ask", "Default"])
    await harmless(chat, `${choice} brain_delete`);

  await call("brain_write", { path: "Plan.md", content: "One" });
  await thrice(`${chat}/changes`, /^Undo/);
  for (const [decision, undo] of [
    ["Approve", "Withdraw approval"],
    ["Deny", "Take back the denial"],
  ] as const) {
    const { link } = await call("files_delete", { path: decision });
    await thrice(link, decision);
    await thrice(link, undo);
  }
  await call("files_delete", { path: "queued" });
  await page.goto(`${url}/console/approvals`);
  const row = page.locator(".pick input").first();
  const picked = { [`${await row.getAttribute("name")}`]: `${await row.getAttribute("value")}` };
  await thrice("/console/approvals", /^Approve/, picked);
  await thrice("/console/tools/definition?name=files_read", /^Accept/);
  const passwords = { password, new_password: password, repeated_password: password };
  await thrice("/console/users", "Add the user", { name: "bo", role: "auditor", ...passwords });
  await harmless("/console/users/bo", "Save", { groups: "leads", ...passwords });
  await harmless("/console/users/bo", "Set the password", passwords);
  await harmless("/console/users/bo", /^Disable/);
  await harmless("/console/users/bo", /^Enable/, passwords);

  const phone = await open({ viewport: PHONE });
  await phone.goto(`${url}${chat}`);
  await signIn(phone, "ada", password);
  await phone.getByLabel("Read folders").fill("Porjects");
  const deny = phone.getByRole("button", { name: "Deny brain_edit", exact: true });
  await deny.evaluate((it) => it.scrollIntoView({ block: "center" }));
  const before = await deny.boundingBox();
  await press(phone, "Deny brain_edit");
  const after = await deny.boundingBox();
  assert.ok(
    before && after && Math.abs(before.y - after.y) < 2 && after.height >= 44,
    `${before?.y} ${after?.y}`,
  );
  assert.equal(await deny.getAttribute("aria-pressed"), "true");
  await phone.getByText("No note is in the folder").waitFor();
  await inspect(phone, "idle-folder");
  await phone.goto(`${url}/console/ledger?note=Plan`);
  await inspect(phone, "ledger-of-a-note");
  await phone.goto(`${url}/console/ledger/entries/0`);
  await inspect(phone, "entry");

  await harmless(chat, "Revoke for good");
  await thrice("/console/account", "Sign out");
  await thrice("/console/sign-in", "Sign in", { name: "ada", password });
  await thrice("/console/account", /^Change/, passwords);
});
