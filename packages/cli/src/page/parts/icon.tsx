const PATHS = {
  logo: "M8 1.5 14 5v6l-6 3.5L2 11V5zM2 5l6 3.5L14 5M8 8.5v6",
  input: "M8 7.5a2.5 2.5 0 1 0 0-5 2.5 2.5 0 0 0 0 5zM3 13.5c.5-2.5 2.5-3.5 5-3.5s4.5 1 5 3.5",
  model: "M8 2c.5 3.5 2.5 5.5 6 6-3.5.5-5.5 2.5-6 6-.5-3.5-2.5-5.5-6-6 3.5-.5 5.5-2.5 6-6z",
  tool: "m3 4.5 3.5 3.5L3 11.5M8.5 12H13",
  subagent: "M6 2h4v3.5H6zM2 10.5h4V14H2zM10 10.5h4V14h-4zM8 5.5V8M4 10.5V8h8v2.5",
  node: "M4 4h8v8H4z",
  edit: "m3 13 .7-3L11 2.7 13.3 5 6 12.3z",
  paused: "M5.5 3.5v9M10.5 3.5v9",
  answered: "M2.5 3h11v8H7l-3 2.5V11H2.5zM5.8 7l1.5 1.5 3-3",
  failed: "m4 4 8 8M12 4l-8 8",
  pending: "M8 2.5A5.5 5.5 0 1 1 2.5 8",
  done: "m3.5 8.5 3 3 6-7",
  right: "m6 3.5 4.5 4.5L6 12.5",
  left: "M10 3.5 5.5 8l4.5 4.5",
  down: "M3.5 6 8 10.5 12.5 6",
  search: "M7 11.5a4.5 4.5 0 1 0 0-9 4.5 4.5 0 0 0 0 9zM10.5 10.5 14 14",
  link: "m6.5 9.5 3-3M7.5 4.5l1-1a2.8 2.8 0 0 1 4 4l-1 1M8.5 11.5l-1 1a2.8 2.8 0 0 1-4-4l1-1",
  copy: "M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3",
  fork: "M4.5 2v12M4.5 10.5c0-3 7-1.5 7-5.5V2.5M9.5 4.5l2-2 2 2",
  replay: "M2.7 8.5A5.3 5.3 0 1 0 4 4.5L2.5 6M2.5 2.5V6H6",
  play: "M5 3v10l8-5z",
  file: "M4 2h5l3.5 3.5V14H4zM9 2v3.5h3.5",
  theme: "M8 13.5a5.5 5.5 0 1 0 0-11 5.5 5.5 0 0 0 0 11zM8 2.5v11M8 6l3-2.5M8 9l5-3.5M8 12l5.5-3.5",
  keys: "M1.5 4h13v8.5h-13zM4.5 6.8h.1M8 6.8h.1M11.5 6.8h.1M5 9.8h6",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

/** An icon on a tile of its tone's colour. */
export function Badge({ tone, icon = tone }: { tone: IconName; icon?: IconName }) {
  return (
    <span class={`badge ${tone}`}>
      <Icon name={icon} />
    </span>
  );
}
