//! From a chain to a [`Request`]: the source, its language's settings, and the options.

use std::ffi::{CStr, c_char, c_int, c_void};

use hlslc::internal::vkd3d::{Failure, Request, SourceType, TargetType};
use hlslc::reflection::Shape;
use hlslc::{FileIncludes, Flags, IncludeKind, Includes};

use super::chain::{Chain, chained};
use super::heap::List;
use super::parameters::Parameters;
use super::{invalid, scan, source_type};
use crate::ffi::{Define, Macro, Memory, Text, items};
use crate::includes::{CallerIncludes, Handler};

// `enum vkd3d_shader_compile_option_name`
const STRIP_DEBUG: u32 = 1;
const BUFFER_UAV: u32 = 2;
const FORMATTING: u32 = 3;
const TYPED_UAV: u32 = 5;
const POINT_SIZE: u32 = 6;
const MATRIX_ORDER: u32 = 7;
const COMPATIBILITY: u32 = 8;
const CHILD_EFFECT: u32 = 11;
pub const WARN_OF_TRUNCATION: u32 = 12;
const EMPTY_BUFFERS: u32 = 13;

// The values of those options.
const ANY: u32 = u32::MAX;
const STORAGE_BUFFER: u32 = 1;
const UNKNOWN_FORMAT: u32 = 1;
const OFFSETS: u32 = 4;
const SIGNATURES: u32 = 32;
const ROW_MAJOR: u32 = 1;
const MAP_SEMANTIC_NAMES: u32 = 1;
const CONST_GLOBAL_UNIFORMS: u32 = 4;
const ALLOW_HALF_GLOBALS: u32 = 8;

chained! {
    /// `struct vkd3d_shader_hlsl_source_info`
    Input HlslInfo = 6 {
        entry: Text,
        secondary: Memory,
        profile: Text,
    }
}

chained! {
    /// `struct vkd3d_shader_preprocess_info`
    Input PreprocessInfo = 7 {
        macros: List<Macro>,
        open: Option<OpenInclude>,
        close: Option<unsafe extern "C" fn(&Memory, context: *mut c_void)>,
        context: *mut c_void,
    }
}

type OpenInclude = unsafe extern "C" fn(
    name: *const c_char,
    is_local: bool,
    parent: *const u8,
    context: *mut c_void,
    out: &mut Memory,
) -> c_int;

chained! {
    /// `struct vkd3d_shader_d3dbc_source_info`
    Input LegacyInfo = 15 {
        textures: [u32; 6],
        shadow_samplers: u32,
    }
}

impl Handler for &PreprocessInfo {
    fn open(&mut self, name: &CStr, kind: IncludeKind, parent: *const u8) -> Option<Memory> {
        let open = self.open?;
        let is_local = kind == IncludeKind::Local;
        let mut memory = Memory::EMPTY;
        // SAFETY: The function and its context come from the caller together. What it writes lasts
        // until it is closed, and `close` consumes the `Memory`.
        let status = unsafe { open(name.as_ptr(), is_local, parent, self.context, &mut memory) };
        (status >= 0).then_some(memory)
    }

    fn close(&mut self, memory: Memory) {
        if let Some(close) = self.close {
            // SAFETY: The function and its context come from the caller, and `open` gave `memory`.
            unsafe { close(&memory, self.context) };
        }
    }
}

/// The caller's include functions, or else the file system.
pub fn includes(chain: &Chain) -> Box<dyn Includes + '_> {
    match chain.find::<PreprocessInfo>() {
        Some(preprocess) if preprocess.open.is_some() => Box::new(CallerIncludes::new(preprocess)),
        _ => Box::new(FileIncludes::new()),
    }
}

pub fn defines(chain: &Chain) -> Vec<Define<'_>> {
    let macros = chain.find::<PreprocessInfo>().map(|it| it.macros.items());
    macros
        .unwrap_or_default()
        .iter()
        .filter_map(Macro::read)
        .collect()
}

