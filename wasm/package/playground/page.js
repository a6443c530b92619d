// The playground's controls. The job is kept in the fragment of the address, so a link shares it.

/** @import { Diagnostic, Pass } from "../hlslc.js" */
/** @import { Answer, Job } from "./worker.js" */

import { EXAMPLES, PROFILES } from "./examples.js";
import { ASSEMBLY, colour, colourLines, DIFF, element, HLSL, reflectionTables } from "./views.js";

/** How long typing must pause before a compile. */
const PAUSE_MS = 200;
/** A compile that has run this long is abandoned for a newer one, at the cost of loading the compiler again. */
const PATIENCE_MS = 5000;

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 */
function find(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page lacks #${id}`);
  return found;
}

const source = find("source", HTMLTextAreaElement);
const profile = find("profile", HTMLInputElement);
const entry = find("entry", HTMLInputElement);
const spirv = find("spirv", HTMLInputElement);
const args = find("args", HTMLInputElement);
const example = find("example", HTMLSelectElement);
const coloured = find("coloured", HTMLElement);
const status = find("status", HTMLElement);
const download = find("download", HTMLAnchorElement);
const passPanel = find("passes", HTMLElement);
const passList = find("pass", HTMLSelectElement);
const onlyChanges = find("changes", HTMLInputElement);
const comments = find("comments", HTMLInputElement);
const tabs = [...document.querySelectorAll("[role=tab]")];

let listing = "";
/** @type {Pass[]} */
let passes = [];
/** @type {Worker | undefined} */
let worker;
/**
 * When the compile that is running began.
 * @type {number | undefined}
 */
let runningSince;
/** Whether the job has changed since that compile began. */
let isStale = false;
/** @type {ReturnType<typeof setTimeout> | undefined} */
let timer;

function startWorker() {
  const started = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  started.onerror = () => show({ failure: "The compiler cannot be loaded." });
  started.onmessage = ({ data }) => {
    runningSince = undefined;
    if (isStale) compile();
    else show(data);
  };
  return started;
}

function compile() {
  clearTimeout(timer);
  if (runningSince !== undefined) {
    const left = runningSince + PATIENCE_MS - performance.now();
    if (left > 0) {
      isStale = true;
      timer = setTimeout(compile, left);
      return;
    }
    worker?.terminate();
    worker = undefined;
  }
  const fields = { source: source.value, profile: profile.value.trim(), entry: entry.value.trim(), args: args.value };
  history.replaceState(null, "", `#${new URLSearchParams({ ...fields, spirv: spirv.checked ? "1" : "" })}`);
  if (worker) status.textContent = "Compiling…";
  worker ??= startWorker();
  worker.postMessage({ ...fields, spirv: spirv.checked, passes: !passPanel.hidden });
  runningSince = performance.now();
  isStale = false;
}

/** @param {Answer} answer */
function show(answer) {
  const result = "failure" in answer ? undefined : answer;
  const bytes = result?.bytes;
  const reflection = result?.reflection ?? "";
  listing = result?.listing ?? "";
  showListing();
  find("reflection", HTMLElement).replaceChildren(
    ...(typeof reflection === "string" ? [element("p", [reflection])] : reflectionTables(reflection)),
  );
  find("diagnostics", HTMLElement).replaceChildren(
    ...("failure" in answer ? [element("li", [answer.failure], "error")] : answer.diagnostics.map(diagnosticItem)),
  );
  colourSource(result?.diagnostics);
  listPasses(result?.passes ?? []);
  status.textContent = bytes ? `${bytes.length} bytes in ${result.milliseconds.toFixed(0)} ms` : "Failed";
  URL.revokeObjectURL(download.href);
  download.hidden = !bytes;
  if (bytes) {
    download.href = URL.createObjectURL(new Blob([new Uint8Array(bytes)]));
    download.download = spirv.checked ? "shader.spv" : "shader.cso";
  }
}

function showListing() {
  const text = comments.checked ? listing : listing.replace(/^ *(\/\/|;).*\n/gm, "").trimStart();
  find("code", HTMLElement).replaceChildren(colour(text, ASSEMBLY));
}

/** @param {Diagnostic} diagnostic */
function diagnosticItem({ text, severity, line, column }) {
  const button = element("button", [text]);
  button.onclick = () => {
    if (line === 0) return;
    const before = source.value.split("\n").slice(0, line - 1);
    const offset = before.reduce((sum, earlier) => sum + earlier.length + 1, Math.max(column - 1, 0));
    source.focus({ preventScroll: true });
    source.setSelectionRange(offset, offset);
    coloured.children[line - 1]?.scrollIntoView({ block: "nearest" });
  };
  return element("li", [button], severity);
}

/** @param {Diagnostic[]} diagnostics */
function colourSource(diagnostics = []) {
  const lines = document.createDocumentFragment();
  for (const pieces of colourLines(source.value, HLSL)) lines.append(element("div", pieces));
  for (const { line, severity } of diagnostics) lines.children[line - 1]?.classList.add(severity);
  coloured.replaceChildren(lines);
}

/**
 * A pass that changed nothing is listed, but cannot be chosen.
 * @param {Pass[]} latest
 */
function listPasses(latest) {
  const chosen = Math.max(passList.selectedIndex, 0);
  passes = latest;
  passList.replaceChildren();
  for (const { name, profile, ir } of passes) {
    const option = new Option(name === "lowering" ? `${profile} lowering` : `\u00a0 ${name}`);
    option.disabled = ir === null;
    passList.add(option);
  }
  passList.selectedIndex = passes.findLastIndex(({ ir }, index) => index <= chosen && ir !== null);
  showPass();
}

function showPass() {
  const pass = passes[passList.selectedIndex];
  const text = onlyChanges.checked && pass?.diff ? colour(pass.diff, DIFF) : colour(pass?.ir ?? "", ASSEMBLY);
  find("ir", HTMLElement).replaceChildren(text);
}

/** @param {Element} chosen */
function showTab(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = String(tab === chosen);
    find(tab.getAttribute("aria-controls") ?? "", HTMLElement).hidden = tab !== chosen;
  }
  // The IR is recorded only while it is on show.
  if (!passPanel.hidden && passes.length === 0) compile();
}

/** @param {Partial<Job>} job */
function open(job) {
  source.value = job.source ?? "";
  profile.value = job.profile ?? "ps_5_0";
  entry.value = job.entry ?? "main";
  spirv.checked = Boolean(job.spirv);
  args.value = job.args ?? "";
  colourSource();
  compile();
}

function openAddress() {
  const shared = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  open("source" in shared ? shared : Object.values(EXAMPLES)[0]);
}

function edited() {
  clearTimeout(timer);
  timer = setTimeout(compile, PAUSE_MS);
}

find("profiles", HTMLElement).append(...PROFILES.map((name) => new Option(name)));
example.append(...Object.keys(EXAMPLES).map((name) => new Option(name)));
example.onchange = () => {
  open(EXAMPLES[example.value]);
  example.value = "";
};
source.oninput = () => {
  colourSource();
  edited();
};
find("options", HTMLElement).oninput = edited;
comments.onchange = showListing;
passList.onchange = showPass;
onlyChanges.onchange = showPass;
for (const tab of tabs) tab.addEventListener("click", () => showTab(tab));
addEventListener("hashchange", openAddress);
openAddress();
