import type { Awaitable } from "../waiting.js";
import type { NodeConfig } from "./config.js";
import type { Command, END, Send, START } from "./control.js";

// The types that make a wrong node name or state key fail to compile. None of this runs.

export type OneOrMany<T> = T | readonly T[];
// biome-ignore lint/suspicious/noConfusingVoidType: a node may have no return statement
export type NodeResult<Update> = Awaitable<OneOrMany<Update | Command> | null | undefined | void>;

/** Makes a result with a key outside the state fail to compile. */
export type NoStrayKeys<Result, Update> = [StrayKeys<Awaited<Result>, Update>] extends [never]
  ? unknown
  : { unknownStateKey: StrayKeys<Awaited<Result>, Update> };
type StrayKeys<Result, Update> = Result extends Command | readonly unknown[]
  ? never
  : Result extends object
    ? string extends keyof Result
      ? never
      : Exclude<keyof Result, keyof Update>
    : never;

/** A literal must name a node added so far. A name computed at run time is checked by `compile`. */
export type Known<Name, Nodes extends string> = [Nodes] extends [never]
  ? Name
  : Name extends string
    ? Record<never, never> extends Record<Name, 1>
      ? Name
      : Name extends Nodes | typeof START | typeof END
        ? Name
        : Nodes
    : Name;

export type Paths<Name> = readonly Name[] | Readonly<Record<string, Name>>;
export type Condition<State> = (state: State) => unknown;

/** A node, a router and a `when` of any graph. They are written as methods so that one for a known state fits. */
export type AnyNode =
  | { run(state: object, config: NodeConfig<unknown>): NodeResult<object> }["run"]
  | { invoke(state: never, config: NodeConfig): unknown };
export type AnyRouter = {
  route(state: object, config: NodeConfig<unknown>): Awaitable<OneOrMany<string | boolean | Send>>;
}["route"];
export type AnyCondition = { when(state: object): unknown }["when"];
