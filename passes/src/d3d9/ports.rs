//! Copies into temporaries the constants and inputs that an instruction cannot read where they are.
//!
//! An instruction reads at most one `c` register, which also holds its literals, and one input register. An operand
//! is one register, and some instructions take no swizzle or only some register files. One copy serves the readers
//! that follow it closely, and takes on other lanes of its register.

use hlslc_common::abilities::{Abilities, Can, USAGES, usage_of};
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::{Precision, SystemValue};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Function, InstId, Op, OperandGroup, Program, Stage, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::operands::{add_like, fixed_component, takes_no_swizzle};
use crate::machine::block_ids;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "limit-read-ports",
    "Copies the constants and inputs that an instruction cannot read in place.",
    run,
)
.stages(Stage::Legal, Stage::Legal)
.required();

/// For how many instructions after its last reader a copy keeps its register, in the hope of another.
const PATIENCE: usize = 24;

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else {
        return Ok(false);
    };
    let function = std::mem::take(&mut program.functions[entry]);
    let (abilities, before) = (Abilities::of(program.profile), function.insts.len());
    let mut copier = Copier {
        program,
        function,
        abilities,
        insts: Vec::new(),
        copies: Vec::new(),
        clashes: FxHashMap::default(),
    };
    for block in block_ids(&copier.function) {
        let insts = std::mem::take(&mut copier.function[block].insts);
        copier.insts.reserve(insts.len() + insts.len() / 4);
        let clashing: Vec<bool> = insts
            .iter()
            .map(|&id| copier.count_clashes(id, 1))
            .collect();
        for (id, clashes) in insts.into_iter().zip(clashing) {
            let now = copier.insts.len();
            copier
                .copies
                .retain(|copy| copy.last_read + PATIENCE >= now);
            if clashes {
                copier.count_clashes(id, -1);
            }
            copier.gather(id);
            if clashes {
                copier.limit(id);
            }
            copier.insts.push(id);
        }
        copier.copies.clear();
        copier.function[block].insts = std::mem::take(&mut copier.insts);
    }
    let function = copier.function;
    let changed = function.insts.len() > before;
    program.functions[entry] = function;
    Ok(changed)
}

type Lanes = SmallVec<[Value; 4]>;

/// A register file that has one port.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Port {
    Constant,
    Input,
}

/// An operand that is read through a port.
#[derive(Clone)]
struct Read {
    group: OperandGroup,
    lanes: Lanes,
}

/// The same for equal constants, and for two reads of one lane of one place.
type Key = (Op, usize, Value);

struct Copy {
    inst: InstId,
    last_read: usize,
    /// It was made for one operand, whose lanes must stay as they are.
    is_closed: bool,
}

struct Copier<'a> {
    program: &'a Program,
    function: Function,
    abilities: Abilities,
    /// The current block so far.
    insts: Vec<InstId>,
    copies: Vec<Copy>,
    /// How many of the block's later instructions read this and too much else.
    clashes: FxHashMap<Key, i32>,
}

