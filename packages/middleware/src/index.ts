export * from "./approval/index.js";
export * from "./background/index.js";
export * from "./context/index.js";
export * from "./deep/index.js";
export * from "./files/index.js";
export * from "./limits/index.js";
export * from "./teams/index.js";
export { type Todo, todoListMiddleware, todosField, writeTodos } from "./todos.js";
export * from "./workspace/index.js";
