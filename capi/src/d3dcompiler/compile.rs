//! Compiling and preprocessing.

use std::ptr;

use hlslc::{Flags, Options, Output, Profile, ShaderKind};

use super::blob::{BlobOut, answer_with_messages, give, give_messages, terminated};
use super::files::WidePath;
use super::source::{Include, Input, Language, Macros};
use super::template::Template;
use super::{FAIL, Failure, INVALID_ARGUMENT, INVALID_CALL, OK, Status};
use crate::abi::{apply, export};
use crate::ffi::{Text, guard, items, lines};

/// The bits of the first word of flags that have no meaning.
const RESERVED_FLAGS: u32 = 0xdf03_0000;
/// The flags that only effects take: the two that force software shaders, and `NO_PRESHADER`.
const EFFECT_FLAGS: u32 = 0x1c0;
/// `D3DCOMPILE_DEBUG_NAME_FOR_SOURCE` and `D3DCOMPILE_DEBUG_NAME_FOR_BINARY`.
const DEBUG_NAME_FLAGS: u32 = 0xc0_0000;
/// The bits of the second word that have a meaning: a child effect, slow operations in effects, and
/// the version of root signatures. The library ignores the others.
const SECOND_FLAGS: u32 = 0x33;

/// What to make of a source.
struct Target {
    entry: Text,
    profile: Text,
    flags: u32,
    second_flags: u32,
}

impl Target {
    fn profile(&self) -> Result<Profile, Failure> {
        let name = self.profile.read().unwrap_or_default();
        Profile::parse(&name).ok_or_else(|| Failure {
            status: INVALID_CALL,
            messages: format!("error X3506: '{name}' is not a profile\n"),
        })
    }

    fn flags(&self, profile: Profile) -> Result<Flags, Failure> {
        let refuse = |message| Err(Failure::new(INVALID_CALL, message));
        let is_effect = profile.kind == ShaderKind::Effect;
        let second_flags = u64::from(self.second_flags & SECOND_FLAGS);
        let mut flags = Flags::from_bits_retain(second_flags << 32 | u64::from(self.flags));
        if self.flags & RESERVED_FLAGS != 0 {
            return refuse("a reserved flag is set");
        }
        if self.flags & EFFECT_FLAGS != 0 && !is_effect {
            return refuse("the flags for software shaders and preshaders need an effect");
        }
        if self.flags & DEBUG_NAME_FLAGS == DEBUG_NAME_FLAGS {
            return refuse("a debug name comes from the source or from the binary, not both");
        }
        if flags.contains(Flags::STRICT | Flags::BACKWARDS_COMPATIBLE) {
            return refuse("strictness and backwards compatibility exclude each other");
        }
        let may_alias = is_effect || (profile.kind == ShaderKind::Compute && profile.major >= 5);
        if flags.contains(Flags::RESOURCES_MAY_ALIAS) && !may_alias {
            return refuse("resources may alias only in cs_5_0 and later");
        }
        if flags.contains(Flags::ROW_MAJOR) {
            flags -= Flags::COLUMN_MAJOR;
        }
        Ok(flags)
    }

    fn options(&self) -> Result<Options, Failure> {
        let profile = self.profile()?;
        let entry = self.entry.read();
        if entry.is_none() && profile.kind != ShaderKind::Effect {
            return Err(Failure::new(INVALID_CALL, "no entry point is given"));
        }
        Ok(Options::new(profile)
            .entry(entry.unwrap_or_default())
            .flags(self.flags(profile)?))
    }
}

fn compile(
    input: &Input<'_>,
    target: &Target,
    template: Option<&Template>,
) -> Result<Output, Failure> {
    let mut options = target.options()?;
    for (name, value) in &input.defines {
        options = options.define(&**name, &**value);
    }
    if let Some(template) = template {
        options = template.apply(options);
    }
    let output = input.read(Language::Hlsl, |source, includes| {
        hlslc::compile(source, &options, includes)
    })?;
    if let Some(template) = template {
        template.check(&output.bytes)?;
    }
    Ok(output)
}

/// # Safety
/// `source` is null, or leads to `size` bytes.
#[apply(export)]
pub unsafe fn D3DCompile(
    source: *const u8,
    size: usize,
    name: Text,
    macros: Macros,
    include: Include,
    entry: Text,
    profile: Text,
    flags: u32,
    second_flags: u32,
    code: BlobOut<'_>,
    messages: BlobOut<'_>,
) -> Status {
    // SAFETY: The contract is the same, and there is no secondary data.
    #[rustfmt::skip]
    return unsafe {
        D3DCompile2(
            source, size, name, macros, include, entry, profile, flags, second_flags,
            0, ptr::null(), 0, code, messages,
        )
    };
}

