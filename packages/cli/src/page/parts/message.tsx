import type { AIMessage, Content, ContentBlock, Message } from "glassgraph/agent";
import { isMessage } from "../../inspect/changes.js";
import { mainArgument, visible } from "../read/words.js";
import { Arguments } from "./arguments.js";
import { Fold, Some } from "./basics.js";
import { Badge, type IconName } from "./icon.js";
import { Text, Value } from "./value.js";

/** The end of a conversation. However long it is, only that much is drawn. Those from `newFrom` on are marked. */
export function Messages({ messages, newFrom }: { messages: readonly unknown[]; newFrom: number }) {
  return (
    <div class="messages">
      <Some items={messages} size={20} fromEnd>
        {(message, index) => (
          <div key={index} class={index >= newFrom ? "turn new" : "turn"}>
            {isMessage(message) ? <MessageView message={message} /> : <Value value={message} />}
          </div>
        )}
      </Some>
    </div>
  );
}

const TONES: Record<string, IconName> = { user: "input", assistant: "model", tool: "tool" };

export function MessageView({ message, lines }: { message: Message; lines?: number }) {
  const isResult = message.role === "tool";
  const tone = isResult && message.status === "error" ? "failed" : (TONES[message.role] ?? "node");
  const note = isResult ? (tone === "failed" ? "error" : "result") : (message.name ?? "");
  return (
    <div class="message">
      <Badge tone={tone} />
      <div class="said">
        <h4>
          {visible(isResult ? (message.name ?? "tool") : message.role)}
          <span class="hint">{visible(note)}</span>
        </h4>
        {message.role === "assistant" ? (
          <Reply reply={message} lines={lines} />
        ) : (
          <ContentView content={message.content} code={isResult} lines={lines ?? (isResult ? 5 : 12)} />
        )}
      </div>
    </div>
  );
}

export function Reply({ reply, lines, open }: { reply: AIMessage; lines?: number; open?: boolean }) {
  const { reasoning, content, tool_calls = [], incomplete } = reply;
  return (
    <>
      {reasoning && <Fold summary={<span class="hint">Reasoning</span>}>{() => <Text text={reasoning} />}</Fold>}
      <ContentView content={content} lines={lines} />
      {incomplete && <span class="chip failed">cut short: {visible(incomplete)}</span>}
      <Some items={tool_calls} size={20}>
        {({ id, name, args }) => (
          <div key={id} class="call">
            <Fold
              open={open && tool_calls.length <= 3}
              summary={
                <>
                  <b>{visible(name)}</b>
                  <span class="hint">{visible(mainArgument(args))}</span>
                </>
              }
            >
              {() => <Arguments name={name} args={args} />}
            </Fold>
          </div>
        )}
      </Some>
    </>
  );
}

export function ContentView({ content, ...look }: { content: Content; code?: boolean; lines?: number }) {
  if (typeof content === "string") return content ? <Text text={content} {...look} /> : null;
  return content.map((block, index) =>
    block.type === "text" ? <Text key={index} text={block.text} {...look} /> : <Media key={index} block={block} />,
  );
}

/** A picture is drawn only from its recorded bytes. An address is shown and never fetched. */
function Media({ block }: { block: Exclude<ContentBlock, { type: "text" }> }) {
  const { data, mimeType = "", name } = block;
  if (!data || !/^image\/(png|jpeg|gif|webp)$/.test(mimeType)) return <Value value={block} />;
  return <img src={`data:${mimeType};base64,${data}`} alt={name ?? "Recorded"} />;
}
