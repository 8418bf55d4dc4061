/** How long runs that wait for nothing may keep timers, signals and sockets from being served. */
const LONGEST_HOLD_MS = 20;

let turn: Promise<void> | undefined;
let waiting = 0;
const last = { at: Date.now(), wasShared: false };

/** The event loop's next turn. All who wait for it go on together, and so can share their writes. */
export function nextTurn(): Promise<void> {
  waiting++;
  // Not the global `setImmediate`, which a test's fake clock stops.
  turn ??= process
    .getBuiltinModule("node:timers/promises")
    .scheduler.yield()
    .then(() => {
      last.at = Date.now();
      last.wasShared = waiting > 1;
      waiting = 0;
      turn = undefined;
    });
  return turn;
}

/** The next turn, if the event loop has been held up for too long. */
export function turnIfOverdue(): Promise<void> | undefined {
  // A clock may be set back.
  return Math.abs(Date.now() - last.at) >= LONGEST_HOLD_MS ? nextTurn() : undefined;
}

/** A turn if one is overdue, or else a moment for any other run that the last turn woke. */
export function giveWay(): Promise<void> | undefined {
  return turnIfOverdue() ?? (last.wasShared ? Promise.resolve() : undefined);
}
