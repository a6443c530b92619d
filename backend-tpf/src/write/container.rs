//! Puts the finished code, and the chunks that describe it, into a container.

use hlslc_common::signature::{Element, Port};
use hlslc_common::{Flags, Profile, ShaderKind};
use hlslc_dxbc::root_signature::RootSignature;
use hlslc_dxbc::signature::RecordForm;
use hlslc_dxbc::{ContainerWriter, Features, Tag, debug_name, rdef, signature};
use hlslc_vsir::Program;
use hlslc_vsir::linkage::Linkage;
use smallvec::{SmallVec, smallvec};

use super::usage::Usage;
use super::{Stream, WriteOptions, classes};

pub(super) const CREATOR: &str = concat!("hlslc ", env!("CARGO_PKG_VERSION"));

/// What a container holds, one to a chunk.
#[derive(Clone, Copy)]
enum Part<'a> {
    Reflection,
    Signature(Port),
    Classes(&'a Linkage),
    Code,
    Features,
    Statistics,
    Pdb(&'a [u8]),
    /// A hash of the code, and of this.
    DebugName(&'a [u8]),
    Level9(&'a [u8]),
    RootSignature(&'a RootSignature),
}

/// The parts in FXC's order.
fn parts<'a>(
    program: &'a Program,
    options: &WriteOptions<'a>,
    features: Features,
    pdb: Option<&'a [u8]>,
) -> SmallVec<[Part<'a>; 10]> {
    let ports: &[Port] = match program.profile.kind {
        ShaderKind::Hull => &[Port::Input, Port::Output, Port::PatchConstant],
        ShaderKind::Domain => &[Port::Input, Port::PatchConstant, Port::Output],
        _ => &[Port::Input, Port::Output],
    };
    let mut parts: SmallVec<[Part<'a>; 10]> = smallvec![Part::Reflection];
    parts.extend(ports.iter().map(|&port| Part::Signature(port)));
    let described = parts.len();
    parts.extend(program.linkage.as_deref().map(Part::Classes));
    parts.push(Part::Code);
    if !features.is_empty() {
        parts.push(Part::Features);
    }
    parts.push(Part::Statistics);
    if let Some(pdb) = pdb {
        let is_last = options.level9.is_none();
        parts.insert(parts.len() - usize::from(!is_last), Part::Pdb(pdb));
    }
    if let Some(data) = options.level9 {
        // A `level_9` container has both kinds of code first, and then what describes them.
        parts.rotate_left(described);
        parts.insert(0, Part::Level9(data));
    }
    match pdb {
        Some(pdb) if program.flags.contains(Flags::DEBUG_NAME_FOR_SOURCE) => {
            parts.push(Part::DebugName(pdb));
        }
        Some(_) if program.flags.contains(Flags::DEBUG_NAME_FOR_BINARY) => {
            parts.push(Part::DebugName(&[]));
        }
        _ => {}
    }
    parts.extend(options.root_signature.map(Part::RootSignature));
    parts
}

pub(super) fn write(
    program: &Program,
    options: &WriteOptions<'_>,
    usage: &Usage,
    stream: &Stream,
    pdb: Option<&[u8]>,
) -> Vec<u8> {
    let profile = program.profile;
    let features = usage.features;
    let with_use = |(id, element): (_, &Element)| Element {
        used: usage.element(program, id),
        ..element.clone()
    };
    let elements: Vec<Element> = program.elements.iter().map(with_use).collect();

    let parts = parts(program, options, features, pdb);
    let mut container = ContainerWriter::new(parts.len());
    for part in parts {
        match part {
            Part::Reflection => container.add_with(Tag::RDEF, |out| {
                let resources = program.resources.iter().map(|(_, resource)| resource);
                rdef::write(profile, recorded_flags(program), CREATOR, resources, out);
            }),
            Part::Signature(port) => {
                let tag = signature::tag(port, record_form(profile, features));
                container.add_with(tag, |out| {
                    signature::write(tag, profile.kind, &elements, out)
                });
            }
            Part::Classes(linkage) => {
                container.add_with(Tag::IFCE, |out| classes::describe(linkage).write(out))
            }
            Part::Code => {
                let is_extended = profile.major >= 5
                    || profile.kind == ShaderKind::Compute
                    || features
                        .intersects(Features::RAW_BUFFERS_IN_MODEL_4 | Features::MINIMUM_PRECISION);
                container.add_with(if is_extended { Tag::SHEX } else { Tag::SHDR }, |out| {
                    out.extend(stream.tokens.iter().flat_map(|token| token.to_le_bytes()));
                });
            }
            Part::Features => container.add(Tag::SFI0, &features.to_bytes()),
            Part::Statistics => {
                container.add_with(Tag::STAT, |out| stream.statistics.write(profile.major, out))
            }
            Part::Pdb(data) => container.add(Tag::SPDB, data),
            Part::DebugName(more) => {
                let mut hash = md5::Context::new();
                for token in &stream.tokens {
                    hash.consume(token.to_le_bytes());
                }
                hash.consume(more);
                let name = debug_name::of_hash(hash.finalize().0);
                container.add(Tag::ILDN, &debug_name::to_bytes(name.as_bytes()));
            }
            Part::Level9(data) => container.add(Tag::AON9, data),
            Part::RootSignature(signature) => {
                container.add_with(Tag::RTS0, |out| signature.write(out))
            }
        }
    }
    container.finish()
}

fn record_form(profile: Profile, features: Features) -> RecordForm {
    if features.contains(Features::MINIMUM_PRECISION) {
        RecordForm::StreamsAndPrecisions
    } else if profile.kind == ShaderKind::Geometry && profile.major >= 5 {
        RecordForm::Streams
    } else {
        RecordForm::Plain
    }
}

/// The flags that reflection reports: the caller's, and those that FXC adds for these models.
fn recorded_flags(program: &Program) -> u32 {
    let mut flags = program.flags | Flags::NO_PRESHADER;
    if program.profile.at_least(5, 1)
        && !flags.intersects(Flags::AVOID_FLOW_CONTROL | Flags::ALL_RESOURCES_BOUND)
    {
        flags |= Flags::PREFER_FLOW_CONTROL;
    }
    flags.bits() as u32
}
