//! Checks declarations (22.3), and records them for the code that follows. Inputs and outputs are in [`super::ports`].

use hlslc_common::reflection::Shape;
use hlslc_common::{Profile, ShaderKind};
use hlslc_dxbc::Features;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ports::{Ports, Signatures};
use super::rule::within;
use super::structure::Layout;
use super::table::{self, Shapes};
use super::{Checked, Rule, require};
use crate::limits::{
    self, LARGEST_STRIDE, MOST_CALL_SITES, MOST_GEOMETRY_OUTPUT, MOST_HULL_OUTPUT, MOST_ROWS,
};
use crate::token::codes::{self, GlobalFlags};
use crate::token::{Category, File, Instruction, Opcode, Operand};

const MOST_INTERFACE_SLOTS: u64 = 253;

/// A constant buffer, sampler, texture, UAV or piece of shared memory.
#[derive(Clone, Copy, Default)]
pub(super) struct Binding {
    pub shape: Shape,
    /// Of a structured one.
    pub stride: u32,
    /// Of a constant buffer.
    pub rows: u32,
    pub is_indexed: bool,
    /// Of a sampler.
    pub compares: bool,
    /// The registers of a range in shader model 5.1.
    pub first: u32,
    pub last: u32,
}

pub(super) struct Interface {
    pub slots: u32,
    pub is_indexed: bool,
    /// The function table of each class.
    pub tables: Vec<u32>,
}

pub(super) struct Array {
    pub rows: u32,
    pub components: u32,
}

/// What one phase declares for itself.
pub(super) struct Locals {
    pub temps: u32,
    pub arrays: FxHashMap<u32, Array>,
    array_rows: u64,
    pub ports: Ports,
}

impl Locals {
    pub fn new(phase: &[Instruction]) -> Self {
        let is_patch_phase = phase
            .first()
            .is_some_and(|first| matches!(first.opcode, Opcode::HsForkPhase | Opcode::HsJoinPhase));
        Self {
            temps: 0,
            arrays: FxHashMap::default(),
            array_rows: 0,
            ports: Ports::new(is_patch_phase),
        }
    }

    fn declare(&mut self, declaration: &Instruction) -> Checked {
        let words = &declaration.words;
        if declaration.opcode == Opcode::DclTemps {
            require(self.temps == 0, Rule::Redeclared)?;
            within("the temporaries", words[0], 0..=MOST_ROWS)?;
            self.temps = words[0];
        } else {
            within("the components of an array", words[2], 1..=4)?;
            within("the rows of an array", words[1], 1..=MOST_ROWS)?;
            let array = Array {
                rows: words[1],
                components: words[2],
            };
            require(
                self.arrays.insert(words[0], array).is_none(),
                Rule::Redeclared,
            )?;
            self.array_rows += u64::from(words[1]);
        }
        within(
            "the temporaries and their arrays",
            self.array_rows + u64::from(self.temps),
            0..=MOST_ROWS.into(),
        )
    }
}

/// What holds for the whole shader.
pub(super) struct Globals {
    profile: Profile,
    /// Those that the container asks for.
    features: Features,
    flags: GlobalFlags,
    /// The declarations that a shader has once, with their number or controls.
    single: FxHashMap<u8, u32>,
    bindings: FxHashMap<(File, u32), Binding>,
    pub immediate_rows: Option<u32>,
    /// One bit for each that is declared.
    pub streams: u8,
    /// The one that outputs are being declared for.
    stream: u8,
    threads: u64,
    /// The stride and the bytes of each piece of shared memory.
    shared: Vec<(u32, u64)>,
    bodies: FxHashSet<u32>,
    /// The body for each call site.
    pub function_tables: FxHashMap<u32, Vec<u32>>,
    pub interfaces: FxHashMap<u32, Interface>,
}

impl Globals {
    pub fn new(profile: Profile, features: Features) -> Self {
        Self {
            profile,
            features,
            flags: GlobalFlags::empty(),
            single: FxHashMap::default(),
            bindings: FxHashMap::default(),
            immediate_rows: None,
            streams: 0,
            stream: 0,
            threads: 1,
            shared: Vec::new(),
            bodies: FxHashSet::default(),
            function_tables: FxHashMap::default(),
            interfaces: FxHashMap::default(),
        }
    }

    /// The declaration that an operand names with a constant.
    pub fn binding(&self, operand: &Operand) -> Option<Binding> {
        self.bindings
            .get(&(operand.file, operand.values[0]))
            .copied()
            .filter(|_| operand.relative(0).is_none())
    }

    pub fn has_topology(&self) -> bool {
        self.single.contains_key(&(Opcode::DclOutputTopology as u8))
    }

