import { Annotation, appendItems, lineageOf, mergeEntries, sharedPrefix } from "glassgraph/graph";
import type { Message } from "../messages/message.js";
import { indexOf } from "../messages/reducer.js";
import { memoized } from "../models/history.js";

/** How what the model is shown differs from the transcript, which stays whole. */
export interface View {
  /** Stands for every message before the one with the id `keepFrom`, as long as those have the fingerprint `of`. */
  summary?: { message: Message; keepFrom: string; of: number };
  /** Shorter stand-ins for single messages, by id. Each holds as long as its message has the fingerprint `of`. */
  standIns?: Readonly<Record<string, { message: Message; of: number }>>;
  /** The provider refused the last request as too long. */
  overflowed?: boolean;
  /** The id of the last reply before room was made. Its token count is of a longer view than this. */
  changedAfter?: string;
}

/** The state's `view`. An update sets the keys that it has, and adds to `standIns`. */
export const viewField = Annotation<View>({
  default: () => ({}),
  reducer: (view, { standIns, ...rest }) => ({
    ...view,
    ...rest,
    ...(standIns && { standIns: mergeEntries(view.standIns ?? {}, standIns) }),
  }),
});

/** The state's `sections`. An update sets the sections that it names, and `null` removes one. */
export const sectionsField = Annotation<Record<string, string>, Record<string, string | null>>({
  default: () => ({}),
  reducer: mergeEntries,
});

type Viewed = { messages: readonly Message[]; view?: View };

/** Each thread's latest view. The next one is appended to it, so that no step goes through all that is shown. */
const latest = new WeakMap<object, { view: View; end: number; shown: readonly Message[] }>();

/** The messages as the model is shown them. */
export function viewOf(state: Viewed): readonly Message[] {
  const { messages, view } = state;
  if (!view?.summary && !view?.standIns) return messages;
  let last = latest.get(lineageOf(messages));
  if (last?.view !== view || last.end > messages.length) {
    const end = summarizedUpTo(state);
    const before = indexOf(messages).system.flatMap((index) => (index < end && messages[index]) || []);
    last = { view, end, shown: view.summary && end > 0 ? [...before, view.summary.message] : before };
  }
  const added = messages.slice(last.end).map((message) => shownAs(message, view));
  const shown = added.length > 0 ? appendItems(last.shown, added) : last.shown;
  latest.set(lineageOf(messages), { view, end: messages.length, shown });
  return shown;
}

/** For each summary, the last list that it was found to fit. One that starts the same need not be read again. */
const fitted = new WeakMap<object, readonly Message[]>();

/** How many messages the summary stands for. None, once any of them has been replaced or removed. */
export function summarizedUpTo({ messages, view: { summary } = {} }: Viewed): number {
  const place = summary && indexOf(messages).places.get(summary.keepFrom);
  if (!summary || place === undefined || place >= messages.length) return 0;
  const known = sharedPrefix(fitted.get(summary) ?? [], messages) > place;
  if (!known && fingerprintOf(messages.slice(0, place)) !== summary.of) return 0;
  if (Object.isFrozen(messages)) fitted.set(summary, messages);
  return place;
}

/** A message's stand-in, or else itself. */
export function shownAs(message: Message, { standIns = {} }: View = {}): Message {
  const standIn = Object.hasOwn(standIns, message.id) ? standIns[message.id] : undefined;
  return standIn && standIn.of === fingerprintOf([message]) ? standIn.message : message;
}

/** A number that changes with what these messages say. System messages do not count, since they are always shown. */
export function fingerprintOf(messages: readonly Message[]): number {
  let fingerprint = 0;
  for (const message of messages) {
    if (message.role === "system") continue;
    fingerprint = (Math.imul(fingerprint, 31) + checksumOf(message)) | 0;
  }
  return fingerprint;
}

const checksumOf = memoized((message: Message) => {
  const calls = message.role === "assistant" ? message.tool_calls.map(({ name, args }) => [name, args]) : [];
  return process.getBuiltinModule("node:zlib").crc32(JSON.stringify([message.content, calls]));
});
