/**
 * Loads the compiler. By default it reads `hlslc.wasm` from beside this script, in node or in a browser.
 */
export function load(module?: URL | BufferSource | WebAssembly.Module): Promise<Compiler>;

/** Every method returns only when its work is done, so a page should call them from a worker. */
export interface Compiler {
  readonly version: string;
  /**
   * Compiles HLSL. With `spirv`, the source may also be a binary to translate.
   * Errors in the source are in the result. Options that make no sense throw a `TypeError`.
   */
  compile(source: string | Uint8Array, options: Options): Result;
  /** The listing of a binary. It throws an `HlslcError` if there is none. */
  disassemble(binary: Uint8Array): string;
  /** The interface of one shader, as `hlslc reflect --json` prints it. It throws an `HlslcError` for anything else. */
  reflect(binary: Uint8Array): Reflection;
}

export interface Options {
  /** Such as `ps_5_0`, `vs_3_0` or `fx_2_0`. */
  profile?: string;
  /** The default is `main`. */
  entry?: string;
  /** What diagnostics call the source, and where relative includes start. */
  name?: string;
  defines?: Record<string, string | number>;
  /** Write SPIR-V in place of the profile's own bytecode. */
  spirv?: boolean;
  /** More options of the `hlslc` command, as words or as one line. None may name an output. */
  args?: string | string[];
  /** Gives the file at a path with `/`, if there is one. It is asked for each place where an `#include` may be. */
  readFile?: (path: string) => string | Uint8Array | null | undefined;
  /** Keep the IR after each pass. */
  passes?: boolean;
}

export interface Result {
  /** The binary, or the text of `-P`. It is null after an error. */
  bytes: Uint8Array | null;
  diagnostics: Diagnostic[];
  /** Empty unless they were asked for. */
  passes: Pass[];
}

export interface Diagnostic {
  severity: "error" | "warning" | "message";
  /** FXC's number, or 0. */
  code: number;
  file: string;
  /** From 1. It is 0 if the diagnostic is about the whole file. */
  line: number;
  column: number;
  message: string;
  /** All of it, as the command prints it. */
  text: string;
}

/** One run of a pass. Each program starts with an entry called `lowering`; an effect has many programs. */
export interface Pass {
  name: string;
  profile: string;
  /** The program as VSIR text. It is null if the pass changed nothing. */
  ir: string | null;
  /** A unified diff of that text against the one before. */
  diff: string | null;
}

export class HlslcError extends Error {
  constructor(diagnostics: Diagnostic[]);
  readonly diagnostics: Diagnostic[];
}

export interface Reflection {
  version: number;
  profile: string;
  thread_group: [number, number, number] | null;
  buffers: Buffer[];
  bindings: Binding[];
  inputs: Element[];
  outputs: Element[];
  patch_constants: Element[];
}

export interface Buffer {
  name: string;
  size: number;
  variables: Variable[];
}

export interface Member {
  name: string;
  /** In bytes, from the start of the struct or the buffer. */
  offset: number;
  type: Type;
}

export interface Variable extends Member {
  size: number;
  used: boolean;
  /** As 32-bit words. */
  default: number[] | null;
}

export interface Type {
  name: string;
  class: string;
  rows: number;
  columns: number;
  /** 0 if this is no array. */
  elements: number;
  members: Member[];
}

export interface Binding {
  name: string;
  kind: string;
  /** The letter of `register(...)`. */
  bank: string;
  register: number;
  space: number;
  /** 0 for an unbounded array. */
  count: number;
  texel: string;
  components: number;
  stride: number;
  flags: string[];
}

export interface Element {
  semantic: string;
  index: number;
  /** It is null for what has a register of its own, such as depth. */
  register: number | null;
  mask: string;
  used: string;
  system_value: string;
  type: string;
  stream: number;
}
