//! Decides which lanes share a bank, and in which components.
//!
//! Instructions that are not lanewise choose first, since an operand that does not suit them must be copied. Then
//! lanewise ones choose from last to first, so that each result is computed where its readers want it.

use hlslc_common::abilities::{Abilities, Can, SWIZZLES};
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, InstId, Op, OperandGroup, Program, Terminator, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::pins::{PERMUTATIONS, VirtualRegisters};
use crate::d3d9::flow::exhausted_exit;
use crate::d3d9::operands::{add_like, fixed_component, kept_apart, takes_no_swizzle};
use crate::machine::registers::{ComponentMap, LiveRange, Sharing, VirtualId, tick};
use crate::machine::{block_ids, insert_before};

type Components = [Option<u8>; 4];
/// The lanes of an operand, and whether it takes no swizzle.
type Operand = ([Value; 4], bool);

/// An operand of a vector instruction.
#[derive(Clone, Copy)]
struct Demand {
    user: InstId,
    block: BlockId,
    group: OperandGroup,
    now: u32,
}

/// Who chooses the components of a wide result, where a profile lacks swizzles.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Precedence {
    /// Its readers, so that they need no copy.
    Readers,
    /// Its operands if they cannot move, so that it stays one instruction.
    Operands,
}

/// The fewest lanes of a wide result.
const WIDE: usize = 3;

pub(super) fn arrange(
    program: &Program,
    abilities: &Abilities,
    function: &mut Function,
    banks: &mut VirtualRegisters,
    precedence: Precedence,
) {
    let is_free = abilities.can(Can::SWIZZLE);
    let (mut rigid, mut lanewise, mut now) = (Vec::new(), Vec::new(), 0);
    for (block, contents) in function.blocks.iter() {
        for &user in &contents.insts {
            let op = function[user].op;
            let is_exact = takes_no_swizzle(program, abilities, op);
            let splits = op.is_lanewise() || (matches!(op, Op::Output(_)) && !is_exact);
            if !op.is_machine_operand() && (!op.is_lanewise() || function[user].lanes() > 1) {
                let is_held = |group: &OperandGroup| {
                    (splits && !is_free)
                        || group
                            .positions()
                            .any(|at| banks.containing(function.args(user)[at]).is_some())
                };
                let groups = function.operand_groups(user).into_iter().filter(is_held);
                if splits { &mut lanewise } else { &mut rigid }.extend(groups.map(|group| {
                    Demand {
                        user,
                        block,
                        group,
                        now,
                    }
                }));
            }
            now += tick::STEP;
        }
        now += tick::STEP;
    }
    let hints = if is_free {
        Vec::new()
    } else {
        hints(program, function, banks)
    };
    let mut arranger = Arranger {
        program,
        abilities,
        function,
        banks,
        hints,
        copies: Vec::new(),
        latest: FxHashMap::default(),
    };
    if arranger.function.blocks.len() > 1 {
        arranger.join_loop_exits();
        // Sharing columns only comes after the parameters have had their pick of them.
        rigid.iter().chain(&lanewise).for_each(|demand| {
            arranger
                .banks
                .coalesce_operand(arranger.values(demand), Sharing::Never)
        });
        arranger.banks.coalesce_params(arranger.function);
    }
    if precedence == Precedence::Operands {
        lanewise
            .iter()
            .for_each(|demand| arranger.follow_fixed_operand(demand));
    }
    rigid.iter().for_each(|demand| arranger.satisfy(demand));
    for demands in lanewise.chunk_by(|a, b| a.user == b.user).rev() {
        arranger.suit(demands);
    }
    insert_before(arranger.function, arranger.copies);
}

