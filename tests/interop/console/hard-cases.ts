// Every page with something on it, including text that tries to be markup and a 1 MiB argument.

import assert from "node:assert/strict";
import { PHONE, press, signIn, withBrowser } from "../browser.ts";
import { agent } from "./agent.ts";
import { inspect } from "./inspect.ts";

type Job = { url: string; key: string; password: string; markup: string };
const { url, key, password, markup } = JSON.parse(process.argv[2] ?? "") as Job;
const call = agent(url, key);
const markupAsText = markup.replace("\u202e", "\\u{202e}");

await withBrowser(async (open) => {
  const page = await open();
  const visit = async (address: string, name: string) => {
    await page.goto(new URL(address, url).href);
    await inspect(page, name);
  };
  await page.goto(`${url}/console/connections`);
  await signIn(page, "ada", password);

  const path = "Projects/Kitchen.md";
  await call("brain_write", {
    path,
    content: "# Kitchen\n\nThe budget is 12,000, tiles included.\nWork starts in May.\n",
  });
  await call("capture", { content: "Merger", classification: "confidential" });
  await press(page, "chat");
  await press(page, "Ask brain_edit");
  await inspect(page, "connection");
  const edit = await call("brain_edit", { path, old: "12,000", new: "14,500" });
  await visit(edit.link, "note-approval");

  const { workflowId } = (await call("guardian_start_workflow", { intent: "Free some disk space" }))
    .result;
  await call("guardian_add_evidence", {
    workflowId,
    kind: "OBSERVATION",
    claim: markup,
    sourceIdentity: "df",
    confidence: 0.9,
  });
  const proposed = await call("guardian_propose_action", {
    workflowId,
    capability: "files_delete",
    payload: { path: markup, options: { recursive: true, keep: ["a.log", 7, ""] } },
    summary: "Delete last year's logs",
    consequence: "CONSEQUENTIAL",
  });
  await visit(`/console/approvals/${proposed.result.approvalRequestId}`, "workflow-approval");
  assert.equal(await page.getByText(markupAsText, { exact: true }).count(), 2);
  await page.getByLabel("Rationale").fill("They are backed up");
  await press(page, "Approve");
  await inspect(page, "approved");

  const huge = { content: `${"0123456789abcdef".repeat(2 ** 16)} the end`, path: "big.txt" };
  await page.setViewportSize(PHONE);
  await page.goto((await call("files_delete", huge)).link);
  const box = page.locator(".arguments .scroll");
  assert.ok((await box.textContent()) === huge.content, "the argument is not whole");
  await box.press("End");
  await page.waitForFunction(
    (element) => element && element.scrollHeight - element.scrollTop <= element.clientHeight + 1,
    await box.elementHandle(),
  );
  for (const scrolledTo of [0, 10 ** 9]) {
    await page.evaluate((top) => scrollTo({ top }), scrolledTo);
    const button = await page.getByRole("button", { name: "Approve" }).boundingBox();
    assert.ok(button && button.y > 0 && button.y + button.height <= PHONE.height);
  }
  await inspect(page, "huge-approval");
  await press(page, "Approve");
  assert.equal((await call("files_delete", huge)).verdict, "allowed");

  for (const section of ["approvals", "connections", "ledger", "ledger/chain", "tools"]) {
    await visit(`/console/${section}`, section.replace("/", "-"));
  }
  await press(page, "files_read");
  await inspect(page, "changed-tool");
  assert.ok((await page.locator("dd").first().innerText()).includes(markupAsText));
  await press(page, "Accept this definition");
  await visit("/console/ledger?who=nobody", "no-match");
  await visit("/console/nowhere", "not-found");
  await page.goto(`${url}/console`);
  await page.getByRole("img", { name: "Calls over time" }).waitFor();
  await inspect(page, "overview");
});
