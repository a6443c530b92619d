//! Code that FXC writes and our own writer does not, so that no test of the whole compiler reaches
//! it.

use hlslc_common::signature::{ComponentType, Domain, Element, Port};
use hlslc_common::{Diagnostics, Profile, ShaderKind};
use hlslc_dxbc::{ContainerWriter, Damage, Tag, signature};
use hlslc_interpreter::{
    self as interpret, Environment, Extent, InputSite, Settings, TexelAddress, View,
};
use hlslc_passes::manager::{BuiltIn, Manager};
use hlslc_vsir::{Program, Type};

use crate::token::Opcode::*;
use crate::token::tests::encoded;
use crate::token::{File, Instruction, Opcode, Operand, Selection, codes};

/// Each of the three inputs holds ten times its number, plus one.
struct Inputs;

impl Environment for Inputs {
    fn input(&self, element: &Element, _: usize, _: InputSite) -> u32 {
        10 * element.index + 1
    }

    fn uniform(&self, _: View<'_>, _: u32, _: Type) -> Option<u32> {
        None
    }

    fn word(&self, _: View<'_>, _: u32, _: u32) -> u32 {
        unreachable!("there are no resources")
    }

    fn texel(&self, _: View<'_>, _: TexelAddress) -> [u32; 4] {
        unreachable!("there are no resources")
    }

    fn extent(&self, _: View<'_>) -> Extent {
        unreachable!("there are no resources")
    }
}

fn x(file: File, register: u32) -> Operand {
    Operand::new(file, &[register], Selection::Mask(1))
}

fn r(register: u32) -> Operand {
    x(File::Temp, register)
}

fn v(register: u32) -> Operand {
    x(File::Input, register)
}

fn o(register: u32) -> Operand {
    x(File::Output, register)
}

fn l(bits: u32) -> Operand {
    Operand::scalar(bits)
}

fn label(number: u32) -> Operand {
    Operand::new(File::Label, &[number], Selection::None)
}

fn indexed(file: File, offset: u32, index: Operand) -> Operand {
    let mut operand = Operand::new(file, &[], Selection::Mask(1));
    operand.push_index(offset, Some(index));
    operand
}

/// Conditions test for a value that is not zero.
fn op<const N: usize>(opcode: Opcode, operands: [Operand; N]) -> Instruction {
    let controls = if opcode.is_conditional() {
        codes::TEST_NONZERO
    } else {
        0
    };
    operands.into_iter().fold(
        Instruction::new(opcode).controls(controls),
        Instruction::operand,
    )
}

fn temps(count: u32) -> Instruction {
    op(DclTemps, []).words(&[count])
}

/// Runs a shader with three inputs and three outputs or patch constants, and gives those that it
/// wrote.
fn run_as(kind: ShaderKind, code: &[Instruction]) -> Result<Vec<u32>, Damage> {
    let written = if kind == ShaderKind::Hull {
        (Tag::PCSG, Port::PatchConstant)
    } else {
        (Tag::OSGN, Port::Output)
    };
    let mut container = ContainerWriter::new(3);
    for (tag, port) in [(Tag::ISGN, Port::Input), written] {
        let common = Element {
            port,
            semantic: "A".into(),
            component_type: ComponentType::Uint,
            lanes: 1,
            used: 1,
            ..Element::default()
        };
        let elements = [0, 1, 2].map(|index| Element {
            index,
            register: Some(index),
            ..common.clone()
        });
        container.add_with(tag, |out| signature::write(tag, kind, &elements, out));
    }
    container.add(Tag::SHEX, &encoded(Profile::new(kind, 5, 0), code));
    let mut program = super::read(&container.finish())?;
    let as_read = results(&program);
    let pipeline = BuiltIn::new("dxbc-read");
    Manager::default()
        .run(
            pipeline.at(program.flags.level()),
            &mut program,
            &mut Diagnostics::new(""),
        )
        .unwrap();
    assert_eq!(results(&program), as_read, "normalising changes a result");
    Ok(as_read)
}

fn results(program: &Program) -> Vec<u32> {
    hlslc_vsir::verify::verify(program).unwrap();
    let outcome = interpret::run(program, &Inputs, &Settings::default()).unwrap();
    let mut values: Vec<_> = outcome
        .written
        .iter()
        .map(|(place, written)| (place.to_string(), written.bits))
        .collect();
    values.sort();
    values.into_iter().map(|(_, bits)| bits).collect()
}

fn run(code: &[Instruction]) -> Vec<u32> {
    run_as(ShaderKind::Vertex, &[&[temps(2)], code].concat()).unwrap()
}

#[test]
fn instructions_with_two_results() {
    assert_eq!(run(&[op(Uaddc, [o(0), o(1), v(1), l(u32::MAX)])]), [10, 1]);
    assert_eq!(
        run(&[op(Usubb, [o(0), o(1), v(0), v(1)])]),
        [-10i32 as u32, 1]
    );
    assert_eq!(
        run(&[op(Umul, [o(0), o(1), v(1), l(1 << 31)])]),
        [5, 1 << 31]
    );
    assert_eq!(run(&[op(Swapc, [o(0), o(1), v(0), v(1), v(2)])]), [21, 11]);
    let overlapping = [
        op(Mov, [r(0), v(2)]),
        op(Udiv, [r(0), o(1), r(0), v(1)]),
        op(Mov, [o(0), r(0)]),
    ];
    assert_eq!(run(&overlapping), [1, 10]);
}

