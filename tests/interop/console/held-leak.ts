// A new owner follows the link that `serve` prints, and approves the call that waits, on a phone.
// Prints the page's text.

import { PHONE, press, withBrowser } from "../browser.ts";
import { inspect } from "./inspect.ts";

const { invitation, link } = JSON.parse(process.argv[2] ?? "") as {
  invitation: string;
  link: string;
};

await withBrowser(async (open) => {
  const page = await open({ viewport: PHONE, isMobile: true });
  await page.goto(invitation);
  await page.getByLabel("Name").fill("ada");
  await page.getByLabel("New password").fill("correct horse");
  await page.getByLabel("The same again").fill("correct horse");
  await press(page, "Create the owner");
  await page.goto(link);
  console.log(await page.getByRole("main").innerText());
  await inspect(page, "held-leak");
  await press(page, "Approve");
});
