import { ChatAnthropic, ChatOpenAI, createReactAgent } from "glassgraph";
import { z } from "zod";
import { z as z3 } from "zod3";

const llm = new ChatAnthropic();
const responseFormat = z.object({ city: z.string() });

const result = await createReactAgent({ llm, responseFormat }).invoke({ messages: "Go" });
result.structuredResponse.city satisfies string;
// @ts-expect-error: the schema has no such field
result.structuredResponse.country;

(await llm.withStructuredOutput(z3.array(z3.number())).invoke("Go")) satisfies number[];
(await llm.withStructuredOutput(responseFormat, { includeRaw: true }).invoke("Go")).parsed.city satisfies string;
// @ts-expect-error: without includeRaw, the value stands alone
(await llm.withStructuredOutput(responseFormat).invoke("Go")).parsed;

// @ts-expect-error: OpenAI has no default model
new ChatOpenAI({});
