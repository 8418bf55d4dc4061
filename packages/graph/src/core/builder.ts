import { checkRetryPolicy, type RetryPolicy } from "../effects/retry.js";
import { InvalidGraphError } from "../errors.js";
import { checkOptions } from "../names.js";
import { isSchema } from "../schema.js";
import type { Awaitable } from "../waiting.js";
import { type Field, isStateSchema, type StateOf, type StateSchema, specOf, type UpdateOf } from "./annotation.js";
import type { Condition, Known, NodeResult, NoStrayKeys, OneOrMany, Paths } from "./builder-types.js";
import { CompiledStateGraph, type CompileOptions, type RunnableGraph } from "./compiled.js";
import type { NodeConfig } from "./config.js";
import { END, type Send, START } from "./control.js";
import {
  type Action,
  checkTopology,
  onwardRoutes,
  type Place,
  placeOf,
  type Topology,
  type Wiring,
} from "./topology.js";

export interface NodeOptions {
  /** The nodes that this node's `Command`s may go to. */
  ends?: readonly string[];
  /** Waits until all other work has ended. A `Send` to it does not wait. */
  defer?: boolean;
  retryPolicy?: RetryPolicy;
  /** Shows the node these fields only, and adds to the state those that it lacks. */
  input?: StateSchema;
  /** The graphs that the node invokes, for drawing and for `updateState` inside them. */
  subgraphs?: readonly RunnableGraph[];
}

export interface GraphSchemas<Input, Output, Context> {
  input?: Input;
  output?: Output;
  contextSchema?: Context;
  /** Another name for `contextSchema`. */
  context?: Context;
}

/** Collects a graph's nodes and edges. `compile` checks them and gives a graph that runs. */
export class StateGraph<
  S extends StateSchema = StateSchema,
  Nodes extends string = never,
  Input extends StateSchema = S,
  Output extends StateSchema = S,
  Context extends StateSchema = never,
