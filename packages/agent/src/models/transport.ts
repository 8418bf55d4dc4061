import { sleep } from "glassgraph/graph";
import { ModelConnectionError, ModelError, OverloadedError, toModelError, withoutSecrets } from "./errors.js";
import type { GenerateOptions, ModelDelta } from "./model.js";
import { parseJson } from "./wire.js";

/** Builds, from a stream's events, the response that an unstreamed call gives. */
export interface Fold<Event, Response> {
  /** Takes an event in, and gives what a reader should see of it. */
  add(event: Event): ModelDelta | undefined;
  /** Undefined if the provider never said that it had finished. */
  end(): Response | undefined;
}

/** One request, and both ways of making it. */
export interface Requester<Event, Response> {
  whole(): Promise<Response>;
  open(): Promise<AsyncIterable<Event>>;
  fold(): Fold<Event, Response>;
}

export interface Link extends GenerateOptions {
  /** The model's name, for errors. */
  label: string;
  secrets: readonly unknown[];
  maxRetries: number;
  /** Advice to add to a 404. */
  ifNotFound?: string;
  /** What the reader has seen of the same reply before this request. A restart shows it again. */
  earlier?: ModelDelta;
}

/** Gives the provider's whole response, or a typed error. The SDK retries a failed request, and this a broken stream. */
export async function receive<Event, Response>(requester: Requester<Event, Response>, link: Link): Promise<Response> {
  const fail = (error: unknown) => Promise.reject(explain(error, link));
  if (!link.stream) return requester.whole().catch(fail);
  for (let retries = 0; ; retries++) {
    const outcome = await read(await requester.open().catch(fail), requester.fold(), link);
    if ("response" in outcome) return outcome.response;
    const { error } = outcome;
    const isTransient = error instanceof ModelConnectionError || error instanceof OverloadedError;
    if (!isTransient || retries >= link.maxRetries) throw error;
    await sleep(Math.min(250 * 2 ** retries, 8000), link.signal).catch(fail);
    await link.onDelta?.({ restart: true });
    if (link.earlier) await link.onDelta?.(link.earlier);
  }
}

async function read<Event, Response>(
  events: AsyncIterable<Event>,
  fold: Fold<Event, Response>,
  link: Link,
): Promise<{ response: Response } | { error: ModelError }> {
  let inReader = false;
  let why = "The response held no events. Check baseURL, or pass streaming: false if the server cannot stream.";
  try {
    for await (const event of events) {
      link.signal?.throwIfAborted();
      why = "The stream ended before the reply was complete.";
      const delta = fold.add(event);
      inReader = true;
      if (link.onEvent) await link.onEvent(event);
      if (link.onDelta && (delta?.content || delta?.reasoning)) await link.onDelta(delta);
      inReader = false;
    }
    // Both SDKs end a stream without a word when it is aborted or closed early.
    const response = fold.end();
    if (response === undefined) throw new Error(why);
    return { response };
  } catch (error) {
    if (inReader) throw error;
    return { error: explain(error, link) };
  }
}

function explain(error: unknown, { signal, label, secrets, ifNotFound }: Link): ModelError {
  signal?.throwIfAborted();
  const typed = toModelError(error, label, secrets);
  return typed.status === 404 && ifNotFound ? new ModelError(`${typed.message} (${ifNotFound})`, 404) : typed;
}

/** `fetch` for the SDKs. It shows them the errors that they would misread. */
export async function providerFetch(url: string | URL | Request, init?: RequestInit): Promise<Response> {
  const response = await fetch(url, init);
  if (response.status < 400) return response;
  // Some servers quote the key that they refuse, and the SDKs' debug logs print the body.
  const key = new Headers(init?.headers).get("authorization")?.replace("Bearer ", "");
  const text = withoutSecrets(await response.text(), [key]);
  const headers = new Headers(response.headers);
  if (/spend_limit_reached|insufficient_quota/.test(text)) headers.set("x-should-retry", "false");
  // Gemini wraps its error in a list, and vLLM leaves out the `error` around it.
  const [body] = [parseJson(text)].flat();
  const wrapped = body && JSON.stringify(Object(body).error ? body : { error: Object(body).detail ?? body });
  return new Response(typeof wrapped === "string" ? wrapped : text, { status: response.status, headers });
}

/** The same response, failing once the provider sends nothing for `ms`. Time spent on a slow reader does not count. */
export function failingWhenIdle(response: Response, ms: number): Response {
  const reader = response.body?.getReader();
  if (!reader) return response;
  const body = new ReadableStream<Uint8Array>({
    async pull(controller) {
      let silent = false;
      const timer = setTimeout(() => {
        silent = true;
        reader.cancel().catch(() => {});
      }, ms);
      const { done, value } = await reader.read().finally(() => clearTimeout(timer));
      if (silent) throw new Error(`The provider sent nothing for ${ms} ms.`);
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: (reason) => reader.cancel(reason),
  });
  return new Response(body, response);
}
