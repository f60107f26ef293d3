// Chromium, as a person would use it on the console.

import { execFileSync } from "node:child_process";
import { type BrowserContextOptions, chromium, type Page } from "playwright-core";

export const PHONE = { width: 390, height: 844 };
export const DESKTOP = { width: 1280, height: 800 };
const PATIENCE_MILLISECONDS = 60_000;

export type OpenPage = (options?: BrowserContextOptions) => Promise<Page>;

/** Each page that `open` gives has cookies of its own. A script error or a breach of the CSP fails. */
export async function withBrowser(journey: (open: OpenPage) => Promise<void>): Promise<void> {
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  const faults: string[] = [];
  try {
    await journey(async (options) => {
      const page = await browser.newPage({ viewport: DESKTOP, locale: "en-GB", ...options });
      page.setDefaultTimeout(PATIENCE_MILLISECONDS);
      page.on("pageerror", (error) => faults.push(error.message));
      page.on("dialog", (dialog) => {
        faults.push(`a script opened a dialog at ${page.url()}`);
        return dialog.dismiss();
      });
      page.on("console", (message) => {
        if (message.text().includes("Content Security Policy")) faults.push(message.text());
      });
      return page;
    });
  } finally {
    await browser.close();
  }
  if (faults.length > 0) throw new Error(faults.join("\n"));
}

/** Presses a button or follows a link, and waits for the page that it leads to. */
export async function press(page: Page, name: string | RegExp): Promise<void> {
  const wanted = { name, exact: true };
  const control = page.getByRole("button", wanted).or(page.getByRole("link", wanted)).first();
  await Promise.all([page.waitForEvent("load"), control.click()]);
}

/** `page` must be at the sign-in form. With no password, it goes by way of `oidc-provider.ts`. */
export async function signIn(page: Page, name: string, password?: string): Promise<void> {
  if (password === undefined) {
    await press(page, "Use single sign-on");
    await page.getByLabel("Account").fill(name);
    await page.getByRole("button", { name: "Continue" }).click();
    await page.waitForURL((url) => /^\/console(?!\/sso)/.test(url.pathname));
    return;
  }
  await page.getByLabel("Name").fill(name);
  await page.getByLabel("Password").fill(password);
  await press(page, "Sign in");
}

/** `page` must be at the list of connections. */
export async function revoke(page: Page, name: string): Promise<void> {
  await press(page, name);
  await page.getByText("Revoke…").click();
  await press(page, "Revoke for good");
}
