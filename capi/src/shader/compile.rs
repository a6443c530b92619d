//! Compiling, scanning and preprocessing.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;

use hlslc::internal::vkd3d::{Failure, Fault, Request, SourceType, TargetType};
use hlslc::reflection::Shape;
use hlslc::{Diagnostic, FileIncludes, Flags, IncludeKind, Includes, Output, Source};

use hlslc::internal::Diag;

use super::chain::{CompileInfo, List, chained};
use super::{LOG_ERRORS, answer, hand_over_code, interface, parameters, refuse, scan, source_type};
use crate::ffi::{Macro, Out, UNNAMED, preprocess, put, text};
use crate::includes::{CallerIncludes, Handler, Memory};

// `enum vkd3d_shader_compile_option_name`
const STRIP_DEBUG: u32 = 1;
const BUFFER_UAV: u32 = 2;
const FORMATTING: u32 = 3;
const TYPED_UAV: u32 = 5;
const POINT_SIZE: u32 = 6;
const MATRIX_ORDER: u32 = 7;
const COMPATIBILITY: u32 = 8;
const FRAGMENT_ORIGIN: u32 = 9;
const CHILD_EFFECT: u32 = 11;
const WARN_OF_TRUNCATION: u32 = 12;
const DENORMAL_MODES: std::ops::RangeInclusive<u32> = 14..=16;

chained! {
    /// `struct vkd3d_shader_hlsl_source_info`
    HlslInfo = 6 { entry: *const c_char, secondary: Memory, profile: *const c_char }
}

chained! {
    /// `struct vkd3d_shader_preprocess_info`
    PreprocessInfo = 7 {
        macros: List<Macro>,
        open: Option<unsafe extern "C" fn(*const c_char, bool, *const u8, *mut c_void, &mut Memory) -> c_int>,
        close: Option<unsafe extern "C" fn(&Memory, *mut c_void)>,
        context: *mut c_void,
    }
}

chained! {
    /// `struct vkd3d_shader_d3dbc_source_info`
    LegacyInfo = 15 { textures: [u32; 6], shadow_samplers: u32 }
}

unsafe impl Handler for &PreprocessInfo {
    fn open(&mut self, name: &CStr, kind: IncludeKind, parent: *const u8) -> Option<Memory> {
        let mut memory = Memory {
            data: ptr::null(),
            size: 0,
        };
        let status = unsafe {
            self.open?(
                name.as_ptr(),
                kind == IncludeKind::Local,
                parent,
                self.context,
                &mut memory,
            )
        };
        (status >= 0).then_some(memory)
    }

    fn close(&mut self, memory: Memory) {
        if let Some(close) = self.close {
            unsafe { close(&memory, self.context) };
        }
    }
}

unsafe fn with_includes<T>(info: &CompileInfo, work: impl FnOnce(&mut dyn Includes) -> T) -> T {
    match unsafe { info.find::<PreprocessInfo>() } {
        Some(preprocess) if preprocess.open.is_some() => work(&mut CallerIncludes::new(preprocess)),
        _ => work(&mut FileIncludes::new()),
    }
}

unsafe fn macros<'a>(info: &CompileInfo) -> &'a [Macro] {
    unsafe {
        info.find::<PreprocessInfo>()
            .map_or(&[], |preprocess| preprocess.macros.items())
    }
}

/// Checks the head of a chain, and runs `work` with the source's name.
unsafe fn serve(
    info: Option<&CompileInfo>,
    messages: Out<'_, *mut c_char>,
    work: impl FnOnce(&CompileInfo, &str) -> Result<Vec<Diagnostic>, Failure>,
) -> c_int {
    answer(
        messages,
        info.map_or(LOG_ERRORS, |info| info.log_level),
        || {
            let Some(info) = info.filter(|info| info.is_head()) else {
                return refuse(
                    Fault::InvalidArgument,
                    "the chain does not start with a vkd3d_shader_compile_info",
                );
            };
            let mut warnings = work(
                info,
                &unsafe { text(info.source_name) }.unwrap_or(UNNAMED.into()),
            )?;
            if unsafe { info.option(WARN_OF_TRUNCATION) } == Some(0) {
                warnings.retain(|warning| Some(warning.code) != Diag::ImplicitTruncation.code());
            }
            Ok(warnings)
        },
    )
}

