import { Annotation, mergeEntries } from "glassgraph/graph";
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

/** The messages as the model is shown them. */
export function viewOf({ messages, view }: { messages: readonly Message[]; view?: View }): readonly Message[] {
  if (!view?.summary && !view?.standIns) return messages;
  const { summary, standIns = {} } = view;
  const { places, system } = indexOf(messages);
  const place = summary && places.get(summary.keepFrom);
  const start = place !== undefined && place < messages.length ? place : 0;
  const shown = system.filter((index) => index < start).flatMap((index) => messages[index] ?? []);
  if (summary && start > 0) shown.push(summary.message);
  for (let index = start; index < messages.length; index++) {
    const message = messages[index] as Message;
    shown.push((Object.hasOwn(standIns, message.id) && standIns[message.id]) || message);
  }
  return shown;
}
