export {
  Annotation,
  type AnnotationRoot,
  type Field,
  type Spec,
  type StateOf,
  type StateSchema,
  specOf,
  type UpdateOf,
} from "./core/annotation.js";
export { type NodeOptions, StateGraph } from "./core/builder.js";
export type { AnyCondition, AnyNode, AnyRouter } from "./core/builder-types.js";
export { CompiledStateGraph, type CompileOptions, type RunnableGraph, type RunResult } from "./core/compiled.js";
export { type Configurable, type NodeConfig, type RunConfig, userOf } from "./core/config.js";
export { Command, END, Overwrite, Send, START } from "./core/control.js";
export { GraphInterrupt, isControlFlow } from "./core/control-flow.js";
export { type Agenda, planStep, type Route } from "./core/plan.js";
export { detached } from "./core/scope.js";
export { checkUser } from "./core/session.js";
export { handOut } from "./core/state.js";
export type { Place, Topology } from "./core/topology.js";
export { type AbandonedEffect, abandonedEffects, effectsAfter } from "./effects/abandoned.js";
export { currentTask, type TaskInfo } from "./effects/current-task.js";
export { type EffectSpec, eagerEffect, effect, type TaskFunction, task } from "./effects/effect.js";
export { readInbox } from "./effects/inbox.js";
export { type Interrupt, interrupt, matchAnswers } from "./effects/interrupt.js";
export type { RetryPolicy } from "./effects/retry.js";
export * from "./errors.js";
export { drawMermaid } from "./inspect/mermaid.js";
export { ejectable, listOf, noteOrigin, type Origin, originOf } from "./inspect/origin.js";
export type { DrawableGraph, Shape, ShapeEdge, ShapeNode } from "./inspect/shape.js";
export { type Span, setTracer, type Tracer } from "./inspect/trace.js";
export type { InboxItem, Lease, SaverDriver, ThreadInfo } from "./journal/driver.js";
export {
  type CheckpointEntry,
  type Entry,
  type Failure,
  FORMAT_VERSION,
  type Pause,
  type Task,
} from "./journal/entries.js";
export { ancestry } from "./journal/excerpt.js";
export { toFailure } from "./journal/failure.js";
export { type Checkpoint, type Effect, Journal, type TaskRecord } from "./journal/journal.js";
export { MemorySaver } from "./journal/memory.js";
export { unpackRoutes } from "./journal/packed-routes.js";
export { type PruneOptions, Saver, type SaverOptions, type ThreadExport } from "./journal/saver.js";
export type { JournalWriter } from "./journal/writer.js";
export { checkCount, checkOptions, isStorableName, suggest } from "./names.js";
export { optionalPeer } from "./peer.js";
export type { Divergence } from "./replay/divergence.js";
export type { ReplayResult } from "./replay/replay.js";
export { describeIssues, isSchema, type Schema, validate } from "./schema.js";
export { InMemoryStore } from "./store/memory.js";
export { BaseStore, type Item, type StoreDriver, type StoreRow } from "./store/store.js";
export type { MessageMetadata, StreamedMessage, TaskEvent, ToolEvent } from "./streams/chunks.js";
export type { StreamMode } from "./streams/queue.js";
export { effectsAtFailure, resumedInput, stateAtFailure } from "./subgraphs/subgraph.js";
export { type ForkOptions, rootOf } from "./threads/branch.js";
export type { CheckpointConfig, StateSnapshot, TaskSnapshot } from "./threads/snapshot.js";
export { decode as decodeValue, encode as encodeValue } from "./values/codec.js";
export { equal } from "./values/compare.js";
export { appendItems, type Lineage, lineageOf, mergeEntries, sharedPrefix } from "./values/grow.js";
export { changed, formatPath, isRecord } from "./values/path.js";
export { seal, VALUE_LIMITS } from "./values/seal.js";
export { type Awaitable, andThen, isThenable, sleep, unlessAborted } from "./waiting.js";
