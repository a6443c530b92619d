//! The state that the threads of a run share, and what one instruction does.

use hlslc_common::arithmetic::{Alu, TRUE, Width, Widths};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::environment::{Environment, View};
use super::memory::Memory;
use super::outcome::Outcome;
use super::rounding::{Jitter, computes_floats};
use super::seeded::mix;
use super::stages::Settings;
use super::thread::Thread;

/// The bits of an instruction's operands, with zero for those that are absent.
pub(super) type Operands = SmallVec<[u32; 20]>;

/// How deep the operands of the machine may nest: more than any target has.
const MAX_OPERAND_DEPTH: u32 = 8;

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
    /// What earlier phases of a hull shader wrote, by control point.
    pub patch: FxHashMap<(ElementId, u32, u8), u32>,
    /// By stream: the vertices so far, and whether the next continues a strip.
    pub streams: [(u32, bool); 4],
    pub jitter: Option<Jitter>,
    /// Whether the program asks for the residency status of any read.
    pub reads_statuses: bool,
    /// By function: the leaves in use, constants first.
    pub leaves: Vec<Option<Vec<InstId>>>,
    pub uniforms: FxHashMap<(ResourceId, u32, u32, Type), [u32; 4]>,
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

    /// A handle is a resource's id in the high half and an array index in the low half.
    pub fn view(&self, handle: u32) -> Option<View<'a>> {
        let resource = self
            .program
            .resources
            .get(ResourceId::new(handle as usize >> 16))?;
        let view = View::new(resource, handle & 0xffff).named_for(self.program.profile);
        if self.settings.traces_resources
            && let Some(sampler) = super::runtime::original_sampler(self.program, resource)
        {
            return Some(view.named_after(sampler));
        }
        Some(view)
    }

    /// Gives the current instruction its results, and moves on.
    pub fn finish(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        id: InstId,
        mut results: [u64; 4],
    ) {
        let inst = &function[id];
        match inst.op {
            _ if !inst.flags.contains(InstFlags::SATURATE) => {}
            Op::Double(_) if inst.lanes() == 2 => {
                let [low, high] = DoubleOp::Saturate.evaluate(&results.map(|word| word as u32));
                results = [low.into(), high.into(), 0, 0];
            }
            _ => results = results.map(|word| Alu::Saturate.evaluate(&[word as u32]).into()),
        }
        for (value, bits) in id.lanes().into_iter().zip(results).take(inst.lanes()) {
            write(thread, function, value, bits);
        }
        thread.top().next += 1;
        thread.steps += 1;
    }

    /// The bits of `value`, without its modifiers.
    pub fn read(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        value: Value,
        depth: u32,
    ) -> u64 {
        if self.program.stage != Stage::Allocated {
            return thread.top().values[value.index()];
        }
        // The machine reads an operand's indices where it is used, not where it stands.
        let id = value.inst();
        if function[id].op.is_machine_operand()
            && !function.is_leaf(id)
            && depth < MAX_OPERAND_DEPTH
        {
            return self.operand(thread, function, id, depth + 1)[value.lane()].into();
        }
        thread.top().values[slot(function, value)]
    }

    pub fn operands(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        id: InstId,
        depth: u32,
    ) -> Operands {
        let inst = &function[id];
        let read = |(position, &arg): (usize, &Value)| {
            let bits = if arg.is_none() {
                0
            } else {
                self.read(thread, function, arg, depth) as u32
            };
            match inst.op {
                _ if !arg.has_modifiers() => bits,
                Op::Double(op) if op.operand_type().is_word() => {
                    arg.modify(bits, op.alu().info().operands[0])
                }
                // The sign of a double is in its high word.
                Op::Double(_) if position % 2 == 0 => bits,
                op => arg.modify(bits, op.operand_type(position, inst.lanes().max(1))),
            }
        };
        function.args(id).iter().enumerate().map(read).collect()
    }

    /// Evaluates one of the operations that the machines have as operands.
    fn operand(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        id: InstId,
        depth: u32,
    ) -> [u32; 4] {
        let (inst, args) = (&function[id], self.operands(thread, function, id, depth));
        match inst.op {
            Op::Input(element) => self.input(thread, element, args[0], [0.0; 2]),
            Op::IndexedInput { first, count } => {
                self.indexed_input(thread, first, count, args[0], [0.0; 2])
            }
            Op::Uniform { resource, row } => {
                self.uniform(resource, args[1], row.wrapping_add(args[0]), inst.ty)
            }
            Op::Table { variable, row } => self.row(thread, variable, row.wrapping_add(args[0])),
            Op::Resource(resource) => [(resource.index() as u32) << 16 | args[0] & 0xffff; 4],
            op => op
                .evaluate(inst.lanes(), &args)
                .unwrap_or([self.garbage(inst.ty); 4]),
        }
    }

    /// Runs an instruction that involves no other thread.
    pub fn execute(&mut self, thread: &mut Thread, function: &Function, id: InstId) -> [u64; 4] {
        let inst = &function[id];
        match inst.op {
            Op::Const(bits) => [bits.get(), 0, 0, 0],
            Op::Undef => [self.garbage_of_any_width(inst.ty); 4],
            Op::Alu(op) if function.widths(id) != Widths::uniform(Width::W32) => {
                // Only the generic stage has other widths, so there is one lane, with no modifiers.
                let mut operands = [0; 4];
                for (operand, &arg) in operands.iter_mut().zip(function.args(id)) {
                    *operand = self.read(thread, function, arg, 0);
                }
                [op.evaluate_at(function.widths(id), &operands), 0, 0, 0]
            }
            _ => self.execute_on_words(thread, function, id).map(u64::from),
        }
    }

    /// Runs an instruction whose operands and results are 32 bits wide.
    fn execute_on_words(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        id: InstId,
    ) -> [u32; 4] {
        let inst = &function[id];
        if inst.op.is_machine_operand() {
            return self.operand(thread, function, id, 0);
        }
        let args = self.operands(thread, function, id, 0);
        self.note_status(thread, id, inst.op, &args);
        let present = |first: usize| {
            let lanes = function.args(id).iter().zip(&args).skip(first).zip(0..);
            lanes
                .filter(|((arg, _), _)| arg.is_some())
                .map(|((_, &bits), lane): (_, u8)| (lane, bits))
        };
        match inst.op {
            Op::Interpolate(element, at) => {
                return self.input(thread, element, 0, offset_in_pixel(at, &args));
            }
            Op::IndexedInterpolate { first, count, at } => {
                return self.indexed_input(
                    thread,
                    first,
                    count,
                    args[0],
                    offset_in_pixel(at, &args[1..]),
                );
            }
            Op::Load { variable, row } => {
                return self.row(thread, variable, row.wrapping_add(args[0]));
            }
            Op::Store { variable, row } => {
                let row = row.wrapping_add(args[0]);
                if row < self.program.variables[variable].rows {
                    let mut lanes = self.row(thread, variable, row);
                    present(1).for_each(|(lane, bits)| lanes[usize::from(lane)] = bits);
                    thread.rows.insert((variable, row), lanes);
                }
            }
            Op::Output(element) => thread.outputs.extend(
                present(0).filter_map(|(lane, bits)| Some((self.holder(element, lane)?, bits))),
            ),
            Op::Discard => thread.is_discarded |= args[0] != 0,
            Op::Legacy(LegacyOp::Kill) => {
                thread.is_discarded |= args.iter().any(|&bits| f32::from_bits(bits) < 0.0)
            }
            Op::Emit(stream) => self.emit(thread, stream),
            Op::Cut(stream) => self.streams[usize::from(stream)].1 = false,
            Op::Barrier(barrier) => self.barrier(barrier),
            Op::Residency => {
                let status = thread.top().statuses.get(&function.args(id)[0].inst());
                return [status.copied().unwrap_or(self.garbage(Type::Int)); 4];
            }
            Op::IsMapped => return [super::residency::is_mapped(args[0]); 4],
            Op::Message(message) => {
                self.record_message(thread, Some(message), present(0).collect())
            }
            Op::Abort => self.record_message(thread, None, Vec::new()),
            Op::Texture(op) => return self.texture(op, function.args(id), &args, [[0.0; 3]; 2]),
            op => {
                return match op.evaluate(inst.lanes(), &args) {
                    Some(results) if matches!(op, Op::Dot | Op::Legacy(LegacyOp::Dot2Add)) => {
                        [self.perturb(inst, &args, results)[0]; 4]
                    }
                    Some(results) => self.perturb(inst, &args, results),
                    None => self.access(
                        inst,
                        function.args(id),
                        &args,
                        thread.identity.is_helper || thread.is_discarded,
                    ),
                };
            }
        }
        [0; 4]
    }

    fn perturb(&mut self, inst: &Inst, args: &[u32], mut results: [u32; 4]) -> [u32; 4] {
        if let Some(jitter) = &mut self.jitter {
            jitter.instruction(inst, args, &mut results);
        }
        if self.settings.non_finite_is_undefined && computes_floats(inst.op) {
            for result in &mut results[..inst.lanes()] {
                let value = f32::from_bits(*result);
                if !value.is_finite() {
                    *result = self.garbage(Type::Float);
                    self.outcome.had_non_finite = true;
                } else if value.is_subnormal() {
                    *result = 0f32.copysign(value).to_bits();
                }
            }
        }
        if self.settings.non_finite_is_undefined
            && matches!(inst.op, Op::Alu(Alu::FToI | Alu::FToU))
        {
            let limit = if inst.op == Op::Alu(Alu::FToI) {
                i32::MAX as f32
            } else {
                u32::MAX as f32
            };
            for (result, _) in results
                .iter_mut()
                .zip(args)
                .filter(|(_, bits)| f32::from_bits(**bits).abs() >= limit)
            {
                *result = self.garbage(Type::Int);
            }
        }
        results
    }

    fn row(&self, thread: &Thread, id: VariableId, row: u32) -> [u32; 4] {
        let variable = &self.program.variables[id];
        let known = thread
            .rows
            .get(&(id, row))
            .or(variable.initial.get(row as usize));
        known
            .copied()
            .unwrap_or_else(|| [self.garbage(variable.ty); 4])
    }
}