    /// Checks that both the container and the global flags ask for `needed`.
    pub fn require_features(&self, needed: Features) -> Checked {
        require(
            self.features.contains(needed) && self.flags.contains(GlobalFlags::of(needed)),
            Rule::Feature,
        )
    }

    pub fn declare(
        &mut self,
        declaration: &Instruction,
        locals: &mut Locals,
        signatures: &Signatures,
    ) -> Checked {
        use Opcode::*;
        let (controls, words) = (declaration.controls, &declaration.words);
        match declaration.opcode {
            opcode if opcode.info().category == Category::Port => {
                if declaration.operands[0].precision != std::default::Default::default() {
                    self.require_features(Features::MINIMUM_PRECISION)?;
                }
                locals
                    .ports
                    .declare(self.profile, declaration, self.stream, signatures)
            }
            DclIndexRange => locals.ports.declare_range(self.profile, declaration),
            DclTemps | DclIndexableTemp => locals.declare(declaration),
            DclConstantBuffer
            | DclSampler
            | DclResource
            | DclResourceRaw
            | DclResourceStructured
            | DclUavTyped
            | DclUavRaw
            | DclUavStructured
            | DclTgsmRaw
            | DclTgsmStructured => self.declare_binding(declaration),
            DclFunctionBody | DclFunctionTable | DclInterface => self.declare_linkage(declaration),
            CustomData if controls == codes::CUSTOM_IMMEDIATE_BUFFER => {
                let rows = (words.len() / 4) as u32;
                require(
                    self.immediate_rows.replace(rows).is_none(),
                    Rule::Redeclared,
                )?;
                require(words.len().is_multiple_of(4), Rule::Controls)?;
                within(
                    "the rows of the immediate constant buffer",
                    rows,
                    1..=MOST_ROWS,
                )
            }
            DclStream => {
                let stream = &declaration.operands[0];
                require(stream.file == File::Stream, Rule::File(0))?;
                within("a stream's number", stream.values[0], 0..=3)?;
                self.stream = stream.values[0] as u8;
                require(self.streams >> self.stream & 1 == 0, Rule::Redeclared)?;
                self.streams |= 1 << self.stream;
                self.single.remove(&(DclOutputTopology as u8));
                Ok(())
            }
            DclHsForkPhaseInstanceCount | DclHsJoinPhaseInstanceCount => {
                within("the instances of a phase", words[0], 1..=u32::MAX)
            }
            opcode if opcode.is_declaration() => self.declare_attribute(declaration),
            _ => Ok(()),
        }
    }

    /// A declaration that a shader, or for a topology a stream, has once.
    fn declare_attribute(&mut self, declaration: &Instruction) -> Checked {
        use Opcode::*;
        let (controls, words) = (declaration.controls, &declaration.words);
        let value = words.first().copied().unwrap_or(controls);
        require(
            self.single
                .insert(declaration.opcode as u8, value)
                .is_none(),
            Rule::Redeclared,
        )?;
        let is_model_5 = self.profile.major >= 5;
        match declaration.opcode {
            DclGlobalFlags => {
                self.flags = GlobalFlags::from_bits(controls).ok_or(Rule::Controls)?;
                let is_early = self.flags.contains(GlobalFlags::EARLY_DEPTH_STENCIL);
                require(
                    !is_early || self.profile.kind == ShaderKind::Pixel,
                    Rule::Stage,
                )
            }
            DclInputPrimitive if controls > codes::PATCH_PRIMITIVE_BASE => {
                require(is_model_5, Rule::Model(5, 0))?;
                within(
                    "the control points",
                    controls - codes::PATCH_PRIMITIVE_BASE,
                    1..=32,
                )
            }
            DclInputPrimitive => require(matches!(controls, 1..=3 | 6 | 7), Rule::Controls),
            DclOutputTopology => require(matches!(controls, 1 | 3 | 5), Rule::Controls),
            DclMaxOut => within("the vertices", value, 1..=MOST_GEOMETRY_OUTPUT as u32),
            DclGsInstances => within("the instances", value, 1..=32),
            DclInputControlPointCount => {
                let least = u32::from(self.profile.kind == ShaderKind::Hull);
                within("the control points", controls, least..=32)
            }
            DclOutputControlPointCount => within("the control points", controls, 0..=32),
            DclTessellatorDomain => require(matches!(controls, 1..=3), Rule::Controls),
            DclTessellatorPartitioning | DclTessellatorOutputPrimitive => {
                require(matches!(controls, 1..=4), Rule::Controls)
            }
            DclHsMaxTessFactor => require(
                (1.0..=64.0).contains(&f32::from_bits(value)),
                Rule::Controls,
            ),
            DclThreadGroup => {
                let most = if is_model_5 { 1024 } else { 768 };
                within("the depth of a thread group", words[2], 1..=64)?;
                self.threads = words[..3].iter().fold(1, |product: u64, &extent| {
                    product.saturating_mul(extent.into())
                });
                within("the threads of a group", self.threads, 1..=most)
            }
            _ => Ok(()),
        }
    }

