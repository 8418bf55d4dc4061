import { Annotation, MemorySaver, START, StateGraph } from "glassgraph";

export const listField = () => Annotation({ reducer: (list, more) => [...list, ...more], default: () => [] });

export const Log = Annotation.Root({ log: listField(), value: Annotation() });

/** A node that appends `item` to the log. */
export const logs = (item) => () => ({ log: [item] });

/** A builder with these nodes, one after another. */
export function chain(nodes, state = Log) {
  const builder = new StateGraph(state);
  let last = START;
  for (const [name, node] of Object.entries(nodes)) {
    builder.addNode(name, node).addEdge(last, name);
    last = name;
  }
  return builder;
}

/** A builder with these nodes, all in the first step. */
export function fan(nodes, state = Log) {
  const builder = new StateGraph(state);
  for (const [name, node] of Object.entries(nodes)) builder.addNode(name, node).addEdge(START, name);
  return builder;
}

export const saved = (builder, options = {}) => builder.compile({ checkpointer: new MemorySaver(), ...options });
