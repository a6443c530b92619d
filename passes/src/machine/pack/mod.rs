//! Packs scalar arithmetic into vector instructions.
//!
//! Two instructions are packed only when that costs no copy: each pair of operands must be able to share a register.
//! The values that are meant to share one form a *class* of at most four lanes. Packing first follows demand, from the
//! vector operands of outputs, samples and dot products back to their sources; then it takes what else happens to fit.

mod affine;
mod classes;
mod order;
mod pad;

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, InstId, Op, Program, Stage, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use self::affine::{Affine, Term, affine};
use self::classes::Classes;
use self::order::Order;
use super::{block_ids, constant, is_temporary, substitute};
use crate::analysis::Uses;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new("pack", "Packs like operations on single lanes into vector instructions.", run)
    .stages(Stage::Legal, Stage::Legal);

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let (is_d3d9, elements) = (program.profile.is_d3d9(), &program.elements);
    let has_any_swizzle = !is_d3d9 || program.profile.kind == ShaderKind::Vertex || program.profile.major >= 3;
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        let register_of = |element| {
            elements[element]
                .register
                .filter(|_| !is_d3d9)
                .unwrap_or(1024 + hlslc_vsir::ElementId::index(element) as u32)
        };
        let mut uses = Uses::new(function);
        if pad::pad(function, &uses) {
            (uses, changed) = (Uses::new(function), true);
        }
        let mut packer = Packer::new(function, &uses, is_d3d9, register_of);
        if !has_any_swizzle {
            packer.keep_coordinates_apart(&uses);
        }
        packer.follow_demand();
        packer.follow_source();
        packer.take_chances(Sharing::Existing);
        if has_any_swizzle {
            packer.take_chances(Sharing::New);
        }
        changed |= packer.finish();
    }
    Ok(changed)
}

type Lanes = SmallVec<[Value; 4]>;

/// Whether packing may ask operands to share a register that they were not meant to share yet.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sharing {
    Existing,
    New,
}

/// Where a value would best be computed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Destination {
    Anywhere,
    /// Its only use is to be written to this output register.
    Output(u32),
    /// It is written to this output register and has other uses, so a copy will take it there.
    Copied(u32),
    /// A jump passes it to this parameter.
    Param(InstId),
}

struct Packer<'a> {
    function: &'a mut Function,
    is_d3d9: bool,
    order: Order,
    classes: Classes,
    /// By instruction.
    destinations: Vec<Destination>,
    /// The blocks that pass arguments to each block.
    senders: FxHashMap<BlockId, SmallVec<[BlockId; 2]>>,
    /// Groups of values that should share a register.
    wanted: Vec<Lanes>,
}

impl<'a> Packer<'a> {
    fn new(
        function: &'a mut Function,
        uses: &Uses,
        is_d3d9: bool,
        register_of: impl Fn(hlslc_vsir::ElementId) -> u32,
    ) -> Self {
        let mut destinations = vec![Destination::Anywhere; function.insts.len()];
        let mut senders: FxHashMap<_, SmallVec<_>> = FxHashMap::default();
        for (id, block) in function.blocks.iter() {
            for &inst in &block.insts {
                let (Op::Output(element), args) = (function[inst].op, function.args(inst)) else { continue };
                for &value in args.iter().filter(|value| value.is_some()) {
                    let is_all = uses.of(value) as usize == args.iter().filter(|&&other| other == value).count();
                    destinations[value.inst().index()] =
                        if is_all { Destination::Output } else { Destination::Copied }(register_of(element));
                }
            }
            if let Some(target) = block.end.receiver().filter(|_| !block.end.args().is_empty()) {
                senders.entry(target).or_default().push(id);
                for (arg, &param) in block.end.args().iter().zip(&function[target].params) {
                    destinations[arg.inst().index()] = Destination::Param(param);
                }
            }
        }
        let (order, classes) = (Order::new(function), Classes::new(function, uses));
        Self { function, is_d3d9, order, classes, destinations, senders, wanted: Vec::new() }
    }

    /// Without swizzles the coordinates of each texture read need a register to themselves, as an output does.
    fn keep_coordinates_apart(&mut self, uses: &Uses) {
        let function = &*self.function;
        for id in function.placed().filter(|&id| matches!(function[id].op, Op::Texture(_))) {
            for &value in
                function.args(id).iter().filter(|&&value| is_temporary(function, value) && uses.of(value) == 1)
            {
                self.destinations[value.inst().index()] = Destination::Output(u32::MAX - id.index() as u32);
            }
        }
    }

