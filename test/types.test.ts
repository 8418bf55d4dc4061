import { execa } from "execa";
import { expect, test } from "vitest";

test("the programs in test/types compile, but for the lines marked as mistakes", async () => {
  const { stdout, exitCode } = await execa("tsc", ["-p", "test/types"], { preferLocal: true, reject: false });
  expect([stdout, exitCode]).toEqual(["", 0]);
});
