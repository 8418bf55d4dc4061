// With `declaration` on, as `tsc --init` has it, the type of whatever a user exports must have a public name.
import * as gg from "glassgraph";

export const charge = gg.task("charge", (cents: number) => cents);
export const clock = gg.tool(() => "12:00", { name: "clock" });
export const agents = [gg.createReactAgent({ llm: "o3" }), gg.createDeepAgent(), gg.createBareAgent({})] as const;

const { asyncBasesField, asyncTasksField, filesField, handoversField, skillErrorsField, todosField, viewField } = gg;
export const graph = new gg.StateGraph(
  gg.Annotation.Root({
    ...gg.MessagesAnnotation.spec,
    ...{ asyncBasesField, asyncTasksField, filesField, handoversField, skillErrorsField, todosField, viewField },
  }),
).compile();
