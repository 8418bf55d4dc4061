import { type Fragment, usageField } from "glassgraph/agent";

/** Gives the result `usage`: the tokens spent since the last input, by this agent and all below it. */
export function usageMiddleware(): Fragment {
  return { name: "usage", state: { usage: usageField } };
}
