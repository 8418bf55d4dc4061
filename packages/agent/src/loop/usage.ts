import { Annotation } from "glassgraph/graph";
import type { Usage } from "../messages/message.js";

export function addUsage(total: Usage, more: Usage): Usage {
  const sum = { ...total };
  for (const key of Object.keys(more) as (keyof Usage)[]) sum[key] = (sum[key] ?? 0) + (more[key] ?? 0);
  return sum;
}

/** The state's `usage`: the tokens spent since the last input. The `agent` node adds to it where a graph has it. */
export const usageField = Annotation<Usage>({
  reducer: addUsage,
  default: () => ({ input_tokens: 0, output_tokens: 0 }),
  perRun: true,
});
