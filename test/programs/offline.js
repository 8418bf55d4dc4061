// Loaded with --import, it lets a program connect only to the servers that it started itself.
import { Server, Socket } from "node:net";

const ownPorts = new Set();
const { listen } = Server.prototype;
const { connect } = Socket.prototype;

Server.prototype.listen = function (...args) {
  this.prependOnceListener("listening", () => ownPorts.add(this.address().port));
  return listen.apply(this, args);
};

Socket.prototype.connect = function (...args) {
  const [first, second] = args.flat();
  const { port, host } = typeof first === "object" ? first : { port: first, host: second };
  const isLocal = typeof host !== "string" || ["127.0.0.1", "localhost"].includes(host);
  if (isLocal && ownPorts.has(Number(port))) return connect.apply(this, args);
  throw new Error(`This program must run offline, but it connects to ${host}:${port}.`);
};
