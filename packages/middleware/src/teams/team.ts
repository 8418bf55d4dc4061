import {
  type Fragment,
  inboxMiddleware,
  type Loop,
  type Message,
  type Tool,
  ToolNode,
  textOf,
  tool,
} from "glassgraph/agent";
import {
  type CompiledStateGraph,
  type CompileOptions,
  checkOptions,
  currentTask,
  ejectable,
  InvalidGraphError,
  InvalidOptionError,
  type RunnableGraph,
} from "glassgraph/graph";
import { collectMiddleware } from "../collect/collect.js";
import { assembleAgent } from "../deep/assemble.js";
import { declarationsOf } from "../deep/guests.js";
import { lacking, withFragments } from "../fragments.js";
import { compileSubagent } from "../subagents/child.js";
import { delegate } from "../subagents/delegate.js";
import { checkChildName } from "../subagents/spec.js";
import { nodeName } from "../subagents/subagents.js";
import { type Agent, converse } from "../workspace/agents.js";
import { type AgentSource, resolveAgent, withoutFiles } from "./participant.js";

export interface TeamMember {
  /** What the lead calls it, and the name of its node. */
  name: string;
  role: string;
  /** What it looks after, beyond what its role says. */
  focus?: string;
  agent: AgentSource;
}

export interface TeamOptions extends Pick<CompileOptions, "checkpointer" | "store"> {
  name: string;
  lead: AgentSource;
  members: readonly TeamMember[];
  threadId?: string;
}

/** A lead's loop with one more node for each member. It is an agent like any other, so it can be a member too. */
export function createTeam(options: TeamOptions): Agent {
  checkOptions("createTeam", options, ["name", "lead", "members", "checkpointer", "store", "threadId"]);
  const { name, members, threadId } = options;
  if (typeof name !== "string" || !name.trim()) throw new InvalidOptionError("A team needs a name.");
  const { recipe } = resolveAgent(`The lead of "${name}"`, options.lead);
  if (!recipe) throw new InvalidOptionError(`The lead of "${name}" must come from createAgent or createDeepAgent.`);
  if (recipe.fragments.some((fragment) => fragment.name === "team")) {
    throw new InvalidOptionError(`The lead of "${name}" is a team itself. To nest teams, make it a member.`);
  }
  const { checkpointer = recipe.checkpointer, store = recipe.store } = options;
  const missing = lacking(recipe.fragments, [inboxMiddleware(), collectMiddleware()]);
  const fragments = [...missing, ...recipe.fragments, teamMiddleware({ name, members })];
  return converse({ ...recipe, name, checkpointer, store, fragments }, threadId) as Agent;
}

/** Checks a member's description. */
export function teamMember(member: TeamMember): TeamMember {
  checkOptions("teamMember", member, ["name", "role", "focus", "agent"]);
  const { name, role, focus = "" } = member;
  checkChildName(name, "member");
  if (typeof role !== "string" || !role.trim() || typeof focus !== "string") {
    throw new InvalidOptionError(
      `The member "${name}" needs a role, which is how the lead chooses it. A focus is text.`,
    );
  }
  return member;
}

/** Lets an agent hand work to `members` with the tool `delegate`, through one node for each. */
export function teamMiddleware({ name: team, members }: Pick<TeamOptions, "name" | "members">): Fragment {
  const names = namesOf(team, members);
  const seats = members.map((member) => ({ member, ...resolveAgent(`The member "${member.name}"`, member.agent) }));
  const roster = members.map((member) => `- ${member.name}: ${jobOf(member)}`).join("\n");
  return {
    name: "team",
    tools: [delegateTool(names)],
    ...declarationsOf(seats.map(({ graph }) => graph)),
    prompt: `## Your team
You lead the team "${team}". Hand work to a member with delegate; calls to different members in one reply run in parallel. A member remembers what you told it before, but sees nothing else of this conversation or of the others' work, so pass on what it needs. Check what comes back, and give the user one account of it.
${roster}`,
    dispatch: { delegate: { by: "member", nodes: Object.fromEntries(names.map((name) => [name, nodeName(name)])) } },
    wire(graph, loop) {
      for (const seat of seats) {
        const child = compileMember(team, seat, loop);
        graph.addNode(nodeName(seat.member.name), memberNode(child), { subgraphs: [child] });
      }
    },
  };
}