/// A float of any sign and modest size, or with some seeds zero.
pub(super) fn garbage(seed: u64, ty: Type) -> u32 {
    match ty {
        _ if seed % GARBAGE_CYCLE == 1 => 0,
        Type::Bool => TRUE,
        _ => (mix(seed, 0) as u32 & 0x83ff_ffff) + 0x3e00_0000,
    }
}

/// Where an input is evaluated. `position` holds the sample index, or the two offsets.
fn offset_in_pixel(at: InterpolateAt, position: &[u32]) -> [f32; 2] {
    match at {
        InterpolateAt::Centroid => [0.125, -0.0625],
        InterpolateAt::Sample => super::sampling::sample_position(position[0]),
        InterpolateAt::Snapped => {
            [position[0], position[1]].map(|steps| ((steps as i32) << 28 >> 28) as f32 / 16.0)
        }
    }
}

fn slot(function: &Function, value: Value) -> usize {
    match function.allocation(value) {
        Allocation::Temp {
            register,
            component,
        } => function.value_count() + 4 * register as usize + usize::from(component),
        _ => value.index(),
    }
}

fn write(thread: &mut Thread, function: &Function, value: Value, bits: u64) {
    if let Allocation::Output { element, lane } = function.allocation(value) {
        thread.outputs.insert((element, lane), bits as u32);
    }
    thread.top().values[slot(function, value)] = bits;
}