/// By value: the component in which it can be computed with no swizzle, if its operands have a say.
fn hints(program: &Program, function: &Function, banks: &VirtualRegisters) -> Vec<Option<u8>> {
    let mut hints = vec![None; function.value_count()];
    for id in function
        .placed()
        .filter(|&id| function[id].op.is_lanewise() && function[id].lanes() > 1)
    {
        let lanes = function[id].lanes();
        let hint = |&it: &Value| {
            fixed_component(program, function, it)
                .or(banks.pinned(it))
                .or(hints[it.index()])
        };
        let operands = function.args(id).chunks(lanes);
        let mut known = operands.filter_map(|values| {
            values
                .iter()
                .map(hint)
                .collect::<Option<SmallVec<[u8; 4]>>>()
        });
        if let Some(components) =
            known.find(|it| (1..lanes).all(|lane| !it[..lane].contains(&it[lane])))
        {
            id.lanes()
                .iter()
                .zip(components)
                .for_each(|(value, component)| hints[value.index()] = Some(component));
        }
    }
    hints
}

struct Arranger<'a> {
    program: &'a Program,
    abilities: &'a Abilities,
    function: &'a mut Function,
    banks: &'a mut VirtualRegisters,
    hints: Vec<Option<u8>>,
    /// Each user with a copy that must precede it, in order.
    copies: Vec<(InstId, InstId)>,
    /// For operands that were copied: what they became, the block, and the tick until which the copies last.
    latest: FxHashMap<Operand, ([Value; 4], BlockId, u32)>,
}

