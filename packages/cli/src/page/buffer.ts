// The journal decodes bytes with Node's global `Buffer`. The build puts this one in its place.
export { Buffer } from "buffer";
