import type { ModelRequest, Reply, ToolCall, ToolSpec, Usage } from "glassgraph/agent";
import { isRecord } from "glassgraph/graph";

/** A scripted reply, with what can go wrong on a wire. */
export interface ServedReply extends Omit<Reply, "tool_calls" | "provider"> {
  /** `json` is sent as the arguments in place of `args`, whole or not. */
  tool_calls?: readonly (Partial<ToolCall> & { name: string; json?: string })[];
  /** Fails with this HTTP status, and `message` in the protocol's error body. */
  status?: number;
  message?: string;
  headers?: Record<string, string>;
  /** Closes the stream after this many events. */
  breakAfter?: number;
  /** Falls silent after this many events. */
  stallAfter?: number;
  /** The exact body to send, such as a recording. */
  raw?: string | Uint8Array;
}

type Served = string | ServedReply;
export type ServerScript = readonly Served[] | ((request: ModelRequest) => Served | Promise<Served>);

/** A reply with nothing left to fill in. */
export interface Written extends Pick<Reply, "reasoning" | "incomplete"> {
  content: string;
  calls: { id: string; name: string; json: string }[];
  usage: Usage;
}

export type Event = Record<string, unknown>;

/** One provider's side of the wire. `Body` is only what a request claims to be, until `read` has checked it. */
export interface Protocol<Body> {
  /** The part of the path that belongs to `baseURL`, and the rest. */
  base: string;
  path: string;
  /** Gives the request as a script sees it, or throws `Refusal`. */
  read(body: Body): ModelRequest;
  /** The unstreamed response, and the events that stream it. */
  write(reply: Written, body: Body): { whole: object; events: (Event | string)[] };
  error(status: number, message: string): object;
  overflow(tokens: number, limit: number): string;
}

/** The real service would answer this request with an error. */
export class Refusal extends Error {
  constructor(
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }
}

export function demand(condition: unknown, otherwise: string): asserts condition {
  if (!condition) throw new Refusal(otherwise);
}

export function demandKeys(where: string, value: unknown, known: string): void {
  demand(isRecord(value), `${where}: must be an object`);
  const allowed = known.split(" ");
  for (const key of Object.keys(value)) demand(allowed.includes(key), `${where}.${key}: unknown field`);
}

export const NAME = /^[\w-]{1,64}$/;

export function demandTools(tools: readonly ToolSpec[]): readonly ToolSpec[] {
  for (const { name, parameters } of tools) {
    demand(typeof name === "string" && NAME.test(name), `tools: "${name}" is not a valid name`);
    demand(parameters?.type === "object", `tools.${name}: the schema's root must be an object`);
    const alternatives = ["oneOf", "anyOf", "allOf"].find((key) => key in parameters);
    demand(!alternatives, `tools.${name}: ${alternatives} is not supported at the top level`);
  }
  demand(new Set(tools.map(({ name }) => name)).size === tools.length, "tools: names must be unique");
  return tools;
}

/** Keeps count of calls, each of which takes exactly one result. */
export class Calls {
  private readonly seen = new Set<string>();
  private readonly open = new Map<string, string>();

  add(id: string, name: string): void {
    demand(typeof name === "string" && NAME.test(name), `the call ${id} has the invalid name "${name}"`);
    demand(id && !this.seen.has(id), `call ids must be unique, and "${id}" is not`);
    this.seen.add(id);
    this.open.set(id, name);
  }

  /** Gives the tool's name. */
  answer(id: string): string {
    const name = this.open.get(id);
    demand(name, `the result for "${id}" answers no open call`);
    this.open.delete(id);
    return name;
  }

  demandAnswered(): void {
    demand(this.open.size === 0, `calls were found without results right after them: ${[...this.open.keys()]}`);
  }
}

export function argsOf(json: string): Record<string, unknown> | undefined {
  try {
    const args = JSON.parse(json);
    return isRecord(args) ? args : undefined;
  } catch {
    return undefined;
  }
}

export const IMAGE = /^image\/(jpeg|png|gif|webp)$/;

/** An OpenAI image or file, given by URL, as a content block. */
export function mediaAt(type: "image" | "file", url: string | undefined) {
  const [head = "", mimeType] = /^data:([^;]+);base64,/.exec(url ?? "") ?? [];
  if (!mimeType) demand(url?.startsWith("http"), `an ${type} needs a data: or http URL`);
  else demand(type === "image" ? IMAGE.test(mimeType) : mimeType === "application/pdf", `${mimeType} is unsupported`);
  return mimeType ? { type, mimeType, data: url?.slice(head.length) } : { type, url };
}

/** Signatures depend on their content alone, so any server accepts what another has signed. */
export function sign(value: unknown): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", JSON.stringify(value), "base64url").slice(0, 24);
}

export function newId(prefix: string): string {
  return `${prefix}_${crypto.randomUUID().replaceAll("-", "").slice(0, 20)}`;
}

export const pieces = (json: string) => json.match(/.{1,16}/gsu) ?? [];
