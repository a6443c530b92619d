//! What one instruction does: how its operands are read, and where its results go.
//!
//! Before registers are allocated each value has a cell of its own in the frame. Afterwards a value
//! lives in its register, so one that the allocator let be overwritten reads wrongly.

use hlslc_common::arithmetic::{Alu, Width, Widths};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{
    Allocation, DoubleOp, Function, Inst, InstFlags, InstId, Op, Stage, Type, Value, VariableId,
};
use smallvec::SmallVec;

use super::inputs::{CENTRE, UniformRow, offset_in_pixel};
use super::machine::{Machine, handle};
use super::records::widened;
use super::residency::is_mapped;
use super::rounding::computes_floats;
use super::sampling::NO_GRADIENTS;
use super::thread::Thread;

/// The words of an instruction's operands, with zero for those that are absent.
pub(super) type Operands = SmallVec<[u32; 20]>;

/// How deep machine operands may nest as each other's indices: more than any target allows.
const MAX_OPERAND_DEPTH: u32 = 8;

impl Machine<'_> {
    /// Runs an instruction that involves no other thread, and gives its results.
    pub fn execute(&mut self, thread: &mut Thread, function: &Function, id: InstId) -> [u64; 4] {
        let inst = &function[id];
        match inst.op {
            Op::Const(bits) => [bits.get(), 0, 0, 0],
            Op::Undef => [self.garbage_of_any_width(inst.ty); 4],
            Op::Alu(op) if function.widths(id) != Widths::uniform(Width::W32) => {
                let operands = self.whole_operands(thread, function, id);
                [
                    self.alu_at(op, function.widths(id), inst.ty, &operands),
                    0,
                    0,
                    0,
                ]
            }
            Op::Wave(op) => [self.about_lane(thread, op), 0, 0, 0],
            Op::Spirv(op) => {
                let widths = Widths {
                    operands: function.ty(function.args(id)[0]).width(),
                    result: inst.ty.width(),
                };
                let result = op.evaluate(widths, self.whole_operands(thread, function, id));
                [
                    result.unwrap_or(self.garbage_of_any_width(inst.ty)),
                    0,
                    0,
                    0,
                ]
            }
            Op::LoadBuffer { .. } | Op::StoreBuffer | Op::Atomic(_)
                if function.moved_width(id) != Width::W32 =>
            {
                self.access_at_width(thread, function, id)
            }
            Op::LoadRecord { record, component }
            | Op::StoreRecord { record, component }
            | Op::AtomicRecord {
                record, component, ..
            } => [self.access_record(thread, function, id, record, component); 4],
            Op::Invoke(invocation, record) => {
                [self.invoke(thread, function, id, invocation, record); 4]
            }
            Op::Mesh(_) | Op::MeshOutput(_) => {
                self.write_mesh(thread, function, id);
                [0; 4]
            }
            Op::NewQuery(_) => {
                thread.new_queries += 1;
                [thread.new_queries; 4]
            }
            Op::Ray(op) => [self.step_ray(thread, function, id, op); 4],
            Op::RayValue(value) | Op::Candidate(value) | Op::Committed(value) => {
                self.ray_value(thread, function, id, value)
            }
            Op::Input(_) if !inst.ty.is_word() => {
                let words = self.machine_operand(thread, function, id, 0);
                words.map(|word| widened(word, inst.ty))
            }
            Op::Interpolate(..) if !inst.ty.is_word() => {
                let words = self.execute_on_words(thread, function, id);
                words.map(|word| widened(word, inst.ty))
            }
            Op::Output(element)
                if function
                    .args(id)
                    .iter()
                    .any(|&it| it.is_some() && !function.ty(it).is_word()) =>
            {
                self.output_at_width(thread, function, id, element);
                [0; 4]
            }
            // A row that nothing has written holds a word of garbage.
            Op::Load { variable, row } | Op::Table { variable, row } if !inst.ty.is_word() => {
                let index = self.operands(thread, function, id, 0)[0];
                let words = self.row(thread, variable, row.wrapping_add(index));
                words.map(|word| u64::from(word) & Width::W16.mask())
            }
            op if op.is_machine_operand() => {
                self.machine_operand(thread, function, id, 0).map(u64::from)
            }
            _ => self.execute_on_words(thread, function, id).map(u64::from),
        }
    }

    /// The operands, at any width, of arithmetic that only the generic stage has. So there is one
    /// lane, with no modifiers.
    fn whole_operands(&mut self, thread: &mut Thread, function: &Function, id: InstId) -> [u64; 4] {
        let mut operands = [0; 4];
        for (operand, &arg) in operands.iter_mut().zip(function.args(id)) {
            *operand = self.read(thread, function, arg, 0);
        }
        operands
    }

    /// Gives the current instruction its results, and moves on to the next.
    pub fn finish(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        id: InstId,
        mut results: [u64; 4],
    ) {
        let inst = &function[id];
        if inst.flags.shift() != 0 {
            let scale = 2f32.powi(inst.flags.shift().into()).to_bits();
            results = results.map(|word| Alu::FMul.evaluate(&[word as u32, scale]).into());
        }
        if inst.flags.contains(InstFlags::SATURATE) {
            results = saturate(inst, results.map(|word| word as u32)).map(u64::from);
        }
        if let Some((partner, results)) = thread.unwritten.take() {
            write_results(thread, function, partner, results);
        }
        if inst.flags.contains(InstFlags::PAIRED) {
            thread.unwritten = Some((id, results));
        } else {
            write_results(thread, function, id, results);
        }
        thread.top().next += 1;
        thread.steps += 1;
    }

    /// The bits of `value`, without its modifiers. It is an index within `depth` machine operands.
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
        let is_indexed = function[id].op.is_machine_operand() && !function.is_leaf(id);
        if is_indexed && depth < MAX_OPERAND_DEPTH {
            return self.machine_operand(thread, function, id, depth + 1)[value.lane()].into();
        }
        thread.top().values[cell(function, value)]
    }

    /// The operands of an instruction on words, with their modifiers applied.
    pub fn operands(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        id: InstId,
        depth: u32,
    ) -> Operands {
        let mut operands = Operands::new();
        for (position, &arg) in function.args(id).iter().enumerate() {
            let mut word = 0;
            if arg.is_some() {
                word = self.read(thread, function, arg, depth) as u32;
            }
            if arg.has_modifiers() {
                word = modify(&function[id], position, arg, word);
            }
            operands.push(word);
        }
        operands
    }

    /// Evaluates one of the operations that the machines have as operands.
    fn machine_operand(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        id: InstId,
        depth: u32,
    ) -> [u32; 4] {
        let inst = &function[id];
        let args = self.operands(thread, function, id, depth);
        match inst.op {
            Op::Input(element) => {
                let lanes = self.input(thread, element, args[0], CENTRE);
                self.converted_input(element, inst.ty, lanes)
            }
            Op::IndexedInput { first, count } => {
                self.indexed_input(thread, first, count, args[0], CENTRE)
            }
            Op::Uniform { resource, row } => self.uniform(UniformRow {
                resource,
                index: args[1],
                row: row.wrapping_add(args[0]),
                ty: inst.ty,
            }),
            Op::Table { variable, row } => self.row(thread, variable, row.wrapping_add(args[0])),
            Op::Resource(resource) => [handle(resource, args[0]); 4],
            op => op
                .evaluate(inst.lanes(), &args)
                .unwrap_or([self.garbage(inst.ty); 4]),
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
        let values = function.args(id);
        let args = self.operands(thread, function, id, 0);
        self.note_status(thread, id, inst.op, &args);
        match inst.op {
            Op::Interpolate(element, at) => {
                self.input(thread, element, 0, offset_in_pixel(at, &args))
            }
            Op::IndexedInterpolate { first, count, at } => {
                let offset = offset_in_pixel(at, &args[1..]);
                self.indexed_input(thread, first, count, args[0], offset)
            }
            Op::Load { variable, row } => self.row(thread, variable, row.wrapping_add(args[0])),
            Op::Residency => {
                let status = thread.top().statuses.get(&values[0].inst());
                [status.copied().unwrap_or(self.garbage(Type::Int)); 4]
            }
            Op::IsMapped => [is_mapped(args[0]); 4],
            Op::Texture(op) => self.texture(op, values, &args, NO_GRADIENTS),
            op => match op.evaluate(inst.lanes(), &args) {
                Some(results) => self.perturb(inst, &args, results),
                None => self.perform(thread, inst, values, &args),
            },
        }
    }

    /// Runs an instruction that changes the thread or the pipeline, or that accesses a resource.
    fn perform(
        &mut self,
        thread: &mut Thread,
        inst: &Inst,
        values: &[Value],
        args: &[u32],
    ) -> [u32; 4] {
        match inst.op {
            Op::Store { variable, row } => {
                let row = row.wrapping_add(args[0]);
                if row < self.program.variables[variable].rows {
                    let mut lanes = self.row(thread, variable, row);
                    for (lane, bits) in present(&values[1..], &args[1..]) {
                        lanes[usize::from(lane)] = bits;
                    }
                    thread.rows.insert((variable, row), lanes);
                }
            }
            Op::Output(element) => {
                for (lane, bits) in present(values, args) {
                    if let Some(holder) = self.holder(element, lane) {
                        thread.outputs.insert(holder, bits);
                    }
                }
            }
            Op::Discard => thread.is_discarded |= args[0] != 0,
            Op::Legacy(LegacyOp::Kill) => {
                thread.is_discarded |= args.iter().any(|&bits| f32::from_bits(bits) < 0.0);
            }
            Op::Emit(stream) => self.emit(thread, stream),
            Op::Cut(stream) => self.streams[usize::from(stream)].1 = false,
            Op::Barrier(barrier) => self.barrier(barrier),
            Op::Message(message) | Op::Print(message) => {
                self.record_message(thread, Some(message), present(values, args).collect());
            }
            // What a feedback texture holds is opaque.
            Op::Feedback(_) => {}
            // No time passes, so that two runs agree.
            Op::Clock => {}
            Op::Keep => {}
            Op::Abort => self.record_message(thread, None, Vec::new()),
            _ => return self.access(thread, inst, values, args),
        }
        [0; 4]
    }

    /// Makes the results of arithmetic as inexact, and as undefined, as the settings ask.
    fn perturb(&mut self, inst: &Inst, args: &[u32], mut results: [u32; 4]) -> [u32; 4] {
        if let Some(jitter) = &mut self.jitter {
            jitter.instruction(inst, args, &mut results);
            // Two DXIL compilers round different constants and steps of such arithmetic to halves.
            if inst.precision.is_minimum()
                && computes_floats(inst.op)
                && self.program.profile.at_least(6, 0)
            {
                results = results.map(|result| jitter.at_minimum_precision(result));
            }
        }
        if self.settings.non_finite_is_undefined {
            for (lane, result) in results.iter_mut().enumerate().take(inst.lanes()) {
                let reaches = |limit: f32| f32::from_bits(args[lane]).abs() >= limit;
                *result = match inst.op {
                    Op::Alu(Alu::FToI) if reaches(i32::MAX as f32) => self.garbage(Type::Int),
                    Op::Alu(Alu::FToU) if reaches(u32::MAX as f32) => self.garbage(Type::Int),
                    op if computes_floats(op) => self.within_range(f32::from_bits(*result)),
                    _ => *result,
                };
            }
        }
        match inst.op {
            // All lanes hold the one sum.
            Op::Dot | Op::Legacy(LegacyOp::Dot2Add) => [results[0]; 4],
            _ => results,
        }
    }

    /// Arithmetic that is not all on words. It is as inexact and undefined as [`Self::perturb`]
    /// makes the rest.
    fn alu_at(&mut self, op: Alu, widths: Widths, ty: Type, operands: &[u64; 4]) -> u64 {
        let mut result = op.evaluate_at(widths, operands);
        if let Some(jitter) = &mut self.jitter {
            result = jitter.at_width(op, widths, operands, result);
        }
        if !self.settings.non_finite_is_undefined {
            return result;
        }
        let bits = ty.width().bits().cast_signed();
        let reaches = |bits| widths.operands.to_float(operands[0]).abs() >= 2f64.powi(bits);
        let is_undefined = match op {
            Alu::FToI => reaches(bits - 1),
            Alu::FToU => reaches(bits),
            _ => computes_floats(Op::Alu(op)) && !ty.width().to_float(result).is_finite(),
        };
        if is_undefined {
            self.outcome.had_non_finite = true;
            return self.garbage_of_any_width(ty);
        }
        result
    }

    /// The bits of `value` on a machine that has no infinities, NaN or denormals.
    fn within_range(&mut self, value: f32) -> u32 {
        if !value.is_finite() {
            self.outcome.had_non_finite = true;
            self.garbage(Type::Float)
        } else if value.is_subnormal() {
            0f32.copysign(value).to_bits()
        } else {
            value.to_bits()
        }
    }

    /// What a row of a variable holds for `thread`.
    fn row(&self, thread: &Thread, id: VariableId, row: u32) -> [u32; 4] {
        let variable = &self.program.variables[id];
        let stored = thread.rows.get(&(id, row));
        match stored.or(variable.initial.get(row as usize)) {
            Some(&lanes) => lanes,
            None => [self.garbage(variable.ty); 4],
        }
    }
}

