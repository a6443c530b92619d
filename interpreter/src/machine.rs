//! Runs one thread's instructions and control flow.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::{Alu, Class, TRUE};
use hlslc_common::double::DoubleOp;
use hlslc_common::reflection::{RegisterClass, Resource};
use hlslc_common::signature::{Element, Port, SystemValue};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::environment::{Environment, InputSite, View};
use super::memory::Memory;
use super::outcome::{Outcome, Stopped};
use super::rounding::{Jitter, computes_floats};
use super::seeded::mix;
use super::stages::Settings;
use super::thread::{Frame, Level, Thread};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::*;

/// The bits of an instruction's operands, with zero for those that are absent.
pub(super) type Operands = SmallVec<[u32; 20]>;

/// How deep the operands of the machine may nest: more than any target has.
const MAX_OPERAND_DEPTH: u32 = 8;

/// Of this many consecutive seeds, one gives zero for garbage.
const GARBAGE_CYCLE: u64 = 4;

/// What the threads of a run share.
pub(super) struct Machine<'a> {
    pub program: &'a Program,
    pub environment: &'a dyn Environment,
    pub settings: &'a Settings,
    pub outcome: Outcome,
    pub memory: Memory,
    /// What earlier phases of a hull shader wrote, by control point.
    pub patch: FxHashMap<(ElementId, u32, u8), u32>,
    /// By stream: the vertices so far, and whether the next continues a strip.
    pub streams: [(u32, bool); 4],
    pub jitter: Option<Jitter>,
    /// Whether the program asks for the residency status of any read.
    pub reads_statuses: bool,
    /// By function: the leaves in use, constants first.
    leaves: Vec<Option<Vec<InstId>>>,
    uniforms: FxHashMap<(ResourceId, u32, u32, Type), [u32; 4]>,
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

    /// A handle is a resource's id in the high half and an array index in the low half.
    pub fn view(&self, handle: u32) -> Option<View<'a>> {
        let resource = self
            .program
            .resources
            .get(ResourceId::new(handle as usize >> 16))?;
        Some(View::new(resource, handle & 0xffff).named_for(self.program.profile))
    }

    pub fn enter(&mut self, thread: &mut Thread, id: FunctionId, args: &[u32]) {
        let function = &self.program.functions[id];
        let values =
            vec![self.garbage(Type::Float); function.value_count() + 4 * function.temps as usize];
        thread.frames.push(Frame {
            function: id,
            block: Function::ENTRY,
            next: 0,
            values,
            nesting: thread.nesting.len(),
        });
        let leaves = self.leaves[id.index()].take().unwrap_or_else(|| {
            let with_indices = function
                .uses()
                .flat_map(|value| function.args(value.inst()).iter().copied().chain([value]));
            let used = with_indices
                .filter(|value| value.is_some())
                .map(Value::inst);
            let mut leaves: Vec<_> = used.filter(|&inst| function.is_leaf(inst)).collect();
            leaves.sort_by_key(|&inst| (!function.args(inst).is_empty(), inst));
            leaves.dedup();
            leaves
        });
        for &leaf in &leaves {
            let results = self.operand(thread, function, leaf, 0);
            top(thread).values[leaf.lane(0).index()..][..4].copy_from_slice(&results);
        }
        thread.steps += leaves.len() as u64;
        self.leaves[id.index()] = Some(leaves);
        self.arrive(thread, function, Function::ENTRY, args);
    }

    /// Runs until the thread ends, or comes to an instruction that involves other threads.
    pub fn advance(&mut self, thread: &mut Thread) -> Result<(), Stopped> {
        if let Some(tracker) = &mut self.memory.tracker {
            tracker.thread = thread.identity.index;
        }
        while let Some(frame) = thread.frames.last() {
            let function = &self.program.functions[frame.function];
            let block = &function[frame.block];
            for &id in &block.insts[frame.next..] {
                match function[id].op {
                    Op::Derivative(_) => return Ok(()),
                    Op::Texture(op) if op.needs_derivatives() => return Ok(()),
                    Op::Barrier(barrier) if barrier.contains(Barrier::THREADS) => return Ok(()),
                    _ => {
                        let results = self.execute(thread, function, id);
                        self.finish(thread, function, id, results);
                    }
                }
            }
            thread.steps += 1;
            if thread.steps > self.settings.step_limit {
                return Err(Stopped::StepLimit);
            }
            self.end(thread, function, &block.terminator);
        }
        Ok(())
    }

    /// Gives the current instruction its results, and moves on.
    pub fn finish(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        id: InstId,
        mut results: [u32; 4],
    ) {
        let inst = &function[id];
        match inst.op {
            _ if !inst.flags.contains(InstFlags::SATURATE) => {}
            Op::Double(_) if inst.lanes() == 2 => {
                let saturated = DoubleOp::Saturate.evaluate(&results);
                results[..2].copy_from_slice(&saturated);
            }
            _ => results = results.map(|bits| Alu::Saturate.evaluate(&[bits])),
        }
        for (value, bits) in id.lanes().into_iter().zip(results).take(inst.lanes()) {
            write(thread, function, value, bits);
        }
        top(thread).next += 1;
        thread.steps += 1;
    }

    fn read(&mut self, thread: &mut Thread, function: &Function, value: Value, depth: u32) -> u32 {
        if self.program.stage != Stage::Allocated {
            return top(thread).values[value.index()];
        }
        // The machine reads an operand's indices where it is used, not where it stands.
        let id = value.inst();
        if function[id].op.is_machine_operand()
            && !function.is_leaf(id)
            && depth < MAX_OPERAND_DEPTH
        {
            return self.operand(thread, function, id, depth + 1)[value.lane()];
        }
        top(thread).values[slot(function, value)]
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
                self.read(thread, function, arg, depth)
            };
            match inst.op {
                _ if !arg.has_modifiers() => bits,
                Op::Double(op) if op.operands().1 == 1 => arg.modify(bits, op.operands().0),
                // The sign of a double is in its high word.
                Op::Double(_) if position % 2 == 0 => bits,
                op => arg.modify(bits, op.operand_class(position, inst.lanes().max(1))),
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

    fn execute(&mut self, thread: &mut Thread, function: &Function, id: InstId) -> [u32; 4] {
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
                let status = thread.statuses.get(&function.args(id)[0].inst());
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
            for result in results
                .iter_mut()
                .take(inst.lanes())
                .filter(|bits| !f32::from_bits(**bits).is_finite())
            {
                *result = self.garbage(Type::Float);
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

    fn uniform(&mut self, id: ResourceId, index: u32, row: u32, ty: Type) -> [u32; 4] {
        if let Some(&lanes) = self.uniforms.get(&(id, index, row, ty)) {
            return lanes;
        }
        let view = View::new(&self.program.resources[id], index);
        let is_bool = ty == Type::Bool || view.resource.class == RegisterClass::LegacyBool;
        let lanes = std::array::from_fn(|lane| {
            let preset = self.preset(view.resource, row, lane);
            let bits = preset.or_else(|| {
                self.environment
                    .uniform(view, row.checked_mul(16)? + 4 * lane as u32, ty)
            });
            // Each lane has its own garbage, or the difference of two would be defined.
            let position = (u64::from(row) << 2 | lane as u64) * GARBAGE_CYCLE;
            bits.map_or(garbage(self.settings.garbage_seed + position, ty), |bits| {
                if is_bool && bits != 0 { TRUE } else { bits }
            })
        });
        self.uniforms.insert((id, index, row, ty), lanes);
        lanes
    }

    fn preset(&mut self, resource: &Resource, row: u32, lane: usize) -> Option<u32> {
        let value = *self.settings.presets.get(&(
            resource.class,
            resource.register?.checked_add(row)?,
            lane,
        ))?;
        Some(match &mut self.jitter {
            _ if resource.class == RegisterClass::LegacyInt => {
                (value.round() as i32).cast_unsigned()
            }
            _ if !value.is_finite() && self.settings.non_finite_is_undefined => {
                self.garbage(Type::Float)
            }
            Some(jitter) if value.fract() != 0.0 => jitter.moved(value.to_bits()),
            _ => value.to_bits(),
        })
    }

    /// The element and lane that a lane of `id` is: itself, unless `id` is a whole register.
    fn holder(&self, id: ElementId, lane: u8) -> Option<(ElementId, u8)> {
        let register = &self.program.elements[id];
        if register.system_value != SystemValue::Register {
            return Some((id, lane));
        }
        self.program
            .elements
            .iter()
            .filter(|(_, element)| element.lies_in(register))
            .find_map(|(id, element)| {
                lane.checked_sub(element.first_component)
                    .filter(|&lane| lane < element.lanes)
                    .map(|lane| (id, lane))
            })
    }

    fn indexed_input(
        &self,
        thread: &Thread,
        first: ElementId,
        count: u8,
        index: u32,
        offset: [f32; 2],
    ) -> [u32; 4] {
        if index >= count.into() {
            return [self.garbage(Type::Float); 4];
        }
        self.input(
            thread,
            ElementId::new(first.index() + index as usize),
            0,
            offset,
        )
    }

    pub fn input(&self, thread: &Thread, id: ElementId, vertex: u32, offset: [f32; 2]) -> [u32; 4] {
        let (element, index) = (&self.program.elements[id], thread.identity.index);
        let [width, height, _] = self.program.attributes.thread_group.map(|side| side.max(1));
        let in_group = [
            index % width,
            index / width % height,
            index / width / height,
            0,
        ];
        let is_pixel = self.program.profile.kind == ShaderKind::Pixel;
        let pixel = if is_pixel {
            [index & 1, index >> 1]
        } else {
            [0; 2]
        };
        let site = InputSite {
            vertex,
            offset: [pixel[0] as f32 + offset[0], pixel[1] as f32 + offset[1]],
        };
        std::array::from_fn(|lane| match element.system_value {
            SystemValue::Register => self.holder(id, lane as u8).map_or(0, |(id, lane)| {
                self.input(thread, id, vertex, offset)[usize::from(lane)]
            }),
            _ if element.port != Port::Input && self.program.profile.kind == ShaderKind::Hull => {
                self.patch
                    .get(&(id, vertex, lane as u8))
                    .copied()
                    .unwrap_or(self.garbage(Type::Float))
            }
            SystemValue::GroupThreadId => in_group[lane],
            SystemValue::DispatchThreadId => {
                let group = Element {
                    system_value: SystemValue::GroupId,
                    ..element.clone()
                };
                let side = self
                    .program
                    .attributes
                    .thread_group
                    .get(lane)
                    .copied()
                    .unwrap_or(0);
                self.environment
                    .input(&group, lane, site)
                    .wrapping_mul(side)
                    .wrapping_add(in_group[lane])
            }
            SystemValue::GroupIndex
            | SystemValue::OutputControlPointId
            | SystemValue::GeometryInstanceId
            | SystemValue::PhaseInstanceId => index,
            _ => self.environment.input(element, lane, site),
        })
    }

    fn end(&mut self, thread: &mut Thread, function: &'a Function, end: &Terminator) {
        let class = if matches!(end, Terminator::If { .. }) {
            Class::Bool
        } else {
            Class::Float
        };
        let read = |&arg: &Value| arg.modify(self.read(thread, function, arg, 0), class);
        let args: Operands = end.args().iter().map(read).collect();
        let opener = top(thread).block;
        match *end {
            Terminator::If {
                then, otherwise, ..
            } => self.arrive(
                thread,
                function,
                if args[0] != 0 { then } else { otherwise },
                &[],
            ),
            Terminator::Switch {
                ref cases, merge, ..
            } => {
                let labelled = cases.iter().find(|case| case.labels.contains(&args[0]));
                let case = labelled.or_else(|| cases.iter().find(|case| case.is_default));
                self.arrive(thread, function, case.map_or(merge, |case| case.block), &[]);
            }
            Terminator::Loop { header, merge, .. } => {
                thread.nesting.push(Level {
                    opener,
                    iteration: 0,
                    merge,
                });
                self.arrive(thread, function, header, &args);
            }
            Terminator::Jump { kind, target, .. } => {
                let outermost = top(thread).nesting;
                match thread.nesting[outermost..].last_mut() {
                    Some(level) if kind == JumpKind::Continue => level.iteration += 1,
                    Some(level) if level.merge == target => drop(thread.nesting.pop()),
                    _ => {}
                }
                self.arrive(thread, function, target, &args);
            }
            Terminator::Call {
                function: callee,
                merge,
                ..
            } => {
                thread.nesting.push(Level {
                    opener,
                    iteration: 0,
                    merge,
                });
                self.enter(thread, callee, &args);
            }
            Terminator::Return(_) | Terminator::Unreachable => {
                let outermost = top(thread).nesting;
                thread.nesting.truncate(outermost);
                thread.frames.pop();
                if let Some(call) = thread.nesting.pop() {
                    let caller = &self.program.functions[top(thread).function];
                    self.arrive(thread, caller, call.merge, &args);
                }
            }
        }
    }

    fn arrive(&mut self, thread: &mut Thread, function: &Function, block: BlockId, args: &[u32]) {
        for (param, &bits) in function[block]
            .params
            .iter()
            .map(|param| param.lane(0))
            .zip(args)
        {
            // An argument that has a register is already there.
            if function.allocation(param) == Allocation::None {
                top(thread).values[param.index()] = bits;
            }
        }
        let counts = u64::from(!thread.identity.is_helper);
        let frame = top(thread);
        (frame.block, frame.next) = (block, 0);
        self.outcome.visits[frame.function.index()][block.index()] += counts;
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

fn top(thread: &mut Thread) -> &mut Frame {
    thread
        .frames
        .last_mut()
        .expect("only a running thread executes instructions")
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

fn write(thread: &mut Thread, function: &Function, value: Value, bits: u32) {
    if let Allocation::Output { element, lane } = function.allocation(value) {
        thread.outputs.insert((element, lane), bits);
    }
    top(thread).values[slot(function, value)] = bits;
}
