//! `cargo xtask direct3d9`: gives Direct3D 9 bytecode to programs that consume it.
//!
//! MojoShader parses each binary for its assembly profile, since its GLSL one lacks `centroid` and
//! much of `ps_1_x`. Microsoft's validator sees the listing in an `asm` block of an effect.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, ptr};

use anyhow::{Context, Result, anyhow, ensure};
use hlslc::{NoIncludes, Options, Profile, Source};

use crate::workspace;

#[derive(clap::Args)]
pub struct Args {
    /// MojoShader's shared library.
    #[arg(long, default_value = "libmojoshader.so")]
    mojoshader: PathBuf,
    /// Also asks Microsoft's validator, through this command that runs FXC.
    #[arg(long, value_name = "PROGRAM")]
    fxc: Option<PathBuf>,
    /// Binaries to check in place of the builds of the test shaders.
    files: Vec<PathBuf>,
}

/// The test shaders. A comment `// profiles: ...` comes before each entry point.
const SHADERS: &str = "tests/it/direct3d9/shaders.hlsl";

/// The start of `MOJOSHADER_parseData`. Each error starts with its message.
#[repr(C)]
struct Parsed {
    error_count: c_int,
    errors: *const *const c_char,
}

type Pointer = *const c_void;
/// `MOJOSHADER_parse`. After the code come swizzles, a map of samplers and an allocator, all
/// optional.
type Parse = unsafe extern "C" fn(
    *const c_char,
    *const c_char,
    *const u8,
    c_uint,
    Pointer,
    c_uint,
    Pointer,
    c_uint,
    Pointer,
    Pointer,
    Pointer,
) -> *const Parsed;
type Free = unsafe extern "C" fn(*const Parsed);

/// Bytecode to check, with the name to report it by.
struct Binary {
    name: String,
    bytes: Vec<u8>,
}

/// Compiles each test shader for the profiles that its comment names, and for shader model 3.
fn builds() -> Result<Vec<Binary>> {
    let mut builds = Vec::new();
    let text = fs::read_to_string(workspace::root().join(SHADERS))?;
    for (comment, signature) in text.lines().zip(text.lines().skip(1)) {
        let Some(profiles) = comment.strip_prefix("// profiles: ") else {
            continue;
        };
        let entry = signature
            .split([' ', '('])
            .nth(1)
            .context("an entry point has no name")?;
        let model_3 = format!("{}_3_0", &profiles[..2]);
        // No device runs the software profiles.
        let hardware = profiles.split(' ').filter(|name| !name.ends_with("sw"));
        for name in hardware.chain([model_3.as_str()]) {
            let profile = Profile::parse(name).context("a profile is unknown")?;
            let options = Options::new(profile).entry(entry);
            let source = Source::new("shaders.hlsl", text.as_bytes());
            let bytes = hlslc::compile(source, &options, &mut NoIncludes)?.bytes;
            builds.push(Binary {
                name: format!("{entry} {name}"),
                bytes,
            });
        }
    }
    Ok(builds)
}

fn check_with_mojoshader(library: &libloading::Library, binary: &[u8]) -> Result<()> {
    let null = ptr::null();
    let size = c_uint::try_from(binary.len())?;
    // SAFETY: the types above follow mojoshader.h. The result is never null, and lasts until it is
    // freed.
    unsafe {
        let parse = library.get::<Parse>(b"MOJOSHADER_parse")?;
        let free = library.get::<Free>(b"MOJOSHADER_freeParseData")?;
        let parsed = parse(
            c"d3d".as_ptr(),
            c"main".as_ptr(),
            binary.as_ptr(),
            size,
            null,
            0,
            null,
            0,
            null,
            null,
            null,
        );
        let result = if (*parsed).error_count > 0 {
            let first = CStr::from_ptr(*(*parsed).errors).to_string_lossy();
            Err(anyhow!("MojoShader: {first}"))
        } else {
            Ok(())
        };
        free(parsed);
        result
    }
}

fn check_with_fxc(fxc: &Path, binary: &[u8]) -> Result<()> {
    let listing = hlslc::disassemble(binary, Default::default())?;
    let stage = if listing
        .lines()
        .any(|line| line.trim_start().starts_with("ps_"))
    {
        "Pixel"
    } else {
        "Vertex"
    };
    let folder = tempfile::tempdir()?;
    fs::write(
        folder.path().join("a.fx"),
        format!("technique t {{ pass p {{ {stage}Shader = asm {{\n{listing}}}; }} }}\n"),
    )?;
    let run = Command::new(fxc)
        .args(["-T", "fx_2_0", "a.fx", "-Fo", "a.fxo"])
        .current_dir(folder.path())
        .output();
    let output = run.with_context(|| format!("cannot run {}", fxc.display()))?;
    ensure!(
        output.status.success(),
        "FXC: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(())
}

pub fn run(args: &Args) -> Result<()> {
    // SAFETY: the user names MojoShader, which does nothing when it is loaded.
    let library = unsafe { libloading::Library::new(&args.mojoshader) };
    let library = library.with_context(|| format!("cannot load {}", args.mojoshader.display()))?;
    let mut binaries = Vec::new();
    for path in &args.files {
        binaries.push(Binary {
            name: path.display().to_string(),
            bytes: workspace::read(path)?,
        });
    }
    if binaries.is_empty() {
        binaries = builds()?;
    }
    let fxc = args.fxc.as_ref().map(std::path::absolute).transpose()?;
    let check = |bytes: &[u8]| {
        check_with_mojoshader(&library, bytes)?;
        match &fxc {
            Some(fxc) => check_with_fxc(fxc, bytes),
            None => Ok(()),
        }
    };
    let mut refused = 0;
    for Binary { name, bytes } in &binaries {
        if let Err(error) = check(bytes) {
            println!("{name}: {error:#}");
            refused += 1;
        }
    }
    let consumers = if fxc.is_some() {
        "MojoShader and Microsoft's validator"
    } else {
        "MojoShader"
    };
    println!(
        "{} of {} shaders pass {consumers}",
        binaries.len() - refused,
        binaries.len()
    );
    ensure!(refused == 0, "some shaders were refused");
    Ok(())
}
