// Bundles each package into one file, so that importing it costs one read. tsc writes the types.
import { chmod, rm } from "node:fs/promises";
import { build } from "esbuild";

const PACKAGES = ["graph", "agent", "backends", "middleware", "testing", "cli"];
const options = {
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
  target: "node20",
  sourcemap: true,
};

await Promise.all([
  build({ ...options, entryPoints: ["packages/index.ts"], outdir: "dist" }),
  ...PACKAGES.map(async (name) => {
    await rm(`dist/${name}`, { recursive: true, force: true });
    await build({
      ...options,
      entryPoints: [`packages/${name}/src/index.ts`],
      outdir: `dist/${name}`,
      splitting: true,
    });
  }),
]);
await chmod("dist/cli/index.js", 0o755);
