import { editIn } from "../read/files.js";
import { TextDiff } from "./diff.js";
import { areTodos, Todos } from "./todos.js";
import { Value } from "./value.js";

/** A call's arguments, with a change to a file as a diff and a plan as a list. */
export function Arguments({ name, args }: { name: string; args: unknown }) {
  const { todos, ...others } = Object(args);
  if (name === "write_todos" && areTodos(todos) && Object.keys(others).length === 0) return <Todos todos={todos} />;
  const edit = editIn(name, args);
  if (!edit || edit.before === edit.after) return <Value value={args} />;
  const diffed = edit.verb === "written" ? ["content"] : ["old_string", "new_string"];
  return (
    <>
      <Value value={Object.fromEntries(Object.entries(Object(args)).filter(([key]) => !diffed.includes(key)))} />
      <TextDiff before={edit.before} after={edit.after} excerpt />
    </>
  );
}
