// How long a long thread takes to open and to scrub in the viewer. Usage: node bench/viewer.js [steps]
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createDeepAgent, SqliteSaver, tool } from "../dist/index.js";
import { scriptedModel } from "../dist/testing/index.js";
import { launchBrowser, startViewer } from "../scripts/browse.js";

const STEPS = Number(process.argv[2] ?? 10_000);
const [OPENINGS, MOVES] = [5, 200];
const TABS = ["Step", "Conversation", "Request", "State", "Files", "Waterfall"];

const folder = mkdtempSync(join(tmpdir(), "glassgraph-bench-"));
const db = join(folder, "long.db");
await record(db);
const browser = await launchBrowser();
const { url, child } = await startViewer(db, "long");
try {
  console.log(`${STEPS} steps, ${(statSync(db).size / 1e6).toFixed(1)} MB`);
  const openings = [];
  let page;
  for (let round = 0; round < OPENINGS; round++) {
    await page?.context().close();
    page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    openings.push(await open(page));
  }
  console.log(
    `Open, in a new browser profile: median ${quantile(openings, 0.5)} ms, worst ${quantile(openings, 1)} ms`,
  );
  const rows = {};
  for (const tab of TABS) {
    await page.getByRole("tab", { name: tab, exact: true }).click();
    const [next, jump] = [await page.evaluate(scrub, [MOVES, 1]), await page.evaluate(scrub, [MOVES, 3571])];
    rows[tab] = {
      "next step, median": quantile(next, 0.5),
      "next step, p95": quantile(next, 0.95),
      "jump, median": quantile(jump, 0.5),
      "jump, p95": quantile(jump, 0.95),
    };
  }
  console.log("Milliseconds from a move of the scrubber to the new step laid out (a frame is 16.7):");
  console.table(rows);
} finally {
  await browser.close();
  child.kill();
  rmSync(folder, { recursive: true });
}

/** One unbroken conversation, which is the worst case: each model call is shown every message so far. */
async function record(file) {
  let turn = 0;
  const model = scriptedModel(() => {
    const usage = { input_tokens: 2000 + 120 * turn, output_tokens: 40 };
    if (++turn >= STEPS / 2) return { content: "That was the last of them.", usage };
    const call =
      turn % 50 === 0
        ? { name: "write_file", args: { file_path: `/notes/${turn}.md`, content: `Checked ${turn} orders.\n` } }
        : { name: "look_up", args: { order: `ord_${turn}` } };
    return { content: `Order ${turn - 1} is in order, so I will look at the next.`, tool_calls: [call], usage };
  });
  const lookUp = tool(({ order }) => `${order}: ${"one item, paid, shipped and delivered. ".repeat(8)}`, {
    name: "look_up",
    description: "Look up an order.",
    idempotent: true,
    schema: { type: "object", properties: { order: { type: "string" } } },
  });
  const checkpointer = new SqliteSaver(file);
  const config = { configurable: { thread_id: "long" }, recursionLimit: STEPS + 10 };
  await createDeepAgent({ model, tools: [lookUp], checkpointer }).invoke({ messages: ["Check every order."] }, config);
  await checkpointer.close();
}

/** From the start of navigation until the frame with the last step in it has been painted. */
async function open(page) {
  await page.addInitScript(() => {
    window.opened = new Promise((resolve) => {
      const painted = () => requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
      const observer = new MutationObserver(() => document.querySelector(".card") && painted());
      observer.observe(document, { childList: true, subtree: true });
      setTimeout(async () => observer.disconnect(await window.opened));
    });
  });
  await page.goto(url);
  return page.evaluate(() => window.opened);
}

/** Runs in the page: one move a frame, each `stride` steps back. */
async function scrub([moves, stride]) {
  const slider = document.querySelector("input[type=range]");
  const times = [];
  for (let move = 0; move < moves; move++) {
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const drawn = new Promise((resolve) => {
      const observer = new MutationObserver(() => resolve(observer.disconnect()));
      observer.observe(slider, { attributeFilter: ["aria-valuetext"] });
    });
    const start = performance.now();
    slider.value = (slider.valueAsNumber - stride + 10_000 * (Number(slider.max) + 1)) % (Number(slider.max) + 1);
    slider.dispatchEvent(new Event("input"));
    await drawn;
    document.body.getBoundingClientRect();
    times.push(performance.now() - start);
  }
  return times;
}

function quantile(times, share) {
  return Number(times.toSorted((a, b) => a - b)[Math.ceil(share * times.length) - 1].toFixed(1));
}
