import type { Patch } from "../values/diff.js";
import { applyPatches } from "../values/patch.js";

/** Reading a version applies at most about this many patches once its chain has been read before. */
const STRIDE = 32;

/** A value known as a patch on an earlier one. It is rebuilt when asked for, since keeping all would be quadratic. */
export class Version<T = unknown> {
  private kept?: { value: unknown; landmark?: true };

  constructor(
    private readonly base: Version<T> | undefined,
    private readonly patch: Patch | undefined,
  ) {}

  get value(): T {
    if (this.kept) return this.kept.value as T;
    const chain: Version[] = [];
    let known: Version | undefined = this;
    for (; known && !known.kept; known = known.base) chain.push(known);
    let value = known?.kept?.value;
    // Keeping the halfway points makes a walk in either direction cheap.
    while (chain.length > 0) {
      const stretch = chain.splice(chain.length > STRIDE ? chain.length >> 1 : 0);
      value = applyPatches(value, stretch.map((version) => version.patch).reverse());
      if (chain.length > 0 && stretch[0]) stretch[0].kept = { value, landmark: true };
    }
    return value as T;
  }

  /** Keeps the value at hand, since the next version will be compared with it by identity. */
  hold(value = this.value): T {
    this.kept = { value, landmark: this.kept?.landmark };
    return value;
  }

  release(): void {
    if (!this.kept?.landmark) this.kept = undefined;
  }
}
