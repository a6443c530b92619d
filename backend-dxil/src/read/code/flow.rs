//! Walks a function's structure, and passes values along its edges.

use hlslc_common::Span;
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::Precision;
use hlslc_vsir::{self as vsir, Builder, Hint, InstFlags, Slot, Type};
use rustc_hash::FxHashMap;

use super::{Lanes, Reader, Sign, Unit, WRONG_TYPE};
use crate::interface::Stage;
use crate::llvm::{self, BlockId, Body, InstId, Instruction, Operation, Value};
use crate::read::scopes::{self, Declarations};
use crate::read::structure::{self, Destination, Exit, Node, Statement, Structure};
use crate::read::{Fault, Result, inline};

impl Unit<'_> {
    /// Adds a function to the program, and takes its instructions from `budget`.
    pub(in crate::read) fn read_function(
        &mut self,
        id: llvm::FunctionId,
        name: &str,
        budget: &mut usize,
    ) -> Result<vsir::FunctionId> {
        let module = &self.source.module;
        let body = inline::body_of(module, id);
        let body = body.ok_or(Fault::Invalid("an entry point has no code"))?;
        let constructors = inline::constructors(module);
        if self.entry.stage == Stage::Library && !constructors.is_empty() {
            return Err(Fault::unsupported(
                "exported functions beside static variables with computed first values",
            ));
        }
        let body = &*inline::inlined(module, body, &constructors, *budget)?;
        let exits: Vec<Exit> = body
            .blocks
            .iter()
            .map(|(id, _)| exit_of(body, id))
            .collect();
        let structure =
            tracing::info_span!("structure-cfg").in_scope(|| structure::structure(&exits))?;
        // Allocations belong to one function.
        self.storage.retain(|(root, _), _| root.is_global());
        let mut reader = Reader {
            unit: self,
            module,
            body,
            b: Builder::new(name.into(), body.insts.len() * 2),
            results: vec![Lanes::new(); body.insts.len()],
            slots: vec![None; body.insts.len()],
            phis: FxHashMap::default(),
            flags: FxHashMap::default(),
            used_lanes: used_lanes(body),
            queries: FxHashMap::default(),
            shared_payload: None,
            exported: None,
            arguments: Vec::new(),
            budget: *budget,
        };
        reader.b.argument_budget = *budget;
        reader.shared_payload = reader.find_shared_payload();
        reader.allocate_queries()?;
        if reader.unit.entry.stage == Stage::Library {
            reader.receive_parameters(id)?;
        }
        let declarations =
            scopes::declarations(body, &structure.statements, |id| reader.is_deferred(id))?;
        let mut walk = Walk {
            structure: &structure,
            declarations: declarations.into_iter(),
        };
        reader.scope(&structure.statements, &mut walk)?;
        reader.check_budget()?;
        let function = reader.b.finish(Vec::new());
        *budget = budget.saturating_sub(function.insts.len() + body.insts.len());
        Ok(self.program.functions.alloc(function))
    }
}

fn exit_of(body: &Body, block: BlockId) -> Exit {
    let last = body.blocks[block].insts.last();
    match last.map(|&id| &body.insts[id].operation) {
        Some(Operation::Jump(target)) => Exit::Jump(target.index()),
        Some(Operation::Branch(targets)) => Exit::Branch(targets.map(BlockId::index)),
        Some(Operation::Switch(targets)) if !targets.is_empty() => {
            Exit::Switch(targets.iter().map(|it| it.index()).collect())
        }
        _ => Exit::Return,
    }
}

fn used_lanes(body: &Body) -> Vec<u16> {
    let mut used = vec![0; body.insts.len()];
    for (_, inst) in body.placed() {
        let lanes = match inst.operation {
            Operation::ExtractValue(lane) => 1u16.checked_shl(lane).unwrap_or(0),
            _ => u16::MAX,
        };
        for operand in &inst.operands {
            if let Value::Inst(id) = operand {
                used[id.index()] |= lanes;
            }
        }
    }
    used
}

struct Walk<'s> {
    structure: &'s Structure,
    /// Those of the scopes that have not opened yet, in order.
    declarations: std::vec::IntoIter<Declarations>,
}

