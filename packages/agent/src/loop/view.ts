import { Annotation, appendItems, lineageOf, mergeEntries } from "glassgraph/graph";
import type { Message } from "../messages/message.js";
import { indexOf } from "../messages/reducer.js";

/** How what the model is shown differs from the transcript, which stays whole. */
export interface View {
  /** Stands for every message before the one with the id `keepFrom`. */
  summary?: { message: Message; keepFrom: string };
  /** Shorter stand-ins for single messages, by id. */
  standIns?: Readonly<Record<string, Message>>;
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

/** Each thread's latest view. The next one is appended to it, so that no step goes through all that is shown. */
const latest = new WeakMap<object, { view: View; start: number; end: number; shown: readonly Message[] }>();

/** The messages as the model is shown them. */
export function viewOf({ messages, view }: { messages: readonly Message[]; view?: View }): readonly Message[] {
  if (!view?.summary && !view?.standIns) return messages;
  const { places, system } = indexOf(messages);
  const place = view.summary && places.get(view.summary.keepFrom);
  const start = place !== undefined && place < messages.length ? place : 0;
  let last = latest.get(lineageOf(messages));
  if (last?.view !== view || last.start !== start || last.end > messages.length) {
    const before = system.filter((index) => index < start).flatMap((index) => messages[index] ?? []);
    last = { view, start, end: start, shown: view.summary && start > 0 ? [...before, view.summary.message] : before };
  }
  const added = messages.slice(last.end).map((message) => shownAs(message, view));
  const shown = added.length > 0 ? appendItems(last.shown, added) : last.shown;
  latest.set(lineageOf(messages), { view, start, end: messages.length, shown });
  return shown;
}

/** A message's stand-in, or else itself. */
export function shownAs(message: Message, { standIns = {} }: View = {}): Message {
  return (Object.hasOwn(standIns, message.id) && standIns[message.id]) || message;
}