impl Arranger<'_> {
    fn values(&self, demand: &Demand) -> [Value; 4] {
        demand
            .group
            .values(self.function.args(demand.user))
            .map(Value::plain)
    }

    /// The machine leaves a counted loop by itself, so no copy can stand on that edge.
    fn join_loop_exits(&mut self) {
        for exit in
            block_ids(self.function).filter_map(|header| exhausted_exit(self.function, header))
        {
            let Terminator::Jump { target, args, .. } = &self.function[exit].terminator else {
                continue;
            };
            for (param, &arg) in self.function[*target].params.iter().zip(args) {
                self.banks.coalesce(
                    param.lane(0),
                    arg,
                    &[(param.lane(0), arg)],
                    Sharing::OverTime,
                );
            }
        }
    }

    /// Where `value` is, or would best be, and how much that counts.
    fn hint(&self, value: Value) -> Option<(u8, u32)> {
        let fixed = value
            .is_some()
            .then(|| fixed_component(self.program, self.function, value))?;
        let wish = || Some((self.hints.get(value.index()).copied()??, 1));
        fixed
            .or(self.banks.pinned(value))
            .map(|component| (component, 4))
            .or_else(wish)
    }

    /// The components from which the best swizzle reads `values` at `places`, and what that costs.
    fn best_swizzle(&self, values: [Value; 4], places: Components) -> (Components, u32) {
        let hints = values.map(|value| self.hint(value));
        let mut best = (Components::default(), u32::MAX);
        for swizzle in &SWIZZLES {
            let wanted: Components = std::array::from_fn(|lane| {
                places[lane]
                    .filter(|_| values[lane].is_some())
                    .map(|it| swizzle[usize::from(it)])
            });
            let cost = (0..4)
                .filter_map(|lane| hints[lane].filter(|it| Some(it.0) != wanted[lane]))
                .map(|it| it.1)
                .sum();
            if cost < best.1 {
                best = (wanted, cost);
            }
            if cost == 0 {
                break;
            }
        }
        best
    }

    /// Chooses the components of a lanewise instruction's results, then those of its operands.
    fn suit(&mut self, demands: &[Demand]) {
        let (user, is_free) = (demands[0].user, self.abilities.can(Can::SWIZZLE));
        let places = (!is_free && demands.iter().any(|it| is_vector(self.values(it))))
            .then(|| self.pin_results(user));
        for demand in demands {
            let values = self.values(demand);
            if let Some(places) = places.filter(|_| is_vector(values)) {
                for (value, component) in
                    values.into_iter().zip(self.best_swizzle(values, places).0)
                {
                    if let Some(component) = component {
                        self.banks.pin(value, component);
                    }
                }
            }
            self.banks.coalesce_operand(values, Sharing::OverTime);
        }
    }

    fn follow_fixed_operand(&mut self, demand: &Demand) {
        let values = self.values(demand);
        let is_fixed = |&value: &Value| {
            value.is_none()
                || fixed_component(self.program, self.function, value)
                    .or(self.banks.pinned(value))
                    .is_some()
        };
        if self.function[demand.user].lanes() >= WIDE
            && is_vector(values)
            && values.iter().all(is_fixed)
        {
            self.pin_results(demand.user);
        }
    }

    fn pin_results(&mut self, id: InstId) -> Components {
        let (results, args) = (id.lanes(), self.function.args(id));
        let groups = self.function.operand_groups(id);
        let vectors: SmallVec<[_; 3]> = groups
            .iter()
            .map(|it| it.values(args).map(Value::plain))
            .filter(|&it| is_vector(it))
            .collect();
        let is_open = |order: &ComponentMap| {
            results.iter().zip(order).all(|(&value, &to)| {
                match (self.banks.location(value), self.banks.pinned(value)) {
                    (_, Some(component)) => component == to,
                    (seat, None) => seat.is_none_or(|at| !self.banks.is_pinned(at.register, to)),
                }
            })
        };
        let cost = |order: &ComponentMap| {
            let strays = results
                .iter()
                .zip(order)
                .filter(|&(&it, &to)| self.hint(it).is_some_and(|hint| hint.0 != to));
            (
                vectors
                    .iter()
                    .map(|&values| self.best_swizzle(values, order.map(Some)).1)
                    .sum::<u32>(),
                strays.count(),
            )
        };
        // Orders that differ only in lanes that the instruction lacks cost the same.
        let is_first = |order: &ComponentMap| order[self.function[id].lanes()..].is_sorted();
        if let Some(order) = PERMUTATIONS
            .iter()
            .copied()
            .filter(is_first)
            .filter(is_open)
            .min_by_key(cost)
        {
            results
                .into_iter()
                .zip(order)
                .for_each(|(value, component)| _ = self.banks.pin(value, component));
        }
        results.map(|value| {
            let column = self.banks.location(value)?.component;
            self.banks.pin(value, column);
            Some(column)
        })
    }

    /// Brings the lanes of an operand into one bank, where its user can read them.
    fn satisfy(&mut self, demand: &Demand) {
        let (values, op) = (self.values(demand), self.function[demand.user].op);
        let is_exact = takes_no_swizzle(self.program, self.abilities, op);
        let in_order: Components =
            std::array::from_fn(|lane| values[lane].is_some().then_some(lane as u8));
        let wanted = match (
            is_exact,
            self.abilities.can(Can::SWIZZLE) || !is_vector(values),
        ) {
            (true, _) => in_order,
            (false, true) => [None; 4],
            (false, false) => self.best_swizzle(values, in_order).0,
        };
        let moment = LiveRange {
            start: demand.now + tick::COPY,
            end: demand.now + tick::READ,
        };
        let placed = self
            .reuse(demand, (values, is_exact), moment)
            .unwrap_or_else(|| {
                let mut seated = values;
                for (value, component) in seated.iter_mut().zip(wanted) {
                    if component.is_some_and(|component| !self.banks.pin(*value, component)) {
                        *value = Value::NONE;
                    }
                }
                self.banks.coalesce_operand(seated, Sharing::OverTime);
                self.copy_strays(demand, seated, wanted, moment)
            });
        if placed == values {
            return;
        }
        self.latest
            .insert((values, is_exact), (placed, demand.block, moment.end));
        for (position, value) in demand
            .group
            .positions()
            .zip(placed)
            .filter(|(_, value)| value.is_some())
        {
            let arg = &mut self.function.args_mut(demand.user)[position];
            *arg = value.modified_like(*arg);
        }
        if !kept_apart(op).is_empty() {
            demand
                .user
                .lanes()
                .into_iter()
                .for_each(|result| self.banks.keep_apart(result, placed[0]));
        }
    }

    /// The copies that an earlier reader of the same operand made, if they can last until `moment`.
    fn reuse(&mut self, demand: &Demand, key: Operand, moment: LiveRange) -> Option<[Value; 4]> {
        let &(placed, block, since) = self.latest.get(&key)?;
        let wait = LiveRange {
            start: since,
            end: moment.end,
        };
        let copies = || {
            (0..4).filter(|&lane| {
                placed[lane] != key.0[lane] && !placed[..lane].contains(&placed[lane])
            })
        };
        let lasts = |lane: usize| {
            self.banks.location(placed[lane]).is_some_and(|it| {
                self.banks[it.register]
                    .occupancy
                    .is_free(it.component, wait)
            })
        };
        if block != demand.block || !self.may_read(demand.user, self.banks.containing(placed[0])?) {
            return None;
        }
        if since < moment.end {
            copies().all(lasts).then_some(())?;
            copies().for_each(|lane| self.banks.extend(placed[lane], wait));
        }
        Some(placed)
    }

    fn may_read(&self, user: InstId, bank: VirtualId) -> bool {
        kept_apart(self.function[user].op).is_empty()
            || user
                .lanes()
                .iter()
                .all(|&it| self.banks.containing(it) != Some(bank))
    }

    /// Copies into the bank that holds the most of the `seated` lanes, or into a new one, all that are not there.
    fn copy_strays(
        &mut self,
        demand: &Demand,
        seated: [Value; 4],
        wanted: Components,
        moment: LiveRange,
    ) -> [Value; 4] {
        let values = self.values(demand);
        let first = self
            .banks
            .containing(seated[0])
            .filter(|&host| self.may_read(demand.user, host));
        let is_there =
            |lane: usize| values[lane].is_none() || self.banks.containing(seated[lane]) == first;
        if first.is_some() && (0..4).all(is_there) {
            return values;
        }
        let is_twin =
            |lane: usize| wanted[lane].is_none() && values[..lane].contains(&values[lane]);
        let strays = |banks: &VirtualRegisters, host: VirtualId| -> SmallVec<[usize; 4]> {
            (0..4)
                .filter(|&lane| {
                    values[lane].is_some()
                        && !is_twin(lane)
                        && banks.containing(seated[lane]) != Some(host)
                })
                .collect()
        };
        // For each stray, a column that is free now and is, or can become, its component.
        let columns = |banks: &VirtualRegisters, host: VirtualId| {
            let strays = strays(banks, host);
            let suits = |lane: usize, column: u8| {
                let is_movable = |to: u8| {
                    to == column || !(banks.is_pinned(host, column) || banks.is_pinned(host, to))
                };
                banks[host].occupancy.is_free(column, moment) && wanted[lane].is_none_or(is_movable)
            };
            PERMUTATIONS
                .iter()
                .copied()
                .find(|order| strays.iter().all(|&lane| suits(lane, order[lane])))
                .map(|order| (host, strays, order))
        };
        let hosts = seated
            .iter()
            .filter_map(|&value| self.banks.containing(value))
            .filter(|&it| self.may_read(demand.user, it));
        let best = hosts
            .filter_map(|host| columns(self.banks, host))
            .min_by_key(|plan| plan.1.len());
        let (host, strays, order) = best.unwrap_or_else(|| {
            let host = self.banks.add_empty();
            (host, strays(self.banks, host), [0, 1, 2, 3])
        });
        if strays.is_empty() {
            return values;
        }
        let sources: SmallVec<[Value; 4]> = strays.iter().map(|&lane| values[lane]).collect();
        let copy = add_like(
            self.function,
            demand.user,
            Op::Alu(Alu::Mov),
            sources.len(),
            &sources,
        );
        self.function[copy].precision = Default::default();
        self.copies.push((demand.user, copy));
        let mut placed = values;
        for (&lane, result) in strays.iter().zip(copy.lanes()) {
            self.banks.insert(result, host, order[lane], &[moment]);
            placed[lane] = result;
        }
        for lane in 0..4 {
            if let Some(component) = wanted[lane] {
                self.banks.pin(placed[lane], component);
            } else if let Some(twin) = values[..lane]
                .iter()
                .position(|&other| other == values[lane])
            {
                placed[lane] = placed[twin];
            }
        }
        placed
    }
}

/// Whether an operand has different lanes, and so needs more than a replicating swizzle.
fn is_vector(values: [Value; 4]) -> bool {
    values
        .iter()
        .any(|&value| value.is_some() && value != values[0])
}
