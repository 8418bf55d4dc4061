import * as agent from "glassgraph/agent";
import * as backends from "glassgraph/backends";
import * as graph from "glassgraph/graph";
import * as middleware from "glassgraph/middleware";
import { camelCase, indent, upperCase } from "./syntax.js";

/** Something of the user's that cannot be printed, and must be passed in. */
export interface Parameter {
  name: string;
  type: string;
  about?: string;
  optional?: boolean;
}

const API: Record<string, unknown> = { ...graph, ...agent, ...backends, ...middleware };
const EXPORTED = new Map(Object.entries(API).map(([name, value]) => [value, name]));

const RESERVED = `arguments await break case catch class const continue debugger default delete do else enum eval export
  extends false finally for function if implements import in instanceof interface let new null package private protected
  public return static super switch this throw true try typeof undefined var void while with yield
  buildAgent checkpointer store`;

/** The name under which Glassgraph exports a function or an object. */
export function exportedAs(value: unknown): string | undefined {
  return Object(value) === value ? EXPORTED.get(value) : undefined;
}

/** One function of the module: the root graph's, or a subagent's. */
interface Scope {
  readonly owner: string;
  /** Its constants, each after those that it uses. */
  readonly statements: string[];
}

/** How a value is used. A first draft of the module finds this out for the second. */
interface Use {
  code: string;
  count: number;
  readonly scope: Scope;
  /** The values that its code is made of. */
  readonly parts: Use[];
  /** Several functions use it, so it belongs in the outermost. */
  common?: boolean;
  /** They are not all for subagents of one name, so it carries none. */
  ownerless?: boolean;
}

/** Data that is this short is written again, and gets no name. */
const SHORT = 30;

/** The module that is being written: its imports, its parameters, and the values that it has named. */
export class Module {
  readonly parameters = new Map<unknown, Parameter>();
  /** The functions that build subagents. */
  readonly functions: string[] = [];
  /** Prompts and other long texts, which go at the end. */
  readonly texts = new Map<string, string>();
  private readonly imports = new Set<string>();
  private readonly uses = new Map<unknown, Use>();
  private readonly root: Scope = { owner: "", statements: [] };
  private readonly taken = new Set([...Object.keys(API), ...RESERVED.split(/\s+/)]);
  private scope = this.root;
  private whole?: Use;
  private owner = "";

  constructor(private readonly draft?: Module) {}

  get atRoot(): boolean {
    return this.scope === this.root;
  }

  /** Imports `name`, and gives it. */
  use(name: string): string {
    this.imports.add(name);
    return name;
  }

  imported(): string[] {
    const names = [...this.imports].sort((a, b) => a.localeCompare(b, "en"));
    return names.map((name) => (name in API ? name : `type ${name}`));
  }

  /** The code for `value`. If it has several users it becomes a constant, so that all have the same one. */
  once(value: unknown, hint: string, print: () => string, isData = false): string {
    const { scope, whole, owner } = this;
    const use = this.uses.get(value) ?? { code: "", count: 0, scope, parts: [] };
    this.uses.set(value, use);
    whole?.parts.push(use);
    if (use.scope !== scope) markCommon(use, use.scope.owner !== scope.owner);
    if (use.count++ > 0) return use.code;

    const { count = 1, common = false, ownerless = false } = this.draft?.uses.get(value) ?? {};
    [this.scope, this.whole, this.owner] = [common ? this.root : scope, use, ownerless ? "" : owner];
    use.code = print();
    if (count > 1 && !/^\p{ID_Continue}+$/u.test(use.code) && !(isData && use.code.length <= SHORT)) {
      use.code = this.constant(hint, isData ? `${use.code} as const` : use.code);
    }
    [this.scope, this.whole, this.owner] = [scope, whole, owner];
    return use.code;
  }

  /** Like `once`, for a plain list or object. */
  data(value: object, hint: string, print: () => string): string {
    return this.once(value, hint, print, true);
  }

  constant(hint: string, code: string): string {
    const name = this.name(camelCase(this.owned(hint)));
    this.scope.statements.push(`const ${name} = ${code};`);
    return name;
  }

  /** The statements of the function that is being written, which gives what `print` does. */
  body(print: () => string): string {
    const result = print();
    return indent([...this.scope.statements, `return ${result};`].join("\n\n"));
  }

  /** Writes a function that builds a subagent, and gives the call of it. */
  subagent(owner: string, print: () => string): string {
    const outer = [this.scope, this.owner] as const;
    const name = this.name(camelCase(`build ${owner}`));
    [this.scope, this.owner] = [{ owner, statements: [] }, owner];
    this.functions.push(`function ${name}() {\n${this.body(print)}\n}`);
    [this.scope, this.owner] = outer;
    return `${name}()`;
  }

  /** The name of a constant at the module's end that holds `text`. */
  text(hint: string, text: string): string {
    const name = this.texts.get(text) ?? this.name(upperCase(hint));
    this.texts.set(text, name);
    return name;
  }

  /** A subagent's own things carry its name. */
  owned(hint: string): string {
    return `${this.owner} ${hint}`;
  }

  /** The name of the parameter that stands for `value`. Its type is made of Glassgraph's own. */
  parameter(value: unknown, hint: string, type: string, about?: string): string {
    const parameter = this.parameters.get(value) ?? { name: this.name(camelCase(this.owned(hint))), type, about };
    this.parameters.set(value, parameter);
    const named = parameter.type.replace(/"(\\.|[^"])*"/g, "").match(/\b[A-Za-z]\w*/g) ?? [];
    for (const name of named) if (!/^(NonNullable|\w*Parameters|Record|typeof|string)$/.test(name)) this.use(name);
    return parameter.name;
  }

  /** One of the two compile options that any agent may be given. */
  optional(name: "checkpointer" | "store"): string {
    this.parameters.set(Symbol(name), { name, type: `${this.use("CompileOptions")}["${name}"]`, optional: true });
    return name;
  }

  private name(wanted: string): string {
    let name = wanted;
    for (let count = 2; this.taken.has(name); count++) name = `${wanted}${count}`;
    this.taken.add(name);
    return name;
  }
}

function markCommon(use: Use, ownerless: boolean): void {
  use.common = true;
  use.ownerless ||= ownerless;
  for (const part of use.parts) markCommon(part, ownerless);
}
