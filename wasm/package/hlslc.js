// hlslc for node and browsers. hlslc.d.ts documents it, and the crate's host.rs is the other side of the calls.

/** @import { Compiler, Diagnostic, Options, Pass } from "./hlslc.js" */
/** @typedef {{ memory: WebAssembly.Memory, push(length: number): number, call(): void }} Exports */
/**
 * @typedef {object} Reply
 * @property {string} [refusal]
 * @property {unknown} [value]
 * @property {Diagnostic[]} [diagnostics]
 * @property {Pass[]} [passes]
 * @property {Uint8Array} [bytes]
 */

const encoder = new TextEncoder();
const decoder = new TextDecoder();

export class HlslcError extends Error {
  /** @param {Diagnostic[]} diagnostics */
  constructor(diagnostics) {
    super(diagnostics.map(({ text }) => text).join("\n"));
    this.name = "HlslcError";
    this.diagnostics = diagnostics;
  }
}

/** One instance of the module. After an exception has passed through it, its state is lost. */
class Instance {
  /** @type {Exports} */
  #exports;
  /** @type {Reply} */
  #reply = {};
  /** @type {Options["readFile"]} */
  #readFile;
  /** The message of a panic. */
  panic = "";
  /** Whether an exception is from the caller's own function. */
  isInCallback = false;

  /** @param {WebAssembly.Module} module */
  constructor(module) {
    /** @type {(use: (bytes: Uint8Array) => void) => (address: number, length: number) => void} */
    const taking = (use) => (address, length) => use(this.#view(address, length).slice());
    const hlslc = {
      read_file: taking((path) => {
        this.isInCallback = true;
        const file = this.#readFile?.(decoder.decode(path));
        if (file != null && typeof file !== "string" && !ArrayBuffer.isView(file)) {
          throw new TypeError("readFile must return a string, a Uint8Array or nothing, and so cannot be async");
        }
        if (file != null) this.#push(file);
        this.isInCallback = false;
      }),
      reply_json: taking((text) => {
        this.#reply = JSON.parse(decoder.decode(text));
      }),
      reply_bytes: taking((bytes) => {
        this.#reply.bytes = bytes;
      }),
      panicked: taking((text) => {
        this.panic = decoder.decode(text);
      }),
    };
    this.#exports = /** @type {Exports} */ (new WebAssembly.Instance(module, { hlslc }).exports);
  }

  /**
   * @param {number} address
   * @param {number} length
   */
  #view(address, length) {
    // Addresses arrive as signed numbers.
    return new Uint8Array(this.#exports.memory.buffer, address >>> 0, length >>> 0);
  }

  /** @param {string | Uint8Array} data */
  #push(data) {
    const bytes = typeof data === "string" ? encoder.encode(data) : data;
    if (!ArrayBuffer.isView(bytes)) throw new TypeError("a source or a binary is a string or a Uint8Array");
    // The memory may grow, so the view is made afterwards.
    const address = this.#exports.push(bytes.length);
    this.#view(address, bytes.length).set(bytes);
  }

  /**
   * @param {object} request
   * @param {string | Uint8Array} input
   * @param {Options["readFile"]} readFile
   */
  call(request, input, readFile) {
    this.#readFile = readFile;
    this.#push(input);
    this.#push(JSON.stringify(request));
    this.#exports.call();
    return this.#reply;
  }
}

/** @param {Options} options */
function wordsOf({ profile, entry, name, defines = {}, spirv, args = [] }) {
  // A joined value cannot be taken for another option.
  const words = Object.entries(defines).map(([macro, text]) => `-D${macro}=${text}`);
  if (profile) words.push(`-T${profile}`);
  if (entry) words.push(`-E${entry}`);
  if (spirv) words.push("-spirv");
  return { name, words: Array.isArray(args) ? [...words, ...args] : words, line: Array.isArray(args) ? "" : args };
}

/**
 * @param {URL | BufferSource | WebAssembly.Module} source
 * @returns {Promise<WebAssembly.Module>}
 */
async function moduleOf(source) {
  if (source instanceof WebAssembly.Module) return source;
  const place = /** @type {URL | BufferSource} */ (source);
  if (!(place instanceof URL)) return WebAssembly.compile(place);
  // This is no import, so bundlers leave it alone.
  const files = globalThis.process?.getBuiltinModule?.("node:fs/promises");
  if (files && place.protocol === "file:") return WebAssembly.compile(await files.readFile(place));
  const response = await fetch(place);
  if (!response.ok) throw new Error(`cannot load ${place}: status ${response.status}`);
  return WebAssembly.compile(await response.arrayBuffer());
}

/** @type {typeof import("./hlslc.js").load} */
export async function load(source = new URL("hlslc.wasm", import.meta.url)) {
  const module = await moduleOf(source);
  /**
   * It is null during a call, so one that fails leaves nothing behind, and a callback may compile too.
   * @type {Instance | null}
   */
  let idle = null;

  /**
   * @param {object} request
   * @param {string | Uint8Array} input
   * @param {Options["readFile"]} [readFile]
   * @returns {Reply}
   */
  function call(request, input, readFile) {
    const instance = idle ?? new Instance(module);
    idle = null;
    /** @type {Reply} */
    let reply;
    try {
      reply = instance.call(request, input, readFile);
    } catch (error) {
      if (instance.isInCallback || error instanceof TypeError) throw error;
      // A panic, a lack of memory, or the end of the engine's stack.
      const message = `internal error: ${instance.panic || error}`;
      const text = `error: ${message}`;
      return { diagnostics: [{ severity: "error", code: 0, file: "", line: 0, column: 0, message, text }] };
    }
    idle = instance;
    if (reply.refusal) throw new TypeError(reply.refusal);
    return reply;
  }

  /**
   * @template T
   * @param {string} action
   * @param {string | Uint8Array} input
   * @returns {T}
   */
  function ask(action, input) {
    const { value, diagnostics } = call({ action }, input);
    if (diagnostics) throw new HlslcError(diagnostics);
    return /** @type {T} */ (value);
  }

  /** @type {Compiler} */
  const compiler = {
    version: ask("version", ""),
    compile(text, options) {
      if (typeof options !== "object" || !options) {
        throw new TypeError('compile needs options, such as { profile: "ps_5_0" }');
      }
      const request = { action: "compile", ...wordsOf(options), passes: Boolean(options.passes) };
      const { bytes = null, diagnostics = [], passes = [] } = call(request, text, options.readFile);
      return { bytes, diagnostics, passes };
    },
    disassemble: (binary) => ask("disassemble", binary),
    reflect: (binary) => ask("reflect", binary),
  };
  return compiler;
}