    fn declare_binding(&mut self, declaration: &Instruction) -> Checked {
        use Opcode::*;
        let (operand, words, profile) =
            (&declaration.operands[0], &declaration.words, self.profile);
        let dimension =
            codes::DIMENSIONS.get((declaration.controls & codes::DIMENSION_MASK) as usize);
        let typed = dimension.map_or(Shape::None, |row| row.0);
        // The number of slots before shader model 5.1. Constant buffer 14 is the immediate one.
        let (file, shape, slots) = match declaration.opcode {
            DclConstantBuffer => (File::ConstantBuffer, Shape::Constants, 14),
            DclSampler => (File::Sampler, Shape::None, 16),
            DclResource => (File::Resource, typed, 128),
            DclResourceRaw => (File::Resource, Shape::Raw, 128),
            DclResourceStructured => (File::Resource, Shape::Structured, 128),
            DclUavTyped => (File::Unordered, typed, 64),
            DclUavRaw => (File::Unordered, Shape::Raw, 64),
            DclUavStructured => (File::Unordered, Shape::Structured, 64),
            DclTgsmRaw => (File::Shared, Shape::Raw, u32::MAX),
            _ => (File::Shared, Shape::Structured, u32::MAX),
        };
        require(operand.file == file, Rule::File(0))?;
        let is_range = profile.at_least(5, 1) && file != File::Shared;
        let dimensions = if is_range {
            3
        } else {
            1 + u8::from(file == File::ConstantBuffer)
        };
        require(
            operand.dimensions == dimensions && operand.relative.is_empty(),
            Rule::Index(file.name()),
        )?;

        let [number, first, last, _] = operand.values;
        let first_word = words.first().copied().unwrap_or(0);
        let binding = Binding {
            shape,
            stride: if shape == Shape::Structured {
                first_word
            } else {
                0
            },
            rows: if is_range { first_word } else { first },
            is_indexed: declaration.has(codes::DYNAMICALLY_INDEXED),
            compares: declaration.controls == codes::SAMPLER_COMPARISON,
            first,
            last,
        };
        require(
            self.bindings.insert((file, number), binding).is_none(),
            Rule::Redeclared,
        )?;
        if is_range {
            within("the start of a range", first, 0..=last)?;
        } else {
            within("the number of a register", number, 0..=slots - 1)?;
        }
        if shape == Shape::Structured {
            require(binding.stride.is_multiple_of(4), Rule::Controls)?;
            let largest = if file == File::Shared {
                u32::MAX
            } else {
                LARGEST_STRIDE
            };
            within("the bytes of an element", binding.stride, 4..=largest)?;
        }
        match file {
            File::ConstantBuffer => {
                within("the rows of a constant buffer", binding.rows, 0..=MOST_ROWS)
            }
            File::Resource => self.check_view(declaration, shape),
            File::Unordered => self.check_unordered(declaration, shape),
            File::Shared => {
                let count = if shape == Shape::Structured {
                    words[1]
                } else {
                    1
                };
                self.shared
                    .push((binding.stride, u64::from(first_word) * u64::from(count)));
                require(
                    profile.major >= 5 || shape == Shape::Structured,
                    Rule::Model(5, 0),
                )
            }
            _ => require(declaration.controls <= 2, Rule::Controls),
        }
    }

    fn check_view(&self, declaration: &Instruction, shape: Shape) -> Checked {
        let profile = self.profile;
        if declaration.opcode != Opcode::DclResource {
            let is_option = profile.major < 5 && profile.kind != ShaderKind::Compute;
            return if is_option {
                self.require_features(Features::RAW_BUFFERS_IN_MODEL_4)
            } else {
                Ok(())
            };
        }
        require(
            shape == Shape::Buffer || Shapes::Textures.contains(shape),
            Rule::Controls,
        )?;
        if profile.at_least(4, 1) {
            return Ok(());
        }
        let has_count = declaration.controls >> codes::SAMPLE_COUNT_SHIFT != 0;
        let is_readable =
            !shape.is_multisampled() || (has_count && profile.kind == ShaderKind::Pixel);
        require(is_readable && shape != Shape::CubeArray, Rule::Model(4, 1))
    }

