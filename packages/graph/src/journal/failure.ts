import { messageOf } from "../errors.js";
import type { Failure } from "./entries.js";

/** What the journal keeps of an error. Its other fields may hold secrets. */
export function toFailure(error: unknown): Failure {
  const { name = "Error", code, status } = Object(error);
  return {
    name: String(name),
    message: messageOf(error),
    ...(typeof code === "string" && { code }),
    ...(typeof status === "number" && { status }),
  };
}

/** A recorded error, thrown again. */
export function revive({ message, ...fields }: Failure): Error {
  return Object.assign(new Error(message), fields);
}
