//! The declarations of inputs and outputs. Checks them against the stage and the signatures, and
//! their uses against them.

use std::ops::Range;

use hlslc_common::signature::{Element, Port, Precision, SystemValue};
use hlslc_common::{Profile, ShaderKind};
use hlslc_dxbc::{Container, Damage, signature};

use super::rule::within;
use super::{Checked, Rule, require};
use crate::token::{File, Instruction, Opcode, Operand, Selection, codes};

const MOST_REGISTERS: u32 = 32;

/// The elements of all signatures.
pub(super) struct Signatures(Vec<Element>);

impl Signatures {
    pub fn read(container: &Container<'_>, kind: ShaderKind) -> Result<Self, Damage> {
        let mut elements = Vec::new();
        for port in [Port::Input, Port::Output, Port::PatchConstant] {
            elements.extend(signature::read(container, port, kind)?.unwrap_or_default());
        }
        Ok(Self(elements))
    }

    fn components(&self, port: Port, stream: u8, register: u32) -> u8 {
        let in_register = self
            .0
            .iter()
            .filter(|it| (it.port, it.stream, it.register) == (port, stream, Some(register)));
        in_register.fold(0, |mask, element| mask | signature::mask(element))
    }
}

/// One declaration.
struct Declared {
    file: File,
    /// 0 in a file that has no numbers.
    register: u32,
    /// 0 where there is no such index.
    vertices: u32,
    stream: u8,
    mask: u8,
    precision: Precision,
    interpolation: u32,
    /// It is a system value that an index range cannot hold.
    is_system_value: bool,
}

/// The inputs and outputs of one phase.
pub(super) struct Ports {
    is_patch_phase: bool,
    declared: Vec<Declared>,
    ranges: Vec<(File, Range<u32>)>,
}

/// The stages that have a register file, and the first model in which they do.
fn availability(file: File) -> (&'static [ShaderKind], (u8, u8)) {
    use File::*;
    use ShaderKind::*;
    match file {
        Input | Output => (&[Vertex, Hull, Domain, Geometry, Pixel], (4, 0)),
        PrimitiveId => (&[Hull, Domain, Geometry], (4, 0)),
        Depth => (&[Pixel], (4, 0)),
        OutputCoverage => (&[Pixel], (4, 1)),
        DepthGreaterEqual | DepthLessEqual | StencilRef | InputCoverage | InnerCoverage => {
            (&[Pixel], (5, 0))
        }
        OutputControlPointId | ForkInstanceId | JoinInstanceId | OutputControlPoint => {
            (&[Hull], (5, 0))
        }
        InputControlPoint | PatchConstant => (&[Hull, Domain], (5, 0)),
        DomainPoint => (&[Domain], (5, 0)),
        GeometryInstanceId => (&[Geometry], (5, 0)),
        ThreadId | GroupId | GroupThreadId | GroupIndex => (&[Compute], (4, 0)),
        CycleCounter => (&[Vertex, Hull, Domain, Geometry, Pixel, Compute], (5, 0)),
        _ => (&[], (4, 0)),
    }
}

/// The number of indices of a file. The last is the register, and of two the first is the vertex.
fn dimensions(file: File, kind: ShaderKind) -> usize {
    match file {
        File::Input if matches!(kind, ShaderKind::Vertex | ShaderKind::Pixel) => 1,
        File::Input | File::InputControlPoint | File::OutputControlPoint => 2,
        File::Output | File::PatchConstant => 1,
        _ => 0,
    }
}

fn register_count(file: File, profile: Profile) -> u32 {
    match (file, profile.kind) {
        (File::Output, ShaderKind::Pixel) => 8,
        (_, ShaderKind::Vertex) | (File::Input, ShaderKind::Geometry)
            if !profile.at_least(4, 1) =>
        {
            16
        }
        _ => MOST_REGISTERS,
    }
}

impl Ports {
    pub fn new(is_patch_phase: bool) -> Self {
        Self {
            is_patch_phase,
            declared: Vec::new(),
            ranges: Vec::new(),
        }
    }

    fn of(&self, file: File, register: u32) -> impl Iterator<Item = &Declared> + Clone {
        self.declared
            .iter()
            .filter(move |it| it.file == file && it.register == register)
    }

