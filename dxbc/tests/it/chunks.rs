//! What is written reads back the same, and damage is refused.

use fastrand::Rng;
use hlslc_common::reflection::*;
use hlslc_common::signature::{ComponentType, Element, Port, Precision, SystemValue};
use hlslc_common::{Name, Profile, ShaderKind};
use hlslc_dxbc::classes::{ClassInstance, ClassType, Classes, SlotRange};
use hlslc_dxbc::debug_name;
use hlslc_dxbc::{Container, Tag, rdef, signature};

use super::{chunk, survives_damage, written};

fn name(rng: &mut Rng) -> Name {
    (0..rng.usize(1..12)).map(|_| rng.lowercase()).collect()
}

fn several<T>(rng: &mut Rng, most: usize, mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(..=most)).map(|_| make(rng)).collect()
}

/// Shader model 4 has neither the names of types nor their supertypes.
fn ty(rng: &mut Rng, is_named: bool, depth: usize) -> TypeInfo {
    let members = several(rng, depth, |rng| Member {
        name: name(rng),
        offset: rng.u32(..),
        ty: ty(rng, is_named, depth - 1),
    });
    let interface = |rng: &mut Rng| TypeInfo {
        name: name(rng),
        class: TypeClass::InterfaceClass,
        ..TypeInfo::default()
    };
    let mut supertypes = Vec::new();
    if is_named && !members.is_empty() {
        supertypes = [
            several(rng, 1, |rng| ty(rng, true, depth - 1)),
            several(rng, 2, interface),
        ]
        .concat();
    }
    TypeInfo {
        name: if is_named { name(rng) } else { Name::default() },
        class: if members.is_empty() {
            TypeClass::from_repr(rng.u16(..4)).unwrap()
        } else {
            TypeClass::Struct
        },
        base: BaseType(rng.u16(..4)),
        rows: rng.u16(1..5),
        columns: rng.u16(1..5),
        elements: rng.u32(..3),
        members,
        supertypes,
        bit_fields: Vec::new(),
    }
}

/// One resource of each bank, in the order of reflection.
fn resources(rng: &mut Rng, profile: Profile) -> Vec<Resource> {
    let constant = |rng: &mut Rng| Constant {
        name: name(rng),
        offset: rng.u32(..4096),
        size: 8,
        ty: ty(rng, profile.major >= 5, 2),
        default: rng.bool().then(|| rng.u64(..).to_le_bytes().into()),
        used: rng.bool(),
        textures: (profile.major >= 5 && rng.bool()).then_some((3, 2)),
        ..Constant::default()
    };
    let bound = |rng: &mut Rng, bank| {
        let space = if profile.minor == 1 { rng.u32(..9) } else { 0 };
        Resource {
            name: name(rng),
            class: bank,
            count: 1,
            register: Some(rng.u32(..14)),
            space,
            ..Resource::default()
        }
    };
    let shape = [
        Shape::Buffer,
        Shape::Texture2DArray,
        Shape::Texture3D,
        Shape::CubeArray,
    ][rng.usize(..4)];
    vec![
        Resource {
            flags: ResourceFlags::COMPARISON,
            ..bound(rng, RegisterClass::Sampler)
        },
        Resource {
            shape,
            texel: TexelType::Sint,
            components: rng.u8(1..5),
            ..bound(rng, RegisterClass::View)
        },
        Resource {
            shape: Shape::Structured,
            flags: ResourceFlags::APPEND,
            stride: 8,
            constants: vec![constant(rng)],
            ..bound(rng, RegisterClass::Unordered)
        },
        Resource {
            shape: Shape::Constants,
            size: 64,
            constants: several(rng, 5, constant),
            ..bound(rng, RegisterClass::ConstantBuffer)
        },
    ]
}

#[test]
fn reflection() {
    for seed in 0..300 {
        let (major, minor) = [(4, 0), (5, 0), (5, 1)][seed % 3];
        let profile = Profile::new(ShaderKind::Pixel, major, minor);
        let resources = resources(&mut Rng::with_seed(seed as u64), profile);
        let data = written(|out| rdef::write(profile, 0x100, "maker", &resources, out));
        let read = rdef::read(chunk(Tag::RDEF, &data)).unwrap();
        assert_eq!(
            (read.profile, read.flags, read.creator.as_str()),
            (profile, 0x100, "maker")
        );
        assert_eq!(read.resources, resources, "seed {seed}");
        if seed < 3 {
            survives_damage(&data, |data| rdef::read(chunk(Tag::RDEF, data)));
        }
    }
}

