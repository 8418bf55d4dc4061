import type { CallToolResult, ContentBlock as McpBlock, Tool as ServerTool } from "@modelcontextprotocol/client";
import { checkCount, checkOptions, type Journal } from "glassgraph/graph";
import { type Content, type ContentBlock, textOf } from "../../messages/message.js";
import type { ModelRequest, ToolSpec } from "../../models/model.js";
import { resultOf } from "../../tools/outcome.js";
import type { AnySchema, JsonSchema } from "../../tools/schema.js";
import { type Tool, type ToolRuntime, tool } from "../../tools/tool.js";
import { type McpConfig, readServers } from "./config.js";
import { McpError } from "./error.js";
import { Server } from "./server.js";

export interface McpOptions {
  /** How long a server may stay silent, at its start or in a call. Default five minutes. */
  timeoutMs?: number;
  /** Gives up connecting. */
  signal?: AbortSignal;
}

export interface McpTool extends Tool {
  server: string;
  /** Whether the server says that the tool changes nothing. */
  readOnly: boolean;
}

export interface McpConnection {
  /** Named `mcp__<server>__<tool>`. */
  tools: McpTool[];
  /** Ends the sessions and the servers' processes. */
  close(): Promise<void>;
}

const PREFIX = "mcp__";
const LONGEST_NAME = 64;

/** Connects to the servers in an `mcpServers` object or file, and gives their tools. If one fails, none stays open. */
export async function connectMcp(config: McpConfig | string, options: McpOptions = {}): Promise<McpConnection> {
  checkOptions("connectMcp", options, ["timeoutMs", "signal"]);
  checkCount("timeoutMs", options.timeoutMs);
  const timeout = Math.min(options.timeoutMs ?? 300_000, 2 ** 31 - 1);
  const servers = (await readServers(config)).map((settings) => new Server(settings, timeout));
  const failed = new AbortController();
  const signal = AbortSignal.any([failed.signal, options.signal ?? failed.signal]);
  const close = async () => void (await Promise.all(servers.map((server) => server.close())));
  try {
    const lists = servers.map(async (server) => (await server.listTools(signal)).map((listed) => ({ server, listed })));
    const taken = new Set<string>();
    const tools = (await Promise.all(lists)).flat().map(({ server, listed }) => {
      return toTool(server, listed, freeName(`${PREFIX}${server.settings.name}__${listed.name}`, taken));
    });
    return { tools, close };
  } catch (error) {
    failed.abort();
    await close();
    throw error;
  }
}

/** The MCP tools that a recorded thread offered its model. They stand in for the servers in a replay, and cannot run. */
export function recordedMcpTools(journal: Journal): Tool[] {
  const specs = new Map<string, ToolSpec>();
  for (const { entry, input } of journal.effects.values()) {
    // A request is stored as a change to the one before, so only those that change the tools are read.
    const patch = entry.kind === "model" ? entry.input : undefined;
    if (!patch || ("keys" in patch && !patch.keys.some(([key]) => key === "tools"))) continue;
    for (const spec of (input.value as ModelRequest).tools) if (!specs.has(spec.name)) specs.set(spec.name, spec);
  }
  const absent = () => {
    throw new McpError("This tool stands in for an MCP server in a replay. Connect to the server to run it.");
  };
  return [...specs.values()]
    .filter(({ name }) => name.startsWith(PREFIX))
    .map(({ name, description, parameters }) => tool(absent, { name, description, schema: unchecked(parameters) }));
}

/** A name that providers accept. One that has to change gets a hash of the original, so that it stays the same. */
function freeName(wanted: string, taken: Set<string>): string {
  let name = wanted.replace(/[^\w-]/g, "_");
  if (name.length > LONGEST_NAME || taken.has(name)) {
    const hash = process.getBuiltinModule("node:crypto").hash("sha1", wanted).slice(0, 8);
    name = `${name.slice(0, LONGEST_NAME - hash.length - 1)}_${hash}`;
  }
  taken.add(name);
  return name;
}

function toTool(server: Server, listed: ServerTool, name: string): McpTool {
  const run = async (args: Record<string, unknown>, { signal, toolCallId, writer }: ToolRuntime) => {
    const result = await server.call(listed.name, args, {
      signal,
      onprogress: (progress) => void writer({ type: "mcp_progress", tool: name, toolCallId, ...progress }),
    });
    const content = toContent(result);
    return result.isError ? resultOf({ id: toolCallId, name }, content, "error") : content;
  };
  const description = listed.description ?? listed.title ?? "";
  return Object.assign(tool(run, { name, description, schema: unchecked(listed.inputSchema) }), {
    server: server.settings.name,
    readOnly: listed.annotations?.readOnlyHint === true,
  });
}

/** Leaves the arguments for the server to judge: its schema may be in any dialect, and its defaults are its own. */
function unchecked(schema: JsonSchema): AnySchema {
  return { "~standard": { validate: (value: unknown) => ({ value }), jsonSchema: { input: () => schema } } };
}

function toContent({ content, structuredContent }: CallToolResult): Content {
  const blocks = content.map(toBlock);
  if (structuredContent !== undefined && !content.some(({ type }) => type === "text")) {
    blocks.push({ type: "text", text: JSON.stringify(structuredContent) });
  }
  return blocks.every(({ type }) => type === "text") ? textOf(blocks) : blocks;
}

function toBlock(block: McpBlock): ContentBlock {
  if (block.type === "text") return { type: "text", text: block.text };
  if (block.type === "image" || block.type === "audio") return toMedia(block.data, block.mimeType, block.type);
  if (block.type === "resource_link") {
    return { type: "text", text: [`Resource ${block.uri}`, block.name, block.description].filter(Boolean).join(": ") };
  }
  const { resource } = block;
  if ("text" in resource) return { type: "text", text: `Resource ${resource.uri}:\n${resource.text}` };
  return toMedia(resource.blob, resource.mimeType ?? "unknown type", resource.uri);
}

/** A provider refuses a whole request for one block that it cannot read, so other media become a notice. */
function toMedia(data: string, mimeType: string, name: string): ContentBlock {
  if (/^image\/(png|jpeg|gif|webp)$/.test(mimeType)) return { type: "image", data, mimeType };
  if (mimeType === "application/pdf") return { type: "file", data, mimeType, name };
  const bytes = Buffer.from(data, "base64");
  if (/^text\/|[/+](json|xml)$/.test(mimeType)) return { type: "text", text: `Resource ${name}:\n${bytes}` };
  return { type: "text", text: `[${name}: ${bytes.length} bytes of ${mimeType}, which cannot be shown]` };
}
