//! The changes that a pass can make to control flow.
//!
//! Each edit works on the tree of constructs: it adds blocks at the end of the arena, and links them
//! in through terminators. `renumber` then walks that tree and puts the arena in source order again,
//! leaving out what the walk does not reach. So between two edits the function is always one that
//! the analyses take. An edit costs time in proportion to the function's size.

use hlslc_common::id_arena::Arena;
use hlslc_passes::analysis::Nesting;
use hlslc_vsir::{self as vsir, BlockId, Hint, Inst, InstId, JumpKind, Op, Terminator};
use rustc_hash::FxHashMap;

use super::{Block, Function, Place, Type, Value};

/// The blocks of a new `if`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct If {
    pub then: Block,
    pub otherwise: Block,
    pub merge: Block,
}

/// The blocks of a new loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Loop {
    /// The start of the body. Its parameters are what one iteration hands to the next.
    pub header: Block,
    pub merge: Block,
}

/// A way to leave a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Jump {
    /// To the merge block of the innermost construct, which must be an `if`.
    Merge,
    /// To the merge block of the innermost loop or switch.
    Break,
    /// To the header of the innermost loop.
    Continue,
    Return,
}

/// What an attribute in the source asks of a construct.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Attribute {
    /// The optimiser decides.
    None,
    /// `[branch]` or `[loop]`.
    Keep,
    /// `[flatten]`
    Flatten,
    /// `[unroll]`
    Unroll,
}

