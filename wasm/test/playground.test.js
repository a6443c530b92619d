// The playground in Chromium, which CHROMIUM names if it is not on the PATH. SCREENSHOTS names a folder for pictures.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import { PACKAGE } from "./built.js";

const { CHROMIUM, PATH = "", SCREENSHOTS } = process.env;
const candidates = PATH.split(delimiter).map((folder) => join(folder, "chromium"));
const browser = await chromium.launch({ executablePath: CHROMIUM ?? candidates.find(existsSync) });
after(() => browser.close());

const context = await browser.newContext({ viewport: { width: 1400, height: 850 } });
context.setDefaultTimeout(120_000);
// Every request is answered from the package's folder, so no server is needed.
await context.route("**/*", (route) => {
  const file = new URL(`.${new URL(route.request().url()).pathname}`, PACKAGE);
  return route.fulfill({ path: fileURLToPath(file) });
});
const page = await context.newPage();
/** @type {Error[]} */
const errors = [];
page.on("pageerror", (error) => errors.push(error));
await page.goto("http://localhost/playground/index.html");

/** @type {(selector: string, hasText: string | RegExp) => Promise<void>} */
const shows = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();
/** @param {string} name */
const openTab = (name) => page.getByRole("tab", { name }).click();
/** @param {string} name */
const photograph = (name) => SCREENSHOTS && page.screenshot({ path: join(SCREENSHOTS, `${name}.png`) });

test("the first example has a listing, reflection and passes", async () => {
  await shows("#listing", "sample_indexable");
  await photograph("listing");
  assert.doesNotMatch(await page.innerText("#listing"), /Resource Bindings/);
  await page.check("#comments");
  await shows("#listing", "Resource Bindings");
  await page.uncheck("#comments");
  await openTab("Reflection");
  await shows("#reflection caption", "Scene, 80 bytes");
  await photograph("reflection");
  await openTab("Passes");
  await shows("#ir", "loop");
  const unrolling = page.locator("#pass option:enabled", { hasText: "unroll" }).first();
  await page.selectOption("#pass", {
    index: await unrolling.evaluate((it) => /** @type {HTMLOptionElement} */ (it).index),
  });
  await page.check("#changes");
  await shows("#ir .removed", "loop");
  await photograph("passes");
  await openTab("Listing");
});

test("another profile or target gives another listing", async () => {
  await page.fill("#profile", "ps_6_6");
  await shows("#listing", "dx.op.sample.f32");
  await page.check("#spirv");
  await shows("#listing", "OpImageSampleImplicitLod");
  await page.selectOption("#example", "Direct3D 9 skinning");
  await shows("#listing", "mova");
});

test("an error marks its line, leads there, and stays text", async () => {
  await page.fill("#source", "// <b>bold</b>\n#error <img src=x>\n");
  await shows("#diagnostics .error", "<img src=x>");
  await shows("#coloured .error", "#error");
  assert.equal(await page.locator("img, b").count(), 0);
  await page.click("#diagnostics button");
  const caret = await page.locator("#source").evaluate((it) => /** @type {HTMLTextAreaElement} */ (it).selectionStart);
  assert.equal((await page.inputValue("#source")).slice(0, caret).split("\n").length, 2);
  await photograph("error");
  await page.fill("#args", "-Zq");
  await shows("#diagnostics .error", "unknown option '-Zq'");
});

test("the address holds the job", async () => {
  await page.selectOption("#example", "Effect with a preshader");
  await shows("#listing", "preshader");
  await page.reload();
  await shows("#listing", "preshader");
  assert.equal(await page.inputValue("#profile"), "fx_2_0");
  await page.emulateMedia({ colorScheme: "dark" });
  await page.setViewportSize({ width: 420, height: 850 });
  await photograph("narrow");
  assert.deepEqual(errors, []);
});
