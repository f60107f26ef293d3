// An owner follows a client's link in Chromium, signs in and allows it. Prints the address that the
// browser ends at. Usage: consent.ts '{"url": "...", "name": "...", "password": "..."}'

import assert from "node:assert/strict";
import { press, signIn, withBrowser } from "./browser.ts";
import { inspect } from "./console/inspect.ts";

const { url, name, password } = JSON.parse(process.argv[2] ?? "{}");

await withBrowser(async (open) => {
  // The test's own certificate is in no store of Chromium's.
  const page = await open({ ignoreHTTPSErrors: true });
  await page.goto(url);
  await signIn(page, name, password);
  assert.match(
    await page.getByRole("heading").innerText(),
    /^Give access to (127\.0\.0\.1|localhost):\d+\?$/,
  );
  await inspect(page, "consent");
  await press(page, "Allow");
  console.log(page.url());
});
