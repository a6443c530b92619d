//! The state that the threads of a run share.

use hlslc_common::arithmetic::{TRUE, Width};
use hlslc_vsir::{ElementId, InstId, Op, Program, ResourceId, Type};
use rustc_hash::FxHashMap;

use super::environment::{Environment, View};
use super::inputs::UniformRow;
use super::memory::Memory;
use super::outcome::Outcome;
use super::rounding::Jitter;
use super::seeded::mix;
use super::stages::Settings;

/// The low bits of a handle, which hold the index into an array of resources.
const HANDLE_INDEX_BITS: u32 = 16;
const HANDLE_INDEX: u32 = (1 << HANDLE_INDEX_BITS) - 1;

/// Of this many consecutive seeds, one gives zero for garbage.
pub(super) const GARBAGE_CYCLE: u64 = 4;

/// What the threads of a run share.
pub(super) struct Machine<'a> {
    pub program: &'a Program,
    pub environment: &'a dyn Environment,
    pub settings: &'a Settings,
    pub outcome: Outcome,
    pub memory: Memory,
    /// The steps of the blocks that all threads have finished so far.
    pub total_steps: u64,
    /// What earlier phases of a hull shader wrote, by element, control point and lane.
    pub patch: FxHashMap<(ElementId, u32, u8), u32>,
    /// By stream: the vertices so far, and whether the next continues a strip.
    pub streams: [(u32, bool); 4],
    pub jitter: Option<Jitter>,
    /// The payload that the threads of an amplification shader fill together.
    pub shared_records: super::records::Contents,
    /// Whether the program asks for the residency status of any read.
    pub reads_statuses: bool,
    /// By function: the leaves in use, constants first.
    pub leaves: Vec<Option<Vec<InstId>>>,
    /// The rows that have been read. A row keeps its value, though rounding noise went into it.
    pub uniforms: FxHashMap<UniformRow, [u32; 4]>,
}

impl<'a> Machine<'a> {
    pub fn new(
        program: &'a Program,
        environment: &'a dyn Environment,
        settings: &'a Settings,
    ) -> Self {
        let visits = program
            .functions
            .iter()
            .map(|(_, function)| vec![0; function.blocks.len()])
            .collect();
        let mut insts = program
            .functions
            .iter()
            .flat_map(|(_, function)| function.insts.iter());
        Self {
            reads_statuses: insts.any(|(_, inst)| inst.op == Op::Residency),
            program,
            environment,
            settings,
            outcome: Outcome {
                visits,
                ..Outcome::default()
            },
            memory: Memory::default(),
            total_steps: 0,
            patch: FxHashMap::default(),
            streams: Default::default(),
            shared_records: Default::default(),
            jitter: settings.rounding_seed.map(Jitter),
            leaves: vec![None; program.functions.len()],
            uniforms: FxHashMap::default(),
        }
    }

    /// What undefined things hold in this run.
    pub fn garbage(&self, ty: Type) -> u32 {
        garbage(self.settings.garbage_seed, ty)
    }

    /// [`Self::garbage`] as a number of the width of `ty`.
    pub fn garbage_of_any_width(&self, ty: Type) -> u64 {
        let word = self.garbage(ty);
        match ty.width() {
            Width::W32 => word.into(),
            width => width.float_bits(f32::from_bits(word).into()),
        }
    }

    /// What a [`handle`] names, unless it is garbage.
    pub fn view(&self, handle: u32) -> Option<View<'a>> {
        let id = ResourceId::new((handle >> HANDLE_INDEX_BITS) as usize);
        let resource = self.program.resources.get(id)?;
        let view = View::new(resource, handle & HANDLE_INDEX).named_for(self.program.profile);
        if self.settings.traces_resources
            && let Some(sampler) = super::runtime::original_sampler(self.program, resource)
        {
            return Some(view.named_after(sampler));
        }
        Some(view)
    }
}

/// The handle of element `index` of a resource: see [`Machine::view`].
pub(super) fn handle(resource: ResourceId, index: u32) -> u32 {
    (resource.index() as u32) << HANDLE_INDEX_BITS | index & HANDLE_INDEX
}

/// A float of either sign between 1/8 and 32, or with some seeds zero.
pub(super) fn garbage(seed: u64, ty: Type) -> u32 {
    /// The sign, the low three bits of the exponent, and the mantissa.
    const RANDOM_BITS: u32 = 0x83ff_ffff;
    match ty {
        _ if seed % GARBAGE_CYCLE == 1 => 0,
        Type::Bool => TRUE,
        _ => (mix(seed, 0) as u32 & RANDOM_BITS) + 0.125f32.to_bits(),
    }
}
