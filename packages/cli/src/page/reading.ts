import type { Journal } from "glassgraph/graph";
import { createContext } from "preact";
import { useContext, useEffect, useMemo, useState } from "preact/hooks";
import { type Branch, branchesOf } from "../inspect/branches.js";
import type { Actions } from "../viewer/protocol.js";
import type { Move, Place } from "./place.js";
import { Clock } from "./read/clock.js";
import { isScene, type Lane, lanesAround, type Row, rowsOf, type Scene, Story } from "./read/story.js";

/** A thread as the reader has it open. Every view is drawn from this. */
export interface Reading {
  journal: Journal;
  branches: readonly Branch[];
  story: Story;
  clock: Clock;
  /** The lines of the step list, and the steps among them, which the scrubber runs over. */
  rows: readonly Row[];
  stops: readonly Scene[];
  scene: Scene;
  /** Whether `scene` moves on with the run. */
  following: boolean;
  running: boolean;
  actions?: Actions;
  /** Shows an error that has no nearer place to be shown. */
  report(error: unknown): void;
  place: Place;
  move: Move;
  go(scene: Scene | undefined, tab?: string): void;
  isOpen(lane: Lane): boolean;
  setOpen(lanes: readonly Lane[], open: boolean): void;
}

export const ReadingContext = createContext<Reading | undefined>(undefined);

export const useReading = () => useContext(ReadingContext) as Reading;

type Given = Pick<Reading, "place" | "move" | "running" | "actions" | "report">;

/** Opens a journal that has a head at `place`. A move within one branch reads nothing again. */
export function useOpened(loaded: { journal: Journal }, given: Given): Reading {
  const { journal } = loaded;
  const { place, move } = given;
  const { branches, storyAt } = useMemo(() => storiesOf(journal), [loaded]);
  const story = storyAt(place);
  const clock = useMemo(() => new Clock(story), [story]);
  const linked = story.byId.get(Number(place.step));
  const scene = linked ?? latestOf(story.root);

  const [opened, setOpened] = useState<ReadonlySet<unknown>>(new Set());
  const around = lanesAround(scene);
  const isOpen = (lane: Lane) => opened.has(lane.call) || around.includes(lane);
  const setOpen = (lanes: readonly Lane[], open: boolean) => {
    const calls = new Set<unknown>(lanes.map(({ call }) => call));
    setOpened((old) => new Set(open ? [...old, ...calls] : [...old].filter((call) => !calls.has(call))));
    if (!open) go(around.find((lane) => lanes.includes(lane))?.caller);
  };
  // A subagent that the reader has been inside stays open.
  useEffect(() => {
    if (around.some(({ call }) => !opened.has(call))) setOpen(around, true);
  }, [scene]);
  const rows = useMemo(
    () => rowsOf(story.root, isOpen),
    [story, opened, opened.has(scene.lane.call) || scene.lane.call],
  );
  const stops = useMemo(() => rows.filter(isScene), [rows]);

  function go(to: Scene | undefined, tab = place.tab) {
    if (to) move({ branch: story.branch.name, step: `${to.id}`, tab });
  }
  return { ...given, journal, branches, story, clock, rows, stops, scene, following: !linked, go, isOpen, setOpen };
}

/** The story for a place: that of its branch, or else of the thread's own, or of any that has its step. */
function storiesOf(journal: Journal) {
  const branches = branchesOf(journal);
  const current = branches.find(({ last }) => last === journal.head) as Branch;
  const stories = new Map<Branch, Story>();
  const storyOf = (branch: Branch) => {
    const story = stories.get(branch) ?? new Story(journal, branch);
    stories.set(branch, story);
    return story;
  };
  const storyAt = ({ branch, step }: Place) => {
    const named = branches.findLast(({ name }) => name === branch) ?? current;
    const hasStep = (branch: Branch) => step === undefined || storyOf(branch).byId.has(Number(step));
    return storyOf([named, ...branches].find(hasStep) ?? named);
  };
  return { branches, storyAt };
}

/** A lane has at least one step: its first checkpoint either waits to take the input, or led on. */
const latestOf = ({ scenes }: Lane) => scenes.at(-1) as Scene;