impl Copier<'_> {
    fn key(&self, value: Value) -> Key {
        (
            self.function.op(value),
            value.lane(),
            self.function
                .args(value.inst())
                .first()
                .copied()
                .unwrap_or_default(),
        )
    }

    /// Whether two values have one key.
    fn is_same(&self, a: Value, b: Value) -> bool {
        a.lane() == b.lane()
            && (a.inst() == b.inst()
                || (self.function.op(a) == self.function.op(b) && self.key(a).2 == self.key(b).2))
    }

    fn is_literal(&self, value: Value) -> bool {
        self.function.constant(value).is_some()
    }

    fn port(&self, value: Value) -> Option<Port> {
        match value.is_some().then(|| self.function.op(value))? {
            Op::Const(_) | Op::Uniform { .. } | Op::Table { .. } => Some(Port::Constant),
            Op::Input(_) => Some(Port::Input),
            _ => None,
        }
    }

    /// Whether two values can be lanes of one operand.
    fn is_one_place(&self, a: Value, b: Value) -> bool {
        (self.is_literal(a) && self.is_literal(b)) || self.function.are_in_one_row(a, b)
    }

    fn is_one_register(&self, a: Value, b: Value) -> bool {
        let register = |value| match self.function.op(value) {
            Op::Input(element) if self.program.profile.is_level9() => {
                self.program.elements[element].register
            }
            _ => None,
        };
        self.is_one_place(a, b) || (register(a).is_some() && register(a) == register(b))
    }

    /// Copies the lanes of operands that are not one register, or not one that the instruction takes.
    fn gather(&mut self, id: InstId) {
        let op = self.function[id].op;
        let is_exact = takes_no_swizzle(self.program, &self.abilities, op);
        if op.is_lanewise() || op.is_machine_operand() || (matches!(op, Op::Output(_)) && !is_exact)
        {
            return;
        }
        for group in self.function.operand_groups(id) {
            let values = group.values(self.function.args(id));
            if values.iter().all(|&value| self.port(value).is_none())
                || self.is_readable(op, values, is_exact)
            {
                continue;
            }
            let fixed: SmallVec<[usize; 4]> = (0..4)
                .filter(|&lane| self.port(values[lane]).is_some())
                .collect();
            let sources: Lanes = fixed.iter().map(|&lane| values[lane].plain()).collect();
            let is_equal = |copy: &Copy| {
                let keys = self
                    .function
                    .args(copy.inst)
                    .iter()
                    .map(|&value| self.key(value));
                copy.is_closed && keys.eq(sources.iter().map(|&value| self.key(value)))
            };
            // A literal that shares a register with computed lanes is not worth tying the next reader's lanes to it.
            let is_whole = values.iter().filter(|value| value.is_some()).count() == fixed.len();
            let has_same_lanes = |copy: &Copy| is_whole || self.is_read_beside(copy.inst, values);
            let known = self
                .copies
                .iter()
                .rposition(|copy| is_equal(copy) && has_same_lanes(copy));
            let found = known.unwrap_or_else(|| self.add_copy(id, &sources, true));
            self.copies[found].last_read = self.insts.len();
            let positions: SmallVec<[usize; 4]> = group.positions().collect();
            for (copy, lane) in self.copies[found].inst.lanes().into_iter().zip(fixed) {
                self.function.args_mut(id)[positions[lane]] = copy.modified_like(values[lane]);
            }
        }
    }

    /// Whether a recent instruction reads `copy` together with the computed lanes of `values`.
    fn is_read_beside(&self, copy: InstId, values: [Value; 4]) -> bool {
        let mut recent = self
            .insts
            .iter()
            .rev()
            .take(PATIENCE)
            .map(|&id| self.function.args(id));
        let computed = || {
            values
                .iter()
                .filter(|&&value| value.is_some() && self.port(value).is_none())
        };
        recent.any(|args| {
            args.contains(&copy.lane(0)) && computed().all(|value| args.contains(value))
        })
    }

    fn is_readable(&self, op: Op, values: [Value; 4], is_exact: bool) -> bool {
        let present = || values.into_iter().filter(|value| value.is_some());
        let Some(first) = present()
            .next()
            .filter(|&first| present().all(|it| self.is_one_place(first, it)))
        else {
            return false;
        };
        let is_sampled = matches!(op, Op::Texture(_) | Op::Legacy(LegacyOp::Kill));
        if !is_sampled && !is_exact && self.abilities.can(Can::SWIZZLE) {
            return true;
        }
        let is_coordinate = || match self.function.op(first) {
            Op::Input(element) => {
                let element = &self.program.elements[element];
                let is_colour = || {
                    usage_of(&element.semantic).map(|usage| USAGES[usage]) == Some("color")
                        && !self.program.profile.is_level9()
                };
                element.system_value == SystemValue::None
                    && (self.program.profile.major == 3 || !is_colour())
            }
            _ => matches!(op, Op::Texture(_)) && !is_exact,
        };
        let components = values.map(|it| {
            it.is_some()
                .then(|| fixed_component(self.program, &self.function, it))
                .flatten()
        });
        let is_in_order = (0..)
            .zip(components)
            .all(|(place, it)| it.is_none_or(|component| component == place));
        (!is_sampled || is_coordinate())
            && if is_exact {
                is_in_order
            } else {
                self.abilities.swizzle(components).is_some()
            }
    }

    fn add_copy(&mut self, user: InstId, sources: &[Value], is_closed: bool) -> usize {
        let inst = add_like(
            &mut self.function,
            user,
            Op::Alu(Alu::Mov),
            sources.len(),
            sources,
        );
        self.function[inst].precision = Precision::Full;
        self.insts.push(inst);
        self.copies.push(Copy {
            inst,
            last_read: self.insts.len(),
            is_closed,
        });
        self.copies.len() - 1
    }

    /// The ports that more than one operand of `id` may read.
    fn shared_ports(&self, id: InstId) -> impl Iterator<Item = Port> + use<> {
        let (inst, args) = (&self.function[id], self.function.args(id));
        // An operand's port is that of its first lane.
        let step = match inst.op {
            Op::Output(_) | Op::Alu(Alu::Mov) => usize::MAX,
            Op::Legacy(op) if op.counts() => usize::MAX,
            Op::Alu(_) => inst.lanes(),
            Op::Dot => args.len() / 2,
            _ => 1,
        };
        let mut readers = [0; 2];
        for port in args.iter().step_by(step).filter_map(|&arg| self.port(arg)) {
            readers[port as usize] += 1;
        }
        [Port::Constant, Port::Input]
            .into_iter()
            .filter(move |&port| readers[port as usize] > 1)
    }

    fn reads(&self, id: InstId, port: Port) -> SmallVec<[Read; 3]> {
        let args = self.function.args(id);
        let read = |group: OperandGroup| {
            let lanes: Lanes = group
                .values(args)
                .into_iter()
                .filter(|value| value.is_some())
                .collect();
            lanes
                .first()
                .is_some_and(|&first| self.port(first) == Some(port))
                .then_some(Read { group, lanes })
        };
        self.function
            .operand_groups(id)
            .into_iter()
            .filter_map(read)
            .collect()
    }

    /// Whether one port serves all of `reads`.
    fn fit(&self, id: InstId, reads: &[Read]) -> bool {
        let [first, _, ..] = reads else { return true };
        let first = first.lanes[0];
        let most = if self.port(first) == Some(Port::Input)
            || self.abilities.can(Can::READ_CONSTANT_THRICE)
        {
            3
        } else {
            2
        };

        let is_mixed = self.port(first) == Some(Port::Constant)
            && reads
                .iter()
                .any(|it| it.lanes[0].is_absolute() != first.is_absolute());
        if reads.len() > most
            || is_mixed
            || !reads
                .iter()
                .all(|read| self.is_one_register(first, read.lanes[0]))
        {
            return false;
        }
        if !self.is_literal(first) {
            return true;
        }
        let bits = |read: &Read| -> SmallVec<[u32; 4]> {
            read.lanes
                .iter()
                .filter_map(|&lane| self.function.constant(lane))
                .collect()
        };
        let mut words: SmallVec<[u32; 12]> = reads.iter().flat_map(bits).collect();
        words.sort_unstable();
        words.dedup();
        let is_exact = takes_no_swizzle(self.program, &self.abilities, self.function[id].op);
        if self.abilities.can(Can::SWIZZLE) && !is_exact {
            return words.len() <= 4;
        }
        // A vector lies as its reader's components do, with its repeats, so there is room for only one.
        let mut vectors = reads
            .iter()
            .map(bits)
            .filter(|lanes| is_exact || lanes.iter().any(|&it| it != lanes[0]));
        let vector = vectors.next().unwrap_or_default();
        vectors.next().is_none()
            && vector.len() + words.iter().filter(|word| !vector.contains(word)).count() <= 4
    }

    /// Returns whether `id` has any.
    fn count_clashes(&mut self, id: InstId, change: i32) -> bool {
        let mut clashes = false;
        for port in self.shared_ports(id) {
            let reads = self.reads(id, port);
            if !self.fit(id, &reads) {
                clashes = true;
                for read in reads {
                    *self.clashes.entry(self.key(read.lanes[0])).or_default() += change;
                }
            }
        }
        clashes
    }

    /// The latest copy that holds all of `lanes`, or else the open one with room for the fewest that it lacks, and those.
    fn find_copy(&self, lanes: &[Value]) -> Option<(usize, Lanes)> {
        let mut best: Option<(usize, Lanes)> = None;
        for (position, copy) in self.copies.iter().enumerate().rev() {
            let held = self.function.args(copy.inst);
            let can_grow =
                !copy.is_closed && held.len() < 4 && self.is_one_place(held[0], lanes[0]);
            if !can_grow && !held.iter().any(|&other| self.is_same(other, lanes[0])) {
                continue;
            }
            let lacking = self.lacking(held, lanes);
            if lacking.is_empty() {
                return Some((position, lacking));
            }
            if can_grow
                && held.len() + lacking.len() <= 4
                && best
                    .as_ref()
                    .is_none_or(|best| lacking.len() < best.1.len())
            {
                best = Some((position, lacking));
            }
        }
        best
    }

    fn lacking(&self, held: &[Value], lanes: &[Value]) -> Lanes {
        let mut lacking = Lanes::new();
        for &lane in lanes {
            let is_same = |&other: &Value| self.is_same(other, lane);
            if !held.iter().any(is_same) && !lacking.iter().any(is_same) {
                lacking.push(lane.plain());
            }
        }
        lacking
    }

    fn limit(&mut self, id: InstId) {
        for port in self.shared_ports(id) {
            let reads = self.reads(id, port);
            if self.fit(id, &reads) {
                continue;
            }
            let chosen = |set: u8, wanted: bool| {
                reads
                    .iter()
                    .enumerate()
                    .filter(move |(at, _)| (set >> at & 1 != 0) == wanted)
                    .map(|(_, read)| read)
            };
            let cost = |&set: &u8| {
                let lanes: SmallVec<[Value; 12]> = chosen(set, true)
                    .flat_map(|read| read.lanes.clone())
                    .collect();
                let is_one_copy = lanes.iter().all(|&lane| self.is_one_place(lanes[0], lane));
                let new = chosen(set, true)
                    .filter(|read| self.find_copy(&read.lanes).is_none())
                    .count();
                let width = self.lacking(&[], &lanes).len();
                let later = chosen(set, true)
                    .filter_map(|read| self.clashes.get(&self.key(read.lanes[0])))
                    .min();
                (
                    if is_one_copy && width <= 4 {
                        new.min(1)
                    } else {
                        new
                    },
                    -later.unwrap_or(&0),
                    width,
                )
            };
            let is_enough = |&set: &u8| {
                self.fit(
                    id,
                    &chosen(set, false).cloned().collect::<SmallVec<[_; 3]>>(),
                )
            };
            let best = (1..1 << reads.len())
                .filter(is_enough)
                .min_by_key(cost)
                .unwrap_or(u8::MAX);
            for read in chosen(best, true) {
                self.copy(id, read);
            }
        }
    }

    fn copy(&mut self, id: InstId, read: &Read) {
        let is_uniform = read
            .lanes
            .iter()
            .all(|&lane| self.is_same(lane, read.lanes[0]));
        // Without swizzles, a vector that repeats a lane needs it twice.
        let is_spelt_out = !self.abilities.can(Can::SWIZZLE)
            && !is_uniform
            && self.lacking(&[], &read.lanes).len() < read.lanes.len();
        let found = match self.find_copy(&read.lanes) {
            _ if is_spelt_out => self.add_copy(
                id,
                &read
                    .lanes
                    .iter()
                    .map(|lane| lane.plain())
                    .collect::<Lanes>(),
                true,
            ),
            Some((found, lacking)) => {
                let inst = self.copies[found].inst;
                let sources: Lanes = self
                    .function
                    .args(inst)
                    .iter()
                    .copied()
                    .chain(lacking)
                    .collect();
                self.function.rewrite(inst, Op::Alu(Alu::Mov), &sources);
                self.function[inst].set_lanes(sources.len());
                found
            }
            None => self.add_copy(id, &self.lacking(&[], &read.lanes), false),
        };
        self.copies[found].last_read = self.insts.len();
        let inst = self.copies[found].inst;
        for (lane, position) in read.group.positions().enumerate() {
            let value = self.function.args(id)[position];
            if value.is_some() {
                let held = self
                    .function
                    .args(inst)
                    .iter()
                    .position(|&other| self.is_same(other, value));
                self.function.args_mut(id)[position] = inst
                    .lane(held.filter(|_| !is_spelt_out).unwrap_or(lane))
                    .modified_like(value);
            }
        }
    }
}
