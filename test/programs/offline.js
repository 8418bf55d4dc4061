// Loaded with --import, it lets a program connect only to the servers that it started itself.
import { Server } from "node:net";
import { limitConnections } from "../connections.js";

const ownPorts = new Set();
const { listen } = Server.prototype;

Server.prototype.listen = function (...args) {
  this.prependOnceListener("listening", () => ownPorts.add(this.address().port));
  return listen.apply(this, args);
};

limitConnections((port) => ownPorts.has(port));