/// # Safety
/// `source` and `secondary` are each null, or lead to as many bytes as their sizes say.
#[apply(export)]
pub unsafe fn D3DCompile2(
    source: *const u8,
    size: usize,
    name: Text,
    macros: Macros,
    include: Include,
    entry: Text,
    profile: Text,
    flags: u32,
    second_flags: u32,
    secondary_flags: u32,
    secondary: *const u8,
    secondary_size: usize,
    code: BlobOut<'_>,
    messages: BlobOut<'_>,
) -> Status {
    // SAFETY: This is the function's contract.
    let input = unsafe { Input::from_memory(source, size, &name, &macros, include) };
    // SAFETY: This is the function's contract.
    let secondary = unsafe { items(secondary, secondary_size) };
    let target = Target {
        entry,
        profile,
        flags,
        second_flags,
    };
    answer_with_messages(code, messages, || {
        let template = Template::read(secondary_flags, secondary)?;
        compile(&input, &target, template.as_ref())
    })
}

/// vkd3d's headers call this for `D3DCompile2`. Every version of the compiler is taken for 47.
///
/// # Safety
/// As for [`D3DCompile2`].
#[apply(export)]
pub unsafe fn D3DCompile2VKD3D(
    source: *const u8,
    size: usize,
    name: Text,
    macros: Macros,
    include: Include,
    entry: Text,
    profile: Text,
    flags: u32,
    second_flags: u32,
    secondary_flags: u32,
    secondary: *const u8,
    secondary_size: usize,
    code: BlobOut<'_>,
    messages: BlobOut<'_>,
    _version: u32,
) -> Status {
    // SAFETY: The contract is the same.
    #[rustfmt::skip]
    return unsafe {
        D3DCompile2(
            source, size, name, macros, include, entry, profile, flags, second_flags,
            secondary_flags, secondary, secondary_size, code, messages,
        )
    };
}

/// A file that cannot be read leaves both outputs alone.
#[apply(export)]
pub fn D3DCompileFromFile(
    path: WidePath,
    macros: Macros,
    include: Include,
    entry: Text,
    profile: Text,
    flags: u32,
    second_flags: u32,
    code: BlobOut<'_>,
    messages: BlobOut<'_>,
) -> Status {
    let source = match guard(Err(FAIL), || path.read_file()) {
        Ok(source) => source,
        Err(status) => return status,
    };
    let input = Input::new(&source, path.text().into(), &macros, include);
    let target = Target {
        entry,
        profile,
        flags,
        second_flags,
    };
    answer_with_messages(code, messages, || compile(&input, &target, None))
}

/// A failure leaves `text` alone.
///
/// # Safety
/// `source` is null, or leads to `size` bytes.
#[apply(export)]
pub unsafe fn D3DPreprocess(
    source: *const u8,
    size: usize,
    name: Text,
    macros: Macros,
    include: Include,
    text: BlobOut<'_>,
    messages: BlobOut<'_>,
) -> Status {
    if source.is_null() || text.is_none() {
        return INVALID_ARGUMENT;
    }
    // SAFETY: This is the function's contract.
    let input = unsafe { Input::from_memory(source, size, &name, &macros, include) };
    match guard(Err(FAIL.into()), || input.preprocess(Language::Hlsl)) {
        Ok(output) => {
            give_messages(messages, &lines(&output.warnings));
            give(text, Some(terminated(output.bytes)));
            OK
        }
        Err(failure) => {
            give_messages(messages, &failure.messages);
            failure.status
        }
    }
}

/// vkd3d's headers call this for `D3DPreprocess`.
///
/// # Safety
/// As for [`D3DPreprocess`].
#[apply(export)]
pub unsafe fn D3DPreprocessVKD3D(
    source: *const u8,
    size: usize,
    name: Text,
    macros: Macros,
    include: Include,
    text: BlobOut<'_>,
    messages: BlobOut<'_>,
    _version: u32,
) -> Status {
    // SAFETY: The contract is the same.
    unsafe { D3DPreprocess(source, size, name, macros, include, text, messages) }
}
