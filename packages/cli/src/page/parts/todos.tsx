import type { Todo } from "glassgraph/middleware";
import { visible } from "../read/words.js";
import { Some } from "./basics.js";
import { Icon } from "./icon.js";

export function areTodos(value: unknown): value is Todo[] {
  return Array.isArray(value) && value.length > 0 && value.every((item) => typeof Object(item).content === "string");
}

export function Todos({ todos }: { todos: readonly Todo[] }) {
  return (
    <ul class="todos">
      <Some items={todos} size={30}>
        {({ content, status }, index) => (
          <li key={index} data-status={status} title={visible(status)}>
            <span class="check">{status === "completed" && <Icon name="done" />}</span>
            {visible(content)}
          </li>
        )}
      </Some>
    </ul>
  );
}