    fn follow_demand(&mut self) {
        let seeds: Vec<InstId> = self
            .function
            .placed()
            .rev()
            .filter(|&id| !self.function[id].op.is_lanewise() && self.function.args(id).len() > 1)
            .collect();
        for id in seeds {
            let is_output = matches!(self.function[id].op, Op::Output(_));
            for group in self.function.operand_groups(id).into_iter().filter(|group| group.positions().len() > 1) {
                let values = group.values(self.function.args(id));
                self.satisfy(&values, !is_output);
                self.drain();
            }
        }
        // Parameters that nothing reads as a vector may still be computed as one.
        for block in block_ids(self.function).rev() {
            let args: Vec<Value> =
                self.function[block].end.receiver().map_or(Vec::new(), |_| self.function[block].end.args().to_vec());
            for pair in args
                .windows(2)
                .filter(|pair| self.function[pair[0].inst()].span == self.function[pair[1].inst()].span)
                .collect::<Vec<_>>()
            {
                self.satisfy(pair, false);
                self.drain();
            }
        }
    }

    /// Packs what was one vector operation in the source.
    fn follow_source(&mut self) {
        let mut recent: SmallVec<[InstId; 8]> = SmallVec::new();
        for id in self.function.placed().filter(|&id| self.is_packable(id)).collect::<Vec<_>>() {
            let inst = self.function[id];
            if recent.last().is_some_and(|&last| self.function[last].span != inst.span) {
                recent.clear();
            }
            match recent.iter_mut().find(|other| self.function[**other].op == inst.op) {
                Some(other) => {
                    self.try_pack(std::mem::replace(other, id), id, Sharing::New);
                    self.drain();
                }
                None => recent.push(id),
            }
        }
    }

    fn drain(&mut self) {
        while let Some(values) = self.wanted.pop() {
            self.satisfy(&values, true);
        }
    }

    /// Packs what can be packed of `values`, and if `together`, puts the rest into one class too.
    fn satisfy(&mut self, values: &[Value], together: bool) {
        let makers: SmallVec<[InstId; 4]> =
            values.iter().filter(|&&value| is_temporary(self.function, value)).map(|value| value.inst()).collect();
        for later in 1..makers.len() {
            for earlier in 0..later {
                self.try_pack(makers[earlier], makers[later], Sharing::New);
            }
        }
        for later in (1..makers.len()).filter(|_| together) {
            (0..later).any(|earlier| self.unite(makers[earlier], makers[later]));
        }
    }

    /// Joins two classes if they fit. Parameters that come to share a register want their arguments to share one.
    fn unite(&mut self, a: InstId, b: InstId) -> bool {
        if self.classes.find(a) == self.classes.find(b) {
            return true;
        }
        let Some(params) = self.classes.unite(a, b) else { return false };
        for (later, &param) in params.iter().enumerate() {
            let block = self.order.block_of(param);
            let mates: SmallVec<[_; 4]> = params.iter().filter(|&&other| self.order.block_of(other) == block).collect();
            if mates.len() > 1 && *mates[0] == params[later] {
                for &sender in self.senders.get(&block).into_iter().flatten() {
                    let args = self.function[sender].end.args();
                    self.wanted.push(mates.iter().map(|&&mate| args[self.order.position(mate)]).collect());
                }
            }
        }
        true
    }

    fn is_packable(&self, id: InstId) -> bool {
        use Alu::*;
        let inst = &self.function[id];
        let is_scalar = self.is_d3d9 && matches!(inst.op, Op::Alu(Rcp | Rsq | Sqrt | Exp2 | Log2 | Pow | Sin | Cos));
        inst.op.is_lanewise() && inst.lanes() == 1 && !is_scalar
    }

    /// Packs each instruction with the last one before it that does the same to the same registers, or with
    /// [`Sharing::New`] to any registers.
    fn take_chances(&mut self, sharing: Sharing) {
        let mut last: FxHashMap<(Op, [u32; 3]), SmallVec<[InstId; 2]>> = FxHashMap::default();
        for block in block_ids(self.function) {
            last.clear();
            let candidates: Vec<InstId> = self
                .order
                .leaders(block)
                .filter(|&id| self.order.members(id).len() < 4 && self.is_packable(id))
                .collect();
            for id in candidates {
                if self.order.leader(id) != id {
                    continue;
                }
                let mut sources = [0; 3];
                for (position, source) in sources.iter_mut().enumerate().take(self.function.args(id).len()) {
                    *source = self.source_key(self.function.args(id)[position], sharing);
                }
                if matches!(self.function[id].op, Op::Alu(op) if op.info().commutes) && sources[0] < sources[1] {
                    sources.swap(0, 1);
                }
                let earlier = last.entry((self.function[id].op, sources)).or_default();
                if earlier.iter().rev().any(|&other| self.try_pack(other, id, sharing)) {
                    self.drain();
                } else {
                    if earlier.len() == 3 {
                        earlier.remove(0);
                    }
                    earlier.push(id);
                }
            }
        }
    }

