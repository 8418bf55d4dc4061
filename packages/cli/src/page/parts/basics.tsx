import { messageOf } from "glassgraph/graph";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { visible } from "../read/words.js";
import { Badge, Icon, type IconName } from "./icon.js";

interface Parent {
  children?: ComponentChildren;
}

export const Empty = ({ children }: Parent) => <p class="empty">{children}</p>;

export const Notice = ({ tone, children }: Parent & { tone: IconName }) => (
  <div class={`notice ${tone}`} role={tone === "failed" ? "alert" : "status"}>
    {children}
  </div>
);

export function Section({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }) {
  return (
    <section aria-label={title}>
      <h2>
        {title}
        <span class="aside">{aside}</span>
      </h2>
      {children}
    </section>
  );
}

interface CardProps extends Parent {
  tone: IconName;
  icon?: IconName;
  title: string;
  facts?: ComponentChildren;
  action?: ComponentChildren;
}

export function Card({ tone, icon, title, facts, action, children }: CardProps) {
  return (
    <article class={`card ${tone}`}>
      <header>
        <Badge tone={tone} icon={icon} />
        <h3>{visible(title)}</h3>
        <span class="facts">{facts}</span>
        {action}
      </header>
      {children}
    </article>
  );
}

interface ButtonProps extends Parent {
  icon?: IconName;
  /** Names a button that has only an icon. */
  label?: string;
  look?: "quiet" | "primary";
  disabled?: boolean;
  pressed?: boolean;
  /** The id of the popover that it opens. */
  opens?: string;
  onClick?: () => void;
}

export function Button({ icon, label, look, pressed, opens, children, ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      class={`button ${look ?? ""}`}
      aria-label={label}
      title={label}
      aria-pressed={pressed}
      popovertarget={opens}
      {...rest}
    >
      {icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

export function Copy({ text, label, icon = "copy" }: { text: () => string; label: string; icon?: IconName }) {
  const [outcome, setOutcome] = useState<IconName>();
  const copy = async () => {
    const [{ status }] = await Promise.allSettled([navigator.clipboard.writeText(text())]);
    setOutcome(status === "fulfilled" ? "done" : "failed");
    setTimeout(() => setOutcome(undefined), 1200);
  };
  return <Button look="quiet" icon={outcome ?? icon} label={label} onClick={copy} />;
}

/** A heading that opens. What is inside is not drawn until then. */
export function Fold(props: { summary: ComponentChildren; open?: boolean; children: () => ComponentChildren }) {
  const [chosen, setOpen] = useState<boolean>();
  const open = chosen ?? props.open ?? false;
  return (
    <div class="fold">
      <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
        <Icon name={open ? "down" : "right"} />
        {props.summary}
      </button>
      {open && <div class="inside">{props.children()}</div>}
    </div>
  );
}

/** The first items of a list, or with `fromEnd` the last, and a button for more. */
export function Some<T>(props: {
  items: readonly T[];
  size: number;
  fromEnd?: boolean;
  children: (item: T, index: number) => ComponentChildren;
}) {
  const { items, size, fromEnd, children } = props;
  const [shown, setShown] = useState(size);
  const hidden = Math.max(0, items.length - shown);
  const start = fromEnd ? hidden : 0;
  const more = hidden > 0 && (
    <button type="button" class="more" onClick={() => setShown(shown * 3)}>
      Show {fromEnd ? "earlier" : "more"} ({hidden.toLocaleString("en")} hidden)
    </button>
  );
  return (
    <>
      {fromEnd && more}
      {items.slice(start, start + shown).map((item, index) => children(item, start + index))}
      {!fromEnd && more}
    </>
  );
}

export function Dialog({ title, onClose, children }: Parent & { title: string; onClose: () => void }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <header>
        <h2>{title}</h2>
        <Button look="quiet" icon="failed" label="Close" onClick={onClose} />
      </header>
      {children}
    </dialog>
  );
}

/** Runs what a button asks for, and keeps whether it is under way and why it failed. */
export function useWork() {
  const [state, setState] = useState<{ busy: boolean; problem?: string }>({ busy: false });
  const run = (work: () => unknown) => async () => {
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, problem: messageOf(error) });
    }
  };
  const problem = state.problem !== undefined && <Notice tone="failed">{visible(state.problem)}</Notice>;
  return { busy: state.busy, problem, run };
}
