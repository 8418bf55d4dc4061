/** One check of a contract suite. Hand it to any test runner: `test(name, run)`. */
export interface ContractCase {
  name: string;
  run(): Promise<void>;
}

export type Assert = typeof import("node:assert/strict");

/** Checks by name. Each is given something new and empty. */
export type Checks<Subject> = Record<string, (subject: Subject, assert: Assert) => Promise<void>>;

export function casesOf<Subject extends { close(): unknown }>(
  checks: Checks<Subject>,
  make: () => Subject | Promise<Subject>,
): ContractCase[] {
  return Object.entries(checks).map(([name, check]) => ({
    name,
    async run() {
      const subject = await make();
      try {
        await check(subject, process.getBuiltinModule("node:assert/strict"));
      } finally {
        await subject.close();
      }
    },
  }));
}
