//! Analyses that are computed when first asked for, and kept until a pass changes what they describe.

use std::rc::Rc;

use hlslc_vsir::{BlockId, Cfg, Function, FunctionId, Program};

/// A function's CFG and dominators.
#[derive(Debug)]
#[non_exhaustive]
pub struct Flow {
    pub cfg: Cfg,
    /// By block; `None` for the entry and for unreachable blocks.
    pub immediate_dominators: Vec<Option<BlockId>>,
}

impl Flow {
    fn new(function: &Function) -> Self {
        let _span = tracing::info_span!("flow-analysis").entered();
        let cfg = Cfg::new(function);
        Self {
            immediate_dominators: cfg.immediate_dominators(),
            cfg,
        }
    }

    fn describes(&self, function: &Function) -> bool {
        let fresh = Cfg::new(function);
        self.immediate_dominators.len() == function.blocks.len()
            && function
                .blocks
                .iter()
                .all(|(block, _)| self.cfg.successors(block).eq(fresh.successors(block)))
    }
}

/// The analyses of one program.
#[derive(Debug, Default)]
pub struct Analyses {
    flows: Vec<Option<Rc<Flow>>>,
}

impl Analyses {
    /// The flow of `function`. A pass that changes blocks and then asks again must [`clear`](Self::clear) first.
    pub fn flow(&mut self, program: &Program, function: FunctionId) -> Rc<Flow> {
        self.flows.resize(program.functions.len(), None);
        self.flows[function.index()]
            .get_or_insert_with(|| Rc::new(Flow::new(&program.functions[function])))
            .clone()
    }

    /// Forgets everything. The manager does so after a change, unless the pass keeps the CFG.
    pub fn clear(&mut self) {
        self.flows.clear();
    }

    /// Whether what is kept equals what would be computed now.
    pub(super) fn are_current(&self, program: &Program) -> bool {
        let kept = self.flows.iter().zip(program.functions.iter());
        kept.into_iter()
            .all(|(flow, (_, function))| flow.as_ref().is_none_or(|flow| flow.describes(function)))
    }
}
