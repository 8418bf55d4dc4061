// Bundles each package into one file, so that importing it costs one read. tsc writes the types.
import { chmod, rm } from "node:fs/promises";
import { basename, resolve } from "node:path";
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

const PAGE_LIBRARIES = /^(preact|@dagrejs|diff|buffer)(\/|$)/;

/**
 * The viewer's page reads journals with the engine's own code. It takes the packages from source,
 * file by file, so that what it does not use (and with that, all of Node) stays out.
 */
const onlyWhatIsUsed = {
  name: "only-what-is-used",
  setup({ onResolve }) {
    const pure = (path) => ({ path, sideEffects: false });
    onResolve({ filter: /^glassgraph\// }, ({ path }) => pure(resolve("packages", basename(path), "src/index.ts")));
    onResolve({ filter: /^[^.]/ }, ({ path, importer }) =>
      importer.endsWith(".ts") && !PAGE_LIBRARIES.test(path) ? { ...pure(path), external: true } : undefined,
    );
    onResolve({ filter: /^\..*\.js$/ }, ({ path, importer, resolveDir }) =>
      importer.endsWith(".ts") ? pure(resolve(resolveDir, path.replace(/js$/, "ts"))) : undefined,
    );
  },
};

await Promise.all([
  build({
    entryPoints: ["packages/cli/src/page/main.tsx", "packages/cli/src/page/main.css"],
    outdir: "dist/page",
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2023",
    inject: ["packages/cli/src/page/buffer.ts"],
    plugins: [onlyWhatIsUsed],
  }),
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
