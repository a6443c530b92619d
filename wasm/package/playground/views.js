// Turns text and reflection into elements. Every string goes in as a text node, never as markup.

/** @import { Element as SignatureElement, Member, Reflection } from "../hlslc.js" */

/**
 * @param {string} tag
 * @param {Iterable<Node | string>} children
 * @param {string} [className]
 */
export function element(tag, children, className) {
  const made = document.createElement(tag);
  for (const child of children) made.append(child);
  if (className) made.className = className;
  return made;
}

/**
 * A pattern with a group for each class of the style sheet. The first that matches wins.
 * @param {Record<string, RegExp>} classes
 */
function grammar(classes) {
  const groups = Object.entries(classes).map(([name, { source }]) => `(?<${name}>${source})`);
  return new RegExp(groups.join("|"), "gm");
}

const LITERAL = /"[^"\n]*"|\b\d[\w.]*/;

export const HLSL = grammar({
  comment: /\/\/.*|\/\*[\s\S]*?(?:\*\/|(?![\s\S]))/,
  keyword:
    /#\s*\w+|\b(?:break|case|cbuffer|compile|const|continue|default|discard|do|else|enum|for|groupshared|if|in|inout|namespace|out|pass|register|return|static|struct|switch|technique\d*|template|typedef|typename|uniform|while)\b/,
  name: /\b(?:void|(?:bool|u?int|half|float|double)(?:\d+_t)?(?:\d(?:x\d)?)?|\w*(?:Texture|Sampler|sampler|Buffer)\w*)\b/,
  literal: LITERAL,
});

/** Listings of every format, and VSIR. */
export const ASSEMBLY = grammar({
  comment: /\/\/.*|;.*/,
  keyword: /^ *[A-Za-z][\w.]*(?= |$)|(?<== )[A-Za-z][\w.]*/,
  name: /%[\w.]+/,
  literal: LITERAL,
});

export const DIFF = grammar({ comment: /^@@.*/, added: /^\+.*/, removed: /^-.*/ });

/**
 * The pieces of each line of `text`.
 * @param {string} text
 * @param {RegExp} language
 */
export function colourLines(text, language) {
  /** @type {(Node | string)[][]} */
  const lines = [[]];
  /** @type {(piece: string, className?: string) => void} */
  const add = (piece, className) => {
    for (const [index, part] of piece.split("\n").entries()) {
      if (index > 0) lines.push([]);
      if (part) lines.at(-1)?.push(className ? element("span", [part], className) : part);
    }
  };
  let end = 0;
  for (const match of text.matchAll(language)) {
    add(text.slice(end, match.index));
    add(match[0], Object.entries(match.groups ?? {}).find(([, found]) => found)?.[0]);
    end = match.index + match[0].length;
  }
  add(text.slice(end));
  return lines;
}

/**
 * @param {string} text
 * @param {RegExp} language
 */
export function colour(text, language) {
  const pieces = colourLines(text, language).flatMap((line) => [...line, "\n"]);
  return element("span", pieces);
}

/**
 * A table, or nothing if it has no rows.
 * @param {string} caption
 * @param {string[]} headings
 * @param {unknown[][]} rows
 */
function table(caption, headings, rows) {
  /** @type {(tag: string, cells: unknown[]) => HTMLElement} */
  const row = (tag, cells) => {
    const made = cells.map((cell) => element(tag, [String(cell ?? "")]));
    return element("tr", made);
  };
  const parts = [element("caption", [caption]), row("th", headings), ...rows.map((cells) => row("td", cells))];
  return rows.length > 0 ? [element("table", parts)] : [];
}

/**
 * The row of a variable, and then those of its members.
 * @param {Member & { size?: number, used?: boolean }} variable
 * @returns {unknown[][]}
 */
function variableRows({ name, offset, type, size, used }, depth = 0, base = 0) {
  const label = "  ".repeat(depth) + name + (type.elements ? `[${type.elements}]` : "");
  const members = type.members.flatMap((member) => variableRows(member, depth + 1, base + offset));
  return [[label, type.name, base + offset, size, used === false ? "unused" : ""], ...members];
}

/** @param {Reflection} shader */
export function reflectionTables(shader) {
  /** @type {(caption: string, elements: SignatureElement[]) => HTMLElement[]} */
  const signature = (caption, elements) =>
    table(
      caption,
      ["Semantic", "Index", "Register", "Mask", "Used", "Type"],
      elements.map((it) => [it.semantic, it.index, it.register, it.mask, it.used, it.type]),
    );
  return [
    ...table("Thread group", ["X", "Y", "Z"], shader.thread_group ? [shader.thread_group] : []),
    ...table(
      "Bindings",
      ["Name", "Kind", "Register", "Space", "Count"],
      shader.bindings.map((it) => [it.name, it.kind, it.bank + it.register, it.space, it.count || "unbounded"]),
    ),
    ...shader.buffers.flatMap(({ name, size, variables }) =>
      table(
        `${name}, ${size} bytes`,
        ["Name", "Type", "Offset", "Size", ""],
        variables.flatMap((variable) => variableRows(variable)),
      ),
    ),
    ...signature("Inputs", shader.inputs),
    ...signature("Outputs", shader.outputs),
    ...signature("Patch constants", shader.patch_constants),
  ];
}
