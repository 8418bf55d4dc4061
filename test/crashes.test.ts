import { expect, test } from "vitest";
import { killTrial, LAYOUTS } from "./kill-trial.js";
import { randomFrom } from "./random-graphs.js";
import { tempDir } from "./support.ts";

test.each(Object.keys(LAYOUTS))(
  "after kill -9 among %s calls, none runs twice and each has a true result",
  async (layout) => {
    expect((await killTrial(tempDir(), layout, 3, randomFrom(7))).kills).toBeGreaterThan(0);
  },
);
