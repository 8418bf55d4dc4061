import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { statusOf, tokensOf } from "../../inspect/summary.js";
import { count, duration } from "../../inspect/text.js";
import { KEY_HELP } from "../keys.js";
import { Button } from "../parts/basics.js";
import { Icon } from "../parts/icon.js";
import { shortNumber } from "../read/words.js";
import { useReading } from "../reading.js";
import { ReplayButton } from "./replay.js";

export function Header({ picker, children }: { picker: ComponentChildren; children?: ComponentChildren }) {
  return (
    <header class="top">
      <span class="brand">
        <Icon name="logo" />
        <span class="roomy">Glassgraph</span>
      </span>
      {picker}
      <div class="about">{children}</div>
      <span class="roomy">
        <Button look="quiet" icon="keys" label="Keyboard shortcuts" opens="keys" />
      </span>
      <Button look="quiet" icon="theme" label="Switch between light and dark" onClick={switchTheme} />
      <dl id="keys" popover="auto">
        {KEY_HELP.map(([keys, meaning]) => (
          <div key={keys}>
            <dt>{meaning}</dt>
            <dd>{keys.split(" ").map((key) => (key === "or" || key === "to" ? key : <kbd key={key}>{key}</kbd>))}</dd>
          </div>
        ))}
      </dl>
    </header>
  );
}

function switchTheme(): void {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
}

/** How the open branch stands, and what it took. */
export function ThreadFacts() {
  const { journal, story, clock, running, actions } = useReading();
  const { input, output } = useMemo(
    () =>
      tokensOf(
        journal,
        story.root.scenes.flatMap(({ effects }) => effects),
      ),
    [story],
  );
  const { last } = story.branch;
  const status = running && last === journal.head ? "running" : statusOf(journal, last);
  return (
    <>
      <span class={`chip status ${status}`}>{status}</span>
      <span class="facts roomy">
        <span>{count(story.scenes.length, "step")}</span>
        <span title="Working time. Pauses and the time between turns are left out.">{duration(clock.total)}</span>
        {input + output > 0 && (
          <span>
            {shortNumber(input)} tokens in, {shortNumber(output)} out
          </span>
        )}
      </span>
      {actions && <ReplayButton actions={actions} />}
    </>
  );
}
