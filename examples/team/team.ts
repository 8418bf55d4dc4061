import { join } from "node:path";
import { type ChatModel, createAgent, createTeam, teamMember } from "glassgraph";

export type Models = Record<"lead" | "author" | "tester", ChatModel | string>;

/** A lead without tools of its own, an author, and a tester whose shell can read the author's work but not change it. */
export function buildTeam(folder: string, models: Models, unconfined = false) {
  const author = createAgent({
    model: models.author,
    systemPrompt: "You write small, plain ES modules with no dependencies.",
    workspace: join(folder, "author"),
    shell: unconfined ? "unconfined" : "sandbox",
  });
  const tester = createAgent({
    model: models.tester,
    systemPrompt:
      "You write tests for node --test and run them. Only your shell can read the author's files. Report a failure exactly, and do not fix the module.",
    workspace: join(folder, "tester"),
    shell: unconfined ? "unconfined" : { readableDirectories: [join(folder, "author")] },
  });
  return createTeam({
    name: "builders",
    lead: { model: models.lead, systemPrompt: "Work is done only when its tests pass.", workspace: false },
    members: [
      teamMember({ name: "author", role: "writes and fixes modules", agent: author }),
      teamMember({ name: "tester", role: "writes and runs tests", focus: "edge cases", agent: tester }),
    ],
  });
}
