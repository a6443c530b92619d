// Compiles away from the page's thread, so that typing never waits. Each message gets one answer.

/** @import { Reflection, Result } from "../hlslc.js" */
/** @typedef {{ source: string, profile: string, entry: string, spirv: boolean, args: string }} Job */
/**
 * @typedef {object} Views
 * @property {string} listing
 * @property {Reflection | string} reflection Or why there is none.
 * @property {number} milliseconds
 */
/** @typedef {(Result & Views) | { failure: string }} Answer */

import { HlslcError, load } from "../hlslc.js";

const loading = load();

/**
 * What `view` gives, or the reason why this binary has no such view.
 * @template T
 * @param {() => T} view
 */
function orReason(view) {
  try {
    return view();
  } catch (error) {
    if (!(error instanceof HlslcError)) throw error;
    return error.diagnostics.map(({ message }) => `None: ${message}.`).join("\n");
  }
}

/**
 * @param {Job & { passes: boolean }} job
 * @returns {Promise<Answer>}
 */
async function answer({ source, ...options }) {
  const hlslc = await loading;
  const start = performance.now();
  const result = hlslc.compile(source, options);
  const milliseconds = performance.now() - start;
  const { bytes } = result;
  if (!bytes) return { ...result, milliseconds, listing: "", reflection: "" };
  const isText = !bytes.includes(0);
  const listing = isText ? new TextDecoder().decode(bytes) : orReason(() => hlslc.disassemble(bytes));
  return { ...result, milliseconds, listing, reflection: orReason(() => hlslc.reflect(bytes)) };
}

addEventListener("message", async ({ data }) => {
  postMessage(await answer(data).catch((error) => ({ failure: error.message })));
});
