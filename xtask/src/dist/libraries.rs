//! The C libraries, their headers and their pkg-config files.

use std::path::Path;

use anyhow::Result;

use super::Tree;
use super::platform::{Platform, System};
use crate::workspace;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The libraries that ours stands in for on Windows.
const WINDOWS_NAMES: [&str; 2] = ["d3dcompiler_47.dll", "dxcompiler.dll"];

pub fn lay_out(tree: &Tree, platform: &Platform<'_>, scratch: &Path) -> Result<()> {
    // Programs include vkd3d's headers either as `vkd3d/NAME` or as `NAME`.
    tree.copy_all("capi/include", "include/vkd3d")?;
    tree.copy_all("capi/include", "include")?;
    write_pkg_config(
        tree,
        "hlslc",
        "hlslc_capi",
        VERSION,
        "The d3dcompiler, dxcompiler and vkd3d-shader functions of hlslc",
    )?;
    let build = || platform.build("build --package hlslc-capi");
    match platform.system {
        #[cfg(unix)]
        System::Linux => link(tree, platform, scratch),
        System::Windows => {
            let built = build()?;
            // Windows looks for a program's libraries beside it.
            tree.copy(&built.join("hlslc_capi.dll"), "bin")?;
            tree.link("bin", "hlslc_capi.dll", &WINDOWS_NAMES)?;
            tree.copy(&built.join(platform.import_library("hlslc_capi")), "lib")
        }
        System::Apple => {
            tree.copy(&build()?.join("libhlslc_capi.dylib"), "lib")?;
            tree.link("lib", "libhlslc_capi.dylib", &["libdxcompiler.dylib"])
        }
        _ => tree.copy(&build()?.join("libhlslc_capi.so"), "lib"),
    }
}

fn write_pkg_config(
    tree: &Tree,
    package: &str,
    library: &str,
    version: &str,
    about: &str,
) -> Result<()> {
    let text = format!(
        "prefix=${{pcfiledir}}/../..\nlibdir=${{prefix}}/lib\nincludedir=${{prefix}}/include\n\n\
         Name: {package}\nDescription: {about}\nVersion: {version}\nCflags: -I${{includedir}}/vkd3d\nLibs: -L${{libdir}} -l{library}\n"
    );
    tree.write(format!("lib/pkgconfig/{package}.pc"), text)
}

/// rustc cannot give a library's symbols a version, so the system's linker makes each library from
/// one archive.
#[cfg(unix)]
fn link(tree: &Tree, platform: &Platform<'_>, scratch: &Path) -> Result<()> {
    let built = platform.build("rustc --package hlslc-capi --crate-type staticlib")?;
    let link = |file: &str, symbol_version: &str, symbols: &str| {
        let script = scratch.join("exports.map");
        std::fs::write(
            &script,
            format!("{symbol_version} {{ global: {symbols}; local: *; }};\n"),
        )?;
        let mut linker = std::process::Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
        linker
            .args(["-shared", "-o"])
            .arg(tree.prepare(format!("lib/{file}"))?)
            .arg(format!("-Wl,-soname,{file}"));
        linker
            .args(["-Xlinker", "--version-script", "-Xlinker"])
            .arg(script);
        linker.arg("-Wl,--gc-sections,--strip-debug,--no-undefined,--as-needed,-z,relro,-z,now,-z,noexecstack");
        linker
            .arg("-Wl,--whole-archive")
            .arg(built.join("libhlslc_capi.a"))
            .arg("-Wl,--no-whole-archive");
        if platform.has_cross {
            linker.arg("-lstdc++");
        }
        workspace::run(linker.args(["-lpthread", "-ldl", "-lm"]))
    };
    link(
        "libhlslc_capi.so",
        "",
        "D3D*; DebugSetMute; DxcCreateInstance*; vkd3d_*",
    )?;
    link("libdxcompiler.so", "", "DxcCreateInstance*")?;
    let (major, minor) = hlslc::internal::vkd3d::VERSION;
    for (name, symbols) in [
        ("vkd3d-shader", "vkd3d_shader_*"),
        ("vkd3d-utils", "D3D*; vkd3d_utils_*"),
    ] {
        let file = format!("lib{name}.so.1");
        link(&file, "VKD3D_1_0", symbols)?;
        std::os::unix::fs::symlink(file, tree.prepare(format!("lib/lib{name}.so"))?)?;
        write_pkg_config(
            tree,
            &format!("lib{name}"),
            name,
            &format!("{major}.{minor}"),
            &format!("hlslc {VERSION} as {name}"),
        )?;
    }
    Ok(())
}
