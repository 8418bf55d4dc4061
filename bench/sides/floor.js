import { AsyncLocalStorage } from "node:async_hooks";
import Database from "better-sqlite3";
import { z } from "zod";

export const model =
  (script) =>
  async ({ messages }) =>
    script(messages.length);
export const tool = (run, options) => ({ run, ...options });

export function openSqlite(file) {
  const db = new Database(file);
  db.exec(
    `PRAGMA page_size = 512; PRAGMA journal_mode = WAL; PRAGMA wal_autocheckpoint = 400; CREATE TABLE frames (body TEXT)`,
  );
  const insert = db.prepare("INSERT INTO frames VALUES (?)");
  let synced;
  function checkpointer(entry, sync = false) {
    if (sync !== synced) db.exec(`PRAGMA synchronous = ${sync ? "FULL" : "NORMAL"}`);
    synced = sync;
    insert.run(JSON.stringify(entry));
  }
  return { checkpointer, close: () => db.close() };
}
const task = new AsyncLocalStorage();
export function createReactAgent({ llm, tools: [{ run, schema }], checkpointer: store }) {
  async function invoke(input) {
    const tools = [z.toJSONSchema(schema)];
    const all = [...input.messages];
    let messages = Object.freeze(all.slice());
    const append = (message) => {
      store?.(message);
      all.push(Object.freeze(message));
      messages = Object.freeze(all.slice());
    };
    for (;;) {
      const reply = await task.run(messages, llm, { messages, tools });
      if (!reply.tool_calls) {
        append({ content: reply });
        return { messages };
      }
      append({ content: "", ...reply });
      const [{ id, args }] = reply.tool_calls;
      store?.({ started: id }, true);
      append({ id, content: await task.run(messages, run, schema.parse(args)) });
    }
  }
  return { invoke, getState() {} };
}
