export * from "./files/index.js";
export * from "./postgres/index.js";
export * from "./runs/index.js";
export * from "./shell/index.js";
export type { SqliteOptions } from "./sqlite/database.js";
export { SqliteSaver } from "./sqlite/saver.js";
export { SqliteStore } from "./sqlite/store.js";
