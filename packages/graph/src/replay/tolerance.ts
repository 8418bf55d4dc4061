import { equal, type Tolerance } from "../values/compare.js";
import { isMessage } from "../values/message.js";
import { type Dict, isRecord } from "../values/path.js";

const DAY = 86_400_000;
/** Time zones are whole quarters of an hour apart. */
const ZONE_STEP = 900_000;
const RANDOM_ID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b(?:msg|call|ask)_[0-9a-z]{11,}/;
const TIME = /\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?|\b\d{13}\b/;
const VOLATILE = new RegExp(`(${RANDOM_ID.source}|${TIME.source})`);

/** When a step ran, and when it was played again, each as the earliest and latest time that it can have been. */
export interface Clocks {
  recorded: readonly [number, number];
  replayed: readonly [number, number];
}

/**
 * Counts as equal what differs between any two runs: random ids, and times that have moved just as
 * far as the clock has. A time that the code now works out otherwise still differs.
 */
export function ignoringIdsAndTimes({ recorded, replayed }: Clocks): Tolerance {
  const movedWithClock = (before: number, now: number, slack: number) =>
    Math.abs(before - recorded[0]) < 400 * DAY &&
    now - before >= replayed[0] - recorded[1] - slack &&
    now - before <= replayed[1] - recorded[0] + slack;

  const midnightSomewhere = Math.floor(replayed[1] / ZONE_STEP) > Math.floor(recorded[0] / ZONE_STEP);

  const sameToken = (a: string, b: string) => {
    if (a === b || (RANDOM_ID.test(a) && RANDOM_ID.test(b))) return true;
    if (/^\d+$/.test(a)) return movedWithClock(Number(a), Number(b), 0);
    // A date or a minute is cut short, so it may move by up to one unit more. It never moves back.
    const unit = a.length === 10 ? DAY : a.length < 19 ? 60_000 : 1000;
    const today = a.length > 10 || (midnightSomewhere && Math.abs(Date.parse(b) - replayed[0]) <= 2 * DAY);
    return today && b > a && movedWithClock(Date.parse(a), Date.parse(b), unit - 1);
  };

  // Split at a group, a text has its ids and times at the odd places.
  const sameText = (a: string, b: string) => {
    const [left, right] = [a.split(VOLATILE), b.split(VOLATILE)];
    const same = (part: string, index: number) =>
      part === right[index] || (index % 2 && sameToken(part, `${right[index]}`));
    return left.length === right.length && left.every(same);
  };

  const tolerate: Tolerance = (a, b, key, owner) => {
    if (typeof a === "string" && typeof b === "string") {
      return (key === "id" && (isMessage(owner) || areRandom(a, b))) || sameText(a, b);
    }
    if (typeof a === "number" && typeof b === "number") {
      return movedWithClock(a, b, 0) || movedWithClock(a * 1000, b * 1000, 999);
    }
    if (a instanceof Date && b instanceof Date) return movedWithClock(+a, +b, 0);
    return isRecord(a) && isRecord(b) && sameUnderOtherKeys(a, b);
  };

  // A record may be keyed by ids or times.
  const sameUnderOtherKeys = (a: Dict, b: Dict) => {
    const gone = Object.keys(a).filter((name) => !Object.hasOwn(b, name));
    const added = gone.length > 0 ? Object.keys(b).filter((name) => !Object.hasOwn(a, name)) : [];
    if (added.length === 0 || !equal(gone, added, tolerate)) return false;
    const oldNames = new Map(added.map((name, index) => [name, gone[index]]));
    const renamed = Object.entries(b).map(([name, value]) => [oldNames.get(name) ?? name, value]);
    return equal(a, Object.fromEntries(renamed), tolerate);
  };
  return tolerate;
}

const mayBeRandom = (id: string) => /^[\w-]{10,}$/.test(id) && !/^[a-z]+(?:[-_][a-z]+)*[-_]\d+$/i.test(id);
const readsAsWords = (id: string) => /^([A-Z]?[a-z_-]+|[A-Z_-]+)$/.test(id) && !/[^aeiouy_-]{5}/i.test(id);

/** Two random ids are long, or differ over a long stretch. Two that were counted or chosen do not, or read as words. */
function areRandom(a: string, b: string): boolean {
  if (![a, b].every(mayBeRandom) || [a, b].every(readsAsWords)) return false;
  const differs = [...a].map((letter, place) => letter !== b[place] && letter !== b[place + b.length - a.length]);
  return a.length >= 20 || differs.lastIndexOf(true) - differs.indexOf(true) >= 5;
}
