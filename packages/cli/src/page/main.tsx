import { render } from "preact";
import { App } from "./app.js";
import { sourceOf } from "./source.js";

const boot = JSON.parse(document.getElementById("boot")?.textContent ?? "");
render(<App source={sourceOf(boot)} />, document.getElementById("app") as HTMLElement);
