//! The program's functions, and the queue of callees that are still to be lowered.
//!
//! A function of the source is *specialised*: it is lowered once for each set of [`Fact`]s that its
//! callers have about the arguments. Callees wait in a queue, so deep calls cost no stack.

use hlslc_common::id_arena::Arena;
use hlslc_common::{Diag, Span};
use hlslc_hir::{FunctionId, TypeId};
use hlslc_vsir as vsir;
use indexmap::IndexMap;
use petgraph::algo::toposort;
use petgraph::graph::DiGraph;
use rustc_hash::FxBuildHasher;

use crate::Result;
use crate::context::Context;
use crate::place::Place;
use crate::varyings::InputLane;

/// Something that a callee knows about an argument. Parameters are counted from a method's object.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Fact {
    /// The parameter is an alias of a place. The place's operands are absent here, so that it means
    /// the same in every function, and the call passes them as the parameter's lanes.
    Reference { parameter: usize, place: Box<Place> },
    /// The parameter has another type than it was declared with: a class for an interface, a
    /// derived class for `this`, or a range of resources of another length.
    Type { parameter: usize, ty: TypeId },
    /// One of the lanes that the call passes is a copy of an input, which the callee may evaluate.
    Input { lane: usize, input: InputLane },
}

impl Fact {
    pub fn is_about(&self, position: usize) -> bool {
        match *self {
            Self::Reference { parameter, .. } | Self::Type { parameter, .. } => {
                parameter == position
            }
            Self::Input { .. } => false,
        }
    }
}

/// A function of the source, and the facts that it is specialised for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Specialisation {
    pub function: FunctionId,
    pub facts: Vec<Fact>,
}

/// What a [`Specialisation`] becomes.
#[derive(Clone)]
pub(crate) struct Callee {
    pub id: vsir::FunctionId,
    /// The lanes of the result, then those of the output parameters.
    pub results: Vec<vsir::Type>,
    /// Whether some call so far may pass a constant.
    pub may_get_constants: bool,
    pub first_call: Option<Span>,
}

#[derive(Default)]
pub(crate) struct Functions {
    bodies: Arena<vsir::Function, vsir::FunctionId>,
    /// In the order of their first calls, which is the order in which they are lowered.
    callees: IndexMap<Specialisation, Callee, FxBuildHasher>,
    /// How many callees have been taken from the queue. The last of them is being lowered.
    started: usize,
    /// Each call among the callees, by their positions.
    call_graph: Vec<(u32, u32)>,
}

impl Functions {
    /// The id of a function that [`Self::define`] is to give a body.
    pub fn declare(&mut self) -> vsir::FunctionId {
        self.bodies.alloc(vsir::Function::default())
    }

    pub fn define(&mut self, id: vsir::FunctionId, body: vsir::Function) {
        self.bodies[id] = body;
    }

    /// Notes a call from the function that is being lowered. A new callee joins the queue, with the
    /// types that `results` gives.
    pub fn call(
        &mut self,
        specialisation: Specialisation,
        results: impl FnOnce() -> Result<Vec<vsir::Type>>,
    ) -> Result<&mut Callee> {
        let position = match self.callees.get_index_of(&specialisation) {
            Some(position) => position,
            None => {
                let callee = Callee {
                    results: results()?,
                    id: self.declare(),
                    may_get_constants: false,
                    first_call: None,
                };
                self.callees.insert_full(specialisation, callee).0
            }
        };
        // The pipeline's own functions are lowered before any callee, and no cycle includes them.
        if let Some(caller) = self.started.checked_sub(1) {
            self.call_graph.push((caller as u32, position as u32));
        }
        Ok(&mut self.callees[position])
    }

    pub fn has_waiting_callee(&self) -> bool {
        self.started < self.callees.len()
    }

    /// Takes the next callee from the queue.
    pub fn start_callee(&mut self) -> Option<(Specialisation, Callee)> {
        let (specialisation, callee) = self.callees.get_index(self.started)?;
        self.started += 1;
        Some((specialisation.clone(), callee.clone()))
    }

    /// The first call of the callee that is being lowered, then that of its caller, and so on.
    pub fn calls_to_present(&self) -> impl Iterator<Item = (Span, FunctionId)> {
        let caller = |&callee: &usize| {
            let first = self
                .call_graph
                .iter()
                .find(|edge| edge.1 as usize == callee)?;
            Some(first.0 as usize).filter(|&caller| caller < callee)
        };
        std::iter::successors(self.started.checked_sub(1), caller).filter_map(|position| {
            let (specialisation, callee) = self.callees.get_index(position)?;
            Some((callee.first_call?, specialisation.function))
        })
    }

    /// Fails if the calls form a cycle.
    pub fn check_for_recursion(&self, cx: &Context<'_>) -> Result {
        // A cycle needs a call to a callee that is no later than its caller, which is rare.
        let mut calls = self.call_graph.iter();
        if calls.all(|(caller, callee)| caller < callee) {
            return Ok(());
        }
        let graph = DiGraph::<(), ()>::from_edges(&self.call_graph);
        let Err(cycle) = toposort(&graph, None) else {
            return Ok(());
        };
        let function = &cx.module[self.callees.keys()[cycle.node_id().index()].function];
        let message = format!("'{}' is recursive, which shaders cannot be", function.name);
        cx.fail(function.span, Diag::Recursion, message)
    }

    pub fn into_bodies(self) -> Arena<vsir::Function, vsir::FunctionId> {
        self.bodies
    }
}