/// # Edits of control flow
///
/// A new construct cuts the block at its place in two. The block keeps what came before, and opens
/// the construct. What came after moves, with the block's end, to the construct's merge block.
///
/// A new loop or branch must be one that the target can run, or that later passes can unroll or
/// flatten. So make these edits before or within the pipeline `generic`, unless the target has
/// dynamic control flow.
impl Function<'_> {
    /// Adds an `if` with empty arms. [`add_parameter`](Self::add_parameter) on its merge block gives
    /// it a result.
    pub fn insert_if(&mut self, place: Place, condition: Value) -> If {
        let (head, merge) = self.split(place);
        let jump = Terminator::Jump {
            kind: JumpKind::Merge,
            target: merge,
            args: Default::default(),
        };
        let [then, otherwise] = [(); 2].map(|()| self.new_block(head, jump.clone()));
        self.flow_mut()[head].terminator = Terminator::If {
            condition: condition.0,
            then,
            otherwise,
            merge,
            hint: Hint::None,
        };
        let [then, otherwise, merge] = [then, otherwise, merge].map(|id| self.block_at(id));
        self.renumber();
        If {
            then,
            otherwise,
            merge,
        }
    }

    /// Adds a loop whose header has a parameter for each of `initial`, and only continues with them
    /// unchanged. The pass has to give it a `break`.
    pub fn insert_loop(&mut self, place: Place, initial: &[Value]) -> Loop {
        let (head, merge) = self.split(place);
        let header = self.new_block(head, Terminator::Unreachable);
        let carried = initial
            .iter()
            .map(|value| self.new_parameter(header, self.code().ty(value.0)));
        let carried = carried.collect();
        let code = self.flow_mut();
        code[header].terminator = Terminator::Jump {
            kind: JumpKind::Continue,
            target: header,
            args: carried,
        };
        code[head].terminator = Terminator::Loop {
            header,
            args: initial.iter().map(|value| value.0).collect(),
            merge,
            hint: Hint::None,
        };
        let [header, merge] = [header, merge].map(|id| self.block_at(id));
        self.renumber();
        Loop { header, merge }
    }

    /// Adds a copy of the construct that `head` opens, and gives the block that opens the copy. The
    /// copy reads the same values from outside. Its results are the parameters of its merge block.
    pub fn copy_construct(&mut self, head: Block, place: Place) -> Block {
        let original = self.id_of(head);
        let opening = self.code()[original].clone();
        let old_merge = opening
            .terminator
            .merge()
            .expect("this block opens no construct");
        let inside = Nesting::inside(self.code(), original).map(BlockId::new);
        // The place may lie inside the construct, so this is read before anything is cut.
        let contents: Vec<_> = inside.map(|id| (id, self.code()[id].clone())).collect();
        let (new_head, merge) = self.split(place);

        let mut copier = Copier::default();
        copier.blocks.insert(old_merge, merge);
        for (id, _) in &contents {
            copier
                .blocks
                .insert(*id, self.new_block(*id, Terminator::Unreachable));
        }
        let code = self.flow_mut();
        let results = code[old_merge].params.clone();
        code[merge].params = copier.copy_all(code, &results);
        for (id, content) in contents {
            let copy = copier.blocks[&id];
            code[copy].params = copier.copy_all(code, &content.params);
            code[copy].insts = copier.copy_all(code, &content.insts);
            code[copy].terminator = copier.terminator(content.terminator);
        }
        code[new_head].terminator = copier.terminator(opening.terminator);
        code[new_head].span = opening.span;
        let new_head = self.block_at(new_head);
        self.renumber();
        new_head
    }

    /// Removes the construct that `head` opens, with its merge block, whose instructions and end move
    /// to `head`. `results` take the place of the merge block's parameters.
    ///
    /// To keep one arm of an `if`, make its condition a constant and run `simplify`.
    pub fn remove_construct(&mut self, head: Block, results: &[Value]) {
        let merge = self.merge(head).expect("this block opens no construct");
        let parameters = self.parameters(merge);
        assert_eq!(
            parameters.len(),
            results.len(),
            "each parameter needs a result"
        );
        for (parameter, &result) in parameters.into_iter().zip(results) {
            self.replace_uses(parameter, result);
        }
        let [head, merge] = [head, merge].map(|block| self.id_of(block));
        let code = self.flow_mut();
        let rest = std::mem::take(&mut code[merge]);
        code[head].insts.extend(rest.insts);
        code[head].terminator = rest.terminator;
        code[head].span = rest.span;
        move_index_checks(code, merge, head);
        self.renumber();
    }

    /// Gives the `if`, loop or switch that `head` opens another attribute, which the passes of the
    /// pipeline `generic` obey.
    pub fn set_attribute(&mut self, head: Block, attribute: Attribute) {
        let id = self.id_of(head);
        let (Terminator::If { hint, .. }
        | Terminator::Loop { hint, .. }
        | Terminator::Switch { hint, .. }) = &mut self.code_mut()[id].terminator
        else {
            panic!("this block opens no `if`, loop or switch");
        };
        let wanted = match attribute {
            Attribute::None => Hint::None,
            Attribute::Keep => Hint::Keep,
            Attribute::Flatten => Hint::Flatten,
            Attribute::Unroll => Hint::Unroll(None),
        };
        self.changed |= std::mem::replace(hint, wanted) != wanted;
    }

    /// Gives a merge block or a loop's header one more parameter. All that leads there passes an
    /// [undefined](Self::undefined) value for it, until the pass sets another.
    pub fn add_parameter(&mut self, block: Block, ty: Type) -> Value {
        let id = self.id_of(block);
        let undefined = self.undefined(ty).0;
        let parameter = self.new_parameter(id, ty.internal());
        for (_, other) in self.flow_mut().blocks.iter_mut() {
            if other.terminator.receiver() == Some(id)
                && let Terminator::Jump { args, .. } | Terminator::Loop { args, .. } =
                    &mut other.terminator
            {
                args.push(undefined);
            }
        }
        self.index();
        Value(parameter)
    }

    /// Changes the operand at `position` in [`end_operands`](Self::end_operands).
    pub fn set_end_operand(&mut self, block: Block, position: usize, operand: Value) {
        let id = self.id_of(block);
        if self.code()[id].terminator.args()[position] != operand.0 {
            self.code_mut()[id].terminator.args_mut()[position] = operand.0;
            self.changed = true;
            self.index();
        }
    }

    /// Changes how a block that opens no construct ends. `operands` are for the target's parameters.
    pub fn set_end(&mut self, block: Block, jump: Jump, operands: &[Value]) {
        assert!(self.merge(block).is_none(), "this block opens a construct");
        let args = operands.iter().map(|value| value.0).collect();
        let id = self.id_of(block);
        let kind = match jump {
            Jump::Merge => Some(JumpKind::Merge),
            Jump::Break => Some(JumpKind::Break),
            Jump::Continue => Some(JumpKind::Continue),
            Jump::Return => None,
        };
        let terminator = match kind {
            Some(kind) => {
                let target = self.target_of(id, kind);
                let target = target.unwrap_or_else(|| panic!("no construct takes this {jump:?}"));
                Terminator::Jump { kind, target, args }
            }
            None => Terminator::Return(args),
        };
        self.flow_mut()[id].terminator = terminator;
        self.index();
    }

    fn target_of(&self, block: BlockId, kind: JumpKind) -> Option<BlockId> {
        let code = self.code();
        let mut heads = self.analyses().nesting(code).ancestors(block);
        heads.find_map(|head| match (&code[head].terminator, kind) {
            (Terminator::If { merge, .. }, JumpKind::Merge) => Some(*merge),
            (
                Terminator::Loop { merge, .. } | Terminator::Switch { merge, .. },
                JumpKind::Break,
            ) => Some(*merge),
            (Terminator::Loop { header, .. }, JumpKind::Continue) => Some(*header),
            _ => None,
        })
    }

    /// An empty block at the source position of `near`, which nothing leads to yet.
    fn new_block(&mut self, near: BlockId, terminator: Terminator) -> BlockId {
        let code = self.flow_mut();
        let id = code.blocks.alloc(vsir::Block {
            terminator,
            span: code[near].span,
            ..Default::default()
        });
        self.blocks_in_order.push(Block(self.block_ids.len()));
        self.block_ids.push(Some(id));
        id
    }

    fn new_parameter(&mut self, block: BlockId, ty: vsir::Type) -> vsir::Value {
        let code = self.flow_mut();
        let parameter = code.add(Inst::new(Op::Param, ty, 1, code[block].span), &[]);
        code[block].params.push(parameter);
        parameter.lane(0)
    }

    /// Moves what follows `place` to a new block, and gives both blocks. The first needs a terminator.
    fn split(&mut self, place: Place) -> (BlockId, BlockId) {
        let (block, position) = self.position(place);
        let first = self.id_of(block);
        let terminator = std::mem::take(&mut self.flow_mut()[first].terminator);
        let second = self.new_block(first, terminator);
        let code = self.flow_mut();
        code[second].insts = code[first].insts.split_off(position);
        // The second block sees every value that the whole one saw.
        move_index_checks(code, first, second);
        (first, second)
    }

    fn renumber(&mut self) {
        let code = self.flow_mut();
        let order = source_order(code);
        let mut new_ids = vec![None; code.blocks.len()];
        for (position, old) in order.iter().enumerate() {
            new_ids[old.index()] = Some(BlockId::new(position));
        }
        let mut blocks = Arena::new();
        for &old in &order {
            let mut block = std::mem::take(&mut code[old]);
            relabel(&mut block.terminator, |id| {
                new_ids[id.index()].unwrap_or(id)
            });
            blocks.alloc(block);
        }
        code.blocks = blocks;
        code.index_checks.retain_mut(|check| {
            let kept = new_ids[check.block.index()];
            check.block = kept.unwrap_or(check.block);
            kept.is_some()
        });
        code.index_checks.sort_by_key(|check| check.block);

        self.blocks_in_order = order.into_iter().map(|old| self.block_at(old)).collect();
        for id in &mut self.block_ids {
            *id = id.and_then(|old| new_ids[old.index()]);
        }
        self.index();
    }
}

