/** The few calls on Node's `Buffer` that reading a journal makes. The build puts this in its place. */
export const Buffer = {
  from: (base64: string) => Uint8Array.from(atob(base64), (char) => char.charCodeAt(0)),
  isBuffer: () => false,
  compare: (a: Uint8Array, b: Uint8Array) => Number(a.length !== b.length || a.some((byte, at) => byte !== b[at])),
};
