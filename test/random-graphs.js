// Seeded random graphs, built with whichever library is passed in.

/** A seeded source of numbers in [0, 1). */
export function randomFrom(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state ^ (state >>> 15), 0x2c1b3c6d) + 0x9e3779b9) >>> 0;
    return (Math.imul(state ^ (state >>> 13), 0x85ebca6b) >>> 0) / 2 ** 32;
  };
}

/** Describes a graph with edges, joins, routers, Sends, gotos, loops, deferred nodes and places to pause. */
export function describeGraph(seed) {
  const random = randomFrom(seed);
  const names = Array.from({ length: 3 + Math.floor(random() * 5) }, (_, index) => `n${index}`);
  const among = (list) => list[Math.floor(random() * list.length)];
  const nodes = names.map((name, index) => {
    const [earlier, later] = [names.slice(0, index), names.slice(index + 1)];
    const from = [...new Set([among(earlier), among(earlier)])].filter(Boolean);
    const exit = among(["none", "none", "route", "send", "goto", "loop"]);
    return {
      name,
      from: random() < 0.2 ? [] : from,
      joins: random() < 0.5,
      defer: random() < 0.1,
      pauses: random() < 0.35 ? 1 + Math.floor(random() * 2) : 0,
      exit: exit === "loop" || later.length > 0 ? exit : "none",
      targets: exit === "loop" ? [among([...earlier, name])] : [among(later), among(later)],
    };
  });
  return nodes;
}

/** `before(name)` is called at the top of each node, and may throw. With `pausing`, nodes call `interrupt`. */
export function buildGraph(library, nodes, { pausing = false, before = () => {} } = {}) {
  const { Annotation, Command, END, interrupt, Send, START, StateGraph } = library;
  const builder = new StateGraph(
    Annotation.Root({
      log: Annotation({ reducer: (log, more) => [...log, ...more], default: () => [] }),
      seen: Annotation({ reducer: (seen, more) => ({ ...seen, ...more }), default: () => ({}) }),
    }),
  );
  for (const { name, defer, pauses, exit, targets } of nodes) {
    const node = async ({ log, sent = "" }) => {
      before(name);
      const answers = Array.from({ length: pauses }, (_, n) =>
        pausing ? interrupt(`${name}${sent}?${n}`) : `${name}${sent}?${n}!`,
      );
      const update = { log: [`${name}${sent}@${log.length}${answers}`], seen: { [name]: log.length } };
      return exit === "goto" ? new Command({ update, goto: targets[log.length % 2] }) : update;
    };
    builder.addNode(name, node, { defer, ends: exit === "goto" ? targets : undefined });
  }
  for (const { name, from, joins, exit, targets } of nodes) {
    if (from.length === 0) builder.addEdge(START, name);
    else if (joins && from.length > 1) builder.addEdge(from, name);
    else for (const source of from) builder.addEdge(source, name);
    const routers = {
      route: ({ log }) => [...targets, END][log.length % 3],
      send: ({ log }) => targets.map((target, index) => new Send(target, { log, sent: `#${index}` })),
      loop: ({ log }) => (log.length < 8 ? targets[0] : END),
    };
    if (routers[exit]) builder.addConditionalEdges(name, routers[exit], [...targets, END]);
  }
  return builder;
}

/** Runs a pausing graph to its end, answering one question at a time, the last first. */
export async function runThroughPauses({ Command }, invoke, input) {
  let result = await invoke(input);
  while (result.__interrupt__) {
    const { id, value } = result.__interrupt__.at(-1);
    result = await invoke(new Command({ resume: { [id]: `${value}!` } }));
  }
  return result;
}
