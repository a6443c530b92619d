//! Coalescing: brings the lanes of each operand into one virtual register, and each argument of a
//! jump into the component of its parameter.
//!
//! It is greedy, and never undoes a merge. An operand is *scattered* if no one register holds all
//! its lanes. One that stays so is completed by copies into free components of one virtual
//! register. A copy is live only while the operand is read, so it gets in the way of little else.
//! Its live range grows only if a later operand in the same block reuses it.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, Inst, InstId, Op, OperandGroup, Value};
use rustc_hash::FxHashMap;

use super::constraints::VirtualRegisters;
use crate::machine::registers::{LiveRange, Sharing, VirtualId, tick};
use crate::machine::{COMPONENTS, is_defined};

type Lanes = [Value; COMPONENTS];

/// Whether virtual registers are merged. If not, copies do all the work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coalescing {
    On,
    Off,
}

/// A copy of one lane that is in no block yet, and the instruction that it must precede.
pub(super) struct OperandCopy {
    pub user: InstId,
    pub copy: InstId,
}

/// An operand whose lanes start out in different registers.
struct ScatteredOperand {
    user: InstId,
    block: BlockId,
    group: OperandGroup,
    /// The first tick of the user.
    tick: u32,
}

impl ScatteredOperand {
    fn lanes(&self, function: &Function) -> Lanes {
        self.group.values(function.args(self.user))
    }

    /// The live range of a copy that is made for this operand.
    fn copy_range(&self) -> LiveRange {
        LiveRange {
            start: self.tick + tick::COPY,
            end: self.tick + tick::READ,
        }
    }
}

/// Afterwards each operand is in one virtual register, some by way of the copies that this returns.
/// They are in the order of their users.
pub(super) fn coalesce(
    function: &mut Function,
    virtuals: &mut VirtualRegisters,
    coalescing: Coalescing,
) -> Vec<OperandCopy> {
    let operands = find_scattered_operands(function, virtuals);
    let merges = coalescing == Coalescing::On;
    if merges && function.blocks.len() > 1 {
        // Vectors are formed first, so a vector parameter meets its arguments as a whole. Their
        // lanes may not share a component yet, even if they do not interfere. An operand can do
        // with any component, but an argument needs that of its parameter, and so has first pick.
        for operand in &operands {
            virtuals.coalesce_operand(operand.lanes(function), Sharing::Never);
        }
        virtuals.coalesce_params(function);
    }
    let mut planner = CopyPlanner::default();
    for operand in &operands {
        if merges {
            virtuals.coalesce_operand(operand.lanes(function), Sharing::OverTime);
        }
        if !is_in_one_register(function, virtuals, operand.lanes(function)) {
            planner.complete(function, virtuals, operand);
        }
    }
    if merges {
        coalesce_outputs(function, virtuals);
    }
    planner.copies
}

/// The lanes of an output may be anywhere, since they are copied to it. But those that share a
/// register are one copy. That saves the least, so it comes last.
fn coalesce_outputs(function: &Function, virtuals: &mut VirtualRegisters) {
    for id in function.placed() {
        if let Op::Output(_) = function[id].op {
            let lanes = OperandGroup::run(0, COMPONENTS).values(function.args(id));
            virtuals.coalesce_operand(lanes, Sharing::OverTime);
        }
    }
}

/// In the order of the code. The ticks are counted as liveness counts them.
fn find_scattered_operands(
    function: &Function,
    virtuals: &VirtualRegisters,
) -> Vec<ScatteredOperand> {
    let mut operands = Vec::new();
    let mut tick = 0;
    for (block, contents) in function.blocks.iter() {
        for &user in &contents.insts {
            if may_read_vectors(&function[user]) {
                for group in function.operand_groups(user) {
                    if !is_in_one_register(function, virtuals, group.values(function.args(user))) {
                        operands.push(ScatteredOperand {
                            user,
                            block,
                            group,
                            tick,
                        });
                    }
                }
            }
            tick += tick::STEP;
        }
        // The terminator.
        tick += tick::STEP;
    }
    operands
}

fn may_read_vectors(inst: &Inst) -> bool {
    match inst.op {
        Op::Output(_) => false,
        op if op.is_lanewise() => inst.lanes() != 1,
        op => !op.is_machine_operand(),
    }
}

/// Whether one machine operand can read all of `lanes`: they are in one virtual register, or all
/// constants, or in one row of the inputs or of a buffer.
fn is_in_one_register(function: &Function, virtuals: &VirtualRegisters, lanes: Lanes) -> bool {
    let is_of_first = |lane: &Value| lane.is_none() || lane.inst() == lanes[0].inst();
    if lanes.iter().all(is_of_first) {
        return true;
    }
    let mut defined = lanes.into_iter().filter(|&lane| is_defined(function, lane));
    let Some(first) = defined.next() else {
        return true;
    };
    match (function.op(first), virtuals.containing(first)) {
        (Op::Const(_), _) => defined.all(|lane| function.constant(lane).is_some()),
        (_, None) => defined.all(|lane| function.are_in_one_row(first, lane)),
        (_, register) => defined.all(|lane| virtuals.containing(lane) == register),
    }
}

/// A copy that was made for an earlier operand, and might serve again.
#[derive(Clone, Copy)]
struct EarlierCopy {
    copy: Value,
    block: BlockId,
    /// Where its live range ends so far.
    live_until: u32,
}

/// How one lane of an operand gets into the chosen register.
#[derive(Clone, Copy)]
enum Route {
    /// It is there already, or is absent or undefined.
    Stay,
    /// An earlier copy is there, and can be kept live until now.
    Reuse(EarlierCopy),
    Copy,
}

