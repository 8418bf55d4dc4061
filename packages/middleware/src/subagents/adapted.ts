import { CompiledStateGraph, type CompileOptions, type RunConfig } from "glassgraph/graph";

type Input = Parameters<CompiledStateGraph["invoke"]>[0];
type Caller = Parameters<CompiledStateGraph["runAsNode"]>[0];

/** A graph whose runs are given more than their caller knows of. A worker that runs it later need know nothing either. */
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

  override stream<const Config extends RunConfig>(input: Input, config?: Config) {
    const [given, own] = this.adapt(input, config ?? {});
    return this.graph.stream(given, own as Config);
  }

  override runAsNode(caller: Caller, state: unknown, config: RunConfig = {}) {
    return this.graph.runAsNode(caller, ...this.adapt(state as Input, config));
  }
}
