import { checkOptions, InvalidOptionError, isRecord, messageOf, suggest } from "glassgraph/graph";

/** One server, as MCP clients' settings files give it: a `command` to start, or a `url`. */
export interface McpServerConfig {
  command?: string;
  args?: readonly (string | number)[];
  env?: Readonly<Record<string, string | number | boolean | undefined>>;
  cwd?: string;
  url?: string;
  headers?: Readonly<Record<string, string>>;
  /** `"stdio"`, `"http"` or `"sse"`. Only `"sse"` has to be said. */
  type?: string;
  disabled?: boolean;
  /** Offers only these tools, by the server's own names. */
  includeTools?: readonly string[];
  excludeTools?: readonly string[];
}

type Servers = Readonly<Record<string, McpServerConfig>>;
export type McpConfig = { mcpServers: Servers } | { servers: Servers } | Servers;

export type Address =
  | { transport: "stdio"; command: string; args: string[]; env: Record<string, string>; cwd?: string }
  | { transport: "http" | "sse"; url: URL; headers: Record<string, string> };

/** A server's settings, checked and with their variables filled in. */
export interface ServerSettings {
  name: string;
  address: Address;
  offers(toolName: string): boolean;
}

/** What other clients call a setting. */
const ALIASES = new Map([
  ["transport", "type"],
  ["transportType", "type"],
  ["serverUrl", "url"],
  ["httpUrl", "url"],
  ["disabledTools", "excludeTools"],
]);
const KEYS = ["command", "args", "env", "cwd", "url", "headers", "type", "disabled", "includeTools", "excludeTools"];
/** Settings of other clients' own interfaces. Approvals and timeouts are set in code here. */
const FOREIGN_KEYS = ["name", "description", "autoApprove", "alwaysAllow", "trust", "timeout", "gallery", "version"];

const TRANSPORTS = new Map<string, Address["transport"]>([
  ["stdio", "stdio"],
  ["http", "http"],
  ["streamablehttp", "http"],
  ["sse", "sse"],
]);

/** The servers that are switched on in a settings object, or in the file at a path. */
export async function readServers(source: McpConfig | string): Promise<ServerSettings[]> {
  const config: unknown = typeof source === "string" ? await readSettingsFile(source) : source;
  const servers = isRecord(config) ? (config.mcpServers ?? config.servers ?? config) : undefined;
  if (!isRecord(servers) || !Object.values(servers).every(isRecord)) {
    const where = typeof source === "string" ? source : "The MCP settings";
    throw new InvalidOptionError(
      `${where} must have the form { "mcpServers": { "name": { "command" or "url": … } } }.`,
    );
  }
  return Object.entries(servers)
    .filter(([, server]) => !Object(server).disabled)
    .map(([name, server]) => toSettings(name, Object(server)));
}

/** Editors let these files have comments and trailing commas. */
async function readSettingsFile(path: string): Promise<unknown> {
  const [{ readFile }, { parse, printParseErrorCode }] = await Promise.all([
    import("node:fs/promises"),
    import("jsonc-parser"),
  ]);
  const text = await readFile(path)
    .then((bytes) => new TextDecoder("utf-8", { fatal: true }).decode(bytes))
    .catch((cause) => {
      throw new InvalidOptionError(`Cannot read ${path} as UTF-8 text: ${messageOf(cause)}`, { cause });
    });
  const errors: import("jsonc-parser").ParseError[] = [];
  const config = parse(text, errors, { allowTrailingComma: true });
  const [fault] = errors;
  if (!fault) return config;
  const line = text.slice(0, fault.offset).split(/\r\n?|\n/).length;
  throw new InvalidOptionError(`${path} is not valid JSON: ${printParseErrorCode(fault.error)} on line ${line}.`);
}

function toSettings(name: string, given: Record<string, unknown>): ServerSettings {
  const owner = `The MCP server "${name}"`;
  const entries = Object.entries(given).filter(([key, value]) => value != null && !FOREIGN_KEYS.includes(key));
  const server = Object.fromEntries(entries.map(([key, value]) => [ALIASES.get(key) ?? key, value]));
  checkOptions(owner, server, KEYS);
  const read = readerOf(owner, server);
  const [included, excluded] = [read.list("includeTools"), read.list("excludeTools")];
  return {
    name,
    address: toAddress(owner, read),
    offers: (tool) => (!server.includeTools || included.includes(tool)) && !excluded.includes(tool),
  };
}

function toAddress(owner: string, read: ReturnType<typeof readerOf>): Address {
  const [command, url] = [read.text("command")?.trim(), read.text("url")];
  if (!command === !url) throw new InvalidOptionError(`${owner} needs either "command" or "url".`);
  const type = read.text("type") ?? (command ? "stdio" : "http");
  const transport = TRANSPORTS.get(type.toLowerCase().replace(/[\s_-]/g, ""));
  if (!transport)
    throw new InvalidOptionError(`${owner} has the type "${type}". ${suggest(type, ["stdio", "http", "sse"])}`);
  if (transport === "stdio") {
    if (!command) throw new InvalidOptionError(`${owner} has the type "${type}", which needs "command".`);
    return { transport, command, args: read.list("args"), env: read.table("env"), cwd: read.text("cwd") };
  }
  if (!url || !URL.canParse(url) || !/^https?:$/.test(new URL(url).protocol)) {
    throw new InvalidOptionError(`${owner} needs a "url" that starts with http:// or https://.`);
  }
  const { username, password } = new URL(url);
  // `fetch` refuses these too, but its errors quote them.
  if (username || password)
    throw new InvalidOptionError(`${owner} has a user or password in its "url". Send them in "headers".`);
  const headers = read.table("headers");
  const broken = Object.keys(headers).find((name) => /[^\t -~\x80-\xff]/.test(headers[name]?.trim() ?? ""));
  if (broken)
    throw new InvalidOptionError(`${owner} has a line break or a character beyond Latin-1 in "headers.${broken}".`);
  return { transport, url: new URL(url), headers };
}

/** Reads a server's settings by their expected form. Errors name the key and never the value, which may be a secret. */
function readerOf(owner: string, server: Record<string, unknown>) {
  const refuse = (key: string, form: string): never => {
    throw new InvalidOptionError(`${owner} needs "${key}" to be ${form}.`);
  };
  const scalar = (key: string, value: unknown) =>
    typeof value === "object" || String(value).includes("\0")
      ? refuse(key, "text")
      : fillVariables(owner, String(value));
  return {
    text: (key: string) => (server[key] === undefined ? undefined : scalar(key, server[key])),
    list(key: string): string[] {
      const items = server[key] ?? [];
      return Array.isArray(items) ? items.map((item, i) => scalar(`${key}[${i}]`, item)) : refuse(key, "a list");
    },
    table(key: string): Record<string, string> {
      const table = server[key] ?? {};
      const entries = isRecord(table) ? Object.entries(table) : refuse(key, "an object");
      const given = entries.filter(([, value]) => value != null);
      return Object.fromEntries(given.map(([name, value]) => [name, scalar(`${key}.${name}`, value)]));
    },
  };
}

/** Fills in `${NAME}`, `${env:NAME}` and `${NAME:-fallback}` from the environment. */
function fillVariables(owner: string, text: string): string {
  return text.replace(/\$\{(?:env:)?((?:input:)?[\w-]+)(?::-([^}]*))?\}/g, (whole, name: string, fallback?: string) => {
    const value = name === "workspaceFolder" ? process.cwd() : process.env[name] || (fallback ?? process.env[name]);
    if (value !== undefined) return value;
    throw new InvalidOptionError(`${owner} uses ${whole}, but the environment has no such variable.`);
  });
}
