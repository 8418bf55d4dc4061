export {
  Annotation,
  type AnnotationRoot,
  type Field,
  type Spec,
  type StateOf,
  type StateSchema,
  specOf,
  type UpdateOf,
} from "./annotation.js";
export { type AnyCondition, type AnyNode, type AnyRouter, type NodeOptions, StateGraph } from "./builder.js";
export { CompiledStateGraph, type CompileOptions, type RunnableGraph, type RunResult } from "./compiled.js";
export { type Configurable, type NodeConfig, type RunConfig, userOf } from "./config.js";
export { Command, END, Overwrite, Send, START } from "./control.js";
export { type DrawableGraph, drawMermaid, type Shape, type ShapeEdge, type ShapeNode } from "./drawing.js";
export * from "./errors.js";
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
export { type Checkpoint, type Effect, Journal, type TaskRecord } from "./journal/journal.js";
export { MemorySaver } from "./journal/memory.js";
export { type PruneOptions, Saver, type SaverOptions, type ThreadExport, unlessAborted } from "./journal/saver.js";
export type { JournalWriter } from "./journal/writer.js";
export { checkCount, checkOptions, suggest } from "./names.js";
export { ejectable, listOf, noteOrigin, type Origin, originOf } from "./origin.js";
export { optionalPeer } from "./peer.js";
export { type Agenda, planStep, type Route } from "./plan.js";
export type { Divergence } from "./replay/divergence.js";
export { type ForkOptions, rootOf } from "./replay/fork.js";
export type { ReplayResult } from "./replay/replay.js";
export { type EffectSpec, effect, type TaskFunction, task } from "./run/effect.js";
export { type Interrupt, interrupt, matchAnswers } from "./run/interrupt.js";
export { type AbandonedEffect, abandonedEffects, readInbox } from "./run/leftovers.js";
export { unpackRoutes } from "./run/position.js";
export type { RetryPolicy } from "./run/retry.js";
export { currentTask, detached, GraphInterrupt, isControlFlow, type TaskInfo, toFailure } from "./run/scope.js";
export { checkUser } from "./run/session.js";
export { resumedInput, stateAtFailure } from "./run/subgraph.js";
export { describeIssues, isSchema, type Schema, validate } from "./schema.js";
export type { CheckpointConfig, StateSnapshot, TaskSnapshot } from "./snapshot.js";
export { handOut } from "./state.js";
export { InMemoryStore } from "./store/memory.js";
export { BaseStore, type Item, type StoreDriver, type StoreRow } from "./store/store.js";
export type { StreamMode } from "./stream.js";
export type { MessageMetadata, StreamedMessage, TaskEvent, ToolEvent } from "./stream-types.js";
export type { Place, Topology } from "./topology.js";
export { type Span, setTracer, type Tracer } from "./trace.js";
export { decode as decodeValue, encode as encodeValue } from "./values/codec.js";
export { equal, firstDifference } from "./values/compare.js";
export { appendItems, type Lineage, lineageOf, mergeEntries, sharedPrefix } from "./values/grow.js";
export { changed, isRecord } from "./values/path.js";
export { seal, VALUE_LIMITS } from "./values/seal.js";
