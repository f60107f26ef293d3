// A phone, a long queue, double taps, an old tab, big text and a lost network.

import assert from "node:assert/strict";
import type { Locator } from "playwright-core";
import { PHONE, press, signIn, withBrowser } from "../browser.ts";
import { agent } from "./agent.ts";
import { inspect } from "./inspect.ts";

type Job = { url: string; key: string; timid: string; password: string };
const { url, key, timid, password } = JSON.parse(process.argv[2] ?? "") as Job;
const [call, timidly] = [agent(url, key), agent(url, timid)];
const remove = (path: string) => call("files_delete", { path });

async function assertWithin(part: Locator, bottom: number): Promise<void> {
  const box = await part.boundingBox();
  const fits = box && box.x >= 0 && box.x + box.width <= PHONE.width && box.y >= 0;
  assert.ok(fits && box.y + box.height <= bottom, `${part} is at ${JSON.stringify(box)}`);
  assert.ok(await part.evaluate((it) => it.scrollWidth <= it.clientWidth), `${part} is cut off`);
}

await withBrowser(async (open) => {
  const page = await open({ viewport: PHONE, hasTouch: true });
  const button = (name: string) => page.getByRole("button", { name, exact: true });
  const look = async (name: string) => {
    await inspect(page, name);
    await page.setViewportSize(PHONE);
  };

  const edit = await timidly("brain_edit", { path: "Plan.md", old: "Pay 10", new: "Pay 900" });
  const second = await remove("second");
  await page.goto(edit.link);
  await signIn(page, "ada", password);
  await assertWithin(
    page.locator("ins mark"),
    (await page.locator(".decide").boundingBox())?.y ?? 0,
  );
  await look("long-paragraphs");

  await page.evaluate(() => document.documentElement.style.setProperty("font-size", "200%"));
  await page.getByLabel("For an hour").check();
  for (const name of ["Deny", "Approve"]) await assertWithin(button(name), PHONE.height);
  await page.reload();
  await page.getByLabel("Once").check();

  await call("brain_edit", { path: "Plan.md", old: "Pay 10.", new: "Pay 10 or so." });
  await page.getByText("This request has changed since you opened it").waitFor();
  assert.ok(await button("Approve").isDisabled());
  await press(page, "Look at it again");

  await button("Approve").hover();
  const spot = await button("Approve").boundingBox();
  assert.ok(spot);
  const tap = () => page.touchscreen.tap(spot.x + spot.width / 2, spot.y + spot.height / 2);
  // With the page's timers stopped, the last tap is a quick one however busy the machine is.
  await page.clock.pauseAt(Date.now() + 30_000);
  await Promise.all([page.waitForEvent("load"), tap().then(tap)]);
  await tap();
  await page.clock.setSystemTime(Date.now());
  await page.clock.resume();
  await page.goto(edit.link);
  await page.getByText("It runs once, when the agent asks again").waitFor();
  assert.equal((await remove("second")).verdict, "approval_required");
  await timidly("brain_edit", { path: "Plan.md", old: "Pay 10", new: "Pay 900" });
  await page.getByText("It ran and succeeded").waitFor();

  await press(page, "Next request");
  assert.equal(page.url(), second.link);
  await page.getByLabel("For an hour").check();
  await page.getByLabel("path").uncheck();
  await look("for-an-hour");
  await press(page, "Approve");
  assert.equal((await remove("third")).verdict, "allowed");
  await press(page, "Back to the queue");
  await look("standing");
  await press(page, "Withdraw files_delete");

  await remove("0.log");
  await press(page, "Back to the queue");
  await page.getByLabel("Select: Delete 0.log").check();
  await page.keyboard.press("Tab");
  for (let n = 1; n < 19; n++) await remove(`${n}.log`);
  await page.getByLabel("Select: Delete 18.log").waitFor();
  assert.ok(await page.getByLabel("Select: Delete 0.log").isChecked());
  assert.match(await page.locator(":focus").innerText(), /Delete 0\.log/);
  await look("queue");

  await page.context().setOffline(true);
  await page.getByText("The server cannot be reached").waitFor();
  await page.context().setOffline(false);
  await page.getByText("The server cannot be reached").waitFor({ state: "hidden" });

  await button("Select all on this page").tap();
  await press(page, "Approve 19");
  for (let n = 0; n < 19; n++) assert.equal((await remove(`${n}.log`)).verdict, "allowed");
});
