import { existsSync, realpathSync } from "node:fs";
import { connectMcp, DEFAULT_MODEL, isTool, recordedMcpTools, resolveModel, type Tool } from "glassgraph/agent";
import {
  FilesystemBackend,
  NoSandboxError,
  type Shell,
  SqliteSaver,
  sandboxedShell,
  unconfinedShell,
} from "glassgraph/backends";
import { type Checkpoint, InvalidOptionError, type Journal, type Saver } from "glassgraph/graph";
import { createDeepAgent, createFilesystemMiddleware } from "glassgraph/middleware";
import { EDITING_TOOLS } from "../inspect/blame.js";
import type { AnyGraph } from "../load-graph.js";
import type { Consent } from "./consent.js";
import type { AgentFlags } from "./flags.js";
import { chooseFolder } from "./folders.js";
import { type Settings, settingsAt } from "./settings.js";

/** It names no folder and no date, so that a recording replays anywhere. */
const PROMPT = `You work in a folder on the user's computer, which the file tools call /. The user sees your text and your tool calls at a terminal, and may be asked to approve each change and each command. Commands may be confined to that folder and have no network.`;

/** Where projects keep their skills. The later wins a clash. */
const SKILLS = ["/.claude/skills", "/.agents/skills"];

const CHANGING_TOOLS = [...EDITING_TOOLS, "execute"];

export interface FolderAgent {
  graph: AnyGraph;
  settings: Settings;
  close(): Promise<void>;
}

/** The agent of `glassgraph run`: a deep agent on a real folder. `stored` is what its thread says of it. */
export async function folderAgent(
  saver: Saver,
  flags: AgentFlags,
  consent: Consent,
  stored?: Settings,
): Promise<FolderAgent> {
  if (stored?.mcp && !flags.mcp) {
    throw new InvalidOptionError(
      `The thread used the MCP servers in ${stored.mcp.file}. To start them, name that file with --mcp.`,
    );
  }
  const model = portableName(flags.model ?? stored?.model ?? DEFAULT_MODEL);
  const dir = chooseFolder(flags.dir, stored);
  const protectedFiles = [...filesOf(saver), ...(flags.mcp ? [flags.mcp] : [])];
  const { shell, warning } = await chooseShell(dir, flags, protectedFiles);
  if (warning) consent.alwaysAsk("execute");
  const servers = flags.mcp ? await connectMcp(flags.mcp, { signal: consent.signal }) : undefined;
  const tools = servers?.tools ?? [];
  const gated = tools.filter(({ readOnly }) => !readOnly).map(({ name }) => name);
  const settings = { model, dir, ...(flags.mcp && { mcp: { file: flags.mcp, gated } }) };
  const graph = assemble(saver, settings, {
    tools,
    shell,
    warning,
    protectedFiles,
    guard: (tool) => consent.guard(tool),
  });
  return { graph, settings, close: async () => servers?.close() };
}

/** The same agent for a replay, which touches neither its folder, nor a shell, a server or a key. */
export function recordedAgent(saver: Saver, journal: Journal, at: Checkpoint | undefined = journal.head): AnyGraph {
  const shell = () => Promise.reject(new InvalidOptionError("A recorded agent runs no command."));
  const guard = (tool: Tool) => ({ ...tool, run: shell });
  return assemble(saver, requireSettings(journal, at), { tools: recordedMcpTools(journal), shell, guard });
}

export function requireSettings(journal: Journal, at: Checkpoint | undefined): Settings {
  const settings = settingsAt(at);
  if (settings) return settings;
  throw new InvalidOptionError(
    `The thread "${journal.threadId}" was not made by glassgraph run's own agent. Name its graph with --graph module[:export].`,
  );
}

interface Parts {
  tools: readonly Tool[];
  shell: Shell;
  /** What to say when asking about a command. */
  warning?: string;
  /** The agent's journal, and the file that says which programs to start. */
  protectedFiles?: readonly string[];
  /** Wraps each tool that needs approval. */
  guard(tool: Tool): Tool;
}

function assemble(checkpointer: Saver, { model, dir, mcp }: Settings, parts: Parts) {
  const { tools, shell, warning, protectedFiles, guard } = parts;
  const gated = [...CHANGING_TOOLS, ...tools.map(({ name }) => name).filter((name) => mcp?.gated.includes(name))];
  const guarded = (tool: Tool) => (gated.includes(tool.name) ? guard(tool) : tool);
  // Only the signal is passed on, so that no answer in a journal can take a command out of its sandbox.
  const execute: Shell = (command, options) => shell(command, { signal: options?.signal });
  const backend = Object.assign(new FilesystemBackend({ rootDir: dir, protectedFiles }), { execute });
  const files = createFilesystemMiddleware({ backend });
  const agent: Pick<AnyGraph, "topology"> = createDeepAgent({
    model,
    backend,
    checkpointer,
    systemPrompt: PROMPT,
    memory: ["/AGENTS.md"],
    skills: SKILLS,
    tools: tools.map(guarded),
    middleware: [{ ...files, tools: files.tools?.filter(isTool).map(guarded) }],
    interruptOn: { ...Object.fromEntries(gated.map((name) => [name, true])), execute: { description: warning } },
  });
  return agent as AnyGraph;
}

/** A name that means the same model where `ANTHROPIC_BASE_URL` is not set. */
function portableName(name: string): string {
  return resolveModel(name).provider === "compatible" && !name.includes(":") ? `anthropic:${name.trim()}` : name;
}

function filesOf(saver: Saver): string[] {
  if (!(saver instanceof SqliteSaver) || !existsSync(saver.path)) return [];
  return ["", "-wal", "-shm"].map((suffix) => realpathSync(saver.path) + suffix);
}

async function chooseShell(
  dir: string,
  { sandbox, network }: AgentFlags,
  protectedFiles: readonly string[],
): Promise<Pick<Parts, "shell" | "warning">> {
  if (sandbox === false) return { shell: unconfinedShell(dir) };
  const shell = sandboxedShell(dir, [dir], { network, protectedFiles });
  const failure = await shell(":").catch((error) => error);
  return failure instanceof NoSandboxError ? { shell: unconfinedShell(dir), warning: failure.message } : { shell };
}
