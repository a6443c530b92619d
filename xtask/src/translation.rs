//! `cargo xtask translation`: times DXBC to SPIR-V through any library that exports `vkd3d_shader_compile`.
//!
//! Ours and vkd3d's are called in the same way, on files that are already in memory.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, ptr};

use anyhow::{Context, Result, ensure};

#[derive(clap::Args)]
pub struct Args {
    /// A library to time. Ratios are against the first.
    #[arg(long, required = true)]
    library: Vec<PathBuf>,
    /// Each time is the best of this many.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// DXBC binaries.
    #[arg(required = true)]
    files: Vec<PathBuf>,
}

#[repr(C)]
struct Code {
    data: *const u8,
    size: usize,
}

/// `vkd3d_shader_compile_info`.
#[repr(C)]
struct Request {
    structure: c_int,
    next: *const c_void,
    source: Code,
    source_type: c_int,
    target_type: c_int,
    options: *const c_void,
    option_count: u32,
    log_level: c_int,
    source_name: *const c_char,
}

const SOURCE_DXBC: c_int = 1;
const TARGET_SPIRV: c_int = 1;

type Compile = unsafe extern "C" fn(*const Request, *mut Code, *mut *mut c_char) -> c_int;
type Free = unsafe extern "C" fn(*mut Code);

#[derive(Clone, Copy)]
struct Translator {
    compile: Compile,
    free: Free,
}

impl Translator {
    fn load(path: &Path) -> Result<Self> {
        // SAFETY: the user names a library with vkd3d-shader's interface, which the types above follow.
        unsafe {
            let library = libloading::Library::new(path)
                .with_context(|| format!("cannot load {}", path.display()))?;
            // It stays loaded, since its thread-local destructors may still be registered.
            let library = std::mem::ManuallyDrop::new(library);
            Ok(Self {
                compile: *library.get(b"vkd3d_shader_compile")?,
                free: *library.get(b"vkd3d_shader_free_shader_code")?,
            })
        }
    }

    /// `None` if the library refuses the binary.
    fn time(self, binary: &[u8]) -> Option<Duration> {
        let request = Request {
            structure: 0,
            next: ptr::null(),
            source: Code {
                data: binary.as_ptr(),
                size: binary.len(),
            },
            source_type: SOURCE_DXBC,
            target_type: TARGET_SPIRV,
            options: ptr::null(),
            option_count: 0,
            log_level: 0,
            source_name: ptr::null(),
        };
        let (mut module, start) = (
            Code {
                data: ptr::null(),
                size: 0,
            },
            Instant::now(),
        );
        // SAFETY: the request outlives the call, and only a module that the library made is given back to it.
        unsafe {
            ((self.compile)(&request, &mut module, ptr::null_mut()) >= 0).then(|| {
                (self.free)(&mut module);
                start.elapsed()
            })
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    let read =
        |path: &PathBuf| fs::read(path).with_context(|| format!("cannot read {}", path.display()));
    let binaries = args.files.iter().map(read).collect::<Result<Vec<_>>>()?;
    let translators = args
        .library
        .iter()
        .map(|path| Translator::load(path))
        .collect::<Result<Vec<_>>>()?;
    // The libraries take turns on each binary, so that a change in the machine's load falls on all of them.
    let mut times = vec![Vec::new(); translators.len()];
    for binary in &binaries {
        for (translator, times) in translators.iter().zip(&mut times) {
            times.push(
                (0..args.runs)
                    .map(|_| translator.time(binary))
                    .min()
                    .flatten(),
            );
        }
    }
    for (library, own) in args.library.iter().zip(&times) {
        let both = times[0]
            .iter()
            .zip(own)
            .filter_map(|(first, own)| first.zip(*own));
        let pairs: Vec<_> = both.collect();
        ensure!(
            !pairs.is_empty(),
            "{} translates no file that the first library does",
            library.display()
        );
        let (theirs, ours): (Duration, Duration) = (
            pairs.iter().map(|it| it.0).sum(),
            pairs.iter().map(|it| it.1).sum(),
        );
        let logarithms: f64 = pairs
            .iter()
            .map(|(first, own)| first.div_duration_f64(*own).ln())
            .sum();
        println!(
            "{}: translates {} of {}; on the {} in common {ours:.1?}, speed {:.2} in total and {:.2} by geomean, {} slower",
            library.display(),
            own.iter().flatten().count(),
            own.len(),
            pairs.len(),
            theirs.div_duration_f64(ours),
            (logarithms / pairs.len() as f64).exp(),
            pairs.iter().filter(|(first, own)| own > first).count(),
        );
    }
    Ok(())
}
