// Serves an agent over HTTP. PORT, DB and MODEL in the environment change its port, database file and model.
import { serve } from "@hono/node-server";
import { SqliteSaver } from "glassgraph";
import { createSupportAgent } from "./agent.js";
import { createApp } from "./app.js";

const { PORT = "8787", DB = ".glassgraph/http-server.db", MODEL } = process.env;
const app = createApp(createSupportAgent(SqliteSaver.fromConnString(DB), MODEL));

serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(PORT) }, ({ port }) => {
  console.log(`Listening on http://127.0.0.1:${port}`);
});