#[test]
fn computed_indices_of_inputs_and_outputs() {
    let code = [
        op(DclIndexRange, [v(1)]).words(&[2]),
        op(DclIndexRange, [o(0)]).words(&[3]),
        op(Mov, [r(0), v(0)]),
        op(Mov, [o(0), l(5)]),
        op(
            Mov,
            [
                indexed(File::Output, 1, r(0)),
                indexed(File::Input, 1, r(0)),
            ],
        ),
    ];
    assert_eq!(run(&code), [5, 21]);
}

#[test]
fn a_subroutine_returns_from_inside_its_loop() {
    let code = [
        op(Mov, [r(0), v(0)]),
        op(Call, [label(1)]),
        op(Mov, [o(0), r(0)]),
        op(Callc, [l(0), label(1)]),
        op(Mov, [o(1), r(0)]),
        op(Callc, [v(0), label(1)]),
        op(Mov, [o(2), r(0)]),
        op(Ret, []),
        op(Label, [label(1)]),
        op(Loop, []),
        op(Iadd, [r(0), r(0), r(0)]),
        op(Uge, [r(1), r(0), v(1)]),
        op(Retc, [r(1)]),
        op(EndLoop, []),
        op(Mov, [r(0), l(999)]),
        op(Ret, []),
    ];
    assert_eq!(run(&code), [16, 16, 32]);
}

#[test]
fn code_after_a_jump_does_not_run() {
    let code = [
        op(Loop, []),
        op(Mov, [r(0), v(1)]),
        op(Break, []),
        op(Mov, [r(0), l(7)]),
        op(EndLoop, []),
        op(Mov, [o(0), r(0)]),
        op(Ret, []),
        op(Mov, [o(0), l(8)]),
    ];
    assert_eq!(run(&code), [11]);
}

#[test]
fn hull_phases_have_instances_and_join() {
    let instance = |file| Operand::new(file, &[], Selection::Select(0));
    let code = [
        op(HsDecls, []),
        op(DclInputControlPointCount, []).controls(1),
        op(DclTessellatorDomain, []).controls(Domain::Quad as u32),
        op(HsForkPhase, []),
        op(DclHsForkPhaseInstanceCount, []).words(&[2]),
        temps(1),
        op(Mov, [r(0), instance(File::ForkInstanceId)]),
        op(Iadd, [indexed(File::Output, 0, r(0)), r(0), l(30)]),
        op(Ret, []),
        op(HsJoinPhase, []),
        op(
            Iadd,
            [o(2), x(File::PatchConstant, 0), x(File::PatchConstant, 1)],
        ),
        op(Ret, []),
    ];
    assert_eq!(run_as(ShaderKind::Hull, &code), Ok(vec![30, 31, 61]));
}

#[test]
fn code_that_makes_no_sense_is_refused() {
    let case = |number| op(Case, [l(number)]);
    let rows: [(&[Instruction], &str); 10] = [
        (
            &[op(Switch, [v(0)]), op(Nop, []), op(EndSwitch, [])],
            "before the first case",
        ),
        (&[op(Mov, [r(0), l(1)])], "undeclared temporary"),
        (
            &[op(
                Mov,
                [
                    o(0),
                    Operand::new(File::ConstantBuffer, &[0, 0], Selection::IDENTITY),
                ],
            )],
            "undeclared cb",
        ),
        (&[op(EndIf, [])], "endif has no if"),
        (&[op(Loop, []), op(Ret, [])], "ends inside loop"),
        (&[op(Break, [])], "outside any loop"),
        (&[op(Discard, [l(1)])], "vs_5_0 has no discard"),
        (
            &[
                op(Switch, [v(0)]),
                case(1),
                op(Nop, []),
                case(2),
                op(Break, []),
                op(EndSwitch, []),
            ],
            "runs on",
        ),
        (&[op(Call, [label(3)])], "no label"),
        (
            &[
                op(Call, [label(0)]),
                op(Label, [label(0)]),
                op(Call, [label(0)]),
                op(Ret, []),
            ],
            "calls nest",
        ),
    ];
    for (code, message) in rows {
        let damage = run_as(ShaderKind::Vertex, code).unwrap_err();
        assert!(
            damage.message.contains(message) && damage.offset != 0,
            "{damage}"
        );
    }
}

#[test]
fn subroutines_cannot_multiply_without_bound() {
    let level = |number| {
        [
            op(Label, [label(number)]),
            op(Call, [label(number + 1)]),
            op(Call, [label(number + 1)]),
        ]
    };
    let levels = (0..30).flat_map(level);
    let code: Vec<_> = [op(Call, [label(0)])]
        .into_iter()
        .chain(levels)
        .chain([op(Label, [label(30)]), op(Ret, [])])
        .collect();
    assert!(
        run_as(ShaderKind::Vertex, &code)
            .unwrap_err()
            .message
            .contains("grows past")
    );
}
