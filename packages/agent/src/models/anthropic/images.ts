import type { ContentBlock, HumanMessage, ToolMessage } from "../../messages/message.js";
import { memoized, type Spoken } from "../history.js";

const LONGEST_SIDE = 8000;

/**
 * The history with each image as Claude takes it. Claude refuses one whose stated type is wrong or
 * whose side is too long, such as a whole-page screenshot, and would refuse every later request too.
 */
export async function withCheckedImages(history: readonly Spoken[]): Promise<Spoken[]> {
  const checked = [...history];
  for (const [place, message] of history.entries()) {
    if (message.role !== "assistant" && typeof message.content !== "string") checked[place] = await check(message);
  }
  return checked;
}

const check = memoized(async (message: HumanMessage | ToolMessage): Promise<Spoken> => {
  const content = await Promise.all((message.content as readonly ContentBlock[]).map(checkBlock));
  return Object.freeze({ ...message, content });
});

async function checkBlock(block: ContentBlock): Promise<ContentBlock> {
  if (block.type === "text" || !block.data || !block.mimeType?.startsWith("image/")) return block;
  const { imageMeta } = await import("image-meta");
  try {
    const { type, width = 0, height = 0 } = imageMeta(Buffer.from(block.data, "base64"));
    if (type === "svg") return block;
    if (Math.max(width, height) <= LONGEST_SIDE) return { ...block, mimeType: `image/${type}` };
    const why = `it is ${width}×${height}, and this model takes at most ${LONGEST_SIDE} pixels a side`;
    return { type: "text", text: `[${block.name ?? "An image"} is not shown: ${why}.]` };
  } catch {
    // The provider may know a form that the library does not.
    return block;
  }
}
