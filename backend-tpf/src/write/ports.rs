//! Declares the inputs and outputs that a phase uses, and checks that Direct3D allows them.

use hlslc_common::signature::{Element, Interpolation, Port, SystemValue};
use hlslc_common::{Diag, Diagnostics, ShaderKind};
use hlslc_vsir::Program;
use smallvec::SmallVec;

use super::Stream;
use super::operands::{input_file, special_file};
use super::phase::Phase;
use super::usage::Usage;
use crate::token::{File, Instruction, Opcode, Operand, Selection, codes};

/// Reports the declarations that Direct3D refuses.
pub(super) fn check(program: &Program, usage: &Usage, diagnostics: &mut Diagnostics) {
    match program.profile.kind {
        ShaderKind::Pixel => check_interpolation(program, usage, diagnostics),
        ShaderKind::Vertex | ShaderKind::Domain | ShaderKind::Geometry => {
            check_output_order(program, diagnostics)
        }
        _ => {}
    }
}

/// In a register, the system values follow all others. Only an `SV_InstanceID` that is handed on
/// can break the rule.
fn check_output_order(program: &Program, diagnostics: &mut Diagnostics) {
    let outputs = || {
        program
            .elements
            .iter()
            .map(|(_, element)| element)
            .filter(|element| element.port == Port::Output)
    };
    for plain in
        outputs().filter(|it| it.system_value == SystemValue::None && it.first_component != 0)
    {
        let precedes =
            |it: &&Element| it.lies_in(plain) && it.first_component < plain.first_component;
        if let Some(named) = outputs()
            .filter(precedes)
            .find(|it| it.system_value != SystemValue::None)
        {
            diagnostics.error(
                plain.span,
                Diag::FailsValidation,
                format!("'{}' has to come before '{}'", plain.name, named.name),
            );
        }
    }
}

fn check_interpolation(program: &Program, usage: &Usage, diagnostics: &mut Diagnostics) {
    use Interpolation::{LinearSample, NoPerspective, NoPerspectiveSample};
    use SystemValue::{DepthGreaterEqual, DepthLessEqual, Position, SampleIndex};
    let mut read = SmallVec::<[&Element; 16]>::new();
    for (id, input) in program.elements.iter() {
        if input.port != Port::Input || input.register.is_none() || usage.elements[id.index()] == 0
        {
            continue;
        }
        let is_rival = |other: &&&Element| {
            other.register == input.register && other.interpolation != input.interpolation
        };
        if let Some(other) = read.iter().find(is_rival) {
            let message = format!(
                "'{}' and '{}' share a register, so they have to interpolate alike",
                other.name, input.name
            );
            diagnostics.error(input.span, Diag::FailsValidation, message);
        }
        read.push(input);
    }
    // A conservative depth is compared with that of a covered sample (Direct3D 11.3 specification,
    // 16.9.3.2).
    let is_conservative = program
        .elements
        .iter()
        .any(|(_, it)| matches!(it.system_value, DepthGreaterEqual | DepthLessEqual));
    let by_sample = read.iter().any(|it| {
        it.system_value == SampleIndex
            || matches!(it.interpolation, LinearSample | NoPerspectiveSample)
    });
    let at_centre = read
        .iter()
        .find(|it| it.system_value == Position && it.interpolation == NoPerspective);
    if let Some(position) = at_centre.filter(|_| is_conservative && !by_sample) {
        let message = format!(
            "with a conservative depth output, '{}' has to be centroid or sample",
            position.name
        );
        diagnostics.error(position.span, Diag::FailsValidation, message);
    }
}

/// A geometry shader declares all its inputs, and the others those that they read. So a pixel
/// shader runs once a sample only if it reads `SV_SampleIndex` or a `sample` input.
pub(super) fn declare_inputs(program: &Program, phase: &Phase, stream: &mut Stream) {
    let kind = program.profile.kind;
    let mut inputs = SmallVec::<[(Operand, &Element); 8]>::new();
    for (id, element) in program.elements.iter() {
        let mut lanes = phase.read[id.index()];
        let is_in_profile =
            element.system_value != SystemValue::GeometryInstanceId || program.profile.major >= 5;
        if element.port == Port::Input && is_in_profile && kind == ShaderKind::Geometry {
            lanes = (1 << element.lanes) - 1;
        }
        let mask = Selection::Mask(lanes << element.first_component);
        let operand = match (element.register, special_file(element, phase.kind())) {
            _ if lanes == 0 => continue,
            (Some(register), _) => match input_file(program, element, phase.kind()) {
                (file, Some(vertices)) => Operand::new(file, &[vertices, register], mask),
                (file, None) => Operand::new(file, &[register], mask),
            },
            (None, Some(file)) => special(file, mask),
            (None, None) => continue,
        };
        inputs.push((operand, element));
    }
    inputs.sort_by_key(|(operand, element)| {
        (
            rank(kind, operand.file),
            element.register,
            element.first_component,
        )
    });
    for (operand, element) in inputs {
        stream.push(&input(kind, element, operand));
    }
}

