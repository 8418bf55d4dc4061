import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import type { ThreadExport } from "glassgraph/graph";
import type { Boot } from "./protocol.js";

const ICON = `data:image/svg+xml,${encodeURIComponent(
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="none" stroke="#5b5bd6" stroke-width="1.6"><path d="M8 1.5 14 5v6l-6 3.5L2 11V5zM2 5l6 3.5L14 5M8 8.5v6"/></svg>',
)}`;

/** One HTML file that shows a thread with no server and no network. It grows as the stored thread does. */
export function exportPage({ threadId, frames }: ThreadExport): Promise<string> {
  return renderPage({ kind: "export", threadId, frames: frames.map((frame) => JSON.stringify(frame)) });
}

/** The built page around `boot`. Its policy lets only its own script and style run, and nothing load from elsewhere. */
export async function renderPage(boot: Boot): Promise<string> {
  const [script, style] = await Promise.all([built("main.js"), built("main.css")]);
  const policy = [
    "default-src 'none'",
    `script-src ${digest(script)}`,
    `style-src ${digest(style)}`,
    "img-src data:",
    `connect-src ${boot.kind === "server" ? "'self'" : "'none'"}`,
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
<title>Glassgraph</title>
<link rel="icon" href="${ICON}">
<style>${style}</style>
<div id="app"></div>
<script type="application/json" id="boot">${JSON.stringify(boot).replaceAll("<", "\\u003c")}</script>
<script type="module">${script}</script>
</html>
`;
}

/** The path is from dist/cli, where this code runs. */
const built = (name: string) => readFile(new URL(`../page/${name}`, import.meta.url), "utf8");

const digest = (text: string) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