/** The node that runs the `delegate` calls which name `member`. Compile it with `checkpointer: true` to give it a memory. */
export const memberNode = ejectable(function memberNode(graph: RunnableGraph): ToolNode {
  const member = graph as CompiledStateGraph;
  const run: Delegation = ({ message }, runtime) => {
    const recap = currentTask()?.durable ? [] : recapFor(member.name, Object(runtime.state).messages);
    return delegate(member, [...recap, message].join("\n\n"), withoutFiles(runtime));
  };
  return new ToolNode([delegateTool([String(member.name)], run)], {
    only: ({ name, args }) => name === "delegate" && args.member === member.name,
  });
});

/** Without a checkpointer a member keeps nothing, so it is reminded of what it and the lead have said to each other. */
function recapFor(member: string | undefined, messages: readonly Message[]): string[] {
  const replies = new Map(
    messages.flatMap((item) => (item.role === "tool" ? [[item.tool_call_id, item.content]] : [])),
  );
  return messages
    .flatMap((item) => (item.role === "assistant" ? item.tool_calls : []))
    .filter(({ id, name, args }) => name === "delegate" && args.member === member && replies.has(id))
    .map(
      ({ id, args }) => `[Earlier, the lead wrote: ${args.message}]\n[You replied: ${textOf(replies.get(id) ?? "")}]`,
    );
}

type Seat = ReturnType<typeof resolveAgent> & { member: TeamMember };

/** The member's graph, told of its role and bound by the lead's approvals and budget. */
function compileMember(team: string, { member, graph, recipe }: Seat, lead: Loop): CompiledStateGraph {
  const briefing: Fragment = {
    name: "briefing",
    prompt: `## Your role
You are ${member.name} in the team "${team}": ${jobOf(member)}
Your messages come from the team's lead, who sees only your last reply to each. Put the outcome there, and any question or decision that is not yours to settle.`,
  };
  const runnable = recipe
    ? assembleAgent({ ...recipe, fragments: withFragments(recipe.fragments, [briefing]) })
    : graph;
  const remembering = (runnable as CompiledStateGraph).with({ checkpointer: true });
  return compileSubagent({ name: member.name, description: member.role, runnable: remembering }, lead);
}

type Delegation = Tool<{ message: string }>["run"];

const noNode: Delegation = () => Promise.reject(new InvalidGraphError("No node runs this member."));

/** The `delegate` tool as the lead is offered it. The calls themselves are run by one `memberNode` each. */
export const delegateTool = ejectable(function delegateTool(names: readonly string[], run: Delegation = noNode): Tool {
  return tool(run, {
    name: "delegate",
    description: "Send a member of your team a task or a follow-up, and get back its reply.",
    delegates: true,
    schema: {
      type: "object",
      properties: {
        member: { type: "string", enum: names },
        message: { type: "string", pattern: "\\S", description: "The goal, the facts it needs, and what to report" },
      },
      required: ["member", "message"],
      additionalProperties: false,
    },
  });
});

function namesOf(team: string, members: readonly TeamMember[]): string[] {
  if (!Array.isArray(members) || members.length === 0) {
    throw new InvalidOptionError(`The team "${team}" needs a list of members: [teamMember({ name, role, agent })].`);
  }
  const names = members.map((member) => teamMember(member).name);
  const twice = names.find((name, index) => names.indexOf(name) !== index);
  if (twice !== undefined) throw new InvalidOptionError(`Two members are named "${twice}". Rename one.`);
  return names;
}

const jobOf = ({ role, focus }: TeamMember) => (focus ? `${role} (focus: ${focus})` : role);