/// Direct3D 9 bytecode, up to its end token.
///
/// # Safety
/// `code` leads to a shader that has an end token, and lasts for `'a`.
unsafe fn until_end_token<'a>(code: *const u8) -> &'a [u8] {
    const END: u32 = 0xffff;
    const COMMENT: u32 = 0xfffe;
    const DEF: u32 = 0x51;
    const IS_OPERAND: u32 = 1 << 31;
    // SAFETY: The walk passes over all that could be mistaken for the end, and stops there.
    let token = |position| unsafe { code.cast::<u32>().add(position).read_unaligned() };
    let has_lengths = token(0) >> 8 & 0xff >= 2;
    let mut position = 1;
    while token(position) != END {
        let first = token(position);
        let following = match first & 0xffff {
            _ if first & IS_OPERAND != 0 => 0,
            COMMENT => first >> 16,
            _ if has_lengths => first >> 24 & 15,
            // A register, and four numbers that may have any bits.
            DEF => 5,
            _ => 0,
        };
        position += 1 + following as usize;
    }
    // SAFETY: These are the tokens that were walked.
    unsafe { items(code, 4 * (position + 1)) }
}

fn source_bytes(source: &Memory, kind: SourceType) -> &[u8] {
    if kind == SourceType::D3dbc && source.is_unsized() && !source.data().is_null() {
        // SAFETY: With this size the caller promises a whole shader, as Direct3D 9's own API does.
        return unsafe { until_end_token(source.data()) };
    }
    source.bytes()
}

/// `target` is a number from `enum vkd3d_shader_target_type`.
pub fn read<'a>(chain: &'a Chain, name: &'a str, target: u32) -> Result<Request<'a>, Failure> {
    let number = chain.body.source_type;
    let source = source_type(number)
        .ok_or_else(|| invalid(format_args!("source type {number} is not supported")))?;
    let is_wanted = |known: &&TargetType| **known as u32 == target;
    let Some(&target) = source.targets().iter().find(is_wanted) else {
        return Err(invalid(format_args!(
            "target type {target} is not supported for this source"
        )));
    };
    let bytes = source_bytes(&chain.body.source, source);
    let mut request = Request::new(name, bytes, source, target);

    let mut options = request.options;
    if let Some(hlsl) = chain.find::<HlslInfo>() {
        let profile = hlsl.profile.as_c_str();
        request.profile = profile.map(|name| name.to_str().unwrap_or_default());
        options = options.entry(hlsl.entry.read().unwrap_or("main".into()));
    }
    for (name, value) in defines(chain) {
        options = options.define(name, value);
    }
    if let Some(legacy) = chain.find::<LegacyInfo>() {
        let shape = |number: u32| scan::SHAPES.get(number as usize).copied();
        let shapes = legacy.textures.map(|it| shape(it).unwrap_or(Shape::None));
        options = options
            .texture_shapes(&shapes)
            .shadow_samplers(legacy.shadow_samplers);
    }
    request.options = options.projected_textures(Parameters::of(chain).projected_textures()?);
    apply_options(chain, &mut request);
    Ok(request)
}

fn apply_options(chain: &Chain, request: &mut Request<'_>) {
    let has = |name, bits: u32| chain.option(name).is_some_and(|value| value & bits != 0);
    if has(MATRIX_ORDER, ROW_MAJOR) {
        request.add_flags(Flags::ROW_MAJOR);
    }
    if has(COMPATIBILITY, MAP_SEMANTIC_NAMES | ALLOW_HALF_GLOBALS) {
        request.add_flags(Flags::BACKWARDS_COMPATIBLE);
    }
    if !has(COMPATIBILITY, CONST_GLOBAL_UNIFORMS) {
        request.add_flags(Flags::WRITABLE_UNIFORMS);
    }
    if has(EMPTY_BUFFERS, ANY) {
        request.add_flags(Flags::EMPTY_EFFECT_BUFFERS);
    }
    if has(CHILD_EFFECT, ANY) {
        request.add_flags(Flags::CHILD_EFFECT);
    }
    request.listing.byte_offsets = has(FORMATTING, OFFSETS);
    request.listing.instructions_only &= !has(FORMATTING, SIGNATURES);

    let spirv = &mut request.spirv;
    spirv.strip_debug = has(STRIP_DEBUG, ANY);
    spirv.texel_buffer_uavs &= !has(BUFFER_UAV, STORAGE_BUFFER);
    spirv.read_uavs_as_r32 = !has(TYPED_UAV, UNKNOWN_FORMAT);
    spirv.tessellation_and_geometry_point_size = chain.option(POINT_SIZE) != Some(0);
}
