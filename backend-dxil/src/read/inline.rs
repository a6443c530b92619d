//! Replaces calls by copies of the functions that they call, before the CFG is structured.
//!
//! DXC inlines all but the functions that are marked `noinline`. Those take addresses and handles,
//! which VSIR cannot pass. In a copy each parameter is its argument, so every access can be followed
//! back to its variable or resource.

use std::borrow::Cow;

use smallvec::smallvec;

use super::{Fault, Result};
use crate::llvm::{
    Block, BlockId, Body, ConstantKind, FunctionId, InstId, Instruction, Module, Operation, Value,
};

/// The global that lists the functions which give static variables their first values.
const CONSTRUCTORS: &str = "llvm.global_ctors";
/// Recursion, which DXIL forbids, ends here too.
const DEEPEST_CALL: usize = 64;

/// The functions that run before a shader of a library, in order.
pub fn constructors(module: &Module) -> Vec<FunctionId> {
    let members = |value| match value {
        Some(Value::Constant(id)) if let ConstantKind::Aggregate(all) = &module[id].kind => {
            &all[..]
        }
        _ => &[],
    };
    let list = module
        .globals
        .iter()
        .find(|(_, it)| it.name == CONSTRUCTORS);
    let rows = members(list.and_then(|(_, it)| it.initialiser)).iter();
    let functions = rows.filter_map(|&row| match members(Some(row)) {
        &[_priority, Value::Function(function), ..] => Some(function),
        _ => None,
    });
    functions.collect()
}

/// The code of a function, if the module has it.
pub fn body_of(module: &Module, function: FunctionId) -> Option<&Body> {
    let body = module.functions[function].body.as_ref();
    body.filter(|it| it.blocks.len() > 0)
}

fn callee<'a>(module: &'a Module, inst: &Instruction) -> Option<&'a Body> {
    match (&inst.operation, inst.operands.first()) {
        (Operation::Call(_), Some(&Value::Function(id))) => body_of(module, id),
        _ => None,
    }
}

/// `body`, after the functions that come `before` it, with no call of code that the module has.
/// The result has at most `budget` instructions.
pub fn inlined<'a>(
    module: &Module,
    body: &'a Body,
    before: &[FunctionId],
    budget: usize,
) -> Result<Cow<'a, Body>> {
    if before.is_empty() && body.placed().all(|(_, it)| callee(module, it).is_none()) {
        return Ok(Cow::Borrowed(body));
    }
    let mut inliner = Inliner {
        module,
        out: Body {
            parameters: body.parameters.clone(),
            ..Body::default()
        },
        budget,
    };
    let mut returns = Vec::new();
    for first in before.iter().filter_map(|&id| body_of(module, id)) {
        inliner.lead_to_next_block(&returns);
        returns = inliner.copy(first, &[], 0)?;
    }
    inliner.lead_to_next_block(&returns);
    let own: Vec<_> = (0..body.parameters.len() as u32)
        .map(Value::Argument)
        .collect();
    inliner.copy(body, &own, 0)?;
    Ok(Cow::Owned(inliner.out))
}

/// A `ret` of a copy, and the block that it ends.
type Return = (BlockId, InstId);

struct Inliner<'a> {
    module: &'a Module,
    out: Body,
    budget: usize,
}

impl Inliner<'_> {
    /// Makes `returns` jump to the block that is added next.
    fn lead_to_next_block(&mut self, returns: &[Return]) {
        let next = self.out.blocks.next_id();
        for &(_, id) in returns {
            let inst = &mut self.out.insts[id];
            inst.operation = Operation::Jump(next);
            inst.operands.clear();
        }
    }

    /// Adds a copy of `body`, whose entry is the next block.
    fn copy(&mut self, body: &Body, args: &[Value], depth: usize) -> Result<Vec<Return>> {
        if depth > DEEPEST_CALL || self.out.insts.len() + body.insts.len() > self.budget {
            return Err(Fault::TooLarge("its calls become too many instructions"));
        }
        // All is numbered first, since phis and jumps refer forwards.
        let first_inst = self.out.insts.len();
        let first_block = self.out.blocks.len();
        let new_inst = |id: InstId| InstId::new(first_inst + id.index());
        let new_block = |id: BlockId| BlockId::new(first_block + id.index());
        for (_, inst) in body.insts.iter() {
            let mut inst = inst.clone();
            for operand in &mut inst.operands {
                *operand = match *operand {
                    Value::Inst(id) => Value::Inst(new_inst(id)),
                    Value::Argument(position) => *args
                        .get(position as usize)
                        .ok_or(Fault::Invalid("a call lacks an argument"))?,
                    other => other,
                };
            }
            for target in inst.operation.successors_mut() {
                *target = new_block(*target);
            }
            self.out.insts.alloc(inst);
        }
        for _ in body.blocks.iter() {
            self.out.blocks.alloc(Block::default());
        }

        // A call splits its block, so the edges from a block start at its last part.
        let mut last_parts = Vec::new();
        let mut returns = Vec::new();
        for (id, block) in body.blocks.iter() {
            let mut part = new_block(id);
            for id in block.insts.iter().copied().map(new_inst) {
                if let Some(callee) = callee(self.module, &self.out.insts[id]) {
                    part = self.expand(id, callee, part, depth)?;
                    continue;
                }
                if self.out.insts[id].operation == Operation::Return {
                    returns.push((part, id));
                }
                self.out.blocks[part].insts.push(id);
            }
            last_parts.push(part);
        }
        for (id, inst) in body.insts.iter() {
            if let Operation::Phi(sources) = &inst.operation {
                let sources = sources.iter().map(|it| last_parts[it.index()]);
                self.out.insts[new_inst(id)].operation = Operation::Phi(sources.collect());
            }
        }
        Ok(returns)
    }

    /// Ends `block` with a jump into a copy of `callee`. Gives the block after that, where `call`
    /// has become a phi of the values that are returned.
    fn expand(
        &mut self,
        call: InstId,
        callee: &Body,
        block: BlockId,
        depth: usize,
    ) -> Result<BlockId> {
        let Instruction { ty, operands, .. } = self.out.insts[call].clone();
        let jump = Operation::Jump(self.out.blocks.next_id());
        let jump = self
            .out
            .insts
            .alloc(Instruction::new(jump, ty, smallvec![]));
        self.out.blocks[block].insts.push(jump);

        let returns = self.copy(callee, &operands[1..], depth + 1)?;
        let values = returns
            .iter()
            .flat_map(|&(_, id)| &self.out.insts[id].operands);
        let sources = returns.iter().map(|&(block, _)| block).collect();
        let phi = Instruction::new(Operation::Phi(sources), ty, values.copied().collect());
        let insts = Vec::from_iter((!phi.operands.is_empty()).then_some(call));
        self.out.insts[call] = phi;
        self.lead_to_next_block(&returns);
        Ok(self.out.blocks.alloc(Block { insts }))
    }
}
