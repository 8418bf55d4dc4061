import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

interface RowsProps<T> {
  items: readonly T[];
  /** Of each row, in pixels. */
  height: number;
  /** The row to keep in sight. */
  current: number;
  /** Draws the rows that are in sight. */
  children: (items: readonly T[]) => ComponentChildren;
}

/** A list of any length, of which only the rows in sight exist. */
export function Rows<T>({ items, height, current, children }: RowsProps<T>) {
  const box = useRef<HTMLDivElement>(null);
  const [, redraw] = useState({});
  const sight = useRef({ top: 0, height: innerHeight, current: -1 }).current;
  // Scrolling is decided before the rows are drawn, so that a jump draws them once.
  const top = current * height;
  if (current !== sight.current && current >= 0) {
    const far = top < sight.top - height * 2 || top > sight.top + sight.height + height * 2;
    const near = Math.max(top + height * 2 - sight.height, Math.min(sight.top, top - height));
    sight.top = far ? top - sight.height / 2 : near;
  }
  sight.current = current;
  sight.top = Math.max(0, Math.min(sight.top, items.length * height - sight.height));

  useLayoutEffect(() => void box.current?.scrollTo({ top: sight.top }), [current, sight.height]);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => {
      Object.assign(sight, { height: box.current?.clientHeight ?? 0, current: -1 });
      redraw({});
    });
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  const onScroll = () => {
    const scrolled = box.current?.scrollTop ?? 0;
    if (Math.abs(scrolled - sight.top) < 1) return;
    sight.top = scrolled;
    redraw({});
  };

  const first = Math.floor(sight.top / height);
  return (
    <div class="rows" ref={box} onScroll={onScroll}>
      <div style={{ height: `${items.length * height}px`, paddingTop: `${first * height}px`, "--row": `${height}px` }}>
        {children(items.slice(first, first + Math.ceil(sight.height / height) + 1))}
      </div>
    </div>
  );
}
