import { type Checkpoint, InvalidOptionError, type Journal, NotFoundError, suggest } from "glassgraph/graph";

export interface Branch {
  /** The name given to its fork, `main` for the first branch, or else `@` and the id of its last checkpoint. */
  name: string;
  last: Checkpoint;
  /** Where it leaves an earlier branch. */
  from?: Checkpoint;
}

/** The root graph's branches, oldest first. */
export function branchesOf(journal: Journal): Branch[] {
  const branches: Branch[] = [];
  const tips = new Map<Checkpoint | undefined, Branch>();
  for (const checkpoint of journal.checkpoints.values()) {
    if (checkpoint.ns !== "") continue;
    const { parent, entry } = checkpoint;
    let branch = entry.branch === undefined ? tips.get(parent) : undefined;
    if (branch) tips.delete(parent);
    else {
      branch = { name: entry.branch ?? (branches.length > 0 ? "" : "main"), last: checkpoint, from: parent };
      branches.push(branch);
    }
    branch.last = checkpoint;
    tips.set(checkpoint, branch);
  }
  return branches.map((branch) => ({ ...branch, name: branch.name || `@${branch.last.id}` }));
}

/** The last checkpoint of the branch called `name`, or of the one that the thread is on. */
export function endOfBranch(journal: Journal, name?: string): Checkpoint | undefined {
  if (name === undefined) return journal.head;
  const branches = branchesOf(journal);
  const found = branches.findLast((branch) => branch.name === name);
  if (found) return found.last;
  const names = branches.map((branch) => branch.name);
  throw new NotFoundError(`The thread "${journal.threadId}" has no branch "${name}". ${suggest(name, names)}`);
}

/** The first of `fork-1`, `fork-2`, … that no branch has. */
export function unusedBranchName(branches: readonly Branch[]): string {
  let number = 1;
  while (branches.some(({ name }) => name === `fork-${number}`)) number++;
  return `fork-${number}`;
}

/** Refuses the names that `branchesOf` gives by itself, since a fork under one would hide another branch. */
export function checkBranchName(name: unknown): void {
  if (typeof name !== "string" || (name !== "main" && !name.startsWith("@"))) return;
  throw new InvalidOptionError(`A branch cannot be called "${name}". Choose another name.`);
}
