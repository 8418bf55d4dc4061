import type { Checkpoint } from "glassgraph/graph";
import { useMemo } from "preact/hooks";
import type { Branch } from "../../inspect/branches.js";
import { Section } from "../parts/basics.js";
import { areTodos, Todos } from "../parts/todos.js";
import { stateAt } from "../read/story.js";
import { nameOf, visible } from "../read/words.js";
import { useReading } from "../reading.js";
import { Graph } from "./graph.js";

/** Where the step lies: in its graph, in the plan, and among the thread's branches. */
export function Overview() {
  const { scene, branches } = useReading();
  const parents = useMemo(() => parentsOf(branches), [branches]);
  const { todos } = stateAt(scene.after);
  return (
    <div class="summary">
      <Section title="Graph" aside={scene.lane.call && visible(nameOf(scene.lane))}>
        <Graph />
      </Section>
      {areTodos(todos) && (
        <Section
          title="Todos"
          aside={`${todos.filter(({ status }) => status === "completed").length} of ${todos.length}`}
        >
          <Todos todos={todos} />
        </Section>
      )}
      <Section title="Branches">
        <Branches parents={parents} />
      </Section>
    </div>
  );
}

/** The branch that each was forked from. */
function parentsOf(branches: readonly Branch[]): Map<Branch, Branch | undefined> {
  const owners = new Map<Checkpoint | undefined, Branch>();
  for (const branch of branches) {
    for (let at: Checkpoint | undefined = branch.last; at && at !== branch.from; at = at.parent) owners.set(at, branch);
  }
  return new Map(branches.map((branch) => [branch, owners.get(branch.from)]));
}

function Branches({ under, parents }: { under?: Branch; parents: ReadonlyMap<Branch, Branch | undefined> }) {
  const { journal, story, branches: all, move } = useReading();
  const branches = all.filter((branch) => parents.get(branch) === under);
  if (branches.length === 0) return null;
  return (
    <ul class="branches">
      {branches.map((branch) => (
        <li key={branch.name}>
          <button
            type="button"
            aria-current={branch === story.branch}
            onClick={() => move({ branch: branch.name, step: undefined })}
          >
            <b>{visible(branch.name)}</b>
            {branch.last === journal.head && all.length > 1 && <span class="chip">head</span>}
            <span class="hint">{branch.from && `from step ${branch.from.entry.step}`}</span>
          </button>
          <Branches under={branch} parents={parents} />
        </li>
      ))}
    </ul>
  );
}
