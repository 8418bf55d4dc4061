export type { PostgresOptions, PostgresPool } from "./connection.js";
export { PostgresSaver } from "./saver.js";
export { PostgresStore } from "./store.js";
