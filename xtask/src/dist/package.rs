//! The npm package, with the playground in it.

use anyhow::Result;

use super::Tree;
use super::platform::Platform;
use crate::workspace;

pub fn lay_out(tree: &Tree, platform: &Platform<'_>) -> Result<()> {
    let built = platform.build("build --package hlslc-wasm --features spirv-text")?;
    tree.write(
        "hlslc.wasm",
        workspace::read(built.join("hlslc_wasm.wasm"))?,
    )?;
    tree.copy_all("wasm/package", "")?;
    tree.copy_all("wasm/package/playground", "playground")?;
    tree.copy_licences("")
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_package_has_the_version_of_the_workspace() {
        let manifest = include_str!("../../../wasm/package/package.json");
        let manifest: serde_json::Value = serde_json::from_str(manifest).unwrap();
        assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
    }
}
