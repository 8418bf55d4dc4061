import { useCallback, useEffect, useState } from "preact/hooks";

/** Where the reader is. It is the address's fragment, so any place has a link. */
export interface Place {
  thread?: string;
  branch?: string;
  /** A step's id. Without one, the page follows the latest step. */
  step?: string;
  tab?: string;
  search?: string;
}

export type Move = (change: Place) => void;

/** Browsers limit how often the address may change, and a scrub changes it at each frame. */
const SETTLE_MS = 150;

export function usePlace(): [Place, Move] {
  const [place, setPlace] = useState(placeInAddress);
  useEffect(() => {
    const onChange = () => setPlace(placeInAddress());
    addEventListener("hashchange", onChange);
    return () => removeEventListener("hashchange", onChange);
  }, []);
  useEffect(() => {
    const { href } = location;
    const timer = setTimeout(() => location.href === href && history.replaceState(null, "", linkTo(place)), SETTLE_MS);
    return () => clearTimeout(timer);
  }, [place]);
  return [place, useCallback((change) => setPlace((old) => ({ ...old, ...change })), [])];
}

const placeInAddress = (): Place => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function linkTo(place: Place): string {
  const url = new URL(location.href);
  url.hash = new URLSearchParams(Object.entries(place).filter(([, value]) => value !== undefined)).toString();
  return url.href;
}
