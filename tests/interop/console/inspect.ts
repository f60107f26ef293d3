import assert from "node:assert/strict";
import axe from "axe-core";
import type { Page, ViewportSize } from "playwright-core";
import { DESKTOP, PHONE } from "../browser.ts";

const VIEWS = [
  [PHONE, "dark"],
  [DESKTOP, "light"],
] as const;

/** In a window as tall as the page, so that no fixed bar lies across its middle. */
async function photograph(page: Page, size: ViewportSize, path: string): Promise<void> {
  const height = await page.evaluate(() => document.documentElement.scrollHeight);
  await page.setViewportSize({ ...size, height });
  await page.screenshot({ path });
  await page.setViewportSize(size);
}

/** At each width, one dark and one light, the page must fit and axe must find nothing. */
export async function inspect(page: Page, name: string): Promise<void> {
  const folder = process.env.CONSOLE_SCREENSHOTS;
  await page.evaluate(axe.source);
  for (const [size, colorScheme] of VIEWS) {
    await page.setViewportSize(size);
    await page.emulateMedia({ colorScheme });
    const view = `${name}-${size.width}`;
    if (folder) await photograph(page, size, `${folder}/${view}.png`);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), size.width, view);
    // Preloading would fetch the stylesheet again, to look for an orientation lock.
    const { violations } = await page.evaluate<axe.AxeResults>("axe.run({ preload: false })");
    const found = violations.map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.html)}`);
    assert.deepEqual(found, [], view);
  }
}
