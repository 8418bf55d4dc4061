import { type Dict, isRecord } from "./path.js";

/** All that the engine knows of chat messages. It streams them, and does not hold their ids against a recording. */
export const isMessage = (value: unknown): value is Dict => isRecord(value) && "role" in value;
