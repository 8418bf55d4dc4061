// Takes turns on a thread of a shared file: node turns.js FILE THREAD MODE
import { appendFileSync, writeSync } from "node:fs";
import { Annotation, Command, interrupt, SqliteSaver, START, StateGraph, task } from "glassgraph";

const [file, thread_id, mode] = process.argv.slice(2);
const config = { configurable: { thread_id }, onBusy: "wait" };
const log = Annotation({ reducer: (all, more) => [...all, ...more], default: () => [] });

const NODES = {
  async ask() {
    interrupt("Pay?");
    await task("pay", () => appendFileSync(`${file}.paid`, "paid\n"), { once: true });
  },
  stall() {
    writeSync(process.stdout.fd, "holding\n");
    process.kill(process.pid, "SIGSTOP");
    return { log: ["stale"] };
  },
  fill: () => ({ log: [crypto.getRandomValues(new Uint8Array(20_000))] }),
};

const graph = new StateGraph(Annotation.Root({ log }))
  .addNode("work", NODES[mode === "approve" ? "ask" : mode] ?? (() => {}))
  .addEdge(START, "work")
  .compile({ checkpointer: new SqliteSaver(file, { leaseMs: mode === "stall" ? 200 : undefined }) });

const turns = { turns: 20, fill: 200 }[mode] ?? 1;
let done = 0;
try {
  for (; done < turns; done++) {
    await graph.invoke(
      mode === "approve" ? new Command({ resume: true }) : { log: [`${process.pid}.${done}`] },
      config,
    );
  }
  console.log(JSON.stringify({ done }));
} catch ({ code, message }) {
  console.log(JSON.stringify({ done, code, message }));
}