/// The lane and the word of each operand that is present.
fn present(values: &[Value], words: &[u32]) -> impl Iterator<Item = (u8, u32)> {
    let lanes = (0..).zip(words.iter().copied());
    lanes.filter(|&(lane, _)| values[usize::from(lane)].is_some())
}

/// Applies the modifiers of `arg`, the operand of `inst` at `position`, to its word.
fn modify(inst: &Inst, position: usize, arg: Value, word: u32) -> u32 {
    match inst.op {
        Op::Double(op) if op.operand_type().is_word() => {
            arg.modify(word, op.alu().info().operands[0])
        }
        // The sign of a double is in its high word.
        Op::Double(_) if position.is_multiple_of(2) => word,
        op => arg.modify(word, op.operand_type(position, inst.lanes().max(1))),
    }
}

fn saturate(inst: &Inst, results: [u32; 4]) -> [u32; 4] {
    match inst.op {
        Op::Double(op) if op.result_type() == Type::Double => {
            let [low, high] = DoubleOp::Saturate.evaluate(&results);
            [low, high, 0, 0]
        }
        _ => results.map(|word| Alu::Saturate.evaluate(&[word])),
    }
}

/// The position of `value` in [`Frame::values`](super::thread::Frame::values).
fn cell(function: &Function, value: Value) -> usize {
    match function.allocation(value) {
        Allocation::Temp {
            register,
            component,
        } => function.value_count() + 4 * register as usize + usize::from(component),
        _ => value.index(),
    }
}

fn write_results(thread: &mut Thread, function: &Function, id: InstId, results: [u64; 4]) {
    for (value, bits) in id
        .lanes()
        .into_iter()
        .zip(results)
        .take(function[id].lanes())
    {
        if let Allocation::Output { element, lane } = function.allocation(value) {
            thread.outputs.insert((element, lane), bits as u32);
        }
        thread.top().values[cell(function, value)] = bits;
    }
}
