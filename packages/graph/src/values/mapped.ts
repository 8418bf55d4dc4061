/**
 * `items.map(change)` for the step loop. V8's optimized `map` makes a different kind of array from
 * its plain one, and every function that had seen only the first kind is then compiled again.
 */
export function mapped<T, U>(items: readonly T[], change: (item: T) => U): U[] {
  const list: U[] = [];
  for (let index = 0; index < items.length; index++) list.push(change(items[index] as T));
  return list;
}