/// One way to complete an operand.
struct Completion {
    register: VirtualId,
    routes: [Route; COMPONENTS],
    /// The mask of the components that new copies may take.
    free: u8,
}

impl Completion {
    fn copied_lanes(&self) -> impl Iterator<Item = usize> {
        (0..COMPONENTS).filter(|&lane| matches!(self.routes[lane], Route::Copy))
    }

    /// Takes a free component: that of the lane's own number if possible, for a plain swizzle.
    fn take_component(&mut self, lane: usize) -> u8 {
        let component = if self.free & 1 << lane != 0 {
            lane as u8
        } else {
            self.free.trailing_zeros() as u8
        };
        self.free &= !(1 << component);
        component
    }
}

#[derive(Default)]
struct CopyPlanner {
    copies: Vec<OperandCopy>,
    /// By the value that was copied.
    latest: FxHashMap<Value, EarlierCopy>,
}

impl CopyPlanner {
    /// Makes `operand` read copies in place of the lanes that are in other registers.
    fn complete(
        &mut self,
        function: &mut Function,
        virtuals: &mut VirtualRegisters,
        operand: &ScatteredOperand,
    ) {
        let lanes = operand.lanes(function);
        let range = operand.copy_range();
        let mut plan = self.best_plan(function, virtuals, operand, lanes);
        let mut copies = lanes;
        for (lane, position) in operand.group.positions().enumerate() {
            let source = lanes[lane].plain();
            let repeated = lanes[..lane].iter().position(|&other| other == lanes[lane]);
            let copy = match (plan.routes[lane], repeated) {
                (Route::Stay, _) => continue,
                (_, Some(first)) => copies[first],
                (Route::Reuse(earlier), None) => {
                    if earlier.live_until < range.end {
                        let start = earlier.live_until;
                        virtuals.extend(earlier.copy, LiveRange { start, ..range });
                    }
                    earlier.copy
                }
                (Route::Copy, None) => {
                    let copy = self.add_copy(function, source, operand.user);
                    let component = plan.take_component(lane);
                    virtuals.insert(copy, plan.register, component, &[range]);
                    copy
                }
            };
            copies[lane] = copy;
            let latest = EarlierCopy {
                copy,
                block: operand.block,
                live_until: range.end,
            };
            self.latest.insert(source, latest);
            // The source keeps its own live range, which is now longer than it needs to be. That
            // is safe.
            function.args_mut(operand.user)[position] = copy.modified_like(lanes[lane]);
        }
    }

    fn add_copy(&mut self, function: &mut Function, source: Value, user: InstId) -> Value {
        let span = function[user].span;
        let mut inst = Inst::new(Op::Alu(Alu::Mov), function.ty(source), 1, span);
        inst.precision = function[source.inst()].precision;
        let copy = function.add(inst, &[source]);
        self.copies.push(OperandCopy { user, copy });
        copy.lane(0)
    }

    /// Of the registers that hold a lane or an earlier copy of one, takes the one that needs the
    /// fewest new copies. If none has room, a new register always has.
    fn best_plan(
        &self,
        function: &Function,
        virtuals: &mut VirtualRegisters,
        operand: &ScatteredOperand,
        lanes: Lanes,
    ) -> Completion {
        let earlier = lanes
            .iter()
            .filter_map(|lane| self.latest.get(&lane.plain()));
        let holders = lanes.into_iter().chain(earlier.map(|earlier| earlier.copy));
        let best = holders
            .filter_map(|value| virtuals.containing(value))
            .filter_map(|register| self.plan(function, virtuals, operand, lanes, register))
            .min_by_key(|plan| plan.copied_lanes().count());
        best.unwrap_or_else(|| Completion {
            register: virtuals.add_empty(),
            routes: lanes.map(|lane| {
                if is_defined(function, lane) {
                    Route::Copy
                } else {
                    Route::Stay
                }
            }),
            free: (1 << COMPONENTS) - 1,
        })
    }

    /// The plan that completes `operand` in `register`, if that has enough free components.
    fn plan(
        &self,
        function: &Function,
        virtuals: &VirtualRegisters,
        operand: &ScatteredOperand,
        lanes: Lanes,
        register: VirtualId,
    ) -> Option<Completion> {
        let occupancy = &virtuals[register].occupancy;
        let range = operand.copy_range();
        let mut plan = Completion {
            register,
            routes: [Route::Stay; COMPONENTS],
            free: 0,
        };
        for component in 0..COMPONENTS as u8 {
            if occupancy.is_free(component, range) {
                plan.free |= 1 << component;
            }
        }
        for (route, lane) in plan.routes.iter_mut().zip(lanes) {
            if !is_defined(function, lane) || virtuals.containing(lane) == Some(register) {
                continue;
            }
            *route = Route::Copy;
            // An earlier copy has surely run only if it is in the same block. It still holds the
            // value if nothing has used its component since.
            if let Some(&earlier) = self.latest.get(&lane.plain())
                && earlier.block == operand.block
                && let Some(location) = virtuals.location(earlier.copy)
                && location.register == register
            {
                let start = earlier.live_until;
                let gap = LiveRange { start, ..range };
                if start == range.end || occupancy.is_free(location.component, gap) {
                    *route = Route::Reuse(earlier);
                    plan.free &= !(1 << location.component);
                }
            }
        }
        let is_first_of_its_value = |&lane: &usize| !lanes[..lane].contains(&lanes[lane]);
        let needed = plan.copied_lanes().filter(is_first_of_its_value).count();
        (needed <= plan.free.count_ones() as usize).then_some(plan)
    }
}
