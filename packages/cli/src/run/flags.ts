import { type Command, Option } from "commander";
import { GRAPH_HELP } from "../load-graph.js";

export interface GraphFlags {
  graph?: string;
  context?: string;
  json?: boolean;
}

/** Adds the options that name a thread's own code. */
export function withGraphFlags(command: Command): Command {
  return command
    .option("-g, --graph <module[:export]>", `${GRAPH_HELP} (default: the agent of glassgraph run)`)
    .option("--context <json>", "the run's context, which is never stored: JSON, or @file");
}

export interface AgentFlags extends GraphFlags {
  model?: string;
  dir?: string;
  mcp?: string;
  network?: boolean;
  sandbox?: boolean;
  yes?: boolean;
}

/** Adds the options of a command that runs a graph live. */
export function withAgentFlags(command: Command): Command {
  const own = (flags: string, help: string) => new Option(flags, help).conflicts("graph");
  return withGraphFlags(command)
    .addOption(own("-m, --model <provider:model>", "the model (default: the thread's, or Claude Sonnet)"))
    .addOption(own("-d, --dir <folder>", "the agent's folder (default: the thread's, or the working folder)"))
    .addOption(own("--mcp <file>", "add the tools of the servers in an mcpServers JSON file"))
    .addOption(own("--network", "let sandboxed commands use the network"))
    .addOption(own("--no-sandbox", "let commands do whatever you can"))
    .option("-y, --yes", "approve every call without asking");
}

export interface AnswerFlags {
  approve?: boolean;
  reject?: string | true;
  answer?: string;
}

/** Adds the ways to answer a pause. */
export function withAnswerFlags(command: Command): Command {
  return command
    .addOption(new Option("--approve", "approve the calls that wait").conflicts(["reject", "answer"]))
    .addOption(new Option("--reject [reason]", "reject the calls that wait").conflicts("answer"))
    .option("--answer <json>", `answer an interrupt: JSON such as '"yes"', or @file`);
}

export function answers({ approve, reject, answer }: AnswerFlags): boolean {
  return [approve, reject, answer].some((flag) => flag !== undefined);
}
