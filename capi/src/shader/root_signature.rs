//! Root signatures as Direct3D 12's structures. The two versions differ only in the flags of descriptors and ranges.

use std::ffi::{c_char, c_int};
use std::ptr;

use hlslc::internal::vkd3d::{Failure, Fault};
use hlslc_dxbc::root_signature::{
    DescriptorKind, Parameter, ParameterKind, Range, RootSignature, StaticSampler, Version,
};

use super::{LOG_WARNINGS, answer, free, hand_over, hand_over_code, refuse};
use crate::ffi::{Out, items, put};
use crate::includes::Memory;

/// By their parameter types, which follow these two.
const DESCRIPTORS: [DescriptorKind; 3] = [
    DescriptorKind::Cbv,
    DescriptorKind::Srv,
    DescriptorKind::Uav,
];
const TABLE: u32 = 0;
const CONSTANTS: u32 = 1;

/// The flags that state what version 1.0 assumes.
const DESCRIPTORS_VOLATILE: u32 = 1;
const DATA_VOLATILE: u32 = 2;

#[derive(Clone, Copy)]
#[repr(C)]
struct Table {
    count: u32,
    /// Five words a range, or six with flags.
    ranges: *const u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
union Content {
    table: Table,
    /// The register, the space, and a count or flags.
    words: [u32; 3],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct RawParameter {
    kind: u32,
    content: Content,
    visibility: u32,
}

/// `struct vkd3d_shader_root_signature_desc`, of either version.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Description {
    parameter_count: u32,
    parameters: *const RawParameter,
    sampler_count: u32,
    samplers: *const [u32; 13],
    flags: u32,
}

/// `struct vkd3d_shader_versioned_root_signature_desc`
#[repr(C)]
pub struct Versioned {
    pub version: u32,
    pub description: Description,
}

fn version(number: u32) -> Result<Version, Failure> {
    match number {
        1 => Ok(Version::V1_0),
        2 => Ok(Version::V1_1),
        _ => refuse(
            Fault::InvalidArgument,
            format_args!("{number} is not a root signature version"),
        ),
    }
}

fn read_range(words: &[u32]) -> Result<Range, Failure> {
    let Some(&kind) = DescriptorKind::ALL.get(words[0] as usize) else {
        return refuse(
            Fault::InvalidArgument,
            format_args!("{} is not a range type", words[0]),
        );
    };
    let assumed = if kind == DescriptorKind::Sampler {
        DESCRIPTORS_VOLATILE
    } else {
        DESCRIPTORS_VOLATILE | DATA_VOLATILE
    };
    let (flags, offset) = if let [_, _, _, _, flags, offset] = *words {
        (flags, offset)
    } else {
        (assumed, words[4])
    };
    Ok(Range {
        kind,
        count: words[1],
        register: words[2],
        space: words[3],
        flags,
        offset,
    })
}

/// The model, with the flags that version 1.0 assumes.
unsafe fn read(description: &Description, version: Version) -> Result<RootSignature, Failure> {
    let has_flags = version == Version::V1_1;
    let parameter = |raw: &RawParameter| {
        let kind = if raw.kind == TABLE {
            let (table, width) = (unsafe { raw.content.table }, if has_flags { 6 } else { 5 });
            let ranges = unsafe { items(table.ranges, table.count as usize * width) }.chunks(width);
            ParameterKind::Table(ranges.map(read_range).collect::<Result<_, _>>()?)
        } else {
            // A descriptor of version 1.0 has no third word.
            let word = |position: usize| unsafe { raw.content.words[position] };
            let (register, space) = (word(0), word(1));
            match DESCRIPTORS.get((raw.kind as usize).wrapping_sub(2)) {
                Some(&kind) => ParameterKind::Descriptor {
                    kind,
                    register,
                    space,
                    flags: if has_flags { word(2) } else { DATA_VOLATILE },
                },
                None if raw.kind == CONSTANTS => ParameterKind::Constants {
                    register,
                    space,
                    count: word(2),
                },
                None => {
                    return refuse(
                        Fault::InvalidArgument,
                        format_args!("{} is not a parameter type", raw.kind),
                    );
                }
            }
        };
        Ok(Parameter {
            kind,
            visibility: raw.visibility,
        })
    };
    let parameters = unsafe { items(description.parameters, description.parameter_count as usize) };
    let samplers = unsafe { items(description.samplers, description.sampler_count as usize) };
    Ok(RootSignature {
        version,
        flags: description.flags,
        parameters: parameters.iter().map(parameter).collect::<Result<_, _>>()?,
        static_samplers: samplers
            .iter()
            .copied()
            .map(StaticSampler::from_words)
            .collect(),
    })
}

fn describe(signature: &RootSignature) -> Versioned {
    let has_flags = signature.version == Version::V1_1;
    let range = |it: &Range| {
        [it.kind as u32, it.count, it.register, it.space]
            .into_iter()
            .chain(has_flags.then_some(it.flags))
            .chain([it.offset])
    };
    let parameter = |parameter: &Parameter| {
        let (kind, content) = match parameter.kind {
            ParameterKind::Table(ref ranges) => {
                let words: Vec<u32> = ranges.iter().flat_map(range).collect();
                (
                    TABLE,
                    Content {
                        table: Table {
                            count: ranges.len() as u32,
                            ranges: hand_over(&words),
                        },
                    },
                )
            }
            ParameterKind::Constants {
                register,
                space,
                count,
            } => (
                CONSTANTS,
                Content {
                    words: [register, space, count],
                },
            ),
            ParameterKind::Descriptor {
                kind,
                register,
                space,
                flags,
            } => {
                let number = DESCRIPTORS
                    .iter()
                    .position(|&known| known == kind)
                    .unwrap_or(0);
                (
                    2 + number as u32,
                    Content {
                        words: [register, space, flags],
                    },
                )
            }
        };
        RawParameter {
            kind,
            content,
            visibility: parameter.visibility,
        }
    };
    let description = Description {
        parameter_count: signature.parameters.len() as u32,
        parameters: hand_over(
            &signature
                .parameters
                .iter()
                .map(parameter)
                .collect::<Vec<_>>(),
        ),
        sampler_count: signature.static_samplers.len() as u32,
        samplers: hand_over(
            &signature
                .static_samplers
                .iter()
                .map(StaticSampler::to_words)
                .collect::<Vec<_>>(),
        ),
        flags: signature.flags,
    };
    Versioned {
        version: signature.version as u32,
        description,
    }
}

/// A container with the root signature, if that is valid.
pub unsafe fn serialise(description: &Description, number: u32) -> Result<Vec<u8>, Failure> {
    let signature = unsafe { read(description, version(number)?) }?;
    signature
        .validate()
        .or_else(|refusal| refuse(Fault::InvalidArgument, refusal))?;
    Ok(signature.to_container())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_parse_root_signature(
    code: Option<&Memory>,
    out: Out<'_, Versioned>,
    messages: Out<'_, *mut c_char>,
) -> c_int {
    answer(messages, LOG_WARNINGS, || {
        let bytes = code.map_or(&[][..], |code| unsafe { code.bytes() });
        let signature = RootSignature::from_container(bytes)
            .or_else(|damage| refuse(Fault::InvalidArgument, damage))?;
        if let Some(out) = out {
            out.write(describe(&signature));
        }
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_serialize_root_signature(
    signature: &Versioned,
    out: Out<'_, Memory>,
    messages: Out<'_, *mut c_char>,
) -> c_int {
    answer(messages, LOG_WARNINGS, || {
        let bytes = unsafe { serialise(&signature.description, signature.version) }?;
        if out.is_some() {
            put(out, hand_over_code(bytes));
        }
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_convert_root_signature(
    out: Out<'_, Versioned>,
    wanted: u32,
    signature: &Versioned,
) -> c_int {
    answer(None, 0, || {
        if wanted == signature.version {
            return refuse(
                Fault::InvalidArgument,
                "the root signature already has that version",
            );
        }
        let model = unsafe { read(&signature.description, version(signature.version)?) }?;
        let converted = RootSignature {
            version: version(wanted)?,
            ..model
        };
        if let Some(out) = out {
            out.write(describe(&converted));
        }
        Ok(Vec::new())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_free_root_signature(signature: Option<&mut Versioned>) {
    let Some(signature) = signature.filter(|signature| version(signature.version).is_ok()) else {
        return;
    };
    let Description {
        parameter_count,
        parameters,
        samplers,
        ..
    } = signature.description;
    unsafe {
        let tables = items(parameters, parameter_count as usize)
            .iter()
            .filter(|parameter| parameter.kind == TABLE);
        tables.for_each(|parameter| free(parameter.content.table.ranges.cast_mut().cast()));
        free(parameters.cast_mut().cast());
        free(samplers.cast_mut().cast());
        ptr::from_mut(signature).write_bytes(0, 1);
    }
}
