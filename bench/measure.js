// Times one workload on one side, once: node measure.js SIDE WORKLOAD SIZE [FILE]
import { statSync } from "node:fs";

const [name, workload, size, file] = process.argv.slice(2);
const { [workload]: prepare } = await import("./workloads.js");
const side = await import(`./sides/${name}.js`);
const database = file && side.openSqlite(file);
const { graph, run, check } = prepare(side, Number(size), database?.checkpointer);
// Both sides open the file and make their tables before the clock starts.
if (database) await graph.getState({ configurable: { thread_id: "none" } });

const start = performance.now();
const result = await run();
const ms = performance.now() - start;
const rss = process.resourceUsage().maxRSS * 1024;
check(result);
await database?.close();
console.log(JSON.stringify({ ms, rss, bytes: file && statSync(file, { throwIfNoEntry: false })?.size }));
