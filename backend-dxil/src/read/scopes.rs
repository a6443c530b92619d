//! Finds the values that are used outside the construct that makes them.
//!
//! In LLVM a value is visible wherever its block dominates, and in VSIR only to the end of its
//! *scope*: an arm, a case or a loop's body. So such a value travels in a slot of the builder, which
//! makes block parameters of it. The slot is declared in the innermost scope that is around the
//! definition and all uses, since it costs a parameter at each merge between that and the definition.
//! A phi is a slot too, which its edges write.

use super::structure::Statement;
use super::{Fault, Result};
use crate::llvm::{BlockId, Body, InstId, Operation, Value};

/// Scopes are numbered as they open, the function's own first.
pub type Scope = usize;

/// The most steps from a use of an address or a handle back to what it is made from.
pub const LONGEST_CHAIN: usize = 16;

/// The slots that a scope declares at its start.
#[derive(Clone, Default)]
pub struct Declarations {
    /// For results.
    pub results: Vec<InstId>,
    /// For what edges pass to phis.
    pub phis: Vec<InstId>,
}

/// The declarations of each scope. An instruction that `is_deferred` is evaluated at each of its
/// uses, so that is where its operands are used.
pub fn declarations(
    body: &Body,
    statements: &[Statement],
    is_deferred: impl Fn(InstId) -> bool,
) -> Result<Vec<Declarations>> {
    let mut tree = Tree {
        parents: vec![(0, 0)],
        of_block: vec![None; body.blocks.len()],
        edges: Vec::new(),
    };
    tree.visit(statements, 0);
    let mut uses = Uses {
        body,
        tree: &tree,
        is_deferred,
        home: vec![None; body.insts.len()],
        reach: vec![None; body.insts.len()],
        steps_left: super::MOST_INSTRUCTIONS * LONGEST_CHAIN,
    };
    let blocks = || {
        body.blocks
            .iter()
            .filter_map(|(id, block)| Some((block, tree.of_block[id.index()]?)))
    };
    for (block, scope) in blocks() {
        block
            .insts
            .iter()
            .for_each(|id| uses.home[id.index()] = Some(scope));
    }
    for (block, scope) in blocks() {
        for &id in &block.insts {
            let inst = &body.insts[id];
            if !matches!(inst.operation, Operation::Phi(_)) && !(uses.is_deferred)(id) {
                uses.add_all(&inst.operands, scope, LONGEST_CHAIN)?;
            }
        }
    }
    let mut phi_reach = uses.home.clone();
    for &(from, to, scope) in &tree.edges {
        for (phi, value) in incoming(body, from, to) {
            uses.spend(body.insts[phi].operands.len())?;
            uses.add_all(value.as_slice(), scope, LONGEST_CHAIN)?;
            let reach = &mut phi_reach[phi.index()];
            *reach = reach.map(|known| tree.common(known, scope));
        }
    }

    let mut declarations = vec![Declarations::default(); tree.parents.len()];
    for (id, inst) in body.insts.iter() {
        if let Some(reach) = uses.reach[id.index()].filter(|&it| Some(it) != uses.home[id.index()])
        {
            declarations[reach].results.push(id);
        }
        if let (Operation::Phi(_), Some(reach)) = (&inst.operation, phi_reach[id.index()]) {
            declarations[reach].phis.push(id);
        }
    }
    Ok(declarations)
}

/// Each phi of `to`, with what it takes from `from`.
pub fn incoming(
    body: &Body,
    from: BlockId,
    to: BlockId,
) -> impl Iterator<Item = (InstId, Option<Value>)> {
    body.blocks[to].insts.iter().map_while(move |&id| {
        let inst = &body.insts[id];
        let Operation::Phi(sources) = &inst.operation else {
            return None;
        };
        let position = sources.iter().position(|&source| source == from);
        Some((id, position.and_then(|it| inst.operands.get(it).copied())))
    })
}

struct Tree {
    /// By scope: its parent and its depth.
    parents: Vec<(Scope, usize)>,
    of_block: Vec<Option<Scope>>,
    edges: Vec<(BlockId, BlockId, Scope)>,
}

impl Tree {
    fn visit(&mut self, statements: &[Statement], scope: Scope) {
        for statement in statements {
            match *statement {
                Statement::Block(block) => self.of_block[block] = Some(scope),
                Statement::Edge { from, to } => {
                    self.edges
                        .push((BlockId::new(from), BlockId::new(to.block()), scope));
                }
                Statement::If(_, ref arms) => arms.iter().for_each(|arm| self.open(arm, scope)),
                Statement::Switch(_, ref cases) => {
                    cases.iter().for_each(|(_, case)| self.open(case, scope))
                }
                Statement::Guard(_, ref inner) | Statement::Loop(ref inner) => {
                    self.open(inner, scope)
                }
                Statement::Declare(_)
                | Statement::Break
                | Statement::Continue
                | Statement::Return => {}
            }
        }
    }

    fn open(&mut self, statements: &[Statement], parent: Scope) {
        self.parents.push((parent, self.parents[parent].1 + 1));
        self.visit(statements, self.parents.len() - 1);
    }

    /// The innermost scope that is around both.
    fn common(&self, mut a: Scope, mut b: Scope) -> Scope {
        while a != b {
            if self.parents[a].1 < self.parents[b].1 {
                b = self.parents[b].0;
            } else {
                a = self.parents[a].0;
            }
        }
        a
    }
}

struct Uses<'a, F> {
    body: &'a Body,
    tree: &'a Tree,
    is_deferred: F,
    /// By instruction: the scope of its block, and the innermost that is also around its uses.
    home: Vec<Option<Scope>>,
    reach: Vec<Option<Scope>>,
    steps_left: usize,
}

impl<F: Fn(InstId) -> bool> Uses<'_, F> {
    fn spend(&mut self, steps: usize) -> Result {
        let left = self.steps_left.checked_sub(steps);
        self.steps_left = left.ok_or(Fault::TooLarge("its values have too many uses"))?;
        Ok(())
    }

    fn add_all(&mut self, operands: &[Value], scope: Scope, chain: usize) -> Result {
        self.spend(operands.len())?;
        for &operand in operands {
            let Value::Inst(id) = operand else {
                continue;
            };
            if !(self.is_deferred)(id) {
                let known = self.reach[id.index()].or(self.home[id.index()]);
                self.reach[id.index()] = known.map(|known| self.tree.common(known, scope));
            } else if chain > 0 {
                self.add_all(&self.body.insts[id].operands, scope, chain - 1)?;
            }
        }
        Ok(())
    }
}
