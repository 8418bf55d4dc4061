export type { ServedReply, ServerScript } from "./protocol.js";
export { type ServedRequest, type StrictServer, type StrictServerOptions, strictServer } from "./server.js";
