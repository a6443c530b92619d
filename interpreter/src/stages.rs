//! One unit of work of each kind of shader, and the scheduling of its threads.

use std::collections::BTreeMap;

use hlslc_common::reflection::RegisterClass;
use hlslc_common::signature::{ComponentType, Element, Port, SystemValue};
use hlslc_common::{Name, ShaderKind};

use super::environment::Environment;
use super::machine::Machine;
use super::outcome::{Location, Outcome, Stopped, Written};
use super::races::{Poison, Space, Tracker};
use super::seeded::mix_all;
use super::thread::{Identity, Thread};
use hlslc_vsir::{Effect, ElementId, FunctionId, MessageId, Op, Program, Traits};

/// Direct3D's limit on a thread group, which is also more than that on instances, control points and vertices.
const MAX_INVOCATIONS: u32 = 1024;
const MAX_TEMPS: u32 = 1 << 16;

/// Floats by register class, register and lane.
pub type Presets = BTreeMap<(RegisterClass, u32, usize), f32>;

/// How to run a program.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The most instructions that one invocation may run.
    pub step_limit: u64,
    /// Which pixel of the quad is drawn, from 0 to 3 in reading order.
    pub pixel: u32,
    /// Chooses what undefined values hold.
    pub garbage_seed: u64,
    /// If set, each inexact result is off by a few units in the last place.
    pub rounding_seed: Option<u64>,
    /// Arithmetic gives garbage in place of an infinity, a NaN, or an integer that a float is too large for.
    pub non_finite_is_undefined: bool,
    /// Direct3D 9 constants that come from a preshader, and not from the environment.
    pub presets: Presets,
    /// The races whose results are to be garbage.
    pub poison: Poison,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            step_limit: 500_000,
            pixel: 0,
            garbage_seed: 0,
            rounding_seed: None,
            non_finite_is_undefined: false,
            presets: Presets::new(),
            poison: Poison::default(),
        }
    }
}

/// Runs a program that the verifier accepts.
pub fn run(
    program: &Program,
    environment: &dyn Environment,
    settings: &Settings,
) -> Result<Outcome, Stopped> {
    let attributes = &program.attributes;
    let threads = attributes
        .thread_group
        .iter()
        .fold(1u32, |product, &side| product.saturating_mul(side.max(1)));
    let instances = attributes.instances.unwrap_or(1);
    let mut counts = program
        .patch_phases
        .iter()
        .map(|phase| phase.instances)
        .chain([threads, instances, attributes.output_vertices]);
    if counts.any(|count| count > MAX_INVOCATIONS)
        || program
            .functions
            .iter()
            .any(|(_, function)| function.temps > MAX_TEMPS)
    {
        return Err(Stopped::TooLarge);
    }
    let mut machine = Machine::new(program, environment, settings);
    match (program.profile.kind, program.entry) {
        (ShaderKind::Hull, _) => machine.patch()?,
        (_, None) => {}
        (ShaderKind::Pixel, Some(entry)) => machine.pixel(entry)?,
        (ShaderKind::Compute, Some(entry)) => {
            machine.memory.tracker = (threads > 1).then(Tracker::default);
            machine.together(entry, (0..threads).map(worker))?;
            Space::ALL
                .into_iter()
                .for_each(|space| machine.close_interval(space));
        }
        (ShaderKind::Geometry, Some(entry)) => {
            for instance in 0..instances {
                machine.alone(entry, instance)?;
                machine
                    .streams
                    .iter_mut()
                    .for_each(|(_, continues)| *continues = false);
            }
            for (stream, (count, _)) in (0..).zip(machine.streams) {
                machine
                    .outcome
                    .written
                    .insert(Location::VertexCount { stream }, Written::integer(count));
            }
        }
        (_, Some(entry)) => {
            let thread = machine.alone(entry, 0)?;
            machine.record_outputs(&thread, 0, 0);
        }
    }
    machine.record_memory();
    Ok(machine.outcome)
}

fn worker(index: u32) -> Identity {
    Identity {
        index,
        is_helper: false,
    }
}

