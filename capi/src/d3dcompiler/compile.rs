//! Compiling, preprocessing and disassembling.

#![allow(clippy::too_many_arguments, reason = "the signatures are Microsoft's")]

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

use hlslc::{
    FileIncludes, Flags, IncludeKind, Includes, ListingOptions, NoIncludes, Options, Output,
    Profile, Source, SourceFile,
};

use super::blob::{Blob, answer, give, terminated};
use super::{FAIL, FILE_NOT_FOUND, INVALID_ARGUMENT, NOT_IMPLEMENTED, OK, Status};
use crate::ffi::{Macro, Out, UNNAMED, c_string, guard, items, lines, preprocess, text};
use crate::includes::{CallerIncludes, Handler, Memory};

/// `ID3DInclude`
#[repr(C)]
pub struct Include {
    pub(super) methods: *const IncludeMethods,
}

#[repr(C)]
pub(super) struct IncludeMethods {
    pub open: unsafe extern "efiapi" fn(
        *mut Include,
        u32,
        *const c_char,
        *const u8,
        &mut *const u8,
        &mut u32,
    ) -> Status,
    pub close: unsafe extern "efiapi" fn(*mut Include, *const u8) -> Status,
}

/// The address of `D3D_COMPILE_STANDARD_FILE_INCLUDE`.
const STANDARD_INCLUDE: usize = 1;

struct ValidInclude(*mut Include);

unsafe impl Handler for ValidInclude {
    fn open(&mut self, name: &CStr, kind: IncludeKind, parent: *const u8) -> Option<Memory> {
        let (mut data, mut size, kind) = (ptr::null(), 0, u32::from(kind == IncludeKind::System));
        let status = unsafe {
            ((*(*self.0).methods).open)(self.0, kind, name.as_ptr(), parent, &mut data, &mut size)
        };
        (status >= OK).then_some(Memory {
            data,
            size: size as usize,
        })
    }

    fn close(&mut self, memory: Memory) {
        unsafe { ((*(*self.0).methods).close)(self.0, memory.data) };
    }
}

/// A status and the text that explains it.
type Failure = (Status, String);

fn failure(error: hlslc::Error) -> Failure {
    (FAIL, lines(&error.diagnostics))
}

unsafe fn with_includes<T>(include: *mut Include, work: impl FnOnce(&mut dyn Includes) -> T) -> T {
    match include.addr() {
        0 => work(&mut NoIncludes),
        STANDARD_INCLUDE => work(&mut FileIncludes::new()),
        _ => work(&mut CallerIncludes::new(ValidInclude(include))),
    }
}

/// The macros before the one with no name.
unsafe fn macros<'a>(first: *const Macro) -> &'a [Macro] {
    let count = if first.is_null() {
        0
    } else {
        (0..)
            .take_while(|&k| !unsafe { (*first.add(k)).name }.is_null())
            .count()
    };
    unsafe { items(first, count) }
}

fn deliver(
    code: Out<'_, *mut Blob>,
    messages: Out<'_, *mut Blob>,
    work: impl FnOnce() -> Result<Output, Failure>,
) -> Status {
    let (status, bytes, text) = match guard(Err((FAIL, String::new())), work) {
        Ok(output) => (OK, Some(output.bytes), lines(&output.warnings)),
        Err((status, text)) => (status, None, text),
    };
    give(code, bytes);
    give(
        messages,
        (!text.is_empty()).then(|| terminated(SourceFile::bytes_of(&text))),
    );
    status
}

