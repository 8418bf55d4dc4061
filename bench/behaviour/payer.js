// An agent that pays once. With "die", its process is killed inside the tool, after the payment.
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { calling, resultsOf, say, thread, toolOf } from "./script.js";

const [name, dir, fate] = process.argv.slice(2);
const side = await import(`../sides/${name}.js`);
const pay = toolOf(side, "pay", () => {
  appendFileSync(join(dir, "payments"), "x");
  if (fate === "die") process.kill(process.pid, "SIGKILL");
  return "Paid.";
});
const { checkpointer, close } = side.openSqlite(join(dir, "threads.db"));
const agent = side.createReactAgent({ llm: calling(side, ["pay"]), tools: [pay], checkpointer });
console.log(resultsOf(await agent.invoke(fate === "die" ? say("Pay") : null, { ...thread(), ...side.safest }))[0]);
await close();
