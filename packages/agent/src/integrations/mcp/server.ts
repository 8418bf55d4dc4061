import type { CallToolResult, Client, RequestOptions, Tool, Transport } from "@modelcontextprotocol/client";
import { detached, messageOf, optionalPeer } from "glassgraph/graph";
import type { ServerSettings } from "./config.js";
import { McpError } from "./error.js";

const loadClient = () => optionalPeer("@modelcontextprotocol/client", import("@modelcontextprotocol/client"));
const STDERR_KEPT = 1500;
const GOODBYE_MS = 1000;

/** One server's connection. When it breaks, the next call makes a new one; no call is sent twice. */
export class Server {
  private connection?: Promise<Client>;
  private closed = false;
  private stderr = "";

  constructor(
    readonly settings: ServerSettings,
    private readonly timeout: number,
  ) {}

  /** Every tool, from all pages of the list. */
  async listTools(signal?: AbortSignal): Promise<Tool[]> {
    const client = await this.connect(signal);
    if (!client.getServerCapabilities()?.tools) return [];
    const { tools } = await client.listTools(undefined, { signal, timeout: this.timeout }).catch((cause) => {
      throw this.failure("did not list its tools", cause);
    });
    return tools.filter(({ name }) => this.settings.offers(name));
  }

  async call(name: string, args: Record<string, unknown>, options: RequestOptions): Promise<CallToolResult> {
    const connection = this.connect();
    const client = await connection;
    try {
      const limits = { timeout: this.timeout, resetTimeoutOnProgress: true };
      return await client.callTool({ name, arguments: args }, { ...limits, ...options });
    } catch (cause) {
      options.signal?.throwIfAborted();
      if (cause instanceof (await loadClient()).ProtocolError) throw cause;
      // Over HTTP, nothing else tells us that the server has restarted and forgotten the session.
      const { status } = Object(cause);
      if (status === 404 || status === 400) await client.close();
      throw this.failure("gave no result, so the call may or may not have taken effect", cause);
    }
  }

  async close(): Promise<void> {
    this.closed = true;
    const client = await this.connection?.catch(() => undefined);
    const transport = client?.transport;
    if (transport && "terminateSession" in transport && typeof transport.terminateSession === "function") {
      const patience = new Promise((resolve) => setTimeout(resolve, GOODBYE_MS).unref());
      await Promise.race([transport.terminateSession().catch(() => {}), patience]);
    }
    await client?.close();
  }

  private connect(signal?: AbortSignal): Promise<Client> {
    if (this.closed) throw new McpError(`The connection to the MCP server "${this.settings.name}" has been closed.`);
    if (this.connection) return this.connection;
    const forget = () => {
      if (this.connection === opening) this.connection = undefined;
    };
    const opening = detached(() => this.open(forget, signal));
    opening.catch(forget);
    this.connection = opening;
    return opening;
  }

  private async open(onclose: () => void, signal?: AbortSignal): Promise<Client> {
    const { Client } = await loadClient();
    // To ask a stdio server for its protocol's era, the client would start the program twice.
    const mode = this.settings.address.transport === "http" ? "auto" : "legacy";
    const client = new Client(
      { name: "glassgraph", version: "1" },
      { versionNegotiation: { mode }, listMaxPages: 1000 },
    );
    try {
      await client.connect(await this.transport(), { signal, timeout: this.timeout });
    } catch (cause) {
      await client.close();
      signal?.throwIfAborted();
      throw this.failure("did not start or cannot be reached", cause);
    }
    client.onclose = onclose;
    return client;
  }

  private async transport(): Promise<Transport> {
    const { address } = this.settings;
    if (address.transport !== "stdio") {
      const { SSEClientTransport, StreamableHTTPClientTransport } = await loadClient();
      const Http = address.transport === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
      return new Http(address.url, { requestInit: { headers: address.headers } });
    }
    const { StdioClientTransport } = await import("@modelcontextprotocol/client/stdio");
    const transport = new StdioClientTransport({ ...address, stderr: "pipe", maxBufferSize: 256 * 2 ** 20 });
    this.stderr = "";
    transport.stderr?.on("data", (chunk) => {
      this.stderr = (this.stderr + chunk).slice(-STDERR_KEPT);
    });
    return transport;
  }

  private failure(what: string, cause: unknown): McpError {
    const reason = `The MCP server "${this.settings.name}" ${what}: ${this.explain(cause)}`;
    const log = this.stderr.trim();
    return new McpError(log ? `${reason}\nIts last output: ${log}` : reason, { cause });
  }

  /** Node blames the program for a missing working folder too, and `fetch` keeps its reason in a cause. */
  private explain(error: unknown): string {
    const { address } = this.settings;
    if (address.transport === "stdio" && Object(error).code === "ENOENT") {
      const { command, cwd } = address;
      if (cwd && !process.getBuiltinModule("node:fs").existsSync(cwd)) return `there is no folder ${cwd}.`;
      const [program, more] = command.split(/\s/);
      return more === undefined
        ? `there is no program "${command}".`
        : `there is no such program. Put only "${program}" in "command", and the rest in "args".`;
    }
    let root = error;
    while (Object(root).cause ?? Object(root).data?.cause) root = Object(root).cause ?? Object(root).data.cause;
    return root === error ? messageOf(error) : `${messageOf(error)} (${Object(root).code ?? messageOf(root)})`;
  }
}
