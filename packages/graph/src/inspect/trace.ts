/** A stretch of work that a tracer may time. */
export type Span =
  | { kind: "run"; name?: string; threadId?: string; namespace: readonly string[] }
  | { kind: "node"; name: string; step: number }
  /** An effect that really runs. `effect` is its kind, such as `"model"` or `"tool"`. */
  | { kind: "effect"; effect: string; name: string; key?: string; input: unknown };

/** Runs `work`, and returns or throws exactly what it does. */
export type Tracer = <T>(span: Span, work: () => T) => T;

/** The process's tracer. Callers test it first, so that tracing costs nothing while it is off. */
export let tracer: Tracer | undefined;

export function setTracer(next: Tracer | undefined): void {
  tracer = next;
}