    fn check_unordered(&self, declaration: &Instruction, shape: Shape) -> Checked {
        let (profile, number) = (self.profile, declaration.operands[0].values[0]);
        require(
            declaration.opcode != Opcode::DclUavTyped || Shapes::Texels.contains(shape),
            Rule::Controls,
        )?;
        require(
            !declaration.has(codes::UAV_COUNTER) || shape == Shape::Structured,
            Rule::Controls,
        )?;
        if profile.major < 5 {
            return require(
                profile.kind == ShaderKind::Compute && number == 0,
                Rule::Model(5, 0),
            );
        }
        let mut needed = Features::empty();
        needed.set(
            Features::UAVS_AT_EVERY_STAGE,
            !matches!(profile.kind, ShaderKind::Pixel | ShaderKind::Compute),
        );
        needed.set(Features::UAVS_64, number >= 8);
        require(
            !declaration.has(codes::UAV_RASTERIZER_ORDERED) || profile.kind == ShaderKind::Pixel,
            Rule::Stage,
        )?;
        self.require_features(needed)
    }

    fn declare_linkage(&mut self, declaration: &Instruction) -> Checked {
        let words = &declaration.words;
        let is_new = match declaration.opcode {
            Opcode::DclFunctionBody => self.bodies.insert(words[0]),
            Opcode::DclFunctionTable => {
                let bodies = &words[2..];
                require(bodies.len() == words[1] as usize, Rule::Controls)?;
                require(
                    bodies.iter().all(|body| self.bodies.contains(body)),
                    Rule::Undeclared(File::FunctionBody.name()),
                )?;
                self.function_tables
                    .insert(words[0], bodies.into())
                    .is_none()
            }
            _ => {
                let (call_sites, tables) = (words[1] as usize, &words[3..]);
                require(tables.len() == (words[2] & 0xffff) as usize, Rule::Controls)?;
                for table in tables {
                    let bodies = self
                        .function_tables
                        .get(table)
                        .ok_or(Rule::Undeclared(File::FunctionTable.name()))?;
                    require(
                        bodies.len() == call_sites,
                        Rule::Mismatch(File::FunctionTable.name()),
                    )?;
                }
                let is_indexed = declaration.has(codes::DYNAMICALLY_INDEXED);
                let interface = Interface {
                    slots: words[2] >> 16,
                    is_indexed,
                    tables: tables.into(),
                };
                self.interfaces.insert(words[0], interface).is_none()
            }
        };
        require(is_new, Rule::Redeclared)
    }

    /// The rules that take several declarations to check.
    pub fn check_whole(&self, phases: &[Locals], layout: &Layout<'_>) -> Checked {
        let value_of = |opcode: Opcode| self.single.get(&(opcode as u8)).copied();
        for &needed in table::needed_declarations(self.profile.kind) {
            require(
                value_of(needed).is_some(),
                Rule::Missing(needed.info().name),
            )?;
        }
        let has_body = |&body: &u32| layout.has_label(File::FunctionBody, body);
        require(
            self.bodies.iter().all(has_body),
            Rule::Missing("the code of a function body"),
        )?;
        let slots = self
            .interfaces
            .values()
            .map(|interface| u64::from(interface.slots))
            .sum();
        within("the slots of interfaces", slots, 0..=MOST_INTERFACE_SLOTS)?;
        let sites_of = |call: &Instruction| {
            let interface = self
                .interfaces
                .get(&call.operands[0].values[0])
                .filter(|_| !call.operands[0].relative.is_empty());
            interface.map_or(1, |interface| u64::from(interface.slots))
        };
        let sites = layout
            .instructions()
            .filter(|instruction| instruction.opcode == Opcode::Fcall)
            .map(sites_of)
            .sum();
        within("the call sites", sites, 0..=MOST_CALL_SITES)?;

        let components = phases
            .iter()
            .map(|phase| phase.ports.output_components())
            .max()
            .unwrap_or(0);
        if let Some(points) = value_of(Opcode::DclOutputControlPointCount) {
            within(
                "the components of the control points",
                u64::from(points) * u64::from(components),
                0..=MOST_HULL_OUTPUT,
            )?;
        }
        if let Some(vertices) = value_of(Opcode::DclMaxOut) {
            within(
                "the components that are emitted",
                u64::from(vertices) * u64::from(components),
                0..=MOST_GEOMETRY_OUTPUT,
            )?;
        }

        let bytes = self
            .shared
            .iter()
            .fold(0, |sum: u64, &(_, bytes)| sum.saturating_add(bytes));
        within(
            "the bytes of shared memory",
            bytes,
            0..=limits::shared_bytes(self.profile),
        )?;
        if self.profile.major < 5 {
            let has_one_each = |&(stride, bytes): &(u32, u64)| {
                bytes == u64::from(stride).saturating_mul(self.threads)
            };
            require(self.shared.iter().all(has_one_each), Rule::SharedStore)?;
            let owned = self
                .shared
                .iter()
                .map(|&(stride, _)| u64::from(stride))
                .sum();
            within(
                "the shared bytes of one thread",
                owned,
                0..=limits::shared_bytes_per_thread(self.threads),
            )?;
        }
        Ok(())
    }
}
