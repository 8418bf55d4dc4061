import { useLayoutEffect } from "preact/hooks";
import type { Scene } from "./read/story.js";
import type { Reading } from "./reading.js";

export const KEY_HELP = [
  ["← → or k j", "Previous, next step"],
  ["Shift ← →", "Ten steps"],
  ["Home End", "First, last step"],
  ["[ ]", "Previous, next model call"],
  ["i o", "Into, out of a subagent"],
  ["1 to 6", "Choose a tab"],
  ["/", "Search"],
  ["f", "Follow the run"],
  ["t", "Threads"],
  ["?", "These keys"],
] as const;

/** Moves the reader by keyboard, unless they are typing or a dialog is open. */
export function useKeys(reading: Reading, tabs: readonly string[]): void {
  useLayoutEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      const typing = event.target instanceof Element && event.target.matches("textarea, input:not([type=range])");
      if (typing || event.metaKey || event.ctrlKey || event.altKey || document.querySelector("dialog[open]")) return;
      const action = actionsOf(reading, tabs, event.shiftKey ? 10 : 1).get(event.key);
      if (!action) return;
      event.preventDefault();
      // A row that was clicked would keep its focus ring as the reader moves on from it.
      document.querySelector<HTMLElement>(".rows :focus")?.blur();
      action();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  });
}

function actionsOf(reading: Reading, tabs: readonly string[], stride: number): Map<string, () => void> {
  const { scene, stops, go, move, setOpen } = reading;
  const at = stops.indexOf(scene);
  const by = (steps: number) => () => go(stops[Math.max(0, Math.min(stops.length - 1, at + steps))]);
  const asksModel = ({ effects }: Scene) => effects.some(({ entry }) => entry.kind === "model");
  return new Map(
    Object.entries({
      ArrowLeft: by(-stride),
      ArrowRight: by(stride),
      k: by(-1),
      j: by(1),
      Home: by(-Infinity),
      End: by(Infinity),
      "[": () => go(stops.slice(0, at).findLast(asksModel)),
      "]": () => go(stops.slice(at + 1).find(asksModel)),
      i: () => go(scene.children[0]?.scenes[0]),
      o: () => setOpen(scene.lane.caller ? [scene.lane] : scene.children, false),
      f: () => (reading.following ? go(scene) : move({ step: undefined })),
      "/": () => document.getElementById("search")?.focus(),
      t: () => document.getElementById("threads")?.togglePopover(),
      "?": () => document.getElementById("keys")?.togglePopover(),
      ...Object.fromEntries(tabs.map((tab, index) => [index + 1, () => move({ tab })])),
    }),
  );
}
