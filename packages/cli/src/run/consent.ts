import { createInterface } from "node:readline";
import type { Tool } from "glassgraph/agent";
import { equal, type Interrupt } from "glassgraph/graph";
import type { ApprovalResponse, Decision } from "glassgraph/middleware";
import { print, write } from "../terminal.js";
import { printRequest, type Request, rejection, requestsOf } from "./approvals.js";

const NOT_APPROVED =
  "This call did not run: it was approved before the run was stopped or forked, and that no longer holds. Make the call again to ask anew.";

/** What the person at this process has agreed to. A journal may come from anyone, so its approvals do not count. */
export class Consent {
  private readonly granted: Pick<Request, "name" | "args">[] = [];
  private readonly alwaysAsked = new Set<string>();
  private lines?: AsyncIterator<string>;

  constructor(
    /** Whether every call is approved without asking. */
    private all: boolean,
    private readonly canAsk: boolean,
    /** Fires at Ctrl-C. */
    readonly signal: AbortSignal,
  ) {}

  /** Exempts a tool from a blanket approval. */
  alwaysAsk(name: string): void {
    this.alwaysAsked.add(name);
  }

  /** The answer to a pause for approval, or undefined if nobody is there to give it. */
  async decide(pause: Interrupt): Promise<ApprovalResponse | undefined> {
    const decisions: Decision[] = [];
    for (const request of requestsOf(pause)) {
      const decision = this.covers(request.name) ? { type: "approve" as const } : await this.ask(request);
      if (!decision) return undefined;
      decisions.push(decision);
    }
    if (decisions.length === 0) return undefined;
    this.note(pause, { decisions });
    return { decisions };
  }

  /** Keeps in mind the calls that an answer approves. */
  note(pause: Pick<Interrupt, "value">, answer: unknown): void {
    for (const [index, request] of requestsOf(pause).entries()) {
      const decision: Decision | undefined = Object(answer).decisions?.[index];
      if (decision?.type === "approve") this.granted.push(request);
      if (decision?.type === "edit") this.granted.push(Object(decision.editedAction));
    }
  }

  /** `tool`, which now runs once for each approval of exactly those arguments. */
  guard(tool: Tool): Tool {
    const run: Tool["run"] = (args, runtime) => {
      const index = this.granted.findIndex((call) => call.name === tool.name && equal(call.args, args));
      if (index >= 0) this.granted.splice(index, 1);
      else if (!this.covers(tool.name)) throw new Error(NOT_APPROVED);
      return tool.run(args, runtime);
    };
    return { ...tool, run };
  }

  private covers(name: string): boolean {
    return this.all && !this.alwaysAsked.has(name);
  }

  private async ask(request: Request): Promise<Decision | undefined> {
    if (!this.canAsk) return undefined;
    await printRequest(request);
    for (;;) {
      write("Allow it? [y]es, [n]o (a reason may follow), or [a]ll from now on: ", "bold");
      const line = await this.readLine();
      if (line === undefined) return void print();
      if (/^(a|all)$/i.test(line)) this.all = true;
      if (/^(y|yes|a|all)$/i.test(line)) return { type: "approve" };
      const refusal = /^no?(?:$|[\s,.:]+(.*))/i.exec(line);
      if (refusal) return rejection(refusal[1]);
    }
  }

  /** The terminal keeps its own line editing, so Ctrl-C stays a signal. That and Ctrl-D give undefined. */
  private async readLine(): Promise<string | undefined> {
    const { signal } = this;
    this.lines ??= createInterface({ input: process.stdin, terminal: false, signal })[Symbol.asyncIterator]();
    const { done, value } = await this.lines.next();
    return done ? undefined : value.trim();
  }
}
