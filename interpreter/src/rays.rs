//! Rays, and calls that leave the shader.
//!
//! There is no scene, and no other shader runs. What a shader sends out is reported, so that two
//! programs have to send the same in the same order. What comes back is made up by the environment,
//! from the number of the call alone, so that rounding in the operands cannot change it.

use hlslc_vsir::{Barrier, Function, InstId, Invocation, Op, RayOp, RayValue, RecordId, Type};

use super::machine::Machine;
use super::outcome::{Location, Written};
use super::records::written;
use super::seeded::mix_all;
use super::thread::Thread;

/// A query offers fewer candidates than this.
const CANDIDATES: u64 = 4;

/// The state of a ray query. Hits are named by the numbers of the calls that found them.
#[derive(Clone, Copy, Default)]
pub(super) struct Query {
    start: u32,
    candidates_left: u64,
    candidate: u32,
    committed: Option<u32>,
}

impl Machine<'_> {
    /// Reports an instruction and its operands, then `more`, and gives the number of the call.
    fn record_call(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        id: InstId,
        more: Vec<Written>,
    ) -> u32 {
        let op = function[id].op;
        let args = self.all_operands(thread, function, id);
        let name = mix_all(0, op.mode().unwrap_or_default().bytes());
        let mut values = vec![Written::integer(name as u32)];
        let starts_ray = matches!(
            op,
            Op::Ray(RayOp::StartQuery) | Op::Invoke(Invocation::TraceRay, _)
        );
        for (position, (&arg, bits)) in function.args(id).iter().zip(args).enumerate() {
            values.push(match function.ty(arg) {
                // The numbers of handles differ between programs. Their names do not.
                Type::Handle if starts_ray && position == 0 => {
                    let label = self.view(bits as u32).map(|view| view.label());
                    Written::integer(mix_all(0, label.unwrap_or_default().bytes()) as u32)
                }
                Type::Handle => Written::integer(0),
                ty => written(bits, ty),
            });
        }
        let number = thread.calls;
        thread.calls += 1;
        if !thread.identity.is_helper && !thread.is_discarded {
            for (word, value) in (0..).zip(values.into_iter().chain(more)) {
                let invocation = thread.identity.index;
                let location = Location::Call {
                    invocation,
                    number,
                    word,
                };
                self.outcome.written.insert(location, value);
            }
        }
        number
    }

    /// Gives whether a hit was accepted.
    pub fn invoke(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        id: InstId,
        invocation: Invocation,
        record: RecordId,
    ) -> u64 {
        if invocation == Invocation::DispatchMesh {
            self.barrier(Barrier::THREADS | Barrier::SHARED_MEMORY);
        }
        let types = self.component_types(record);
        let mut sent = Vec::new();
        // All threads of a group hand over the same payload.
        if invocation != Invocation::DispatchMesh || thread.identity.index == 0 {
            for (component, &ty) in (0..).zip(&types) {
                sent.push(written(self.component(thread, record, component, ty), ty));
            }
        }
        let number = self.record_call(thread, function, id, sent);
        let name = format!("reply to call {number}: ");
        if matches!(
            invocation,
            Invocation::TraceRay | Invocation::CallShader | Invocation::Function
        ) {
            for (component, ty) in (0..).zip(types) {
                let reply = self.given(name.as_str().into(), component, ty);
                thread.records.insert((record, component), reply);
            }
        }
        self.given(name.into(), 0, Type::Bool)
    }

    /// Gives whether a query has another candidate.
    pub fn step_ray(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        id: InstId,
        op: RayOp,
    ) -> u64 {
        let number = self.record_call(thread, function, id, Vec::new());
        let args = self.all_operands(thread, function, id);
        let Some(&handle) = args.get(usize::from(op == RayOp::StartQuery)) else {
            thread.has_ended = true;
            return 0;
        };
        let query = thread.queries.entry(handle).or_default();
        match op {
            RayOp::StartQuery => {
                *query = Query {
                    start: number,
                    candidates_left: self.given("candidates of call ".into(), number, Type::Int)
                        % CANDIDATES,
                    ..Query::default()
                };
            }
            RayOp::Proceed if query.candidates_left > 0 => {
                query.candidates_left -= 1;
                query.candidate = number;
                return u32::MAX.into();
            }
            RayOp::CommitTriangle | RayOp::CommitProcedural => {
                query.committed = Some(query.candidate)
            }
            _ => query.candidates_left = 0,
        }
        0
    }

    /// Runs an instruction that asks the pipeline or a query for `value`.
    pub fn ray_value(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        id: InstId,
        value: RayValue,
    ) -> [u64; 4] {
        let op = function[id].op;
        let handle = self.all_operands(thread, function, id).first().copied();
        let query = handle
            .and_then(|it| thread.queries.get(&it).copied())
            .unwrap_or_default();
        let call = match op {
            Op::Candidate(_) => query.candidate,
            Op::Committed(_) if value.is_of_candidate() => query.committed.unwrap_or(query.start),
            Op::Committed(_) => query.start,
            // A reported hit may have shortened the ray.
            _ if value == RayValue::Distance => thread.calls,
            _ => 0,
        };
        let name = format!("{} {} after call {call}: ", op.name(), <&str>::from(value));
        let (ty, _) = value.lanes();
        let lanes = [0, 1, 2, 3].map(|lane| self.given(name.as_str().into(), lane, ty));
        match (op, value) {
            (Op::Candidate(_), RayValue::Status) => lanes.map(|kind| kind % 2),
            (_, RayValue::Status) => lanes.map(|status| status % 3),
            _ => lanes,
        }
    }
}