/// The blocks of the tree of constructs: each construct's arms in order, and then its merge block.
fn source_order(code: &vsir::Function) -> Vec<BlockId> {
    let mut order = Vec::new();
    let mut pending = vec![vsir::Function::ENTRY];
    while let Some(block) = pending.pop() {
        order.push(block);
        let terminator = &code[block].terminator;
        if let Some(merge) = terminator.merge() {
            pending.push(merge);
            // A call's only successor is its merge block.
            let arms = terminator
                .successors()
                .into_iter()
                .filter(|&arm| arm != merge);
            pending.extend(arms.rev());
        }
    }
    order
}

/// Replaces each block that a terminator names.
fn relabel(terminator: &mut Terminator, new: impl Fn(BlockId) -> BlockId) {
    let named = match terminator {
        Terminator::If {
            then,
            otherwise,
            merge,
            ..
        } => vec![then, otherwise, merge],
        Terminator::Loop { header, merge, .. } => vec![header, merge],
        Terminator::Switch { cases, merge, .. } => cases
            .iter_mut()
            .map(|case| &mut case.block)
            .chain([merge])
            .collect(),
        Terminator::Call { merge: block, .. } | Terminator::Jump { target: block, .. } => {
            vec![block]
        }
        Terminator::Return(_) | Terminator::Unreachable => Vec::new(),
    };
    for block in named {
        *block = new(*block);
    }
}

fn move_index_checks(code: &mut vsir::Function, from: BlockId, to: BlockId) {
    for check in code
        .index_checks
        .iter_mut()
        .filter(|check| check.block == from)
    {
        check.block = to;
    }
}

/// The copy of each block and instruction of a construct. Definitions come before their uses in
/// source order, so one sweep has each operand's copy in time. What is outside has no entry.
#[derive(Default)]
struct Copier {
    blocks: FxHashMap<BlockId, BlockId>,
    insts: FxHashMap<InstId, InstId>,
}

impl Copier {
    fn copy_all(&mut self, code: &mut vsir::Function, insts: &[InstId]) -> Vec<InstId> {
        let mut copies = Vec::new();
        for &inst in insts {
            let mut args = code.args(inst).to_vec();
            self.redirect(&mut args);
            let copy = code.add(code[inst], &args);
            self.insts.insert(inst, copy);
            copies.push(copy);
        }
        copies
    }

    fn redirect(&self, args: &mut [vsir::Value]) {
        for arg in args.iter_mut().filter(|arg| arg.is_some()) {
            if let Some(copy) = self.insts.get(&arg.inst()) {
                *arg = copy.lane(arg.lane()).modified_like(*arg);
            }
        }
    }

    fn terminator(&self, mut terminator: Terminator) -> Terminator {
        self.redirect(terminator.args_mut());
        relabel(&mut terminator, |id| {
            self.blocks.get(&id).copied().unwrap_or(id)
        });
        terminator
    }
}
