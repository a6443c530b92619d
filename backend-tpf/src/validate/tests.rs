//! Each family of rules, on code that is valid but for one thing.

use hlslc_common::Profile;
use hlslc_common::reflection::Shape;
use hlslc_common::signature::{Element, Interpolation, Port, Precision};
use hlslc_dxbc::{ContainerWriter, Features, Tag, signature};

use super::{Rule, validate};
use crate::token::Opcode::*;
use crate::token::Selection::{Mask, Select, Swizzle};
use crate::token::codes::{self, GlobalFlags};
use crate::token::tests::encoded;
use crate::token::{File, Instruction, Opcode, Operand, Selection};

const XYZW: Selection = Selection::IDENTITY;

fn op<const N: usize>(opcode: Opcode, operands: [Operand; N]) -> Instruction {
    operands
        .into_iter()
        .fold(Instruction::new(opcode), Instruction::operand)
}

fn r(selection: Selection) -> Operand {
    Operand::new(File::Temp, &[0], selection)
}

fn v(register: u32, selection: Selection) -> Operand {
    Operand::new(File::Input, &[register], selection)
}

fn named(file: File, number: u32) -> Operand {
    Operand::new(file, &[number], Selection::None)
}

fn negated(operand: Operand) -> Operand {
    Operand {
        negate: true,
        ..operand
    }
}

fn narrow(operand: Operand) -> Operand {
    Operand {
        precision: Precision::Min16Float,
        ..operand
    }
}

fn zero() -> Operand {
    Operand::scalar(0)
}

/// The rules that a program breaks. Its signature has `v0` to `v2`, and its container asks for
/// minimum precision.
fn broken_by_program(profile: &str, code: &[Instruction]) -> Vec<Rule> {
    let profile = Profile::parse(profile).unwrap();
    let inputs = [0, 1, 2].map(|index| Element {
        port: Port::Input,
        index,
        register: Some(index),
        lanes: 4,
        ..Element::default()
    });
    let mut container = ContainerWriter::new(3);
    container.add_with(Tag::ISGN, |out| {
        signature::write(Tag::ISGN, profile.kind, &inputs, out)
    });
    container.add(Tag::SHEX, &encoded(profile, code));
    container.add(Tag::SFI0, &Features::MINIMUM_PRECISION.to_bytes());
    validate(&container.finish())
        .unwrap()
        .into_iter()
        .map(|violation| violation.rule)
        .collect()
}

/// The same for code in a shader that declares `v0`, `r0`, a sampler, a 2D texture and two rows of
/// constants.
fn broken(profile: &str, code: &[Instruction]) -> Vec<Rule> {
    let texture = u32::from(codes::dimension(Shape::Texture2D));
    let declarations = [
        op(DclGlobalFlags, []).controls(GlobalFlags::MINIMUM_PRECISION.bits()),
        op(
            DclConstantBuffer,
            [Operand::new(File::ConstantBuffer, &[0, 2], XYZW)],
        ),
        op(DclSampler, [named(File::Sampler, 0)]),
        op(DclResource, [named(File::Resource, 0)])
            .controls(texture)
            .words(&[0x5555]),
        op(DclInput, [v(0, Mask(0xf))]),
        op(DclTemps, []).words(&[1]),
    ];
    broken_by_program(profile, &[&declarations, code, &[op(Ret, [])]].concat())
}

fn sample(opcode: Opcode) -> Instruction {
    op(
        opcode,
        [
            r(Mask(0xf)),
            v(0, XYZW),
            Operand::new(File::Resource, &[0], XYZW),
            named(File::Sampler, 0),
        ],
    )
}

#[test]
fn the_table_has_a_slot_for_each_operand() {
    for opcode in (0..256)
        .filter_map(Opcode::from_number)
        .filter(|opcode| opcode.runs() && opcode.without_status().is_none())
    {
        let info = opcode.info();
        assert_eq!(
            super::table::form(opcode).slots.len(),
            usize::from(info.destinations + info.sources),
            "{}",
            info.name
        );
    }
}

#[test]
fn an_instruction_needs_its_model_stage_and_feature() {
    let count_bits = [op(Countbits, [r(Mask(1)), v(0, Select(0))])];
    assert_eq!(broken("vs_5_0", &count_bits), []);
    assert_eq!(broken("vs_4_1", &count_bits), [Rule::Model(5, 0)]);
    assert_eq!(broken("ps_5_0", &[sample(Sample)]), []);
    assert_eq!(broken("vs_5_0", &[sample(Sample)]), [Rule::Stage]);
    assert_eq!(
        broken("vs_5_0", &[op(Ftod, [r(Mask(0b11)), v(0, Select(0))])]),
        [Rule::Feature]
    );
}

#[test]
fn a_shift_of_model_4_has_one_count() {
    let shift = |count| [op(Ushr, [r(Mask(0xf)), v(0, XYZW), count])];
    assert_eq!(broken("vs_4_0", &shift(Operand::scalar(8))), []);
    assert_eq!(
        broken("vs_5_0", &shift(Operand::vector([0, 8, 16, 24]))),
        []
    );
    assert_eq!(
        broken("vs_4_0", &shift(Operand::vector([0, 8, 16, 24]))),
        [Rule::Selection(2)]
    );
}

