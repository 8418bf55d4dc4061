import { equal, isRecord } from "glassgraph/graph";
import { useMemo } from "preact/hooks";
import { count } from "../../inspect/text.js";
import { Button, Empty, Fold, Section, Some } from "../parts/basics.js";
import { TextDiff } from "../parts/diff.js";
import { Icon } from "../parts/icon.js";
import { Text, Value } from "../parts/value.js";
import { type MadeEdit, outsideEdits } from "../read/files.js";
import { stateAt } from "../read/story.js";
import { nameOf, visible } from "../read/words.js";
import { useReading } from "../reading.js";

/** The files as the step left them. Those that it changed come first, open at their diff. */
export function Files() {
  const { story, scene } = useReading();
  const [before, after] = [filesIn(stateAt(scene.before)), filesIn(stateAt(scene.after))];
  const inState = [...new Set([...before.keys(), ...after.keys()])]
    .sort()
    .map((path) => ({ path, before: before.get(path), after: after.get(path) }))
    .map((file) => ({ ...file, changed: !equal(file.before, file.after) }));

  // Effects and checkpoints are numbered in the order in which they began.
  const [start, end] = [scene.before?.id ?? 0, scene.kind === "unfinished" ? Infinity : scene.after.id];
  const outside = [...useMemo(() => outsideEdits(story), [story])].flatMap(([path, all]) => {
    const edits = all.slice(0, all.findLastIndex(({ effect }) => effect.entry.id < end) + 1);
    return edits.length > 0 ? { path, edits, changed: (edits.at(-1)?.effect.entry.id ?? 0) > start } : [];
  });
  if (inState.length + outside.length === 0) return <Empty>No file has been written by this step.</Empty>;
  return (
    <div class="sheet">
      {inState.length > 0 && (
        <Section title="In the state" aside={count(after.size, "file")}>
          <div class="parts">
            <Some items={changedFirst(inState)} size={50}>
              {(file) => <StateFile key={file.path} {...file} />}
            </Some>
          </div>
        </Section>
      )}
      {outside.length > 0 && (
        <Section title="On disk or in a store" aside="as the file tools changed them">
          <div class="parts">
            <Some items={changedFirst(outside)} size={50}>
              {(file) => <OutsideFile key={file.path} {...file} />}
            </Some>
          </div>
        </Section>
      )}
    </div>
  );
}

function filesIn({ files }: Record<string, unknown>): Map<string, unknown> {
  return new Map(
    Object.entries(isRecord(files) ? files : {}).map(([path, file]) => [path, Object(file).content ?? file]),
  );
}

const changedFirst = <File extends { changed: boolean }>(files: File[]) =>
  files.sort((a, b) => +b.changed - +a.changed);

function StateFile({
  path,
  before,
  after,
  changed,
}: {
  path: string;
  before: unknown;
  after: unknown;
  changed: boolean;
}) {
  const verb = before === undefined ? "written" : after === undefined ? "deleted" : "edited";
  const [old = "", now = ""] = [before, after];
  const whole = () => (typeof now === "string" ? <Text text={now} lines={40} code /> : <Value value={now} />);
  return (
    <Fold open={changed} summary={<FileName path={path} verb={changed && verb} />}>
      {() =>
        changed && typeof old === "string" && typeof now === "string" ? (
          <>
            <TextDiff before={old} after={now} />
            {verb === "edited" && <Fold summary={<span class="hint">Whole file</span>}>{whole}</Fold>}
          </>
        ) : (
          whole()
        )
      }
    </Fold>
  );
}

function OutsideFile({ path, edits, changed }: { path: string; edits: readonly MadeEdit[]; changed: boolean }) {
  const { go } = useReading();
  return (
    <Fold open={changed} summary={<FileName path={path} verb={changed && edits.at(-1)?.verb} />}>
      {() => (
        <Some items={edits} size={3} fromEnd>
          {({ scene, effect, verb, before, after }) => (
            <div key={effect.entry.id}>
              <Button look="quiet" onClick={() => go(scene)}>
                {verb} by {visible(nameOf(scene.lane))} at step {scene.number}
              </Button>
              <TextDiff before={before} after={after} excerpt />
            </div>
          )}
        </Some>
      )}
    </Fold>
  );
}

const FileName = ({ path, verb }: { path: string; verb?: string | false }) => (
  <>
    <Icon name="file" />
    <code>{visible(path)}</code>
    {verb && <span class={`chip ${verb === "deleted" ? "failed" : "done"}`}>{verb}</span>}
  </>
);
