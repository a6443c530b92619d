//! One unit of work of each kind of shader, and the scheduling of its threads.

use std::collections::BTreeMap;

use hlslc_common::reflection::RegisterClass;
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_common::{Name, ShaderKind};

use super::environment::Environment;
use super::machine::Machine;
use super::outcome::{Location, Outcome, Stopped, Written};
use super::races::{Poison, Space, Tracker};
use super::seeded::mix_all;
use super::thread::{Identity, Thread};
use hlslc_vsir::{Effect, ElementId, Function, FunctionId, InstId, MessageId, Op, Program, Traits};

/// Direct3D's limit on a thread group, which is also more than that on instances, control points
/// and vertices.
const MAX_INVOCATIONS: u32 = 1024;
const MAX_TEMPS: u32 = 1 << 16;
/// Of one record.
const MAX_COMPONENTS: u32 = 1 << 16;

/// The pixels of a quad.
pub(super) const QUAD: u32 = 4;

/// Floats by register class, register and lane.
pub type Presets = BTreeMap<(RegisterClass, u32, usize), f32>;

/// How to run a program.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The most instructions that one invocation may run.
    pub step_limit: u64,
    /// The most that all invocations together may run.
    pub total_step_limit: u64,
    /// Which pixel of the quad is drawn, from 0 to 3 in reading order.
    pub pixel: u32,
    /// Chooses what undefined values hold.
    pub garbage_seed: u64,
    /// If set, each inexact result is off by a few units in the last place.
    pub rounding_seed: Option<u64>,
    /// Arithmetic gives garbage in place of an infinity, a NaN, or an integer that a float is too
    /// large for; and zero in place of a denormal, as Direct3D does.
    pub non_finite_is_undefined: bool,
    /// Direct3D 9 constants that come from a preshader, and not from the environment.
    pub presets: Presets,
    /// The races whose results are to be garbage.
    pub poison: Poison,
    /// A loop marked `[unroll(n)]` ends after `n` iterations.
    pub obeys_unroll_counts: bool,
    /// The run stops if an index in a loop leaves its array.
    pub checks_promises: bool,
    /// A resource that a pass has made for the runtime to fill reads as the one that it stands for.
    pub traces_resources: bool,
    /// [`Program::preshader`] computes the uniforms that are named after its outputs.
    pub runs_preshader: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            step_limit: 500_000,
            total_step_limit: u64::MAX,
            pixel: 0,
            garbage_seed: 0,
            rounding_seed: None,
            non_finite_is_undefined: false,
            presets: Presets::new(),
            poison: Poison::default(),
            obeys_unroll_counts: false,
            checks_promises: false,
            traces_resources: false,
            runs_preshader: false,
        }
    }
}

/// Runs a program that the verifier accepts.
pub fn run(
    program: &Program,
    environment: &dyn Environment,
    settings: &Settings,
) -> Result<Outcome, Stopped> {
    run_and_count(program, environment, settings).0
}

/// [`run`], with the steps that it took, whether or not it gave a result.
pub(super) fn run_and_count(
    program: &Program,
    environment: &dyn Environment,
    settings: &Settings,
) -> (Result<Outcome, Stopped>, u64) {
    if is_too_large(program) {
        return (Err(Stopped::TooLarge), 0);
    }
    let mut machine = Machine::new(program, environment, settings);
    match machine.unit_of_work() {
        Ok(()) => {
            let steps = machine.outcome.steps;
            (Ok(machine.outcome), steps)
        }
        Err(why) => (Err(why), machine.total_steps),
    }
}

fn threads_in_group(program: &Program) -> u32 {
    let sides = program.attributes.thread_group.iter();
    sides.fold(1, |product, &side| product.saturating_mul(side.max(1)))
}

fn is_too_large(program: &Program) -> bool {
    let attributes = &program.attributes;
    let of_phases = program.patch_phases.iter().map(|phase| phase.instances);
    let mut invocations = of_phases.chain([
        threads_in_group(program),
        attributes.instances.unwrap_or(1),
        attributes.output_vertices,
    ]);
    let mut functions = program.functions.iter();
    invocations.any(|count| count > MAX_INVOCATIONS)
        || functions.any(|(_, function)| function.temps > MAX_TEMPS)
        || program
            .records
            .iter()
            .any(|(_, record)| record.ty.components() > MAX_COMPONENTS)
}

/// An invocation that is no helper.
fn worker(index: u32) -> Identity {
    Identity {
        index,
        is_helper: false,
    }
}