#[test]
fn a_type_that_holds_itself_is_refused() {
    let member = Member {
        name: "m".into(),
        offset: 0x1234_5678,
        ty: TypeInfo::default(),
    };
    let ty = TypeInfo {
        class: TypeClass::Struct,
        members: vec![member],
        ..TypeInfo::default()
    };
    let constants = vec![Constant {
        ty,
        ..Constant::default()
    }];
    let buffer = Resource {
        class: RegisterClass::ConstantBuffer,
        shape: Shape::Constants,
        register: Some(0),
        constants,
        ..Resource::default()
    };
    let mut data =
        written(|out| rdef::write(Profile::new(ShaderKind::Pixel, 4, 0), 0, "", [&buffer], out));
    // The struct's record follows that of its one member, which ends with the member's type and
    // offset.
    let offset = super::words(&data)
        .iter()
        .position(|&word| word == 0x1234_5678)
        .unwrap()
        * 4;
    data[offset - 4..offset].copy_from_slice(&(offset as u32 + 4).to_le_bytes());
    assert!(
        rdef::read(chunk(Tag::RDEF, &data))
            .unwrap_err()
            .message
            .contains("nest too deeply")
    );
}

#[test]
fn signatures() {
    let mut rng = Rng::with_seed(7);
    for tag in [Tag::OSGN, Tag::OSG5, Tag::OSG1] {
        let element = |register| {
            let (first_component, lanes) = [(0, 4), (1, 2), (3, 1), (0, 3)][rng.usize(..4)];
            Element {
                port: Port::Output,
                semantic: name(&mut rng),
                index: rng.u32(..9),
                system_value: SystemValue::from_repr(rng.u8(..6)).unwrap(),
                component_type: ComponentType::from_repr(rng.u8(1..4)).unwrap(),
                precision: if tag == Tag::OSG1 {
                    Precision::Min16Int
                } else {
                    Precision::Full
                },
                register: Some(register),
                first_component,
                lanes,
                used: rng.u8(..1 << lanes),
                stream: if tag == Tag::OSGN {
                    0
                } else {
                    register as u8 / 8
                },
                ..Element::default()
            }
        };
        let elements: Vec<_> = (0..32).map(element).collect();
        let read = |data: &[u8]| {
            signature::read(
                &Container {
                    chunks: vec![chunk(tag, data)],
                },
                Port::Output,
                ShaderKind::Geometry,
            )
        };
        let data =
            written(|out| signature::write(tag, ShaderKind::Geometry, elements.iter().rev(), out));
        assert_eq!(read(&data), Ok(Some(elements)));
        survives_damage(&data, read);
    }
}

#[test]
fn classes() {
    let instance = ClassInstance {
        name: "sun".into(),
        type_id: 1,
        count: 2,
        constants: Some((3, 4)),
        ..Default::default()
    };
    let classes = Classes {
        types: vec![
            ClassType::default(),
            ClassType {
                name: "Light".into(),
                stride: 2,
                textures: 3,
                samplers: 1,
            },
        ],
        instances: vec![
            instance.clone(),
            ClassInstance {
                constants: None,
                first_texture: Some(5),
                ..instance
            },
        ],
        slots: vec![
            SlotRange {
                count: 3,
                tables: vec![(0, 7), (1, 8), (1, 9)],
            },
            SlotRange {
                count: 1,
                tables: vec![],
            },
        ],
    };
    let data = written(|out| classes.write(out));
    assert_eq!(Classes::read(chunk(Tag::IFCE, &data)), Ok(classes));
    survives_damage(&data, |data| Classes::read(chunk(Tag::IFCE, data)));
}

#[test]
fn a_debug_name_is_padded_to_whole_words() {
    let data = debug_name::to_bytes(b"ab.pdb");
    assert_eq!(data, b"\0\0\x06\0ab.pdb\0\0");
    assert_eq!(
        debug_name::read(chunk(Tag::ILDN, &data)),
        Ok(&b"ab.pdb"[..])
    );
    assert!(debug_name::read(chunk(Tag::ILDN, &data[..9])).is_err());
}

/// Microsoft's reflection follows subtypes to their end, so a cycle would crash it.
#[test]
fn only_a_pointer_has_a_subtype() {
    let interface = TypeInfo {
        name: "I".into(),
        class: TypeClass::InterfaceClass,
        rows: 1,
        ..TypeInfo::default()
    };
    let ty = TypeInfo {
        class: TypeClass::InterfacePointer,
        supertypes: vec![interface.clone()],
        ..interface
    };
    let constants = vec![Constant {
        ty,
        ..Constant::default()
    }];
    let list = Resource {
        name: Resource::INTERFACES.into(),
        shape: Shape::Constants,
        constants,
        ..Resource::default()
    };
    let words = super::words(&written(|out| {
        rdef::write(Profile::new(ShaderKind::Pixel, 5, 0), 0, "", [&list], out)
    }));
    let record = |class: TypeClass| {
        words
            .windows(2)
            .position(|pair| pair == [class as u32, 1])
            .unwrap()
    };
    let interface = record(TypeClass::InterfaceClass);
    let pointer = record(TypeClass::InterfacePointer);
    assert_eq!(
        [words[interface + 4], words[pointer + 4]],
        [0, interface as u32 * 4]
    );
}
