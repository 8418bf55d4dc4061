import { GlassgraphError, messageOf } from "glassgraph/graph";

/** A model call failed. The subclasses are the failures that a caller can do something about. */
export class ModelError extends GlassgraphError {
  override readonly code: string = "MODEL";

  constructor(
    message: string,
    /** The HTTP status, if the provider gave one. */
    readonly status?: number,
  ) {
    super(message);
  }
}

/** The key is missing, wrong, or not allowed to use the model. */
export class ModelAuthError extends ModelError {
  override readonly code = "MODEL_AUTH";
}

/** A rate, quota or spending limit was reached. */
export class RateLimitError extends ModelError {
  override readonly code = "RATE_LIMIT";
}

/** The provider is overloaded or has failed. */
export class OverloadedError extends ModelError {
  override readonly code = "OVERLOADED";
}

/** The request does not fit the model's context window. */
export class ContextOverflowError extends ModelError {
  override readonly code = "CONTEXT_OVERFLOW";
}

/** The provider's policy refused the request, or the model refused to give a structured response. */
export class RefusalError extends ModelError {
  override readonly code = "REFUSAL";
}

/** The provider could not be reached, fell silent, or stopped before its reply was whole. */
export class ModelConnectionError extends ModelError {
  override readonly code = "MODEL_CONNECTION";
}

/** The model's answers did not fit the schema, even after it was told why. */
export class StructuredOutputError extends ModelError {
  override readonly code = "STRUCTURED_OUTPUT";
}

/** A failure that a provider reports inside a successful response, in the shape of the SDKs' errors. */
export function reported(error: unknown): Error {
  return Object.assign(new Error("The provider reported a failure."), { error });
}

const OVERFLOW =
  /prompt is too long|input is too long|context.length.exceeded|maximum context length|exceeds? (the )?(available )?context (window|size|limit)|input token count.*exceeds|request_too_large|many-image request|too much media/i;

/** The codes of a failure inside a stream that a second attempt may not meet. The last three are Bedrock's. */
const TRANSIENT = /overloaded|api_error|server_error|timeout|internalServer|serviceUnavailable|modelStreamError/i;

/**
 * The typed error for whatever an SDK threw. It has no `cause`, because the SDK's error holds the
 * provider's own words, and those may quote the key.
 */
export function toModelError(thrown: unknown, model: string, secrets: readonly unknown[]): ModelError {
  const { status: http, error: outer } = Object(thrown);
  const body = outer?.error ?? outer;
  const { message = typeof body === "string" ? body : causes(thrown), type, code, details, metadata } = Object(body);
  const status: number | undefined = http ?? (typeof code === "number" ? code : undefined);
  // OpenRouter says only "Provider returned error", and keeps the provider's own words apart.
  const whole = typeof metadata?.raw === "string" ? `${message}: ${metadata.raw}` : String(message);
  const said = withoutSecrets(whole, secrets).replace(new RegExp(`^${http} `), "");
  const line = `${model}: ${status ? `${status} ` : ""}${said.replace(/[\s\p{Cc}]+/gu, " ").slice(0, 1000)}`;
  if (!status && !body) return new ModelConnectionError(line);
  return new (classOf(status, `${type} ${code} ${details?.error_code}`, said))(line, status);
}

const STALE_REASONING =
  /bound to a different conversation|invalid .?signature.? in .?thinking|encrypted.content.*could not be|corrupted thought signature|thought signature is not valid/i;

/** Whether the provider refused reasoning that was sent back, as after a change of account or of the history before it. */
export function refusesReasoning(error: unknown): boolean {
  return error instanceof ModelError && error.status === 400 && STALE_REASONING.test(error.message);
}

/** A dummy key such as "x" is no secret, and hiding it would garble the text. */
export function withoutSecrets(text: string, secrets: readonly unknown[]): string {
  const real = secrets.filter((secret): secret is string => typeof secret === "string" && secret.length >= 8);
  return real.reduce((rest, secret) => rest.replaceAll(secret, "[key]"), text);
}

function classOf(status: number | undefined, codes: string, message: string): typeof ModelError {
  if (status === 429 || status === 402 || /rate_limit|insufficient_quota|throttling/.test(codes)) return RateLimitError;
  if (status === 413 || OVERFLOW.test(`${codes} ${message}`)) return ContextOverflowError;
  if (/content_filter|content_policy|invalid_prompt/.test(codes)) return RefusalError;
  if (status === 401 || status === 403 || /authentication|permission/.test(codes)) return ModelAuthError;
  if (/API key not valid|valid API key/.test(message)) return ModelAuthError;
  return (status ?? 0) >= 500 || TRANSIENT.test(codes) ? OverloadedError : ModelError;
}

/** "Connection error." says little without the causes under it. */
function causes(error: unknown, depth = 0): string {
  const { cause, code = "" } = Object(error);
  const own = messageOf(error) || code;
  return cause && depth < 3 ? `${own.replace(/\.$/, "")}: ${causes(cause, depth + 1)}` : own;
}
