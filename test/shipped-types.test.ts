import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { tempDir } from "./support.ts";

test("the shipped types need neither the source nor an optional peer", async () => {
  const project = tempDir();
  const { dependencies } = JSON.parse(readFileSync("package.json", "utf8"));
  for (const name of [...Object.keys(dependencies), "@types/node"]) {
    const link = join(project, "node_modules", name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(resolve("node_modules", name), link);
  }
  for (const path of ["package.json", "dist/types"]) {
    cpSync(path, join(project, "node_modules/glassgraph", path), { recursive: true });
  }
  for (const name of ["installed", "exported"]) cpSync(`test/types/${name}.ts`, join(project, `${name}.mts`));
  const config = {
    extends: resolve("test/types/tsconfig.json"),
    compilerOptions: { skipLibCheck: false, declaration: true },
    include: ["*.mts"],
  };
  writeFileSync(join(project, "tsconfig.json"), JSON.stringify(config));
  const { stdout, exitCode } = await execa("tsc", ["-p", project], { preferLocal: true, reject: false });
  expect([stdout, exitCode]).toEqual(["", 0]);
});
