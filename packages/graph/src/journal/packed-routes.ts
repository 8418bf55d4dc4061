import type { Route } from "../core/plan.js";
import type { Values } from "../core/state.js";
import { changed, getKey, isRecord } from "../values/path.js";
import { seal } from "../values/seal.js";

/** A `Send` often carries parts of the state. Those are stored by name, not again. */
export function packRoutes<R extends Route>(routes: readonly R[], values: Values): readonly R[] {
  if (!routes.some(maySend)) return routes;
  return mapSends(routes, ({ args }) => {
    if (!isRecord(args)) return { args };
    const shares = Object.keys(args).filter(
      (key) => Object(args[key]) === args[key] && args[key] === getKey(values, key),
    );
    return shares.length > 0
      ? { args: { ...args, ...Object.fromEntries(shares.map((key) => [key, 0])) }, shares }
      : { args };
  });
}

const maySend = ({ send, held }: Route) => send ?? held;

export function unpackRoutes<R extends Route>(routes: readonly R[], values: Values): R[] {
  return mapSends(routes, ({ args, shares }) => {
    if (!shares) return { args };
    return { args: seal({ ...Object(args), ...Object.fromEntries(shares.map((key) => [key, values[key]])) }, "args") };
  });
}

type PackedSend = { args: unknown; shares?: string[] };

function mapSends<R extends Route>(routes: readonly R[], change: (send: PackedSend) => PackedSend): R[] {
  return routes.map((route) => {
    if (route.send) return changed(route, { send: change(route.send) });
    return route.held ? changed(route, { held: mapSends(route.held, change) }) : route;
  });
}
