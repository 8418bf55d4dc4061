import { join } from "node:path";
import { Command, SqliteSaver } from "glassgraph";
import { afterAll, expect, onTestFinished } from "vitest";
import { launchBrowser, startViewer } from "../scripts/browse.js";
import demo, { INPUT } from "../scripts/viewer-demo.js";
import { ROOT } from "./command-support";
import { tempDir, thread } from "./support";

export { CHROMIUM } from "../scripts/browse.js";
export const DEMO = join(ROOT, "scripts/viewer-demo.js");

/** A new database, and its saver. */
export function database() {
  const db = join(tempDir(), "runs.db");
  const checkpointer = new SqliteSaver(db);
  onTestFinished(() => checkpointer.close());
  return { db, checkpointer };
}

/** The demo agent's run as the thread `t`: up to its approval, or with `finished` to its end. */
export async function demoRun({ finished = true } = {}) {
  const { db, checkpointer } = database();
  const agent = demo({ checkpointer });
  await agent.invoke(INPUT, thread());
  if (finished) await agent.invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), thread());
  return { db, checkpointer, agent };
}

/** `glassgraph view`, for the length of the test. */
export async function view(...args) {
  const viewer = await startViewer(...args);
  onTestFinished(() => void viewer.child.kill("SIGKILL"));
  return viewer;
}

let browser: ReturnType<typeof launchBrowser> | undefined;
afterAll(async () => (await browser)?.close());

/** Opens a page. An uncaught error or a breach of its security policy fails the test. */
export async function open(url, options = {}) {
  browser ??= launchBrowser();
  const page = await (await browser).newPage({ viewport: { width: 1400, height: 1100 }, ...options });
  const [faults, requests] = [[], []];
  page.setDefaultTimeout(20_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
  page.on("request", (request) => requests.push(request.url()));
  onTestFinished(async () => {
    await page.context().close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  const texts = (selector) => expect.poll(() => page.locator(selector).allTextContents(), { timeout: 20_000 });
  return {
    page,
    requests,
    /** Waits until the texts of the elements pass a check. */
    texts,
    /** The same, for all their text together. */
    text: (selector) =>
      expect.poll(async () => (await page.locator(selector).allTextContents()).join("\n"), { timeout: 20_000 }),
    /** Waits until the page is at a step. */
    at: (title, number) => texts(".heading h1, .heading .facts > :first-child").toEqual([title, `step ${number}`]),
    row: (text) => page.locator(".row", { hasText: text }).first().click(),
    tab: (name) => page.getByRole("tab", { name, exact: true }).click(),
    press: (name) => page.getByRole("button", { name, exact: true }).last().click(),
  };
}
