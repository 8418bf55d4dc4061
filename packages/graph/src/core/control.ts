import { checkOptions } from "../names.js";

/** Where a run enters the graph. */
export const START = "__start__";
/** Where a branch leaves the graph. */
export const END = "__end__";

/** Runs `node` in the next step with `args` as its input, in place of the state. */
export class Send<Node extends string = string, Args = unknown> {
  constructor(
    readonly node: Node,
    readonly args: Args,
  ) {}
}

/** In an update, replaces a field's value without calling its reducer. */
export class Overwrite<Value = unknown> {
  readonly parsed: boolean;

  /** With `parsed`, the value is one that this field has held, so it does not go through `parse` again. */
  constructor(
    readonly value: Value,
    { parsed = false } = {},
  ) {
    this.parsed = parsed;
  }
}

export interface CommandOptions<Update = unknown> {
  update?: Update;
  /** Nodes to run next, besides those that the edges lead to. */
  goto?: string | Send | readonly (string | Send)[];
  /** As input: the answer to the pending interrupt, or `{ [id]: answer }` for several. */
  resume?: unknown;
  /** `Command.PARENT` leaves this subgraph and applies the command to the graph around it. */
  graph?: typeof Command.PARENT;
}

/** From a node or tool: an update and where to go. As input: how to go on with a thread. */
export class Command<Update = unknown> {
  static readonly PARENT = "__parent__";

  readonly update?: Update;
  readonly goto: readonly (string | Send)[];
  readonly resume?: unknown;
  readonly graph?: typeof Command.PARENT;

  constructor(options: CommandOptions<Update>) {
    checkOptions("Command", options, ["update", "goto", "resume", "graph"]);
    this.update = options.update;
    this.goto = options.goto == null ? [] : [options.goto].flat();
    this.resume = options.resume;
    this.graph = options.graph;
  }
}
