//! Timing jobs through the `D3DCompile` of a library.

#![allow(unsafe_code, reason = "the library is loaded at run time")]

use std::ffi::{CString, c_char, c_void};
use std::path::Path;
use std::ptr::{null, null_mut, without_provenance};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use hlslc::Flags;

#[repr(C)]
struct Blob {
    /// `QueryInterface`, `AddRef` and `Release`.
    methods: &'static [unsafe extern "efiapi" fn(*mut Blob) -> u32; 3],
}

type Text = *const c_char;
#[rustfmt::skip]
type Compile = unsafe extern "efiapi" fn(
    *const u8, usize, Text, *const [Text; 2], *const c_void, Text, Text, u32, u32, &mut *mut Blob, *mut *mut Blob,
) -> i32;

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

    /// The best microseconds of a line of a job list, if it compiles. Its includes are read from disk in every run.
    pub fn time(&self, line: &str, folder: &Path, runs: u32) -> Result<Option<f64>> {
        let (mut name, mut entry, mut profile, mut flags, mut defines) =
            ("", "main", "", Flags::empty(), Vec::new());
        // The standard include handler ends its search in the current folder, which so stands in for one `-I`.
        let mut current = folder.to_owned();
        let mut words = line.split_whitespace();
        while let Some(word) = words.next() {
            let mut value = || {
                words
                    .next()
                    .with_context(|| format!("{word} needs its value"))
            };
            match word {
                "-T" => profile = value()?,
                "-E" => entry = value()?,
                "-I" => current = folder.join(value()?),
                "-D" => {
                    defines.push(value().map(|text| text.split_once('=').unwrap_or((text, "1")))?)
                }
                "-Gec" => flags |= Flags::BACKWARDS_COMPATIBLE,
                "-Ges" => flags |= Flags::STRICT,
                "-Zpc" => flags |= Flags::COLUMN_MAJOR,
                "-Zpr" => flags |= Flags::ROW_MAJOR,
                "-enable_unbounded_descriptor_tables" => {
                    flags |= Flags::UNBOUNDED_DESCRIPTOR_TABLES
                }
                _ if word.starts_with('-') => {
                    bail!("the benchmark does not pass {word} to a library")
                }
                _ => name = word,
            }
        }
        let path = folder.join(name);
        let source =
            std::fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let (name, entry, profile) = (
            CString::new(&*path.to_string_lossy())?,
            CString::new(entry)?,
            CString::new(profile)?,
        );
        let defines = defines
            .into_iter()
            .map(|(name, text)| Ok([CString::new(name)?, CString::new(text)?]));
        let defines = defines.collect::<Result<Vec<_>>>()?;
        let macros: Vec<_> = defines
            .iter()
            .map(|pair| pair.each_ref().map(|text| text.as_ptr()))
            .chain([[null(); 2]])
            .collect();

        let before = std::env::current_dir()?;
        std::env::set_current_dir(current)?;
        let once = |_| {
            let (mut code, began) = (null_mut(), Instant::now());
            // SAFETY: each pointer is to live data in the form that `D3DCompile` takes, and the blob is released once.
            unsafe {
                let status = (self.compile)(
                    source.as_ptr(),
                    source.len(),
                    name.as_ptr(),
                    macros.as_ptr(),
                    without_provenance(1),
                    entry.as_ptr(),
                    profile.as_ptr(),
                    flags.bits() as u32,
                    0,
                    &mut code,
                    null_mut(),
                );
                let time = began.elapsed();
                (status >= 0)
                    .then(|| ((*code).methods[2])(code))
                    .map(|_| time)
            }
        };
        let best = (0..runs).map_while(once).min();
        std::env::set_current_dir(before)?;
        Ok(best.map(|time| time.as_secs_f64() * 1e6))
    }
}
