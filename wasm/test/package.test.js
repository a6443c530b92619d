// The built package in node.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { EXAMPLES } from "../package/playground/examples.js";
import { PACKAGE } from "./built.js";

/** @type {typeof import("../package/hlslc.js")} */
const { HlslcError, load } = await import(new URL("hlslc.js", PACKAGE).href);
const hlslc = await load();

const TINT = "float4 tint; float4 main() : SV_Target { return tint * SCALE; }";
const OPTIONS = { profile: "ps_5_0", defines: { SCALE: 3 } };

/** @type {(source: string, options: import("../package/hlslc.js").Options) => Uint8Array} */
function compiled(source, options) {
  const { bytes, diagnostics } = hlslc.compile(source, options);
  assert.ok(bytes, diagnostics[0]?.text);
  return bytes;
}

test("a shader is compiled, listed and reflected", () => {
  const bytes = compiled(TINT, OPTIONS);
  assert.match(hlslc.disassemble(bytes), /mul o0.xyzw, cb0\[0\].xyzw, l\(3.0/);
  assert.equal(hlslc.reflect(bytes).buffers[0].variables[0].name, "tint");
  assert.match(hlslc.disassemble(compiled(TINT, { ...OPTIONS, spirv: true })), /OpEntryPoint Fragment/);
});

test("the module has the package's version, and loads from bytes", async () => {
  const manifest = JSON.parse(await readFile(new URL("package.json", PACKAGE), "utf8"));
  const other = await load(await readFile(new URL("hlslc.wasm", PACKAGE)));
  assert.equal(other.version, manifest.version);
});

test("options come as a line or as words", () => {
  const expected = compiled(TINT, OPTIONS);
  assert.deepEqual(compiled(TINT, { args: '/T ps_5_0 -D "SCALE=(1 + 2)"' }), expected);
  assert.deepEqual(compiled(TINT, { args: ["-Tps_5_0", "-D", "SCALE=(1 + 2)"] }), expected);
  assert.throws(() => hlslc.compile(TINT, { args: "-Zq" }), { name: "TypeError", message: /-Zq/ });
});

test("includes are looked for beside their parents, and in folders", () => {
  const files = new Map([
    ["lib/a.h", '#include "../src/b.h"'],
    ["src/b.h", "#define SCALE 3"],
  ]);
  const options = { profile: "ps_5_0", name: "src/main.hlsl", args: "-I lib", readFile: files.get.bind(files) };
  assert.deepEqual(compiled(`#include "a.h"\n${TINT}`, options), compiled(TINT, OPTIONS));
});

test("an error has its place", () => {
  const { bytes, diagnostics } = hlslc.compile(`\n${TINT}`, { profile: "ps_5_0", name: "é.hlsl" });
  const [{ severity, code, file, line }] = diagnostics;
  assert.deepEqual([bytes, severity, code, file, line], [null, "error", 3004, "é.hlsl", 2]);
  assert.throws(() => hlslc.reflect(new Uint8Array(3)), HlslcError);
});

test("a callback may throw or compile", () => {
  const source = `#include "a.h"\n${TINT}`;
  const throwing = () => assert.fail("mine");
  assert.throws(() => hlslc.compile(source, { ...OPTIONS, readFile: throwing }), /mine/);
  const compiling = () => `// ${compiled(TINT, OPTIONS).length}`;
  assert.deepEqual(compiled(source, { ...OPTIONS, readFile: compiling }), compiled(TINT, OPTIONS));
});

test("missing options and an async callback are named", () => {
  // @ts-expect-error: The options are missing.
  assert.throws(() => hlslc.compile(TINT), { name: "TypeError", message: /needs options/ });
  const options = { ...OPTIONS, readFile: async () => "" };
  // @ts-expect-error: The callback gives a promise.
  assert.throws(() => hlslc.compile('#include "a.h"', options), { name: "TypeError", message: /async/ });
});

test("deep input is an error, and the next compile works", () => {
  const deep = `float4 main() : SV_Target { return ${"(".repeat(200000)}1${")".repeat(200000)}; }`;
  assert.match(hlslc.compile(deep, OPTIONS).diagnostics[0].message, /limit|stack/);
  compiled(TINT, OPTIONS);
});

test("recording the passes changes no byte of any example", () => {
  for (const { source = "", ...options } of Object.values(EXAMPLES)) {
    const { bytes, passes } = hlslc.compile(source, { ...options, passes: true });
    assert.deepEqual(bytes, compiled(source, options));
    assert.ok(passes.some(({ diff }) => diff?.startsWith("@@")));
  }
});