> {
  private readonly fields = new Map<string, Field>();
  private readonly nodes = new Map<string, Omit<Place, keyof Wiring>>();
  private readonly wiring = new Map<string, Wiring>();
  private readonly schemas: GraphSchemas<Input, Output, Context>;

  constructor(
    state: S | (({ state: S } | { stateSchema: S }) & GraphSchemas<Input, Output, Context>),
    more: Context | GraphSchemas<Input, Output, Context> = {},
  ) {
    const given = {
      ...(isStateSchema(state) ? { state } : state),
      ...(isStateSchema(more) ? { contextSchema: more } : more),
    } as { state?: S; stateSchema?: S } & GraphSchemas<Input, Output, Context>;
    checkOptions("StateGraph", given, ["state", "stateSchema", "input", "output", "contextSchema", "context"]);
    this.schemas = { contextSchema: given.context, ...given };
    this.addFields((given.state ?? given.stateSchema) as S);
    for (const schema of [this.schemas.input, this.schemas.output]) if (schema) this.addFields(schema);
    for (const name of [START, END]) this.nodes.set(name, { name, ends: [], subgraphs: [] });
  }

  /** Adds a node: a function of the state, an object with such an `invoke`, or a compiled graph. */
  addNode<Name extends string, Result extends NodeResult<UpdateOf<S>>, Given = StateOf<S>>(
    name: Name,
    action:
      | (((state: Given, config: NodeConfig<StateOf<Context>>) => Result) & NoStrayKeys<Result, UpdateOf<S>>)
      | { invoke(state: never, config: NodeConfig): unknown }
      | RunnableGraph,
    options: NodeOptions = {},
  ): StateGraph<S, Nodes | Name, Input, Output, Context> {
    checkOptions("addNode", options, ["ends", "defer", "retryPolicy", "input", "subgraphs"]);
    const { ends = [], defer, retryPolicy, input } = options;
    if (retryPolicy) checkRetryPolicy(retryPolicy);
    const subgraphs = action instanceof CompiledStateGraph ? [action] : (options.subgraphs ?? []);
    const inputKeys = input && this.addFields(input);
    return this.addPlace({
      name,
      action: toAction(name, action),
      given: action,
      pure: Reflect.get(action, "pure") === true,
      ends,
      defer,
      retryPolicy,
      inputKeys,
      subgraphs,
    });
  }

  /** Adds a named place that only routes. It takes no step, and its routers see all of a step's writes. */
  addJunction<Name extends string>(
    name: Name,
    options: Pick<NodeOptions, "defer"> = {},
  ): StateGraph<S, Nodes | Name, Input, Output, Context> {
    checkOptions("addJunction", options, ["defer"]);
    return this.addPlace({ name, defer: options.defer, ends: [], subgraphs: [] });
  }

  /** Runs `to` after `from`. Given several sources, `to` waits for them all. */
  addEdge<From extends string, To extends string>(from: OneOrMany<Known<From, Nodes>>, to: Known<To, Nodes>): this {
    const sources = [...new Set<string>(typeof from === "string" ? [from] : from)].sort();
    if (sources.length === 0 || sources.includes(END) || to === START) {
      throw new InvalidGraphError("An edge needs a source, and cannot leave END or enter START.");
    }
    for (const source of sources) this.wire(source).edges.push(sources.length > 1 ? { to, join: sources } : { to });
    return this;
  }

  /** After `from`, goes where `route` says: a name, a `Send`, a key of `paths`, or a list of them. */
  addConditionalEdges<From extends string, To extends string = never>(
    from: Known<From, Nodes>,
    route: (state: StateOf<S>, config: NodeConfig<StateOf<Context>>) => Awaitable<OneOrMany<string | boolean | Send>>,
    paths?: Paths<Known<To, Nodes>>,
  ): this {
    if (typeof route !== "function") throw new InvalidGraphError(`The router after "${from}" must be a function.`);
    const pairs = Array.isArray(paths) ? paths.map((name) => [name, name] as const) : paths && Object.entries(paths);
    this.wire(from).routers.push({ route: route as never, paths: pairs && new Map(pairs) });
    return this;
  }

  /**
   * Sends every arrival at `target` through `node` first, whenever `when` holds. Insertions chain
   * in the order made. If `node` returns a `goto`, the arrival goes there and not on to `target`.
   */
  insertBefore<Target extends string, Name extends string>(
    target: Known<Target, Nodes>,
    node: Known<Name, Nodes>,
    options: { when?: Condition<StateOf<S>> | "mail" } = {},
  ): this {
    checkOptions("insertBefore", options, ["when"]);
    if (target === START) throw new InvalidGraphError("Nothing runs before START. Use insertAfter(START, node).");
    this.wire(target).before.push({ node, when: options.when });
    return this;
  }

  /** Runs `node` after `source`, whenever `when` holds, and only then follows the edges of `source`. */
  insertAfter<Source extends string, Name extends string>(
    source: Known<Source, Nodes>,
    node: Known<Name, Nodes>,
    options: { when?: Condition<StateOf<S>> } = {},
  ): this {
    checkOptions("insertAfter", options, ["when"]);
    if (source === END) throw new InvalidGraphError("Nothing runs after END. Use insertBefore(END, node).");
    this.wire(source).after.push({ node, when: options.when });
    return this;
  }

  /** Checks the graph and gives a runnable copy. The builder can be changed and compiled again. */
  compile(
    options: CompileOptions = {},
  ): CompiledStateGraph<StateOf<S>, UpdateOf<Input>, StateOf<Output>, StateOf<Context>, this> {
    const places = new Map<string, Place>();
    for (const [name, node] of this.nodes) {
      const { edges, routers, before, after } = this.wire(name);
      places.set(name, { ...node, edges: [...edges], routers: [...routers], before: [...before], after: [...after] });
    }
    for (const name of this.wiring.keys()) placeOf({ places }, name, "An edge or insertion names");
    const { input, output, contextSchema } = this.schemas;
    const topology: Topology = {
      fields: new Map(this.fields),
      inputKeys: input && Object.keys(specOf(input)),
      inputSchema: isSchema(input) ? input : undefined,
      outputKeys: output && Object.keys(specOf(output)),
      contextSchema: isSchema(contextSchema) ? contextSchema : undefined,
      places,
      onward: onwardRoutes(places),
    };
    checkTopology(topology);
    return new CompiledStateGraph(this, topology, options);
  }

  private addFields(schema: StateSchema): string[] {
    const spec = specOf(schema);
    for (const [key, field] of Object.entries(spec)) if (!this.fields.has(key)) this.fields.set(key, field);
    return Object.keys(spec);
  }

  private addPlace<Grown>(place: Omit<Place, keyof Wiring>): Grown {
    const { name } = place;
    if (typeof name !== "string" || !/^[^|:]+$/.test(name) || name.startsWith("__")) {
      throw new InvalidGraphError(`"${name}" cannot name a node. Use text without "|", ":" or a leading "__".`);
    }
    if (this.nodes.has(name)) throw new InvalidGraphError(`The graph already has a node "${name}".`);
    this.nodes.set(name, place);
    return this as this & Grown;
  }

  private wire(name: string): Wiring {
    const wiring = this.wiring.get(name) ?? { edges: [], routers: [], before: [], after: [] };
    this.wiring.set(name, wiring);
    return wiring;
  }
}

function toAction(name: string, action: unknown): Action {
  if (typeof action === "function" || action instanceof CompiledStateGraph) return action as Action;
  const object = Object(action);
  // A proxy may answer to any name, so it is first asked whether it has this one.
  const invoke: unknown = ("eagerInvoke" in object && object.eagerInvoke) || object.invoke;
  if (typeof invoke === "function") return invoke.bind(action);
  throw new InvalidGraphError(`The node "${name}" must be a function, a compiled graph or an object with invoke().`);
}
