//! Checks declarations (22.3), and records them for the code that follows. Inputs and outputs are
//! in [`super::ports`], and resources in [`super::bindings`].

use hlslc_common::signature::Precision;
use hlslc_common::{Profile, ShaderKind};
use hlslc_dxbc::Features;
use rustc_hash::{FxHashMap, FxHashSet};

use super::bindings::{Binding, Shared};
use super::ports::{Ports, Signatures};
use super::rule::within;
use super::structure::Layout;
use super::table;
use super::{Checked, Rule, require};
use crate::limits::{self, MOST_CALL_SITES, MOST_GEOMETRY_OUTPUT, MOST_HULL_OUTPUT, MOST_ROWS};
use crate::token::codes::{self, GlobalFlags};
use crate::token::{Category, File, Instruction, Opcode, Operand};

const MOST_INTERFACE_SLOTS: u64 = 253;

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
    pub profile: Profile,
    /// Those that the container asks for.
    features: Features,
    flags: GlobalFlags,
    /// The declarations that a shader has once, with their number or controls.
    single: FxHashMap<u8, u32>,
    pub bindings: FxHashMap<(File, u32), Binding>,
    pub immediate_rows: Option<u32>,
    /// One bit for each that is declared.
    pub streams: u8,
    /// The one that outputs are being declared for.
    stream: u8,
    threads: u64,
    pub shared: Vec<Shared>,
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
        let controls = declaration.controls;
        let words = &declaration.words;
        match declaration.opcode {
            opcode if opcode.info().category == Category::Port => {
                if declaration.operands[0].precision != Precision::Full {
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
        let controls = declaration.controls;
        let words = &declaration.words;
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
            // Points, lines and triangles, and the last two with adjacency.
            DclInputPrimitive => require(matches!(controls, 1..=3 | 6 | 7), Rule::Controls),
            // Point lists, line strips and triangle strips.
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
                let call_sites = words[1] as usize;
                let tables = &words[3..];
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
        self.check_linkage(layout)?;
        self.check_shared_memory()?;

        let components = phases.iter().map(|phase| phase.ports.output_components());
        let components = u64::from(components.max().unwrap_or(0));
        if let Some(points) = value_of(Opcode::DclOutputControlPointCount) {
            let total = u64::from(points) * components;
            within(
                "the components of the control points",
                total,
                0..=MOST_HULL_OUTPUT,
            )?;
        }
        if let Some(vertices) = value_of(Opcode::DclMaxOut) {
            let total = u64::from(vertices) * components;
            within(
                "the components that are emitted",
                total,
                0..=MOST_GEOMETRY_OUTPUT,
            )?;
        }
        Ok(())
    }

    fn check_linkage(&self, layout: &Layout<'_>) -> Checked {
        for &body in &self.bodies {
            let has_code = layout.has_label(File::FunctionBody, body);
            require(has_code, Rule::Missing("the code of a function body"))?;
        }
        let slots = self.interfaces.values().map(|it| u64::from(it.slots));
        within(
            "the slots of interfaces",
            slots.sum(),
            0..=MOST_INTERFACE_SLOTS,
        )?;

        let mut sites = 0;
        for call in layout
            .instructions()
            .filter(|it| it.opcode == Opcode::Fcall)
        {
            let pointer = &call.operands[0];
            sites += match self.interfaces.get(&pointer.values[0]) {
                Some(interface) if !pointer.relative.is_empty() => u64::from(interface.slots),
                _ => 1,
            };
        }
        within("the call sites", sites, 0..=MOST_CALL_SITES)
    }

    fn check_shared_memory(&self) -> Checked {
        let bytes = self.shared.iter().map(|piece| piece.bytes);
        let total = bytes.fold(0, u64::saturating_add);
        within(
            "the bytes of shared memory",
            total,
            0..=limits::shared_bytes(self.profile),
        )?;
        if self.profile.major >= 5 {
            return Ok(());
        }
        // In model 4, each piece has one element for each thread.
        let mut owned = 0;
        for piece in &self.shared {
            let stride = u64::from(piece.stride);
            require(
                piece.bytes == stride.saturating_mul(self.threads),
                Rule::SharedStore,
            )?;
            owned += stride;
        }
        let most_owned = limits::shared_bytes_per_thread(self.threads);
        within("the shared bytes of one thread", owned, 0..=most_owned)
    }
}