impl Machine<'_> {
    fn alone(&mut self, function: FunctionId, index: u32) -> Result<Thread, Stopped> {
        Ok(self
            .together(function, [worker(index)].into_iter())?
            .remove(0))
    }

    /// Runs threads one after another, each up to the next point where they meet. Those furthest behind go on first.
    fn together(
        &mut self,
        entry: FunctionId,
        identities: impl Iterator<Item = Identity>,
    ) -> Result<Vec<Thread>, Stopped> {
        let mut threads: Vec<_> = identities
            .map(|identity| Thread {
                identity,
                ..Thread::default()
            })
            .collect();
        threads
            .iter_mut()
            .for_each(|thread| self.enter(thread, entry, &[]));
        loop {
            threads
                .iter_mut()
                .try_for_each(|thread| self.advance(thread))?;
            let progress: Vec<_> = threads.iter().map(Thread::progress).collect();
            let Some(first) = (0..threads.len())
                .filter(|&at| progress[at].is_some())
                .min_by_key(|&at| &progress[at])
            else {
                self.outcome.steps += threads.iter().map(|thread| thread.steps).sum::<u64>();
                return Ok(threads);
            };
            let frame = &threads[first].frames[threads[first].frames.len() - 1];
            let function = &self.program.functions[frame.function];
            let id = function[frame.block].insts[frame.next];
            let is_here = |at: usize| progress[at] == progress[first];
            if let Op::Wave(op) = function[id].op {
                let here = threads
                    .iter_mut()
                    .enumerate()
                    .filter(|&(at, _)| is_here(at));
                let mut waiting: Vec<_> = here.map(|(_, thread)| thread).collect();
                self.across_waves(op, function, id, &mut waiting);
                continue;
            }
            let quad = threads.iter_mut().enumerate().take(4);
            let quad: Vec<_> = quad
                .map(|(at, thread)| is_here(at).then(|| self.operands(thread, function, id, 0)))
                .collect();
            for (at, thread) in threads
                .iter_mut()
                .enumerate()
                .filter(|&(at, _)| is_here(at))
            {
                if let Some(Some(args)) = quad.get(at) {
                    self.note_status(thread, id, function[id].op, args);
                }
                let results = self.across_quad(&function[id], function.args(id), &quad, at);
                self.finish(thread, function, id, results.map(u64::from));
            }
            if let Op::Barrier(barrier) = function[id].op {
                self.barrier(barrier);
            }
        }
    }

    fn pixel(&mut self, entry: FunctionId) -> Result<(), Stopped> {
        let drawn = self.settings.pixel & 3;
        let mut ops = self
            .program
            .functions
            .iter()
            .flat_map(|(_, function)| function.placed().map(|id| function[id].op));
        let thread = if ops.any(|op| op.has(Traits::DERIVES) || op.effect() == Effect::Wave) {
            let quad = (0..4).map(|index| Identity {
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

    fn patch(&mut self) -> Result<(), Stopped> {
        let program = self.program;
        for point in 0..program.attributes.output_vertices {
            let thread = match program.entry {
                Some(entry) => self.alone(entry, point)?,
                None => self.passed_through(point),
            };
            self.record_outputs(&thread, 0, point);
            self.patch.extend(
                thread
                    .outputs
                    .iter()
                    .map(|(&(element, lane), &bits)| ((element, point, lane), bits)),
            );
        }
        for phase in &program.patch_phases {
            for instance in 0..phase.instances {
                let thread = self.alone(phase.function, instance)?;
                self.record_outputs(&thread, 0, 0);
                self.patch.extend(
                    thread
                        .outputs
                        .iter()
                        .map(|(&(element, lane), &bits)| ((element, 0, lane), bits)),
                );
            }
        }
        Ok(())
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
        // Compilers split a hull shader into phases in different ways, and may repeat its code in each.
        if thread.identity.is_helper
            || thread.is_discarded
            || self.program.profile.kind == ShaderKind::Hull
        {
            return;
        }
        let place = |word| Location::Message {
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
            .insert(place(None), Written::integer(text as u32));
        for (word, bits) in words {
            self.outcome.written.insert(
                place(Some(word)),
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
            let (semantic, index) = (semantic_of(element(id)), element(id).index);
            let place = match element(id).port {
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
            let is_float = Some(
                element(id).component_type == ComponentType::Float
                    || self.program.profile.is_d3d9(),
            );
            self.outcome.written.insert(
                place,
                Written {
                    bits,
                    is_float,
                    initial: None,
                },
            );
        }
    }
}

/// An element's name across programs. A system value has one name, however the source and the target spell it.
pub(super) fn semantic_of(element: &Element) -> Name {
    match element.system_value {
        SystemValue::None => element.semantic.to_ascii_uppercase().into(),
        SystemValue::LegacyPosition => "SV_POSITION".into(),
        system_value => format!("SV_{system_value:?}").to_ascii_uppercase().into(),
    }
}
