import { Annotation, appendItems, InvalidUpdateError, type Lineage, lineageOf } from "glassgraph/graph";
import { haveDistinctIds, type Message, type MessageLike, toMessage } from "./message.js";

/** As the id of a `RemoveMessage`, removes every message before it. */
export const REMOVE_ALL_MESSAGES = "__remove_all__";

/** In an update to `messages`, deletes the message with this id. */
export interface RemoveMessage {
  role: "remove";
  id: string;
}

function buildRemoval({ id }: { id: string }): RemoveMessage {
  return { role: "remove", id };
}

export const RemoveMessage = buildRemoval as typeof buildRemoval & (new (fields: { id: string }) => RemoveMessage);

type Change = Message | RemoveMessage;
export type MessagesUpdate = MessageLike | RemoveMessage | readonly (MessageLike | RemoveMessage)[];

/** Appends messages. One with a known id replaces the old one in place, and a `RemoveMessage` deletes. */
export function messagesStateReducer(current: readonly Message[], update: MessagesUpdate): Message[] {
  // In a field without a default, the first write is the value just as it was written.
  if (!Array.isArray(current) || isPair(current)) return messagesStateReducer(toMessages(current ?? []), update);
  const changes = toChanges(update);
  return areAllNew(changes, current) ? appendItems(current, changes) : rewriteTail(current, changes);
}

function areAllNew(changes: readonly Change[], current: readonly Message[]): changes is Message[] {
  const { places } = indexOf(current);
  for (let index = 0; index < changes.length; index++) {
    const { role, id } = changes[index] as Change;
    if (role === "remove" || (places.get(id) ?? Infinity) < current.length) return false;
  }
  return haveDistinctIds(changes);
}

/** Leaves alone the messages before the first one that changes, so that reordering a turn does not reread the history. */
function rewriteTail(current: readonly Message[], changes: readonly Change[]): Message[] {
  const index = indexOf(current);
  const placeOf = ({ id }: Change) => (id === REMOVE_ALL_MESSAGES ? 0 : (index.places.get(id) ?? Infinity));
  const keep = changes.reduce(
    (first, change) => Math.min(first, placeOf(change)),
    Math.min(index.firstLoose, current.length),
  );
  const lineage = lineageOf(current);
  const next = appendItems(lineage.items.slice(0, keep), rewrite(current.slice(keep), changes));

  // The index moves to the new list, less what it knew of the tail.
  for (const message of lineage.items.slice(keep)) index.places.delete(message?.id);
  indexes.delete(lineage);
  const system = index.system.filter((place) => place < keep);
  indexes.set(lineageOf(next), { places: index.places, system, firstLoose: Infinity, length: keep });
  return next;
}

function rewrite(current: readonly Message[], changes: readonly Change[]): Message[] {
  const messages = new Map(current.map(toMessage).map((message) => [message.id, message]));
  const known = new Set(messages.keys());
  for (const change of changes) {
    if (change.role !== "remove") messages.set(change.id, change);
    else if (change.id === REMOVE_ALL_MESSAGES) messages.clear();
    else if (!messages.delete(change.id) && !known.has(change.id)) {
      throw new InvalidUpdateError(`RemoveMessage names "${change.id}", but no message has that id.`);
    }
  }
  return [...messages.values()];
}

function toChanges(update: MessagesUpdate): Change[] {
  return Array.isArray(update) && !isPair(update) ? update.map(toChange) : [toChange(update)];
}

const toChange = (item: unknown) =>
  Object(item).role === "remove" ? (item as Change) : toMessage(item as MessageLike);

/** Tells `["user", "Hello"]` from a list of two texts. */
const isPair = (list: readonly unknown[]) =>
  list.length === 2 && typeof list[0] === "string" && /^(system|user|human|assistant|ai)$/.test(list[0]);

/** Whole messages from one or many, in any way of writing them. */
export function toMessages(input: MessageLike | readonly MessageLike[]): Message[] {
  return (Array.isArray(input) && !isPair(input) ? input : [input]).map(toMessage);
}

interface MessageIndex {
  /** Each id's place. A place past a list's end belongs to a later version of that list. */
  places: Map<string, number>;
  /** The places of the system messages. */
  system: number[];
  /** The first place that holds something other than a whole message. */
  firstLoose: number;
  length: number;
}

const indexes = new WeakMap<Lineage<unknown>, MessageIndex>();

/** What is known of a sealed list of messages. It grows with the list, so no step reads the whole history. */
export function indexOf(messages: readonly Message[]): MessageIndex {
  const lineage = lineageOf(messages);
  const index: MessageIndex = indexes.get(lineage) ?? {
    places: new Map(),
    system: [],
    firstLoose: Infinity,
    length: 0,
  };
  if (index.length === 0) indexes.set(lineage, index);
  for (; index.length < messages.length; index.length++) {
    const message = lineage.items[index.length] as Message;
    if (toMessage(message) !== message) index.firstLoose = Math.min(index.firstLoose, index.length);
    else if (message.role === "system") index.system.push(index.length);
    index.places.set(message.id, index.length);
  }
  return index;
}

/** A state with one field, `messages`. Spread its `spec` to add others. */
export const MessagesAnnotation = Annotation.Root({
  messages: Annotation<Message[], MessagesUpdate>({
    reducer: messagesStateReducer,
    default: () => [],
    parse: toChanges,
  }),
});
