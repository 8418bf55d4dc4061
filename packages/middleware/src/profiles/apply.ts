import { type Fragment, isTool, type Toolkit, withNeeded } from "glassgraph/agent";
import { ejectable, InvalidOptionError, suggest } from "glassgraph/graph";
import { optionsOf, type Parts, toolsOf, withFragments } from "../fragments.js";
import { extrasOf, fragmentName, type HarnessProfile, toolsNamedBy } from "./profile.js";

type ToolChanges = Pick<HarnessProfile, "excludedTools" | "toolDescriptionOverrides">;

/** An agent's tools and fragments as `profile` wants them. */
export function applyProfile(profile: HarnessProfile, given: Parts): Parts {
  const { baseSystemPrompt, excludedTools = [], toolDescriptionOverrides = {} } = profile;
  const excluded = profile.excludedMiddleware?.map(fragmentName) ?? [];
  const changes = { excludedTools, toolDescriptionOverrides };
  const isNamed = ({ name }: Toolkit[number]) =>
    excludedTools.includes(String(name)) || Object.hasOwn(toolDescriptionOverrides, String(name));
  const adjust = (tools: Toolkit = []) => (tools.some(isNamed) ? adjustTools(tools, changes) : tools);
  const fit = (fragment: Fragment): Fragment => {
    const tools = fragment.answerTool ? (fragment.tools ?? []) : adjust(fragment.tools);
    const text = fragment.name === "base" ? (baseSystemPrompt ?? fragment.prompt) : fragment.prompt;
    // A section about tools that are all gone would only mislead the model.
    const prompt = fragment.tools?.length && tools.length === 0 ? undefined : text;
    return { ...fragment, tools, prompt, needs: undefined };
  };
  const fragments = withNeeded(
    withFragments(given.fragments, extrasOf(profile)).filter(({ name }) => !excluded.includes(name)),
  );
  const last: Fragment = {
    name: "profile",
    options: given,
    prompt: profile.systemPromptSuffix,
    otherTools: toolsOf({ ...given, fragments: [...given.fragments, ...fragments] }),
  };
  return { tools: adjust(given.tools), fragments: [...fragments.map(fit), last] };
}

/** Copies of `tools`, without the excluded ones and with the new descriptions. */
export const adjustTools = ejectable(function adjustTools(tools: Toolkit, changes: ToolChanges): Toolkit {
  const descriptions = new Map(Object.entries(changes.toolDescriptionOverrides ?? {}));
  return tools
    .filter(({ name }) => !changes.excludedTools?.includes(String(name)))
    .map((tool) =>
      isTool(tool) ? { ...tool, description: descriptions.get(tool.name) ?? tool.description } : { ...tool },
    );
});

/** An agent's tools and fragments before any profile, since a subagent on another model has another. */
export function beforeProfile(parts: Parts): Parts {
  return optionsOf<Parts>(parts.fragments, "profile") ?? parts;
}

const BUILT_IN = {
  tool: ["ls", "read_file", "write_file", "edit_file", "delete", "glob", "grep", "execute", "write_todos", "task"],
  fragment: ["todos", "summarize", "offload", "repair", "skills", "memory"],
};

/** A profile serves many agents, so it may name what one of them lacks. Only a misspelt built-in name is refused. */
export function checkProfileNames(profile: HarnessProfile, parts: Parts): void {
  refuseMisspelt("tool", toolsNamedBy(profile), toolsOf(parts));
  refuseMisspelt("fragment", profile.excludedMiddleware?.map(fragmentName) ?? [], parts.fragments);
}

function refuseMisspelt(kind: keyof typeof BUILT_IN, names: readonly string[], present: readonly object[]): void {
  for (const name of names) {
    if (BUILT_IN[kind].includes(name) || present.some((item) => Reflect.get(item, "name") === name)) continue;
    const hint = suggest(name, BUILT_IN[kind]);
    if (hint.endsWith("?"))
      throw new InvalidOptionError(`The harness profile names the unknown ${kind} "${name}". ${hint}`);
  }
}
