import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { project, ROOT, start } from "./command-support";
import { serve } from "./providers";
import { calls } from "./support";

const FOLDER = join(ROOT, "../shared/seeds");
const file = existsSync(FOLDER) && readdirSync(FOLDER).find((name) => name.startsWith("002_"));

// A LangGraph tutorial gives its two programs in pieces. What it leaves out is added here, and only imports are changed.
describe.skipIf(!file)("the programs of a tutorial on LangGraph's prebuilt agent", () => {
  const text = file ? readFileSync(join(FOLDER, file), "utf8") : "";
  const piece = (pattern) => pattern.exec(text)[0].replace(/"@langchain\/[\w/]+"/g, '"glassgraph"');
  const theTool = () => piece(/^import \{ tool \} from "@langchain\/core\/tools"\n.*?^\)$/ms);

  const whiteBox = (settings) => [
    theTool(),
    "const tools = [getProductStock]",
    piece(/^const llm = .*?^\}$/ms).replace("{ ... }", settings),
    piece(/^import \{ END, .*?^ {2}\.compile\(\)$/ms),
    "const app = graph",
  ];
  const blackBox = (settings) => [
    theTool(),
    `const model = new ChatOpenAI(${settings})`,
    piece(/^import \{ createReactAgent \}.*$/m),
    piece(/^const agent = createReactAgent.*?^\}\)$/ms),
    "const app = agent",
  ];

  test.each([
    ["by hand", whiteBox],
    ["in one line", blackBox],
  ])("%s gives the four-message trace", async (_, pieces) => {
    const server = await serve("chat", [calls(["get_product_stock", { sku: "SKU-001" }]), "88 are left."]);
    const { baseURL, apiKey } = server;
    const program = [
      'import { ChatOpenAI, HumanMessage, MemorySaver } from "glassgraph"',
      'const getProductBySku = (sku) => sku + ": 88"',
      ...pieces(JSON.stringify({ model: "deepseek-chat", apiKey, configuration: { baseURL } })),
      'const result = await app.invoke({ messages: [new HumanMessage("Stock?")] }, { configurable: { thread_id: "1" } })',
      "console.log(JSON.stringify({ ...result, nodes: Object.keys((await app.getGraphAsync()).nodes) }))",
    ];
    const zod = JSON.stringify(join(ROOT, "node_modules/zod/index.js"));
    const cwd = project({ "main.mjs": program.join("\n").replace('"zod"', zod) });
    const { out, err } = await start(process.execPath, ["main.mjs"], { cwd }).done;
    expect(err).toBe("");

    const { messages, nodes } = JSON.parse(out);
    expect(messages).toMatchObject([
      { role: "user", content: "Stock?" },
      { role: "assistant", tool_calls: [{ name: "get_product_stock", args: { sku: "SKU-001" } }] },
      { role: "tool", content: "SKU-001: 88", tool_call_id: messages[1].tool_calls[0].id },
      { role: "assistant", content: "88 are left.", tool_calls: [] },
    ]);
    expect(nodes).toEqual(["__start__", "agent", "tools", "__end__"]);
    expect(server.requests.map(({ refused }) => refused)).toEqual([undefined, undefined]);
  });
});
