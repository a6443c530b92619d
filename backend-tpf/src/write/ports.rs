//! Declares the inputs and outputs that a phase uses.

use hlslc_common::ShaderKind;
use hlslc_common::signature::{Element, Interpolation, Port, SystemValue};
use hlslc_vsir::Program;
use smallvec::SmallVec;

use super::Stream;
use super::code::Phase;
use super::operands::{element_precision, input_file, special_file};
use crate::token::{File, Instruction, Opcode, Operand, Selection, codes};

pub(super) fn declare_inputs(program: &Program, phase: &Phase, stream: &mut Stream) {
    let kind = program.profile.kind;
    let mut inputs = SmallVec::<[(Operand, &Element); 8]>::new();
    for (id, element) in program.elements.iter() {
        let mut lanes = phase.read[id.index()];
        if element.port == Port::Input && element.register.is_some() && kind == ShaderKind::Geometry {
            lanes = (1 << element.lanes) - 1;
        }
        // Declaring the sample index is what makes a shader run once a sample.
        lanes |= u8::from(element.system_value == SystemValue::SampleIndex);
        let mask = Selection::Mask(lanes << element.first_component);
        let operand = match (element.register, special_file(element, phase.patch.is_some_and(|patch| patch.joins))) {
            _ if lanes == 0 => continue,
            (Some(register), _) => match input_file(program, element, phase.patch.is_some()) {
                (file, Some(vertices)) => Operand::new(file, &[vertices, register], mask),
                (file, None) => Operand::new(file, &[register], mask),
            },
            (None, Some(file)) => special(file, mask),
            (None, None) => continue,
        };
        inputs.push((operand, element));
    }
    inputs.sort_by_key(|(operand, element)| (rank(kind, operand.file), element.register, element.first_component));
    for (operand, element) in inputs {
        stream.push(&input(kind, element, operand));
    }
}

/// Where FXC declares a file among the inputs.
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
        return declaration([Opcode::DclInput, Opcode::DclInputSgv, Opcode::DclInputSiv], element, name, operand);
    }
    let interpolation = match element.interpolation {
        Interpolation::None => Interpolation::Linear,
        stated => stated,
    };
    declaration([Opcode::DclInputPs, Opcode::DclInputPsSgv, Opcode::DclInputPsSiv], element, name, operand)
        .controls(interpolation as u32)
}

/// Declares what a phase writes to one stream.
pub(super) fn declare_outputs(program: &Program, phase: &Phase, output_stream: u8, stream: &mut Stream) {
    let written = program.elements.iter().map(|(id, element)| (element, phase.written[id.index()]));
    let mut outputs: SmallVec<[_; 16]> =
        written.filter(|&(element, lanes)| lanes != 0 && element.stream == output_stream).collect();
    outputs.sort_by_key(|(element, _)| element.order());
    for (element, lanes) in outputs {
        let mask = Selection::Mask(lanes << element.first_component);
        let operand = match (element.register, special_file(element, false)) {
            (Some(register), _) => Operand::new(File::Output, &[register], mask),
            (None, Some(file)) => special(file, mask),
            (None, None) => continue,
        };
        let is_control_point = program.profile.kind == ShaderKind::Hull && element.port == Port::Output;
        let name = system_name(element).filter(|_| !is_control_point);
        stream.push(&declaration(
            [Opcode::DclOutput, Opcode::DclOutputSgv, Opcode::DclOutputSiv],
            element,
            name,
            operand,
        ));
    }
}

/// The number by which a declaration names the system value of an element that has a register.
fn system_name(element: &Element) -> Option<u32> {
    let counts = matches!(
        element.system_value,
        SystemValue::QuadEdgeFactor | SystemValue::QuadInsideFactor | SystemValue::TriangleEdgeFactor
    );
    let is_it = |row: &(_, u32, _)| row.0 == element.system_value && (!counts || row.1 == element.index);
    let name = codes::SYSTEM_NAMES.iter().position(is_it)? as u32;
    (name != 0 && element.register.is_some()).then_some(name)
}

/// `opcodes` are those for a plain element, for a value that the system makes, and for one that it interprets.
fn declaration(opcodes: [Opcode; 3], element: &Element, name: Option<u32>, operand: Operand) -> Instruction {
    use SystemValue::*;
    let is_generated = matches!(element.system_value, VertexId | PrimitiveId | InstanceId | IsFrontFace | SampleIndex);
    let opcode = opcodes[name.map_or(0, |_| if is_generated { 1 } else { 2 })];
    Instruction::new(opcode)
        .operand(Operand { precision: element_precision(element), ..operand })
        .words(name.as_slice())
}
