//! Timing jobs through the `D3DCompile` of a library.

#![allow(unsafe_code, reason = "the library is loaded at run time")]

use std::ffi::{CString, c_char, c_void};
use std::path::{Path, PathBuf};
use std::ptr::{null, null_mut, without_provenance};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use hlslc::Flags;

use crate::workspace;

/// An `ID3DBlob`, as far as releasing one needs.
#[repr(C)]
struct Blob {
    /// `QueryInterface`, `AddRef` and `Release`.
    methods: &'static [unsafe extern "efiapi" fn(*mut Blob) -> u32; 3],
}

/// The position of `Release` among a blob's methods.
const RELEASE: usize = 2;
/// `D3D_COMPILE_STANDARD_FILE_INCLUDE`.
const STANDARD_INCLUDE: *const c_void = without_provenance(1);

type Text = *const c_char;
/// `D3DCompile`. On x86-64, `efiapi` is the calling convention of Windows.
#[rustfmt::skip]
type Compile = unsafe extern "efiapi" fn(
    *const u8, usize, Text, *const [Text; 2], *const c_void, Text, Text, u32, u32, &mut *mut Blob, *mut *mut Blob,
) -> i32;

/// One line of a job list, as far as `D3DCompile` can take it.
struct Job<'a> {
    file: &'a str,
    entry: &'a str,
    profile: &'a str,
    flags: Flags,
    defines: Vec<(&'a str, &'a str)>,
    /// The standard include handler searches the current folder last, so that folder can stand in
    /// for one `-I`.
    current_folder: PathBuf,
}

impl<'a> Job<'a> {
    fn parse(line: &'a str, folder: &Path) -> Result<Self> {
        let mut job = Self {
            file: "",
            entry: "main",
            profile: "",
            flags: Flags::empty(),
            defines: Vec::new(),
            current_folder: folder.to_owned(),
        };
        let mut words = line.split_whitespace();
        while let Some(word) = words.next() {
            let mut value = || {
                words
                    .next()
                    .with_context(|| format!("{word} needs its value"))
            };
            match word {
                "-T" => job.profile = value()?,
                "-E" => job.entry = value()?,
                "-I" => job.current_folder = folder.join(value()?),
                "-D" => {
                    let define = value()?;
                    job.defines
                        .push(define.split_once('=').unwrap_or((define, "1")));
                }
                "-Gec" => job.flags |= Flags::BACKWARDS_COMPATIBLE,
                "-Ges" => job.flags |= Flags::STRICT,
                "-Zpc" => job.flags |= Flags::COLUMN_MAJOR,
                "-Zpr" => job.flags |= Flags::ROW_MAJOR,
                "-enable_unbounded_descriptor_tables" => {
                    job.flags |= Flags::UNBOUNDED_DESCRIPTOR_TABLES;
                }
                _ if word.starts_with('-') => {
                    bail!("the benchmark does not pass {word} to a library")
                }
                _ => job.file = word,
            }
        }
        Ok(job)
    }
}

pub struct Library {
    compile: Compile,
    _loaded: libloading::Library,
}

impl Library {
    pub fn open(path: &Path) -> Result<Self> {
        // SAFETY: the caller names a library with Microsoft's `D3DCompile`, and it stays loaded.
        unsafe {
            let loaded = libloading::Library::new(std::path::absolute(path)?)?;
            Ok(Self {
                compile: *loaded.get(b"D3DCompile")?,
                _loaded: loaded,
            })
        }
    }

    /// The best time of a line of a job list, if it compiles. Its includes are read from disk in
    /// every run.
    pub fn time(&self, line: &str, folder: &Path, runs: u32) -> Result<Option<Duration>> {
        let job = Job::parse(line, folder)?;
        let path = folder.join(job.file);
        let source = workspace::read(&path)?;
        let name = CString::new(&*path.to_string_lossy())?;
        let entry = CString::new(job.entry)?;
        let profile = CString::new(job.profile)?;
        let mut defines = Vec::new();
        for &(name, text) in &job.defines {
            defines.push([CString::new(name)?, CString::new(text)?]);
        }
        let mut macros: Vec<[Text; 2]> = defines
            .iter()
            .map(|[name, text]| [name.as_ptr(), text.as_ptr()])
            .collect();
        // A pair of nulls ends the list.
        macros.push([null(); 2]);

        let before = std::env::current_dir()?;
        std::env::set_current_dir(&job.current_folder)?;
        let time_once = |_| {
            let mut code = null_mut();
            let began = Instant::now();
            // SAFETY: each pointer is to live data in the form that `D3DCompile` takes.
            let status = unsafe {
                (self.compile)(
                    source.as_ptr(),
                    source.len(),
                    name.as_ptr(),
                    macros.as_ptr(),
                    STANDARD_INCLUDE,
                    entry.as_ptr(),
                    profile.as_ptr(),
                    job.flags.bits() as u32,
                    0,
                    &mut code,
                    null_mut(),
                )
            };
            let time = began.elapsed();
            if status < 0 {
                return None;
            }
            // SAFETY: a compile that succeeds gives a blob, which is released once.
            unsafe { ((*code).methods[RELEASE])(code) };
            Some(time)
        };
        let best = (0..runs).map_while(time_once).min();
        std::env::set_current_dir(before)?;
        Ok(best)
    }
}