    pub fn declare(
        &mut self,
        profile: Profile,
        declaration: &Instruction,
        stream: u8,
        signatures: &Signatures,
    ) -> Checked {
        let operand = &declaration.operands[0];
        let file = operand.file;
        let indices = operand.indices();
        let is_output = declaration.opcode >= Opcode::DclOutput;
        require(
            if is_output {
                file == File::Output || file.is_special_output()
            } else {
                file.is_input()
            },
            Rule::File(0),
        )?;
        let (stages, (major, minor)) = availability(file);
        require(stages.contains(&profile.kind), Rule::Stage)?;
        require(profile.at_least(major, minor), Rule::Model(major, minor))?;
        require(
            indices.len() == dimensions(file, profile.kind) && operand.relative.is_empty(),
            Rule::Index(file.name()),
        )?;
        require(
            indices.is_empty() || matches!(operand.selection, Selection::Mask(1..)),
            Rule::Selection(0),
        )?;

        let system_value = match declaration.opcode.info().words {
            0 => SystemValue::None,
            _ => {
                codes::SYSTEM_NAMES
                    .get(declaration.words[0] as usize)
                    .ok_or(Rule::Controls)?
                    .0
            }
        };
        let is_factor = (SystemValue::QuadEdgeFactor as u8..=SystemValue::LineDensityFactor as u8)
            .contains(&(system_value as u8));
        let new = Declared {
            file,
            register: indices.last().copied().unwrap_or(0),
            vertices: if indices.len() == 2 { indices[0] } else { 0 },
            stream: if is_output { stream } else { 0 },
            mask: operand.selection.mask(),
            precision: operand.precision,
            interpolation: declaration.controls,
            is_system_value: system_value != SystemValue::None && !is_factor,
        };
        within(
            "the number of a register",
            new.register,
            0..=register_count(file, profile) - 1,
        )?;
        let neighbours = || {
            self.of(file, new.register)
                .filter(|other| other.stream == new.stream)
        };
        require(
            neighbours().all(|other| other.mask & new.mask == 0),
            Rule::Redeclared,
        )?;
        let is_alike = neighbours().all(|other| {
            other.interpolation == new.interpolation || other.is_system_value || new.is_system_value
        });
        let port = match file {
            File::Output if self.is_patch_phase => Port::PatchConstant,
            File::PatchConstant => Port::PatchConstant,
            File::Output | File::OutputControlPoint => Port::Output,
            _ => Port::Input,
        };
        let is_listed = indices.is_empty()
            || new.mask & !signatures.components(port, new.stream, new.register) == 0;
        // It is recorded even if it is wrong, so that its uses are not reported as well.
        self.declared.push(new);
        require(is_alike, Rule::Interpolation)?;
        require(is_listed, Rule::NotInSignature)
    }

    pub fn declare_range(&mut self, profile: Profile, declaration: &Instruction) -> Checked {
        let operand = &declaration.operands[0];
        let file = operand.file;
        let is_target = file == File::Output && profile.kind == ShaderKind::Pixel;
        require(
            dimensions(file, profile.kind) != 0 && !is_target,
            Rule::File(0),
        )?;
        let first = *operand.indices().last().ok_or(Rule::Index(file.name()))?;
        let registers = first..first.saturating_add(declaration.words[0]);
        within(
            "the end of an index range",
            registers.end,
            1..=register_count(file, profile),
        )?;

        let overlaps = |(other, range): &(File, Range<u32>)| {
            *other == file && range.start < registers.end && first < range.end
        };
        let is_apart = !self.ranges.iter().any(overlaps);
        let is_covered = |it: &&Declared| {
            it.file == file
                && registers.contains(&it.register)
                && it.mask & operand.selection.mask() != 0
        };
        let covered: Vec<&Declared> = self.declared.iter().filter(is_covered).collect();
        let is_plain = covered.iter().all(|it| !it.is_system_value);
        let is_alike = covered
            .iter()
            .all(|it| it.interpolation == covered[0].interpolation);
        let is_long = registers.len() > 1;
        if is_apart {
            self.ranges.push((file, registers));
        }
        require(is_apart && is_long && is_plain, Rule::IndexRange)?;
        require(is_alike, Rule::Interpolation)
    }

    /// Checks an operand that reads or writes `components` of an input or output.
    pub fn check_use(&self, profile: Profile, operand: &Operand, components: u8) -> Checked {
        let file = operand.file;
        let name = operand.file.name();
        let indices = operand.indices();
        require(
            indices.len() == dimensions(file, profile.kind),
            Rule::Index(name),
        )?;
        let register = indices.last().copied().unwrap_or(0);
        if !indices.is_empty() && operand.relative(indices.len() - 1).is_some() {
            let is_in_range = self
                .ranges
                .iter()
                .any(|(other, range)| *other == file && range.contains(&register));
            return require(is_in_range, Rule::Index(name));
        }
        let mut used = self
            .of(file, register)
            .filter(|it| it.mask & components != 0);
        require(
            components & !used.clone().fold(0, |mask, it| mask | it.mask) == 0,
            Rule::Undeclared(name),
        )?;
        if indices.len() == 2 && operand.relative(0).is_none() {
            require(
                used.clone().all(|it| indices[0] < it.vertices),
                Rule::OutOfRange(name),
            )?;
        }
        // The streams of a geometry shader share their registers, and may differ in precision.
        require(
            components == 0 || used.any(|it| it.precision == operand.precision),
            Rule::Mismatch(name),
        )
    }

    /// The components of a vertex that is written, in any stream.
    pub fn output_components(&self) -> u32 {
        if self.is_patch_phase {
            return 0;
        }
        let mask = |register| {
            self.of(File::Output, register)
                .fold(0, |mask, it| mask | it.mask)
        };
        (0..MOST_REGISTERS)
            .map(|register| mask(register).count_ones())
            .sum()
    }
}