#[test]
fn operands_have_only_the_files_masks_and_modifiers_of_their_opcode() {
    let with_negation = |opcode| {
        op(
            opcode,
            [r(Mask(1)), v(0, Select(0)), negated(v(0, Select(1)))],
        )
    };
    assert_eq!(broken("vs_5_0", &[with_negation(Iadd)]), []);
    assert_eq!(broken("vs_5_0", &[with_negation(Ilt)]), [Rule::Modifier(2)]);
    assert_eq!(
        broken("vs_5_0", &[with_negation(Iadd).controls(codes::SATURATE)]),
        [Rule::Saturation]
    );
    assert_eq!(
        broken("vs_5_0", &[op(Mov, [v(0, Mask(1)), zero()])]),
        [Rule::File(0)]
    );
    assert_eq!(
        broken("vs_5_0", &[op(Mov, [r(Mask(0)), zero()])]),
        [Rule::Selection(0)]
    );
    assert_eq!(
        broken("vs_5_0", &[op(Retc, [v(0, XYZW)])]),
        [Rule::Selection(0)]
    );
}

#[test]
fn an_access_fits_its_resource() {
    let biased = |bias: f32| [sample(SampleB).operand(Operand::scalar(bias.to_bits()))];
    assert_eq!(broken("ps_5_0", &biased(15.0)), []);
    assert_eq!(broken("ps_5_0", &biased(40.0)), [Rule::Bias]);
    assert_eq!(
        broken("ps_5_0", &[sample(SampleC).operand(zero())]),
        [Rule::Resource(3)]
    );
    let raw_load = op(
        LdRaw,
        [r(Mask(1)), zero(), Operand::new(File::Resource, &[0], XYZW)],
    );
    assert_eq!(broken("ps_5_0", &[raw_load]), [Rule::Resource(2)]);
    assert_eq!(
        broken(
            "ps_5_0",
            &[Instruction {
                texel_offset: Some([1, 0, 0]),
                ..sample(Lod)
            }]
        ),
        [Rule::TexelOffset]
    );
}

#[test]
fn what_is_used_is_declared() {
    let read = |source| {
        broken(
            "vs_5_0",
            &[op(Mov, [r(Mask(1)), zero()]), op(Mov, [r(Mask(1)), source])],
        )
    };
    let constant = |buffer, row| Operand::new(File::ConstantBuffer, &[buffer, row], Select(0));
    let indexed = |mut operand: Operand| {
        operand
            .relative
            .push((operand.dimensions - 1, r(Select(0))));
        operand
    };
    assert_eq!(read(constant(0, 1)), []);
    assert_eq!(read(constant(1, 0)), [Rule::Undeclared("cb")]);
    assert_eq!(read(constant(0, 2)), [Rule::OutOfRange("cb")]);
    assert_eq!(read(indexed(constant(0, 0))), [Rule::Mismatch("cb")]);
    assert_eq!(read(v(1, Select(0))), [Rule::Undeclared("v")]);
    assert_eq!(read(indexed(v(0, Select(0)))), [Rule::Index("v")]);
    assert_eq!(read(narrow(v(0, Select(0)))), [Rule::Mismatch("v")]);
    assert_eq!(
        read(Operand::new(File::Temp, &[1], Select(0))),
        [Rule::Undeclared("r")]
    );
}

#[test]
fn declarations_agree_with_each_other_and_with_the_signature() {
    let input =
        |mask, mode: Interpolation| op(DclInputPs, [v(1, Mask(mask))]).controls(mode as u32);
    assert_eq!(
        broken(
            "ps_5_0",
            &[
                input(1, Interpolation::Linear),
                input(2, Interpolation::Linear)
            ]
        ),
        []
    );
    assert_eq!(
        broken(
            "ps_5_0",
            &[
                input(1, Interpolation::Linear),
                input(2, Interpolation::Constant)
            ]
        ),
        [Rule::Interpolation]
    );
    assert_eq!(
        broken("vs_5_0", &[op(DclInput, [v(0, Mask(1))])]),
        [Rule::Redeclared]
    );
    assert_eq!(
        broken("vs_5_0", &[op(DclInput, [v(3, Mask(1))])]),
        [Rule::NotInSignature]
    );
    assert_eq!(
        broken("vs_5_0", &[op(DclIndexRange, [v(0, Mask(1))]).words(&[1])]),
        [Rule::IndexRange]
    );
    assert_eq!(
        broken_by_program("cs_5_0", &[op(Ret, [])]),
        [Rule::Missing("dcl_thread_group")]
    );
}

