/** The call that made a node, a router or a tool. `glassgraph eject` prints it. */
export interface Origin {
  /** An exported function or class. */
  readonly maker: object;
  readonly args: readonly unknown[];
}

const origins = new WeakMap<object, Origin>();
const lists = new WeakMap<object, readonly unknown[]>();

/** The same factory, but what it makes remembers the call. Running what it made costs no more. */
export function ejectable<Make extends (...args: never[]) => object>(make: Make): Make {
  const maker = (...args: never[]): object => noteOrigin(make(...args), { maker, args });
  return maker as Make;
}

export function noteOrigin<Made extends object>(made: Made, origin: Origin): Made {
  origins.set(made, origin);
  if (Array.isArray(made)) for (const item of made) lists.set(item, made);
  return made;
}

export function originOf(made: unknown): Origin | undefined {
  return origins.get(Object(made));
}

/** The list that a factory made `item` as part of. */
export function listOf(item: unknown): readonly unknown[] | undefined {
  return lists.get(Object(item));
}