    /// A number that operands share if they can be read as one.
    fn source_key(&mut self, value: Value, sharing: Sharing) -> u32 {
        let place = match self.function.op(value) {
            Op::Const(_) | Op::Undef => 0,
            Op::Uniform { resource, row } => 1 << 28 | (resource.index() as u32) << 16 ^ row,
            op if op.is_operand() => 2 + value.inst().index() as u32,
            _ if sharing == Sharing::New => 1,
            _ => 2 + self.classes.find(value.inst()).index() as u32,
        };
        place << 2 | u32::from(value.is_negated()) << 1 | u32::from(value.is_absolute())
    }

    fn can_share(&mut self, a: Value, b: Value, sharing: Sharing) -> bool {
        let function = &*self.function;
        match (function.op(a), function.op(b)) {
            (Op::Const(_), Op::Const(_)) => true,
            _ if a.plain().modified_like(b) != a => false,
            (first, second) if first.is_operand() || second.is_operand() => function.same_place(a, b),
            _ if sharing == Sharing::New => self.classes.fit(a.inst(), b.inst()),
            _ => self.classes.find(a.inst()) == self.classes.find(b.inst()),
        }
    }

    /// Whether packing would keep results from being computed where they are needed.
    fn would_displace(&mut self, a: InstId, b: InstId) -> bool {
        let freed = |id: InstId| match self.destinations[id.index()] {
            Destination::Copied(_) => Destination::Anywhere,
            other => other,
        };
        if let (Destination::Output(first), Destination::Copied(second))
        | (Destination::Copied(first), Destination::Output(second)) =
            (self.destinations[a.index()], self.destinations[b.index()])
        {
            return first != second;
        }
        match (freed(a), freed(b)) {
            (Destination::Param(first), Destination::Param(second)) => !self.classes.fit(first, second),
            (Destination::Param(param), Destination::Anywhere) => {
                self.classes.size(param) + self.order.members(b).len() > 4
                    && self.classes.find(a) != self.classes.find(b)
            }
            (Destination::Anywhere, Destination::Param(_)) => self.would_displace(b, a),
            (first, second) => first != second,
        }
    }

    fn try_pack(&mut self, a: InstId, b: InstId, sharing: Sharing) -> bool {
        let (a, b) = (self.order.leader(a), self.order.leader(b));
        let (first, second) = (self.function[a], self.function[b]);
        if a == b
            || (first.flags, first.precision) != (second.flags, second.precision)
            || !self.is_packable(a)
            || !self.is_packable(b)
            || self.order.members(a).len() + self.order.members(b).len() > 4
        {
            return false;
        }
        if self.order.block_of(a) != self.order.block_of(b) || !self.classes.fit(a, b) || self.would_displace(a, b) {
            return false;
        }
        let Some(leader) = self.merge_alike(a, b, sharing).or_else(|| self.merge_affine(a, b)) else { return false };
        self.unite(a, b);
        match (self.destinations[a.index()], self.destinations[b.index()]) {
            (Destination::Param(first), Destination::Param(second)) => drop(self.unite(first, second)),
            (Destination::Anywhere | Destination::Output(_), other) | (other, _) => {
                self.destinations[leader.index()] = other
            }
        }
        for position in (0..self.function.args(a).len()).rev() {
            let (from_a, from_b) = (self.function.args(a)[position], self.function.args(b)[position]);
            if is_temporary(self.function, from_a) {
                self.unite(from_a.inst(), from_b.inst());
                self.wanted.push(
                    self.order.members(leader).iter().map(|&member| self.function.args(member)[position]).collect(),
                );
            }
        }
        true
    }

    fn merge_alike(&mut self, a: InstId, b: InstId, sharing: Sharing) -> Option<InstId> {
        let swapped = (self.function[a].op == self.function[b].op).then(|| self.match_operands(a, b, sharing))??;
        let turned: SmallVec<[InstId; 4]> = if swapped { self.order.members(b).into() } else { SmallVec::new() };
        let leader = self.order.merge(self.function, a, b)?;
        turned.into_iter().for_each(|member| self.function.args_mut(member).swap(0, 1));
        Some(leader)
    }