/// Where FXC declares a file among the inputs: first the usual one of the stage, then the files of
/// single system values, and then the rest.
fn rank(kind: ShaderKind, file: File) -> (u8, usize) {
    let among_special = codes::SPECIAL_FILES.iter().position(|row| row.0 == file);
    match (among_special, file) {
        (Some(position), _) => (1, position),
        (None, File::Input) if kind != ShaderKind::Hull => (0, 0),
        (None, File::PatchConstant) if kind == ShaderKind::Domain => (0, 0),
        (None, _) => (2, file as usize),
    }
}

fn special(file: File, mask: Selection) -> Operand {
    let selection = match file {
        File::ThreadId | File::GroupId | File::GroupThreadId | File::DomainPoint => mask,
        File::InputCoverage | File::InnerCoverage | File::StencilRef => Selection::Scalar,
        File::Depth | File::DepthGreaterEqual | File::DepthLessEqual => Selection::Scalar,
        _ => Selection::None,
    };
    Operand::new(file, &[], selection)
}

fn input(kind: ShaderKind, element: &Element, operand: Operand) -> Instruction {
    let is_named = match kind {
        ShaderKind::Geometry => element.system_value == SystemValue::Position,
        ShaderKind::Hull | ShaderKind::Domain => operand.file == File::PatchConstant,
        _ => true,
    };
    let name = system_name(element).filter(|_| is_named);
    if kind != ShaderKind::Pixel || element.register.is_none() {
        return declaration(INPUT, element, name, operand);
    }
    let interpolation = match element.interpolation {
        Interpolation::None => Interpolation::Linear,
        stated => stated,
    };
    declaration(PIXEL_INPUT, element, name, operand).controls(interpolation as u32)
}

/// Declares what a phase writes to one stream.
pub(super) fn declare_outputs(
    program: &Program,
    phase: &Phase,
    output_stream: u8,
    stream: &mut Stream,
) {
    let written = program
        .elements
        .iter()
        .map(|(id, element)| (element, phase.written[id.index()]));
    let mut outputs: SmallVec<[_; 16]> = written
        .filter(|&(element, lanes)| lanes != 0 && element.stream == output_stream)
        .collect();
    outputs.sort_by_key(|(element, _)| element.order());
    for (element, lanes) in outputs {
        let mask = Selection::Mask(lanes << element.first_component);
        let operand = match (element.register, special_file(element, phase.kind())) {
            (Some(register), _) => Operand::new(File::Output, &[register], mask),
            (None, Some(file)) => special(file, mask),
            (None, None) => continue,
        };
        let is_control_point =
            program.profile.kind == ShaderKind::Hull && element.port == Port::Output;
        let name = system_name(element).filter(|_| !is_control_point);
        stream.push(&declaration(OUTPUT, element, name, operand));
    }
}

/// The number by which a declaration names the system value of an element that has a register.
fn system_name(element: &Element) -> Option<u32> {
    let has_name_per_index = matches!(
        element.system_value,
        SystemValue::QuadEdgeFactor
            | SystemValue::QuadInsideFactor
            | SystemValue::TriangleEdgeFactor
    );
    let is_own_row = |row: &(_, u32, _)| {
        row.0 == element.system_value && (!has_name_per_index || row.1 == element.index)
    };
    let name = codes::SYSTEM_NAMES.iter().position(is_own_row)? as u32;
    (name != 0 && element.register.is_some()).then_some(name)
}

/// The opcodes that declare one kind of port.
struct Opcodes {
    plain: Opcode,
    /// For a value that the system makes.
    generated: Opcode,
    /// For a value that the system interprets.
    interpreted: Opcode,
}

const INPUT: Opcodes = Opcodes {
    plain: Opcode::DclInput,
    generated: Opcode::DclInputSgv,
    interpreted: Opcode::DclInputSiv,
};
const PIXEL_INPUT: Opcodes = Opcodes {
    plain: Opcode::DclInputPs,
    generated: Opcode::DclInputPsSgv,
    interpreted: Opcode::DclInputPsSiv,
};
const OUTPUT: Opcodes = Opcodes {
    plain: Opcode::DclOutput,
    generated: Opcode::DclOutputSgv,
    interpreted: Opcode::DclOutputSiv,
};

fn declaration(
    opcodes: Opcodes,
    element: &Element,
    name: Option<u32>,
    operand: Operand,
) -> Instruction {
    use SystemValue::*;
    let is_generated = matches!(
        element.system_value,
        VertexId | PrimitiveId | InstanceId | IsFrontFace | SampleIndex
    );
    let opcode = match name {
        Some(_) if is_generated => opcodes.generated,
        Some(_) => opcodes.interpreted,
        _ => opcodes.plain,
    };
    Instruction::new(opcode)
        .operand(Operand {
            precision: element.precision.in_dxbc(),
            ..operand
        })
        .words(name.as_slice())
}
