import { CompiledStateGraph, type CompileOptions, type RunConfig } from "glassgraph/graph";

type Input = Parameters<CompiledStateGraph["invoke"]>[0];

/** A graph whose `invoke` is given more than its caller knows of. A worker that runs it later need know nothing either. */
export class AdaptedGraph extends CompiledStateGraph {
  constructor(
    private readonly graph: CompiledStateGraph,
    private readonly adapt: (input: Input, config: RunConfig) => [Input, RunConfig],
  ) {
    super(graph.builder, graph.topology, graph.options);
  }

  override with(options: CompileOptions): CompiledStateGraph {
    return new AdaptedGraph(this.graph.with(options), this.adapt);
  }

  override invoke(input: Input, config: RunConfig = {}) {
    return this.graph.invoke(...this.adapt(input, config));
  }
}
