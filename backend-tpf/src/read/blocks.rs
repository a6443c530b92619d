//! Cuts a function into blocks where constructs open and close. Nothing crosses them but registers,
//! so no block has parameters.

use hlslc_vsir::{
    Block, BlockId, Case, Function, FunctionId, Hint, InstId, JumpKind, Terminator, Value, Values,
};
use smallvec::SmallVec;

use super::emitter::Emitter;

/// Stands for a block that has no number yet.
const LATER: BlockId = Function::ENTRY;

/// The block that is being filled, and the constructs around it.
pub(super) struct Blocks {
    pub insts: Vec<InstId>,
    /// There is such a block: no jump has ended it.
    is_open: bool,
    /// A path leads to it from the entry.
    is_reached: bool,
    constructs: Vec<Construct>,
}

struct Construct {
    /// The block whose terminator opens it.
    head: BlockId,
    is_reached: bool,
    /// The blocks that jump to its merge block.
    exits: SmallVec<[BlockId; 4]>,
    is_merge_reached: bool,
}

impl Blocks {
    pub fn new(capacity: usize) -> Self {
        Self {
            insts: Vec::with_capacity(capacity),
            is_open: true,
            is_reached: true,
            constructs: Vec::new(),
        }
    }

    /// Whether control can run on into what comes next.
    pub fn runs_on(&self) -> bool {
        self.is_open && self.is_reached
    }
}

impl Emitter {
    pub fn begin_if(&mut self, condition: Value, hint: Hint) {
        self.open(Terminator::If {
            condition,
            then: self.next_block(),
            otherwise: LATER,
            merge: LATER,
            hint,
        });
        self.begin_arm();
    }

    pub fn begin_else(&mut self) {
        self.end_arm(JumpKind::Merge);
        let block = self.begin_arm();
        if let Terminator::If { otherwise, .. } = self.opener() {
            *otherwise = block;
        }
    }

    pub fn end_if(&mut self) {
        if let Terminator::If {
            otherwise: LATER, ..
        } = self.opener()
        {
            self.begin_else();
        }
        self.close(JumpKind::Merge);
    }

    pub fn begin_loop(&mut self) {
        self.open(Terminator::Loop {
            header: self.next_block(),
            args: Values::new(),
            merge: LATER,
            hint: Hint::Keep,
        });
        self.begin_arm();
    }

    pub fn end_loop(&mut self) {
        self.close(JumpKind::Continue);
    }

    /// A case or the end of the switch must follow.
    pub fn begin_switch(&mut self, selector: Value) {
        self.open(Terminator::Switch {
            selector,
            cases: Vec::new(),
            merge: LATER,
            hint: Hint::Keep,
        });
    }

    /// If the case before runs on, it breaks.
    pub fn begin_case(&mut self, labels: &[u32]) {
        self.end_arm(JumpKind::Break);
        let block = self.begin_arm();
        if let Terminator::Switch { cases, .. } = self.opener() {
            cases.push(Case {
                labels: labels.into(),
                is_default: false,
                block,
            });
        }
    }

    /// Begins the default case, which may have labels too.
    pub fn begin_default(&mut self, labels: &[u32]) {
        self.begin_case(labels);
        if let Terminator::Switch { cases, .. } = self.opener()
            && let Some(case) = cases.last_mut()
        {
            case.is_default = true;
        }
    }

    pub fn end_switch(&mut self) {
        if let Terminator::Switch { cases, .. } = self.opener()
            && !cases.iter().any(|case| case.is_default)
        {
            self.begin_default(&[]);
        }
        self.close(JumpKind::Break);
    }

    /// Ends the block with a jump, if there is a construct to take it, and says whether there is.
    /// The end of an arm must follow.
    pub fn jump(&mut self, kind: JumpKind) -> bool {
        let takes_it = |construct: &Construct| match self.function[construct.head].terminator {
            Terminator::If { .. } => kind == JumpKind::Merge,
            Terminator::Switch { .. } => kind == JumpKind::Break,
            _ => true,
        };
        let Some(position) = self.blocks.constructs.iter().rposition(takes_it) else {
            return false;
        };
        // A loop's header follows its head. The other targets are set when the construct closes.
        let target = BlockId::new(self.blocks.constructs[position].head.index() + 1);
        let from = self.end_block(Terminator::Jump {
            kind,
            target,
            args: Values::new(),
        });
        if kind != JumpKind::Continue {
            let construct = &mut self.blocks.constructs[position];
            construct.exits.push(from);
            construct.is_merge_reached |= self.blocks.is_reached;
        }
        true
    }

    /// The end of an arm or of the function must follow.
    pub fn leave(&mut self) {
        self.end_block(Terminator::Return(Values::new()));
    }

    pub fn call(&mut self, function: FunctionId) {
        self.end_block(Terminator::Call {
            function,
            args: Values::new(),
            merge: self.next_block(),
        });
        self.blocks.is_open = true;
    }

    /// Ends the function, in which no construct may be open.
    pub fn finish(mut self) -> Function {
        if self.blocks.is_open {
            self.end_block(if self.blocks.is_reached {
                Terminator::Return(Values::new())
            } else {
                Terminator::Unreachable
            });
        }
        self.function
    }

    /// The block after the one that is being filled.
    fn next_block(&self) -> BlockId {
        BlockId::new(self.function.blocks.len() + 1)
    }

    /// The terminator that opens the innermost construct.
    fn opener(&mut self) -> &mut Terminator {
        let constructs = &self.blocks.constructs;
        let head = constructs[constructs.len() - 1].head;
        &mut self.function[head].terminator
    }

    fn end_block(&mut self, terminator: Terminator) -> BlockId {
        let block = Block {
            params: Vec::new(),
            insts: self.blocks.insts.clone(),
            terminator,
            span: self.span,
            bindings: Vec::new(),
        };
        self.blocks.insts.clear();
        self.blocks.is_open = false;
        self.function.blocks.alloc(block)
    }

    fn open(&mut self, terminator: Terminator) {
        let head = self.end_block(terminator);
        let is_reached = self.blocks.is_reached;
        self.blocks.constructs.push(Construct {
            head,
            is_reached,
            exits: SmallVec::new(),
            is_merge_reached: false,
        });
    }

    fn begin_arm(&mut self) -> BlockId {
        self.blocks.is_open = true;
        self.blocks.is_reached = self
            .blocks
            .constructs
            .last()
            .is_some_and(|construct| construct.is_reached);
        self.function.blocks.next_id()
    }

    fn end_arm(&mut self, kind: JumpKind) {
        if self.blocks.runs_on() {
            self.jump(kind);
        } else if self.blocks.is_open {
            self.end_block(Terminator::Unreachable);
        }
    }

    /// Ends the last arm of the innermost construct, and begins its merge block.
    fn close(&mut self, kind: JumpKind) {
        self.end_arm(kind);
        let Some(construct) = self.blocks.constructs.pop() else {
            return;
        };
        let next = self.function.blocks.next_id();
        for block in construct.exits.into_iter().chain([construct.head]) {
            if let Terminator::Jump { target: merge, .. }
            | Terminator::If { merge, .. }
            | Terminator::Loop { merge, .. }
            | Terminator::Switch { merge, .. } = &mut self.function[block].terminator
            {
                *merge = next;
            }
        }
        self.blocks.is_open = true;
        self.blocks.is_reached = construct.is_merge_reached;
    }
}
