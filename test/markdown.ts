import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import GithubSlugger from "github-slugger";
import { marked } from "marked";

/** Every page of the manual, by its path in the checkout. */
export const PAGES = [
  ...readdirSync(".").filter((name) => name.endsWith(".md")),
  ...readdirSync("docs", { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(".md"))
    .map((name) => join("docs", name)),
];

/** A page's Markdown tokens, nested ones included, in reading order. */
export function tokensOf(page) {
  const tokens = [];
  marked.walkTokens(marked.lexer(readFileSync(page, "utf8")), (token) => void tokens.push(token));
  return tokens;
}

/** A page's `ts` blocks. `output` is the text of a `text output` block that comes before the next of them. */
export function programsOf(page) {
  const programs = [];
  for (const { type, lang = "", text } of tokensOf(page)) {
    if (type !== "code") continue;
    const [language, mark] = lang.split(/\s+/);
    if (language === "ts" || language === "typescript") {
      programs.push({ page, number: programs.length + 1, source: text, runs: mark !== "no-run" });
    } else if (mark === "output") programs.at(-1).output = text;
  }
  return programs;
}

/** The targets of a page's links and images that are not URLs. */
export function relativeLinksOf(page) {
  return tokensOf(page)
    .filter(({ type }) => type === "link" || type === "image")
    .map(({ href }) => decodeURI(href))
    .filter((href) => !URL.canParse(href));
}

/** The anchors that GitHub gives a page's headings. */
export function anchorsOf(page) {
  const slugger = new GithubSlugger();
  const plain = (token) => token.tokens?.map(plain).join("") ?? token.text;
  return tokensOf(page)
    .filter(({ type }) => type === "heading")
    .map((heading) => slugger.slug(plain(heading)));
}
