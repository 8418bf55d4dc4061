import { Socket } from "node:net";

/** From now on this process connects only to loopback, and there only to the ports that `isAllowed` takes. */
export function limitConnections(isAllowed = () => true) {
  const { connect } = Socket.prototype;
  Socket.prototype.connect = function (...args) {
    const [first, second] = args.flat();
    const { port, host } = typeof first === "object" ? first : { port: first, host: second };
    const isLocal = typeof host !== "string" || ["127.0.0.1", "localhost"].includes(host);
    if (isLocal && isAllowed(Number(port))) return connect.apply(this, args);
    throw new Error(`This program must run offline, but it connects to ${host}:${port}.`);
  };
}