    /// Packs float operations that differ, if all their computed operands are side by side already.
    fn merge_affine(&mut self, a: InstId, b: InstId) -> Option<InstId> {
        let mut fit = |&(turn_a, turn_b): &(bool, bool)| {
            let forms = affine(self.function, a, turn_a).zip(affine(self.function, b, turn_b));
            forms.is_some_and(|(left, right)| {
                left.into_iter().zip(right).all(|pair| match pair {
                    (Term::Value(x), Term::Value(y)) => self.can_share(x, y, Sharing::New) && self.likeness(x, y) > 0,
                    pair => matches!(pair, (Term::Constant(_), Term::Constant(_))),
                })
            })
        };
        let (turn_a, turn_b) =
            [(false, false), (true, true), (false, true), (true, false)].into_iter().find(&mut fit)?;
        let members: SmallVec<[InstId; 4]> =
            self.order.members(a).iter().chain(self.order.members(b)).copied().collect();
        let form_of =
            |&member| affine(self.function, member, if self.order.leader(member) == a { turn_a } else { turn_b });
        let forms: SmallVec<[Affine; 4]> = members.iter().map(form_of).collect::<Option<_>>()?;
        let leader = self.order.merge(self.function, a, b)?;
        let (op, taken) = affine::operation(&forms);
        for (member, form) in members.into_iter().zip(forms) {
            let args: Lanes = taken.iter().map(|&at| self.operand(form[at])).collect();
            self.function.rewrite(member, Op::Alu(op), &args);
        }
        Some(leader)
    }

    fn operand(&mut self, term: Term) -> Value {
        match term {
            Term::Value(value) => value,
            Term::Constant(float) => {
                let value = constant(self.function, Type::Float, float.to_bits());
                self.order.grow(value.inst());
                self.classes.grow();
                value
            }
        }
    }

    /// Whether the operands of `a` and `b` can be read together, and if so, whether the first two of `b` must swap.
    fn match_operands(&mut self, a: InstId, b: InstId, sharing: Sharing) -> Option<bool> {
        let (left, right) = (Lanes::from_slice(self.function.args(a)), Lanes::from_slice(self.function.args(b)));
        if !left.iter().zip(&right).skip(2).all(|(&x, &y)| self.can_share(x, y, sharing)) {
            return None;
        }
        let commutes = matches!(self.function[a].op, Op::Alu(op) if op.info().commutes);
        let mut likeness = |right: [Value; 2]| {
            let pairs = left.iter().copied().zip(right);
            let is_shared = pairs.clone().all(|(x, y)| self.can_share(x, y, sharing));
            is_shared.then(|| pairs.map(|(x, y)| self.likeness(x, y)).sum::<u32>())
        };
        let straight = likeness([right[0], right.get(1).copied().unwrap_or_default()]);
        let crossed = commutes.then(|| likeness([right[1], right[0]])).flatten();
        straight.or(crossed).map(|_| crossed > straight)
    }

    /// How naturally two operands stand side by side.
    fn likeness(&mut self, a: Value, b: Value) -> u32 {
        let is_together = self.classes.find(a.inst()) == self.classes.find(b.inst());
        2 * u32::from(is_together) + u32::from(self.function.op(a) == self.function.op(b))
    }

    /// Writes the packs into the function.
    fn finish(self) -> bool {
        let Self { function, order, .. } = self;
        let mut moved = Vec::new();
        for block in block_ids(function) {
            let leaders: Vec<InstId> = order.leaders(block).collect();
            for &leader in leaders.iter().filter(|&&leader| order.members(leader).len() > 1) {
                let mut members: SmallVec<[InstId; 4]> = order.members(leader).into();
                members.sort_unstable();
                let by_operand = (0..function.args(leader).len())
                    .flat_map(|position| members.iter().map(move |&member| (member, position)));
                let args: SmallVec<[Value; 16]> =
                    by_operand.map(|(member, position)| function.args(member)[position]).collect();
                function.rewrite(leader, function[leader].op, &args);
                function[leader].set_lanes(members.len());
                moved.resize(function.value_count(), Value::NONE);
                for (lane, member) in members.into_iter().enumerate() {
                    moved[member.lane(0).index()] = leader.lane(lane);
                }
            }
            function[block].insts = leaders;
        }
        if !moved.is_empty() {
            substitute(function, &moved);
        }
        !moved.is_empty()
    }
}
