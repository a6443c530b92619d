// Where `cargo xtask dist --target wasm32-unknown-unknown` has put the package. HLSLC_PACKAGE names another folder.

import { pathToFileURL } from "node:url";

const { HLSLC_PACKAGE } = process.env;

export const PACKAGE = HLSLC_PACKAGE
  ? pathToFileURL(`${HLSLC_PACKAGE}/`)
  : new URL("../../target/wasm32-unknown-unknown/dist/", import.meta.url);
