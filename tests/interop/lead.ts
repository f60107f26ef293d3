// A lead signs in at the provider on a phone, and approves the one call that waits.
// Usage: lead.ts '{"url": "...", "name": "...", "asker": "..."}'

import assert from "node:assert/strict";
import { PHONE, press, signIn, withBrowser } from "./browser.ts";
import { inspect } from "./console/inspect.ts";

const { url, name, asker } = JSON.parse(process.argv[2] ?? "{}");

await withBrowser(async (open) => {
  const page = await open({ ignoreHTTPSErrors: true, viewport: PHONE });
  await page.goto(url);
  await inspect(page, "single sign-on");
  await signIn(page, name);
  assert.ok((await page.getByRole("main").innerText()).includes(asker), await page.content());
  await press(page, /^Approve/);
  assert.match(await page.getByRole("main").innerText(), /approved/i);
});
