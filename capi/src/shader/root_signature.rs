//! Root signatures as Direct3D 12's structures.
//!
//! The two versions differ only in that 1.1 gives flags to root descriptors and to ranges. So one
//! set of types serves both, and a [`Versioned`] says how to read them.

use std::ffi::c_int;
use std::ptr;

use hlslc::internal::vkd3d::Failure;
use hlslc_dxbc::root_signature::{
    DescriptorKind, Parameter, ParameterKind, Range, RootSignature, StaticSampler, Version,
};

use super::{LOG_NONE, LOG_WARNINGS, Messages, answer, give_code, heap, invalid};
use crate::ffi::{Memory, Out, items};

// `enum vkd3d_shader_root_parameter_type`
const TABLE: u32 = 0;
const CONSTANTS: u32 = 1;
const CBV: u32 = 2;
const SRV: u32 = 3;
const UAV: u32 = 4;

// The flags of version 1.1 that state what version 1.0 assumes.
const DESCRIPTORS_VOLATILE: u32 = 1;
const DATA_VOLATILE: u32 = 2;

const SAMPLER_WORDS: usize = 13;

/// The words of a range: its type, count, register and space, in 1.1 its flags, and its offset.
fn range_words(version: Version) -> usize {
    match version {
        Version::V1_0 => 5,
        Version::V1_1 => 6,
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Table {
    count: u32,
    ranges: *const u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
union Content {
    table: Table,
    /// The register, the space, and a count or flags. A descriptor of version 1.0 has only two.
    words: [u32; 3],
}

/// `struct vkd3d_shader_root_parameter`
#[repr(C)]
struct RawParameter {
    kind: u32,
    content: Content,
    visibility: u32,
}

/// `struct vkd3d_shader_root_signature_desc`, of either version.
#[derive(Clone, Copy)]
#[repr(C)]
struct Description {
    parameter_count: u32,
    parameters: *const RawParameter,
    sampler_count: u32,
    samplers: *const [u32; SAMPLER_WORDS],
    flags: u32,
}

/// `D3D12_ROOT_SIGNATURE_DESC`
#[repr(transparent)]
pub struct Description1_0(Description);

/// `struct vkd3d_shader_versioned_root_signature_desc`. If the version is a known one, the
/// description's pointers are null or lead to structures of that version.
#[repr(C)]
pub struct Versioned {
    version: u32,
    description: Description,
}

impl From<&Description1_0> for Versioned {
    /// The result shares the caller's lists, so it lasts only through the export's call.
    fn from(description: &Description1_0) -> Self {
        Self {
            version: Version::V1_0 as u32,
            description: description.0,
        }
    }
}

fn version(number: u32) -> Result<Version, Failure> {
    [Version::V1_0, Version::V1_1]
        .into_iter()
        .find(|&known| known as u32 == number)
        .ok_or_else(|| invalid(format_args!("{number} is not a root signature version")))
}

fn read_range(words: &[u32]) -> Result<Range, Failure> {
    let (kind, count, register, space, flags, offset) = match *words {
        [kind, count, register, space, offset] => (kind, count, register, space, 0, offset),
        [kind, count, register, space, flags, offset] => {
            (kind, count, register, space, flags, offset)
        }
        _ => unreachable!("a range has five or six words"),
    };
    let &kind = DescriptorKind::ALL
        .get(kind as usize)
        .ok_or_else(|| invalid(format_args!("{kind} is not a range type")))?;
    Ok(Range {
        kind,
        count,
        register,
        space,
        flags,
        offset,
    })
}

impl RawParameter {
    /// # Safety
    /// The parameter is of `version`.
    unsafe fn read(&self, version: Version) -> Result<Parameter, Failure> {
        // SAFETY: Each arm below reads only the words that its type has in this version.
        let word = |position: usize| unsafe { self.content.words[position] };
        let descriptor = |kind| ParameterKind::Descriptor {
            kind,
            register: word(0),
            space: word(1),
            flags: if version == Version::V1_0 { 0 } else { word(2) },
        };
        let kind = match self.kind {
            TABLE => {
                let width = range_words(version);
                // SAFETY: The type says that this is a table, and the version how wide a range is.
                let words = unsafe {
                    let table = self.content.table;
                    items(table.ranges, table.count as usize * width)
                };
                let ranges = words.chunks(width).map(read_range);
                ParameterKind::Table(ranges.collect::<Result<_, _>>()?)
            }
            CONSTANTS => ParameterKind::Constants {
                register: word(0),
                space: word(1),
                count: word(2),
            },
            CBV => descriptor(DescriptorKind::Cbv),
            SRV => descriptor(DescriptorKind::Srv),
            UAV => descriptor(DescriptorKind::Uav),
            other => return Err(invalid(format_args!("{other} is not a parameter type"))),
        };
        Ok(Parameter {
            kind,
            visibility: self.visibility,
        })
    }

    fn hand_over(parameter: &Parameter, version: Version) -> Self {
        let inline = |words| Content { words };
        let (kind, content) = match parameter.kind {
            ParameterKind::Table(ref ranges) => (TABLE, hand_over_table(ranges, version)),
            ParameterKind::Constants {
                register,
                space,
                count,
            } => (CONSTANTS, inline([register, space, count])),
            ParameterKind::Descriptor {
                kind,
                register,
                space,
                flags,
            } => {
                let kind = match kind {
                    DescriptorKind::Srv => SRV,
                    DescriptorKind::Uav => UAV,
                    _ => CBV,
                };
                (kind, inline([register, space, flags]))
            }
        };
        Self {
            kind,
            content,
            visibility: parameter.visibility,
        }
    }
}

fn hand_over_table(ranges: &[Range], version: Version) -> Content {
    let mut words = Vec::new();
    for range in ranges {
        words.extend([range.kind as u32, range.count, range.register, range.space]);
        if version == Version::V1_1 {
            words.push(range.flags);
        }
        words.push(range.offset);
    }
    let table = Table {
        count: ranges.len() as u32,
        ranges: heap::hand_over(words),
    };
    Content { table }
}

/// Gives a root signature of version 1.0 the flags that mean the same in version 1.1.
fn state_assumptions(signature: &mut RootSignature) {
    for parameter in &mut signature.parameters {
        match &mut parameter.kind {
            ParameterKind::Table(ranges) => {
                for range in ranges {
                    range.flags = match range.kind {
                        DescriptorKind::Sampler => DESCRIPTORS_VOLATILE,
                        _ => DESCRIPTORS_VOLATILE | DATA_VOLATILE,
                    };
                }
            }
            ParameterKind::Descriptor { flags, .. } => *flags = DATA_VOLATILE,
            ParameterKind::Constants { .. } => {}
        }
    }
}

impl Versioned {
    fn read(&self) -> Result<RootSignature, Failure> {
        let version = version(self.version)?;
        let raw = &self.description;
        // SAFETY: This is the type's invariant.
        let (parameters, samplers) = unsafe {
            (
                items(raw.parameters, raw.parameter_count as usize),
                items(raw.samplers, raw.sampler_count as usize),
            )
        };
        // SAFETY: The parameters are of the structure's version.
        let parameters = parameters.iter().map(|it| unsafe { it.read(version) });
        let samplers = samplers.iter().copied().map(StaticSampler::from_words);
        Ok(RootSignature {
            version,
            flags: raw.flags,
            parameters: parameters.collect::<Result<_, _>>()?,
            static_samplers: samplers.collect(),
        })
    }

    fn hand_over(signature: &RootSignature) -> Self {
        let parameters = signature.parameters.iter();
        let parameters = parameters.map(|it| RawParameter::hand_over(it, signature.version));
        let samplers = signature.static_samplers.iter();
        let description = Description {
            parameter_count: parameters.len() as u32,
            parameters: heap::hand_over(parameters.collect()),
            sampler_count: samplers.len() as u32,
            samplers: heap::hand_over(samplers.map(StaticSampler::to_words).collect()),
            flags: signature.flags,
        };
        Self {
            version: signature.version as u32,
            description,
        }
    }

    /// A container with the root signature, if that is valid.
    pub fn serialise(&self) -> Result<Vec<u8>, Failure> {
        let signature = self.read()?;
        signature.validate().map_err(invalid)?;
        Ok(signature.to_container())
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn vkd3d_shader_parse_root_signature(
    code: Option<&Memory>,
    out: Out<'_, Versioned>,
    messages: Messages<'_>,
) -> c_int {
    answer(messages, LOG_WARNINGS, || {
        let bytes = code.map(Memory::bytes).unwrap_or_default();
        let signature = RootSignature::from_container(bytes).map_err(invalid)?;
        if let Some(out) = out {
            out.write(Versioned::hand_over(&signature));
        }
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn vkd3d_shader_serialize_root_signature(
    signature: &Versioned,
    out: Out<'_, Memory>,
    messages: Messages<'_>,
) -> c_int {
    answer(messages, LOG_WARNINGS, || {
        give_code(out, signature.serialise()?);
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn vkd3d_shader_convert_root_signature(
    out: Out<'_, Versioned>,
    wanted: u32,
    signature: &Versioned,
) -> c_int {
    answer(None, LOG_NONE, || {
        if wanted == signature.version {
            return Err(invalid("the root signature already has that version"));
        }
        let mut converted = signature.read()?;
        converted.version = version(wanted)?;
        if converted.version == Version::V1_1 {
            state_assumptions(&mut converted);
        }
        if let Some(out) = out {
            out.write(Versioned::hand_over(&converted));
        }
        Ok(Vec::new())
    })
}

/// # Safety
/// The root signature came from this library, or is all zeros.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_free_root_signature(signature: Option<&mut Versioned>) {
    let Some(signature) = signature.filter(|it| version(it.version).is_ok()) else {
        return;
    };
    let raw = signature.description;
    // SAFETY: `hand_over` made one block for each list. Zeros are a valid structure, with which
    // nothing is freed twice.
    unsafe {
        for parameter in items(raw.parameters, raw.parameter_count as usize) {
            if parameter.kind == TABLE {
                heap::free(parameter.content.table.ranges);
            }
        }
        heap::free(raw.parameters);
        heap::free(raw.samplers);
        ptr::from_mut(signature).write_bytes(0, 1);
    }
}
