//! `cargo xtask translation`: times DXBC to SPIR-V through any library that exports
//! `vkd3d_shader_compile`.
//!
//! Ours and vkd3d's are called in the same way, on files that are already in memory.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::ptr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::bench::Speedup;
use crate::workspace;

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

/// `vkd3d_shader_code`.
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
        // SAFETY: the user names a library with vkd3d-shader's interface, which the types above
        // follow.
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

    /// Times one translation. Gives `None` if the library refuses the binary.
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
        let mut module = Code {
            data: ptr::null(),
            size: 0,
        };
        let start = Instant::now();
        // SAFETY: the request outlives the call, and only a module that the library made is given
        // back to it.
        unsafe {
            if (self.compile)(&request, &mut module, ptr::null_mut()) < 0 {
                return None;
            }
            (self.free)(&mut module);
        }
        Some(start.elapsed())
    }
}

pub fn run(args: &Args) -> Result<()> {
    let binaries = args
        .files
        .iter()
        .map(workspace::read)
        .collect::<Result<Vec<_>>>()?;
    let translators = args
        .library
        .iter()
        .map(|path| Translator::load(path))
        .collect::<Result<Vec<_>>>()?;
    // The libraries take turns on each binary, so that a change in the machine's load falls on all
    // of them.
    let mut times = vec![Vec::new(); translators.len()];
    for binary in &binaries {
        for (translator, times) in translators.iter().zip(&mut times) {
            let best = (0..args.runs).map(|_| translator.time(binary)).min();
            times.push(best.flatten());
        }
    }
    for (library, own) in args.library.iter().zip(&times) {
        let speedup = Speedup::of(own, &times[0]);
        ensure!(
            speedup.jobs != 0,
            "{} translates no file that the first library does",
            library.display()
        );
        println!(
            "{}: translates {} of {}; on the {} in common {:.1?}, speed {:.2} in total and {:.2} by geomean, {} slower",
            library.display(),
            own.iter().flatten().count(),
            own.len(),
            speedup.jobs,
            speedup.time,
            speedup.total,
            speedup.geomean,
            speedup.slower,
        );
    }
    Ok(())
}
