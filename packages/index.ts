export * from "glassgraph/agent";
export * from "glassgraph/backends";
export * from "glassgraph/graph";
export * from "glassgraph/middleware";