unsafe fn read_request<'a>(
    info: &CompileInfo,
    name: &'a str,
    target: Option<u32>,
) -> Result<Request<'a>, Failure> {
    let Some(source) = source_type(info.source_type) else {
        return refuse(
            Fault::InvalidArgument,
            format_args!("source type {} is not supported", info.source_type),
        );
    };
    let wanted = target.unwrap_or(TargetType::Assembly as u32);
    let Some(&target) = source
        .targets()
        .iter()
        .find(|&&known| known as u32 == wanted)
    else {
        return refuse(
            Fault::InvalidArgument,
            format_args!("target type {wanted} is not supported for this source"),
        );
    };
    let mut request = Request::new(name, unsafe { info.source.bytes() }, source, target);
    if let Some(hlsl) = unsafe { info.find::<HlslInfo>() } {
        let profile = (!hlsl.profile.is_null()).then(|| unsafe { CStr::from_ptr(hlsl.profile) });
        request.profile = profile.map(|name| name.to_str().unwrap_or_default());
        request.options = request
            .options
            .entry(unsafe { text(hlsl.entry) }.unwrap_or("main".into()));
    }
    for (name, value) in unsafe { macros(info) }
        .iter()
        .map(|define| unsafe { define.read() })
    {
        request.options = request.options.define(name, value);
    }
    if let Some(legacy) = unsafe { info.find::<LegacyInfo>() } {
        let shape = |&number: &u32| {
            scan::SHAPES
                .get(number as usize)
                .copied()
                .unwrap_or(Shape::None)
        };
        request.options = request
            .options
            .texture_shapes(&legacy.textures.each_ref().map(shape));
        request.options = request.options.shadow_samplers(legacy.shadow_samplers);
    }
    request.options = request
        .options
        .projected_textures(unsafe { parameters::projected_textures(info) }?);

    let option = |name| unsafe { info.option(name) };
    let has = |name, bits: u32| option(name).is_some_and(|value| value & bits != 0);
    const ROW_MAJOR: u32 = 1;
    const OLD_SEMANTICS_OR_HALVES: u32 = 1 | 8;
    for (wanted, flag) in [
        (has(MATRIX_ORDER, ROW_MAJOR), Flags::ROW_MAJOR),
        (
            has(COMPATIBILITY, OLD_SEMANTICS_OR_HALVES),
            Flags::BACKWARDS_COMPATIBLE,
        ),
        (has(CHILD_EFFECT, !0), Flags::CHILD_EFFECT),
    ] {
        request.add_flags(if wanted { flag } else { Flags::empty() });
    }
    const OFFSETS: u32 = 4;
    const SIGNATURES: u32 = 32;
    request.listing.byte_offsets = has(FORMATTING, OFFSETS);
    request.listing.instructions_only &= !has(FORMATTING, SIGNATURES);
    let spirv = &mut request.spirv;
    (spirv.strip_debug, spirv.texel_buffer_uavs) = (has(STRIP_DEBUG, !0), !has(BUFFER_UAV, 1));
    spirv.read_uavs_as_r32 = !has(TYPED_UAV, 1);
    spirv.tessellation_and_geometry_point_size = option(POINT_SIZE) != Some(0);
    Ok(request)
}

/// Refuses what would change SPIR-V in a way that the writer cannot.
unsafe fn check_spirv_options(info: &CompileInfo) -> Result<(), Failure> {
    let is_set = |name| unsafe { info.option(name) }.is_some_and(|value| value != 0);
    let lacking = [
        (is_set(FRAGMENT_ORIGIN), "Vulkan has no lower-left origin"),
        (
            DENORMAL_MODES.clone().any(is_set),
            "choosing a denormal mode is not supported",
        ),
    ];
    lacking
        .iter()
        .find(|row| row.0)
        .map_or(Ok(()), |row| refuse(Fault::NotImplemented, row.1))
}

fn deliver(output: Output, out: Out<'_, Memory>) -> Vec<Diagnostic> {
    if out.is_some() {
        put(out, hand_over_code(output.bytes));
    }
    output.warnings
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_compile(
    info: Option<&CompileInfo>,
    out: Out<'_, Memory>,
    messages: Out<'_, *mut c_char>,
) -> c_int {
    unsafe {
        serve(info, messages, |info, name| {
            let mut request = read_request(info, name, Some(info.target_type))?;
            let code = with_includes(info, |includes| request.bytecode(includes))?;
            let is_spirv = request.target_type == TargetType::Spirv;
            let is_shader =
                request.target_type != TargetType::Fx && request.source_type != SourceType::Fx;
            let scanned = (is_spirv || (is_shader && scan::is_wanted(info)))
                .then(|| request.scan(&code))
                .transpose()?;
            if let Some(scanned) = scanned.as_ref().filter(|_| is_spirv) {
                check_spirv_options(info)?;
                interface::apply(info, scanned, &mut request.spirv)?;
                scanned.supply_defaults(&mut request.spirv);
                parameters::apply(info, scanned, &mut request)?;
            }
            let output = request.finish(code)?;
            scan::fill(info, scanned.as_ref());
            Ok(deliver(output, out))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_scan(
    info: Option<&CompileInfo>,
    messages: Out<'_, *mut c_char>,
) -> c_int {
    unsafe {
        serve(info, messages, |info, name| {
            scan::fill(info, None);
            let mut request = read_request(info, name, None)?;
            if matches!(request.source_type, SourceType::Fx | SourceType::Tx) {
                return refuse(Fault::InvalidArgument, "only shaders can be scanned");
            }
            let code = with_includes(info, |includes| request.bytecode(includes))?;
            scan::fill(info, Some(&request.scan(&code)?));
            Ok(code.warnings)
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_preprocess(
    info: Option<&CompileInfo>,
    out: Out<'_, Memory>,
    messages: Out<'_, *mut c_char>,
) -> c_int {
    unsafe {
        serve(info, messages, |info, name| {
            let source = Source::new(name, info.source.bytes());
            Ok(deliver(
                with_includes(info, |includes| preprocess(source, macros(info), includes))?,
                out,
            ))
        })
    }
}