#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3DCompile(
    source: *const u8,
    size: usize,
    name: *const c_char,
    defines: *const Macro,
    include: *mut Include,
    entry: *const c_char,
    profile: *const c_char,
    flags: u32,
    effect_flags: u32,
    code: Out<'_, *mut Blob>,
    messages: Out<'_, *mut Blob>,
) -> Status {
    deliver(code, messages, || unsafe {
        let name = text(name).unwrap_or(UNNAMED.into());
        let Some(profile) = text(profile).filter(|_| !source.is_null()) else {
            return Err((INVALID_ARGUMENT, String::new()));
        };
        let unknown = || {
            (
                INVALID_ARGUMENT,
                format!("{name}: error X3506: '{profile}' is not a profile\n"),
            )
        };
        let flags = Flags::from_bits_retain(u64::from(effect_flags) << 32 | u64::from(flags));
        let options = Options::new(Profile::parse(&profile).ok_or_else(unknown)?)
            .entry(text(entry).unwrap_or_default());
        let defines = macros(defines).iter().map(|define| define.read());
        let options = defines.fold(options.flags(flags), |options, (name, value)| {
            options.define(name, value)
        });
        let source = Source::new(&name, items(source, size));
        with_includes(include, |includes| {
            hlslc::compile(source, &options, includes)
        })
        .map_err(failure)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3DCompile2(
    source: *const u8,
    size: usize,
    name: *const c_char,
    defines: *const Macro,
    include: *mut Include,
    entry: *const c_char,
    profile: *const c_char,
    flags: u32,
    effect_flags: u32,
    secondary_flags: u32,
    secondary: *const u8,
    _secondary_size: usize,
    code: Out<'_, *mut Blob>,
    messages: Out<'_, *mut Blob>,
) -> Status {
    if secondary_flags != 0 && !secondary.is_null() {
        let message = "error: taking register slots from secondary data is not supported\n";
        return deliver(code, messages, || {
            Err((NOT_IMPLEMENTED, message.to_owned()))
        });
    }
    unsafe {
        D3DCompile(
            source,
            size,
            name,
            defines,
            include,
            entry,
            profile,
            flags,
            effect_flags,
            code,
            messages,
        )
    }
}

/// vkd3d's headers call this for `D3DCompile2`. Every version of the compiler is taken for 47.
#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3DCompile2VKD3D(
    source: *const u8,
    size: usize,
    name: *const c_char,
    defines: *const Macro,
    include: *mut Include,
    entry: *const c_char,
    profile: *const c_char,
    flags: u32,
    effect_flags: u32,
    secondary_flags: u32,
    secondary: *const u8,
    secondary_size: usize,
    code: Out<'_, *mut Blob>,
    messages: Out<'_, *mut Blob>,
    _version: u32,
) -> Status {
    #[rustfmt::skip]
    return unsafe {
        D3DCompile2(
            source, size, name, defines, include, entry, profile, flags, effect_flags, secondary_flags, secondary,
            secondary_size, code, messages,
        )
    };
}

/// `path` is UTF-16 on every system.
#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3DCompileFromFile(
    path: *const u16,
    defines: *const Macro,
    include: *mut Include,
    entry: *const c_char,
    profile: *const c_char,
    flags: u32,
    effect_flags: u32,
    code: Out<'_, *mut Blob>,
    messages: Out<'_, *mut Blob>,
) -> Status {
    if path.is_null() {
        return deliver(code, messages, || Err((INVALID_ARGUMENT, String::new())));
    }
    let path = String::from_utf16_lossy(unsafe {
        items(path, (0..).take_while(|&k| *path.add(k) != 0).count())
    });
    match std::fs::read(&path) {
        Ok(source) => unsafe {
            let (name, size) = (c_string(&path), source.len());
            D3DCompile(
                source.as_ptr(),
                size,
                name.as_ptr(),
                defines,
                include,
                entry,
                profile,
                flags,
                effect_flags,
                code,
                messages,
            )
        },
        Err(error) => {
            let status = if error.kind() == std::io::ErrorKind::NotFound {
                FILE_NOT_FOUND
            } else {
                FAIL
            };
            deliver(code, messages, || {
                Err((
                    status,
                    format!("{path}: error X1507: cannot read the file: {error}\n"),
                ))
            })
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3DPreprocess(
    source: *const u8,
    size: usize,
    name: *const c_char,
    defines: *const Macro,
    include: *mut Include,
    out: Out<'_, *mut Blob>,
    messages: Out<'_, *mut Blob>,
) -> Status {
    deliver(out, messages, || unsafe {
        if source.is_null() {
            return Err((INVALID_ARGUMENT, String::new()));
        }
        let name = text(name).unwrap_or(UNNAMED.into());
        let source = Source::new(&name, items(source, size));
        let mut output = with_includes(include, |includes| {
            preprocess(source, macros(defines), includes)
        })
        .map_err(failure)?;
        output.bytes = terminated(output.bytes);
        Ok(output)
    })
}

/// vkd3d's headers call this for `D3DPreprocess`.
#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3DPreprocessVKD3D(
    source: *const u8,
    size: usize,
    name: *const c_char,
    defines: *const Macro,
    include: *mut Include,
    out: Out<'_, *mut Blob>,
    messages: Out<'_, *mut Blob>,
    _version: u32,
) -> Status {
    unsafe { D3DPreprocess(source, size, name, defines, include, out, messages) }
}

#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3DDisassemble(
    code: *const u8,
    size: usize,
    flags: u32,
    comment: *const c_char,
    out: Out<'_, *mut Blob>,
) -> Status {
    let mut options = ListingOptions::default();
    (
        options.instruction_numbers,
        options.byte_offsets,
        options.hex_literals,
    ) = (flags & 4 != 0, flags & 0x20 != 0, flags & 0x80 != 0);
    options.instructions_only = flags & 0x40 != 0;
    let listing = guard(Err(FAIL), || unsafe {
        let listing = hlslc::disassemble(items(code, size), options)
            .map_err(|_| if size == 0 { INVALID_ARGUMENT } else { FAIL })?;
        let comment = text(comment)
            .filter(|_| !options.instructions_only)
            .unwrap_or_default();
        Ok(terminated(
            [&SourceFile::bytes_of(&comment), listing.as_bytes()].concat(),
        ))
    });
    answer(out, listing)
}

/// The library logs nothing, so the function is never called.
#[unsafe(no_mangle)]
pub extern "C" fn vkd3d_utils_set_log_callback(_: *const c_void) {}
