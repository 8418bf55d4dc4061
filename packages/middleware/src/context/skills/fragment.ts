import { type Fragment, sectionsField } from "glassgraph/agent";
import { filesField, openFiles } from "glassgraph/backends";
import { Annotation, effect, ejectable, START } from "glassgraph/graph";
import { policyOf } from "../../files/policy.js";
import { readerUnlessPresent } from "../reader.js";
import { checkSources, type GuardedSources, type PromptSources, sourcesAmong } from "../sources.js";
import { loadSkills, type Skill, type SkillError } from "./load.js";

/** `sources` are folders, such as `/skills/`, that hold a folder for each skill. */
export type SkillsOptions = PromptSources;

const PROMPT = `## Skills
A skill is a set of instructions for one kind of task. When a task fits one of these, read its file with read_file before you start, and follow it. Paths in a skill are relative to its folder.`;

/** The state's `skillErrors`: the skills that could not be loaded for this turn, each with its file and the reason. */
export const skillErrorsField = Annotation<SkillError[]>({ default: () => [] });

/** Lists the available skills in the system prompt at the start of each user turn, through the node `skills`. */
export function createSkillsMiddleware(options: SkillsOptions): Fragment {
  checkSources("createSkillsMiddleware", options, "/skills/");
  return {
    name: "skills",
    options,
    state: { files: filesField, skillErrors: skillErrorsField },
    privateState: { sections: sectionsField },
    needs: readerUnlessPresent,
    wire(graph, { fragments }) {
      graph.addNode("skills", skillsNode(sourcesAmong(fragments, options)));
      graph.insertAfter(START, "skills");
    },
  };
}

/** The node that reads the skills into `sections.skills` and `skillErrors`. */
export const skillsNode = ejectable(function skillsNode({ sources, backend, inheritedPermissions }: GuardedSources) {
  // A skill that the model may ask to read is worth listing, and one that it is denied is not.
  const access = { policy: policyOf({ inheritedPermissions }), approved: true };
  return async function skills() {
    // The effect's result is the section's text, which the journal stores once however many turns read the same.
    const { section, errors } = await effect({ kind: "read", name: "skills", input: [...sources] }, async () => {
      const { skills, errors } = await loadSkills(openFiles(backend, {}, access), sources);
      return { section: describeSkills(skills), errors };
    });
    return { sections: { skills: section }, skillErrors: errors };
  };
});

function describeSkills(skills: readonly Skill[]): string {
  const lines = skills.map(({ name, description, path }) =>
    `- ${name} (${path}): ${description}`.replace(/[\r\n]/g, " "),
  );
  return lines.length > 0 ? [PROMPT, ...lines].join("\n") : "";
}