impl Machine<'_> {
    fn unit_of_work(&mut self) -> Result<(), Stopped> {
        if self.settings.runs_preshader {
            self.run_preshader()?;
        }
        match (self.program.profile.kind, self.program.entry) {
            (ShaderKind::Hull, _) => self.patch()?,
            (_, None) => {}
            (ShaderKind::Pixel, Some(entry)) => self.pixel(entry)?,
            (ShaderKind::Compute | ShaderKind::Mesh | ShaderKind::Amplification, Some(entry)) => {
                self.thread_group(entry)?
            }
            (ShaderKind::Geometry, Some(entry)) => self.primitive(entry)?,
            (_, Some(entry)) => {
                let mut thread = self.alone(entry, 0)?;
                self.hand_back_records(&mut thread);
                self.record_outputs(&thread, 0, 0);
            }
        }
        self.record_memory();
        Ok(())
    }

    /// Runs one invocation to its end.
    fn alone(&mut self, function: FunctionId, index: u32) -> Result<Thread, Stopped> {
        let mut threads = self.together(function, [worker(index)].into_iter())?;
        Ok(threads.remove(0))
    }

    /// Runs threads one after another, each up to the next instruction that involves the others.
    /// Those furthest behind go on first, so all that will come to an instruction meet there.
    fn together(
        &mut self,
        entry: FunctionId,
        identities: impl Iterator<Item = Identity>,
    ) -> Result<Vec<Thread>, Stopped> {
        let mut threads = Vec::new();
        for identity in identities {
            let mut thread = Thread {
                identity,
                ..Thread::default()
            };
            self.enter(&mut thread, entry, &[]);
            threads.push(thread);
        }
        loop {
            for thread in &mut threads {
                self.advance(thread)?;
            }
            let progress: Vec<_> = threads.iter().map(Thread::progress).collect();
            let Some(least) = progress.iter().flatten().min() else {
                self.outcome.steps += threads.iter().map(|thread| thread.steps).sum::<u64>();
                return Ok(threads);
            };
            let mut waiting = Vec::new();
            for (thread, progress) in threads.iter_mut().zip(&progress) {
                if progress.as_ref() == Some(least) {
                    waiting.push((self.lane_of(thread), thread));
                }
            }
            waiting.sort_by_key(|&(lane, _)| lane);
            self.meet(&mut waiting);
        }
    }

    /// Runs the instruction at which all of `waiting` stand. They are in the order of their lanes.
    fn meet(&mut self, waiting: &mut [(u32, &mut Thread)]) {
        let frame = waiting[0].1.top();
        let function = &self.program.functions[frame.function];
        let id = function[frame.block].insts[frame.next];
        if let Op::Wave(op) = function[id].op {
            return self.across_waves(op, function, id, waiting);
        }
        for members in waiting.chunk_by_mut(|a, b| a.0 / QUAD == b.0 / QUAD) {
            self.meet_in_quad(function, id, members);
        }
        if let Op::Barrier(barrier) = function[id].op {
            self.barrier(barrier);
        }
    }

    fn meet_in_quad(
        &mut self,
        function: &Function,
        id: InstId,
        members: &mut [(u32, &mut Thread)],
    ) {
        if let Op::Invoke(..) = function[id].op {
            for (_, thread) in members {
                let results = self.execute(thread, function, id);
                self.finish(thread, function, id, results);
            }
            return;
        }
        // A pixel of the quad that is elsewhere has no operands to give.
        let mut quad = [const { None }; QUAD as usize];
        for (lane, thread) in members.iter_mut() {
            quad[(*lane % QUAD) as usize] = Some(self.operands(thread, function, id, 0));
        }
        for (lane, thread) in members {
            let pixel = (*lane % QUAD) as usize;
            if let Some(args) = &quad[pixel] {
                self.note_status(thread, id, function[id].op, args);
            }
            let results = self.across_quad(&function[id], function.args(id), &quad, pixel);
            self.finish(thread, function, id, results.map(u64::from));
        }
    }

    fn thread_group(&mut self, entry: FunctionId) -> Result<(), Stopped> {
        let count = threads_in_group(self.program);
        self.memory.tracker = (count > 1).then(Tracker::default);
        self.together(entry, (0..count).map(worker))?;
        for space in Space::ALL {
            self.close_interval(space);
        }
        Ok(())
    }

    /// Runs every instance of a geometry shader.
    fn primitive(&mut self, entry: FunctionId) -> Result<(), Stopped> {
        for instance in 0..self.program.attributes.instances.unwrap_or(1) {
            self.alone(entry, instance)?;
            for (_, continues_strip) in &mut self.streams {
                *continues_strip = false;
            }
        }
        for (stream, (count, _)) in (0..).zip(self.streams) {
            let location = Location::VertexCount { stream };
            self.outcome
                .written
                .insert(location, Written::integer(count));
        }
        Ok(())
    }

    /// Runs the drawn pixel, and the rest of its quad as helpers if the code can tell.
    fn pixel(&mut self, entry: FunctionId) -> Result<(), Stopped> {
        let drawn = self.settings.pixel % QUAD;
        let mut ops = self
            .program
            .functions
            .iter()
            .flat_map(|(_, function)| function.placed().map(|id| function[id].op));
        let thread = if ops.any(|op| op.has(Traits::DERIVES) || op.effect() == Effect::Wave) {
            let quad = (0..QUAD).map(|index| Identity {
                index,
                is_helper: index != drawn,
            });
            self.together(entry, quad)?.remove(drawn as usize)
        } else {
            self.alone(entry, drawn)?
        };
        self.outcome.written.insert(
            Location::Discarded,
            Written::integer(thread.is_discarded.into()),
        );
        if !thread.is_discarded {
            self.record_outputs(&thread, 0, 0);
        }
        Ok(())
    }

    /// Runs the control points of a hull shader, and then its phases.
    fn patch(&mut self) -> Result<(), Stopped> {
        let program = self.program;
        for point in 0..program.attributes.output_vertices {
            let thread = match program.entry {
                Some(entry) => self.alone(entry, point)?,
                None => self.passed_through(point),
            };
            self.add_to_patch(&thread, point);
        }
        for phase in &program.patch_phases {
            for instance in 0..phase.instances {
                let thread = self.alone(phase.function, instance)?;
                self.add_to_patch(&thread, 0);
            }
        }
        Ok(())
    }

    /// Records a thread's outputs, and lets later phases read them.
    fn add_to_patch(&mut self, thread: &Thread, point: u32) {
        self.record_outputs(thread, 0, point);
        for (&(element, lane), &bits) in &thread.outputs {
            self.patch.insert((element, point, lane), bits);
        }
    }

    /// A control point whose outputs are its inputs, element by element.
    fn passed_through(&self, point: u32) -> Thread {
        let of_port = |port: Port| {
            let listed = self
                .program
                .elements
                .iter()
                .filter(|(_, it)| it.system_value != SystemValue::Register);
            listed.filter(move |(_, element)| element.port == port && element.register.is_some())
        };
        let mut thread = Thread::default();
        for ((input, _), (output, element)) in of_port(Port::Input).zip(of_port(Port::Output)) {
            let lanes = self.input(&thread, input, point, [0.0; 2]);
            thread.outputs.extend(
                (0..element.lanes)
                    .zip(lanes)
                    .map(|(lane, bits)| ((output, lane), bits)),
            );
        }
        thread
    }

    pub(super) fn emit(&mut self, thread: &mut Thread, stream: u8) {
        let (vertex, continues) = self.streams[usize::from(stream)];
        let attributes = &self.program.attributes;
        if vertex < attributes.output_vertices * attributes.instances.unwrap_or(1) {
            self.record_outputs(thread, stream, vertex);
            self.outcome.written.insert(
                Location::StripStart { stream, vertex },
                Written::integer((!continues).into()),
            );
            self.streams[usize::from(stream)] = (vertex + 1, true);
        }
        thread.outputs.clear();
    }

    /// `message` is `None` for an `abort`.
    pub(super) fn record_message(
        &mut self,
        thread: &mut Thread,
        message: Option<MessageId>,
        words: Vec<(u8, u32)>,
    ) {
        // Compilers split a hull shader into phases in different ways, and may repeat its code in
        // each.
        if thread.identity.is_helper
            || thread.is_discarded
            || self.program.profile.kind == ShaderKind::Hull
        {
            return;
        }
        let location = |word| Location::Message {
            invocation: thread.identity.index,
            number: thread.messages,
            word,
        };
        let message = message.map(|id| &self.program.messages[id]);
        let text = message.map_or(0, |it| {
            mix_all(it.is_error.into(), it.format.iter().copied())
        });
        self.outcome
            .written
            .insert(location(None), Written::integer(text as u32));
        for (word, bits) in words {
            self.outcome.written.insert(
                location(Some(word)),
                Written {
                    bits,
                    is_float: None,
                    initial: None,
                },
            );
        }
        thread.messages += 1;
    }

    fn record_outputs(&mut self, thread: &Thread, stream: u8, vertex: u32) {
        let element = |id: ElementId| &self.program.elements[id];
        for (&(id, lane), &bits) in thread
            .outputs
            .iter()
            .filter(|((id, _), _)| element(*id).stream == stream)
        {
            let semantic = semantic_of(element(id));
            let index = element(id).index;
            let location = match element(id).port {
                Port::PatchConstant => Location::PatchConstant {
                    semantic,
                    index,
                    lane,
                },
                _ => Location::Output {
                    stream,
                    vertex,
                    semantic,
                    index,
                    lane,
                },
            };
            let is_float =
                Some(element(id).component_type.is_float() || self.program.profile.is_d3d9());
            self.outcome.written.insert(
                location,
                Written {
                    bits,
                    is_float,
                    initial: None,
                },
            );
        }
    }
}

/// An element's name across programs. A system value has one name, however the source and the
/// target spell it.
pub(super) fn semantic_of(element: &Element) -> Name {
    match element.system_value {
        SystemValue::None => element.semantic.to_ascii_uppercase().into(),
        SystemValue::LegacyPosition => "SV_POSITION".into(),
        system_value => format!("SV_{system_value:?}").to_ascii_uppercase().into(),
    }
}