impl<'u> Reader<'u, '_> {
    pub(super) fn check_budget(&self) -> Result {
        if self.b.function().insts.len() > self.budget || self.b.is_over_budget() {
            return Err(Fault::TooLarge("it becomes too many instructions"));
        }
        Ok(())
    }

    /// Takes the components of a variable or a record from the budget.
    pub(super) fn spend(&mut self, components: u32) -> Result {
        self.budget = self.budget.saturating_sub(components as usize);
        self.check_budget()
    }

    fn scope(&mut self, statements: &[Statement], walk: &mut Walk<'_>) -> Result {
        let declarations = walk.declarations.next().unwrap_or_default();
        for id in declarations.results {
            self.slots[id.index()] = Some(self.new_slots(id)?);
        }
        for id in declarations.phis {
            let first = self.new_slots(id)?;
            self.phis.insert(id, first);
        }
        statements
            .iter()
            .try_for_each(|it| self.statement(it, walk))
    }

    fn new_slots(&mut self, id: InstId) -> Result<Slot> {
        let first = self.b.next_slot();
        for ty in self.lane_types(self.body.insts[id].ty)? {
            self.b.new_internal_slot(ty);
        }
        Ok(first)
    }

    fn statement(&mut self, statement: &Statement, walk: &mut Walk<'_>) -> Result {
        match *statement {
            Statement::Block(block) => self.block(BlockId::new(block))?,
            Statement::Edge { from, to } => self.edge(BlockId::new(from), to)?,
            Statement::If(block, [ref first, ref second]) => {
                let condition = self.typed(self.tested(block)?, Type::Bool)?;
                self.b.begin_if(condition, Hint::None);
                self.scope(first, walk)?;
                self.b.begin_else();
                self.scope(second, walk)?;
                self.b.end_if();
            }
            Statement::Switch(block, ref cases) => self.switch(block, cases, walk)?,
            Statement::Guard(destination, ref inner) => {
                let flag = self.b.get(self.flags[&destination]);
                self.b.begin_if(flag, Hint::None);
                self.scope(inner, walk)?;
                self.b.end_if();
            }
            Statement::Loop(ref inner) => {
                self.b.begin_loop(Hint::None);
                self.scope(inner, walk)?;
                self.b.end_loop();
            }
            Statement::Declare(destination) if walk.structure.flags.contains(&destination) => {
                let flag = self.b.new_internal_slot(Type::Bool);
                self.flags.insert(destination, flag);
                let no = self.b.boolean(false);
                self.b.set(flag, no);
            }
            Statement::Declare(_) => {}
            Statement::Break => self.b.break_out(),
            Statement::Continue => self.b.continue_loop(),
            Statement::Return => self.b.return_values(&[]),
        }
        Ok(())
    }

    fn last_of(&self, block: Node) -> Result<&'u Instruction> {
        let last = self.body.blocks[BlockId::new(block)].insts.last();
        Ok(&self.body.insts[*last.ok_or(Fault::Invalid("a block is empty"))?])
    }

    /// The condition or the selector that ends a block.
    fn tested(&self, block: Node) -> Result<Value> {
        self.last_of(block)?
            .operands
            .first()
            .copied()
            .ok_or(WRONG_TYPE)
    }

    fn switch(
        &mut self,
        block: Node,
        cases: &[(Node, Vec<Statement>)],
        walk: &mut Walk<'_>,
    ) -> Result {
        let selector = self.scalar(self.tested(block)?)?;
        let inst = self.last_of(block)?;
        let targets = inst.operation.successors().unwrap_or_default();
        let mut labels = FxHashMap::<Node, Vec<u32>>::default();
        let pairs = targets.iter().zip(&inst.operands).skip(1);
        let selector = if self.ty(selector) == Type::Int64 {
            // VSIR's labels are words, so it switches on the position of the one that matches.
            let mut position = self.b.int(0);
            for (own, (target, &label)) in (1..).zip(pairs) {
                labels.entry(target.index()).or_default().push(own);
                let label = self.scalar(label)?;
                let is_it = self.alu(Alu::IEq, &[selector, label])?;
                let own = self.b.int(own);
                position = self.alu(Alu::Select, &[is_it, own, position])?;
            }
            position
        } else {
            for (target, &label) in pairs {
                let label = self.literal(label)?;
                labels.entry(target.index()).or_default().push(label);
            }
            self.resize(selector, Type::Int, Sign::Unsigned)?
        };
        self.b.begin_switch(selector, Hint::None);
        for (target, statements) in cases {
            if *target == targets[0].index() {
                self.b.begin_default(&[]);
            } else {
                self.b
                    .begin_case(&labels.remove(target).unwrap_or_default());
            }
            self.scope(statements, walk)?;
        }
        self.b.end_switch();
        Ok(())
    }

    /// The results of phis are apart from the slots that are written here, so a phi that takes
    /// another of its block gets the old value.
    fn edge(&mut self, from: BlockId, to: Destination) -> Result {
        for (phi, value) in scopes::incoming(self.body, from, BlockId::new(to.block())) {
            let value = value.filter(|&it| self.type_of(it) == self.body.insts[phi].ty);
            let lanes = self.lanes(value.ok_or(Fault::Invalid("a phi lacks a value"))?)?;
            self.set_slots(self.phis[&phi], &lanes);
        }
        if let Some(&flag) = self.flags.get(&to) {
            let yes = self.b.boolean(true);
            self.b.set(flag, yes);
        }
        Ok(())
    }

    fn set_slots(&mut self, first: Slot, lanes: &[vsir::Value]) {
        for (lane, &value) in lanes.iter().enumerate() {
            self.b.set(first.offset(lane), value);
        }
    }

    fn block(&mut self, block: BlockId) -> Result {
        for &id in &self.body.blocks[block].insts {
            // An instruction's number stands for its line.
            self.b.span = Span::at(0, id.index() as u32 + 1, 1);
            let inst = &self.body.insts[id];
            if let (Operation::Return, &[value]) = (&inst.operation, &inst.operands[..]) {
                self.give_result(value)?;
            }
            if self.is_deferred(id) || inst.operation.successors().is_some() {
                continue;
            }
            let types = self.lane_types(inst.ty)?;
            self.b.flags.set(InstFlags::PRECISE, self.is_precise(inst));
            self.b.precision = match self.module[inst.ty] {
                llvm::Type::Half if !self.has_16_bit_types() => Precision::Min16Float,
                _ => Precision::Full,
            };
            let lanes = match inst.operation {
                Operation::Phi(_) => {
                    let first = self.phis[&id];
                    (0..types.len())
                        .map(|lane| self.b.get(first.offset(lane)))
                        .collect()
                }
                _ => self.instruction(id, inst, &types)?,
            };
            if !lanes.iter().map(|&lane| self.ty(lane)).eq(types) {
                return Err(Fault::Invalid("a result has the wrong type"));
            }
            if let Some(first) = self.slots[id.index()] {
                let used = lanes
                    .iter()
                    .enumerate()
                    .filter(|(lane, _)| self.used_lanes[id.index()] >> lane & 1 != 0);
                used.for_each(|(lane, &value)| self.b.set(first.offset(lane), value));
            }
            self.results[id.index()] = lanes;
            self.check_budget()?;
        }
        self.b.flags = InstFlags::empty();
        self.b.precision = Precision::Full;
        Ok(())
    }

    /// LLVM's arithmetic is precise unless it has the flags of fast math, and a call only if it is
    /// marked.
    fn is_precise(&self, inst: &Instruction) -> bool {
        match inst.operation {
            Operation::Binary { flags, .. } => flags == 0 && self.module[inst.ty].is_float(),
            Operation::Compare { predicate, flags } => flags == 0 && predicate.compares_floats(),
            _ => self.has_attachment(inst, "dx.precise"),
        }
    }

    pub(super) fn has_attachment(&self, inst: &Instruction, name: &str) -> bool {
        let kinds = &self.module.attachment_kinds;
        let is_it =
            |&(kind, _): &(u32, _)| kinds.get_index(kind as usize).is_some_and(|it| it == name);
        inst.attachments.iter().any(is_it)
    }
}
