//! `cargo xtask direct3d9`: gives Direct3D 9 bytecode to programs that consume it.
//!
//! MojoShader parses each binary for its assembly profile, since its GLSL one lacks `centroid` and much of `ps_1_x`.
//! Microsoft's validator sees the listing in an `asm` block of an effect.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, ptr};

use anyhow::{Context, Result, bail, ensure};
use hlslc::{NoIncludes, Options, Profile, Source};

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

const SHADERS: &str = "tests/it/direct3d9/shaders.hlsl";

/// The start of `MOJOSHADER_parseData`. Each error starts with its message.
#[repr(C)]
struct Parsed {
    error_count: c_int,
    errors: *const *const c_char,
}

type Pointer = *const c_void;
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

/// Each entry point at each profile that the line before it names, and at shader model 3.
fn builds() -> Result<Vec<(String, Vec<u8>)>> {
    let mut builds = Vec::new();
    let text = std::fs::read_to_string(crate::workspace::root().join(SHADERS))?;
    for (comment, signature) in text.lines().zip(text.lines().skip(1)) {
        let Some(profiles) = comment.strip_prefix("// profiles: ") else {
            continue;
        };
        let entry = signature
            .split([' ', '('])
            .nth(1)
            .context("an entry point has no name")?;
        // No device runs the software profiles.
        for name in profiles
            .split(' ')
            .filter(|name| !name.ends_with("sw"))
            .chain([&*format!("{}_3_0", &profiles[..2])])
        {
            let options =
                Options::new(Profile::parse(name).context("a profile is unknown")?).entry(entry);
            let output = hlslc::compile(
                Source::new("shaders.hlsl", text.as_bytes()),
                &options,
                &mut NoIncludes,
            )?;
            builds.push((format!("{entry} {name}"), output.bytes));
        }
    }
    Ok(builds)
}

fn parse(library: &libloading::Library, binary: &[u8]) -> Result<()> {
    let (null, size) = (ptr::null(), c_uint::try_from(binary.len())?);
    // SAFETY: the types above follow mojoshader.h. The result is never null, and lasts until it is freed.
    unsafe {
        let (parse, free) = (
            library.get::<Parse>(b"MOJOSHADER_parse")?,
            library.get::<Free>(b"MOJOSHADER_freeParseData")?,
        );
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
        let error = ((*parsed).error_count > 0).then(|| {
            CStr::from_ptr(*(*parsed).errors)
                .to_string_lossy()
                .into_owned()
        });
        free(parsed);
        error.map_or(Ok(()), |error| bail!("MojoShader: {error}"))
    }
}

fn validate(fxc: &Path, binary: &[u8]) -> Result<()> {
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
    let read = |path: &PathBuf| {
        Ok((
            path.display().to_string(),
            fs::read(path).with_context(|| format!("cannot read {}", path.display()))?,
        ))
    };
    let binaries = if args.files.is_empty() {
        builds()?
    } else {
        args.files.iter().map(read).collect::<Result<_>>()?
    };
    let fxc = args.fxc.as_ref().map(std::path::absolute).transpose()?;
    let mut refused = 0;
    for (name, binary) in &binaries {
        if let Err(error) = parse(&library, binary)
            .and_then(|()| fxc.as_ref().map_or(Ok(()), |fxc| validate(fxc, binary)))
        {
            println!("{name}: {error:#}");
            refused += 1;
        }
    }
    let judges = if fxc.is_some() {
        "MojoShader and Microsoft's validator"
    } else {
        "MojoShader"
    };
    println!(
        "{} of {} shaders pass {judges}",
        binaries.len() - refused,
        binaries.len()
    );
    ensure!(refused == 0, "some shaders were refused");
    Ok(())
}