#[test]
fn limits_hold() {
    let array = |rows| [op(DclIndexableTemp, []).words(&[0, rows, 4])];
    assert_eq!(broken("vs_5_0", &array(4095)), []);
    assert!(matches!(
        broken("vs_5_0", &array(4096))[..],
        [Rule::Limit {
            found: 4097,
            most: 4096,
            ..
        }]
    ));
    assert!(matches!(
        broken("vs_5_0", &[op(DclSampler, [named(File::Sampler, 16)])])[..],
        [Rule::Limit { most: 15, .. }]
    ));

    let shared = |stride| {
        let memory = op(DclTgsmStructured, [named(File::Shared, 0)]).words(&[stride, 768]);
        broken_by_program(
            "cs_4_0",
            &[
                memory,
                op(DclThreadGroup, []).words(&[768, 1, 1]),
                op(Ret, []),
            ],
        )
    };
    assert_eq!(shared(16), []);
    assert!(matches!(
        shared(20)[..],
        [Rule::Limit {
            found: 20,
            most: 16,
            ..
        }]
    ));
}

#[test]
fn control_flow_is_well_formed() {
    let is_refused = |code: &[Instruction]| matches!(broken("vs_5_0", code)[..], [Rule::Flow(_)]);
    let switch = |between| {
        [
            op(Switch, [v(0, Select(0))]),
            op(Case, [zero()]),
            op(between, []),
            op(Default, []),
            op(Break, []),
            op(EndSwitch, []),
        ]
    };
    assert_eq!(broken("vs_5_0", &switch(Break)), []);
    assert!(is_refused(&switch(Nop)));
    assert!(is_refused(&switch(Continue)));
    assert!(is_refused(&[op(Loop, []), op(EndIf, [])]));
    assert!(is_refused(&[op(Loop, [])]));
    assert_eq!(
        broken("vs_5_0", &[op(Call, [named(File::Label, 0)])]),
        [Rule::Undeclared("label")]
    );
}

#[test]
fn subroutines_follow_the_last_phase() {
    let declarations = [
        op(HsDecls, []),
        op(DclInputControlPointCount, []).controls(3),
        op(DclOutputControlPointCount, []).controls(3),
        op(DclTessellatorDomain, []).controls(2),
        op(DclTessellatorPartitioning, []).controls(1),
        op(DclTessellatorOutputPrimitive, []).controls(3),
    ];
    let phase = [op(HsForkPhase, []), op(Ret, [])];
    let subroutine = [op(Label, [named(File::Label, 0)]), op(Ret, [])];
    assert_eq!(
        broken_by_program("hs_5_0", &[&declarations[..], &phase, &subroutine].concat()),
        []
    );
    let early = broken_by_program("hs_5_0", &[&declarations[..], &subroutine, &phase].concat());
    assert!(matches!(early[..], [Rule::Order(_)]));
}

#[test]
fn a_read_needs_a_path_that_writes() {
    let write = || op(Mov, [r(Mask(1)), zero()]);
    let read = || op(Retc, [r(Select(0))]);
    let unwritten = [Rule::Unwritten {
        register: 0,
        component: 'x',
    }];
    assert_eq!(broken("vs_5_0", &[read(), write()]), unwritten);
    assert_eq!(
        broken("vs_5_0", &[op(Loop, []), read(), write(), op(EndLoop, [])]),
        []
    );
    assert_eq!(
        broken(
            "vs_5_0",
            &[op(If, [zero()]), write(), op(EndIf, []), read()]
        ),
        []
    );
    assert_eq!(
        broken(
            "vs_5_0",
            &[
                op(If, [zero()]),
                write(),
                op(Else, []),
                read(),
                op(EndIf, [])
            ]
        ),
        unwritten
    );
    // Only the positions that the mask writes are read.
    assert_eq!(
        broken(
            "vs_5_0",
            &[write(), op(Mov, [r(Mask(0b10)), r(Swizzle([3, 0, 3, 3]))])]
        ),
        []
    );
}

#[test]
fn a_register_holds_one_precision() {
    let narrow_x = || op(Mov, [narrow(r(Mask(1))), zero()]);
    let full_y = || op(Mov, [r(Mask(2)), zero()]);
    let read_x = || op(Retc, [narrow(r(Select(0)))]);
    assert_eq!(broken("vs_5_0", &[narrow_x(), read_x(), full_y()]), []);
    assert_eq!(
        broken("vs_5_0", &[narrow_x(), full_y(), read_x()]),
        [Rule::MixedPrecision { register: 0 }]
    );
    assert_eq!(
        broken(
            "vs_5_0",
            &[narrow_x(), op(Not, [r(Mask(1)), narrow(r(Select(0)))])]
        ),
        [Rule::Precision(1)]
    );
    let converted_back = op(Mov, [narrow(r(Mask(2))), r(Select(1))]);
    assert_eq!(
        broken("vs_5_0", &[narrow_x(), full_y(), converted_back, read_x()]),
        []
    );
    let at_full_precision = broken("vs_5_0", &[narrow_x(), op(Retc, [r(Select(0))])]);
    assert_eq!(
        at_full_precision,
        [Rule::ReadPrecision {
            register: 0,
            component: 'x'
        }]
    );
}
