// Makes docs/images/viewer.png from a recorded run of the demo agent. It needs a build, and `chromium` on the PATH.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command, forkRun, SqliteSaver } from "glassgraph";
import { launchBrowser, startViewer } from "./browse.js";
import demo, { INPUT } from "./viewer-demo.js";

const folder = mkdtempSync(join(tmpdir(), "glassgraph-"));
const db = join(folder, "runs.db");
await record(db);
const browser = await launchBrowser();
const { url, child } = await startViewer(db, "--graph", "scripts/viewer-demo.js");
try {
  const page = await browser.newPage({
    viewport: { width: 1440, height: 900 },
    deviceScaleFactor: 1.25,
    timezoneId: "UTC",
  });
  await page.goto(`${url}#branch=main`);
  await page.getByRole("button", { name: /logs.*Find last/ }).click();
  await page.getByRole("button", { name: /edit_file \/src/ }).click();
  await page.locator(".diff .added").first().waitFor();
  await page.locator(".rows").evaluate((list) => list.scrollTo({ top: 3 * 46 }));
  await page.mouse.move(0, 0);
  await page.screenshot({ path: "docs/images/viewer.png" });
} finally {
  await browser.close();
  child.kill();
  rmSync(folder, { recursive: true });
}

/** One run whose deploy is approved, and a branch on which it is not. */
async function record(file) {
  const checkpointer = new SqliteSaver(file);
  const agent = demo({ checkpointer, pace: 1 });
  const config = { configurable: { thread_id: "double-charges" } };
  await agent.invoke(INPUT, config);
  const paused = await agent.getState(config);
  await agent.invoke(new Command({ resume: { decisions: [{ type: "approve" }] } }), config);
  const approval = { decisions: [{ type: "reject", message: "Not before the review." }] };
  await forkRun(agent, paused.config, { branch: "hold-the-deploy", approval });
  await checkpointer.close();
}
