//! Calls, and the functions that they reach.
//!
//! A function is lowered once for each set of facts that it needs about its arguments: which stream or class a
//! parameter stands for, which place it names. Callees wait in a queue, so the depth of calls costs no stack.

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, Span};
use hlslc_hir::{ExprId, ExprKind, FunctionId, Intrinsic, Modifiers, Type, TypeId};
use hlslc_vsir::{self as vsir, Op, Value};
use indexmap::IndexMap;
use petgraph::algo::toposort;
use petgraph::graph::DiGraph;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::arguments::{Argument, Arguments, Fact, reference_types};
use super::evaluate::InputLane;
use super::footprint::Call;
use super::{Lanes, Lowerer, Result};

struct Instance {
    id: vsir::FunctionId,
    results: Vec<vsir::Type>,
    has_known_arguments: bool,
}

/// What the whole source does, where one function has to allow for another.
#[derive(Clone, Copy, Default)]
pub(super) struct Survey {
    pub non_uniform: bool,
    pub evaluates_inputs: bool,
}

#[derive(Default)]
pub(super) struct Calls {
    instances: IndexMap<(FunctionId, Vec<Fact>), Instance, FxBuildHasher>,
    /// How many of them have been started.
    started: usize,
    /// Callers and callees, by their positions among the instances.
    edges: Vec<(u32, u32)>,
    survey: Option<Survey>,
}

impl Calls {
    /// Whether no callee is waiting.
    pub(super) fn is_done(&self) -> bool {
        self.started == self.instances.len()
    }
}

/// How many instructions [`may_become_constant`] looks back.
const LOOKS_BACK: u8 = 4;

/// Whether inlining and unrolling may make a constant of `value`. In doubt, they may.
fn may_become_constant(function: &vsir::Function, value: Value, depth: u8) -> bool {
    match function.op(value) {
        Op::Input(_) | Op::Uniform { .. } | Op::Texture(_) | Op::Resource(_) => false,
        Op::Alu(Alu::Select | Alu::And | Alu::Or) => true,
        Op::Alu(_) | Op::Dot if depth > 0 => function
            .args(value.inst())
            .iter()
            .all(|&arg| may_become_constant(function, arg, depth - 1)),
        _ => true,
    }
}

impl Lowerer<'_> {
    pub(super) fn survey(&mut self) -> Survey {
        *self.calls.survey.get_or_insert_with(|| {
            let mut survey = Survey::default();
            for (_, expr) in self.module.exprs.iter() {
                if let ExprKind::Intrinsic(intrinsic, _) = expr.kind {
                    survey.non_uniform |= intrinsic == Intrinsic::NonUniformResourceIndex;
                    survey.evaluates_inputs |= super::evaluate::evaluates_input(intrinsic);
                }
            }
            survey
        })
    }

    #[inline(never)]
    pub(super) fn call(
        &mut self,
        mut id: FunctionId,
        this: Option<ExprId>,
        arguments: &[ExprId],
        span: Span,
    ) -> Result<Lanes> {
        let object = this.map(|this| self.place(this)).transpose()?;
        if let Some(object) = &object {
            if let Type::Interface(_) = self.module.ty(object.ty) {
                return self.call_through_interface(
                    Call {
                        function: id,
                        this,
                        arguments,
                    },
                    object,
                    span,
                );
            }
            id = self.dispatch(id, object.ty);
        }
        let (call, function) = (
            Call {
                function: id,
                this,
                arguments,
            },
            &self.module[id],
        );
        let first = usize::from(function.this.is_some());
        let mut gathered = Arguments::default();
        for (position, (&parameter, &value)) in
            (first..).zip(function.parameters.iter().zip(arguments))
        {
            self.pass(
                Argument {
                    call,
                    position,
                    parameter,
                    value,
                },
                &mut gathered,
            )?;
        }
        if let Some(object) = object {
            self.b.span = span;
            self.pass_object(call, object, &mut gathered)?;
        }
        self.invoke(id, gathered, span)
    }

    /// Calls a function with all its arguments, and stores its outputs.
    pub(super) fn invoke(
        &mut self,
        id: FunctionId,
        mut gathered: Arguments,
        span: Span,
    ) -> Result<Lanes> {
        let function = &self.module[id];
        self.b.span = span;
        if function.body.is_none() {
            return self.fail(
                Diag::UndefinedFunction,
                format!("'{}' is declared but never defined", function.name),
            );
        }
        let results = match self.expandable(id) {
            Some(body) => self.expand(id, body, &gathered)?,
            None => {
                let index = self.instance(id, &mut gathered)?;
                let instance = &self.calls.instances[index];
                self.b.call(instance.id, &gathered.lanes, &instance.results)[..].into()
            }
        };

        let (result, outputs) = results.split_at(self.lane_count(function.result));
        self.store_outputs(gathered.outputs, outputs)?;
        let mut result = Lanes::from_slice(result);
        self.mark_precise(
            function.result,
            function.modifiers.contains(Modifiers::PRECISE),
            &mut result,
        );
        Ok(result)
    }

    /// The method that runs when `method` is called on an object of type `ty`.
    fn dispatch(&self, method: FunctionId, ty: TypeId) -> FunctionId {
        match self.module.ty(ty) {
            Type::Struct(class) if self.module[method].body.is_none() => {
                self.module.implementation(class, method).unwrap_or(method)
            }
            _ => method,
        }
    }

    /// Whether some of a call's arguments may be, or become, constants.
    pub(super) fn may_be_known(&self, lanes: &[Value]) -> bool {
        lanes
            .iter()
            .any(|&value| may_become_constant(self.b.function(), value, LOOKS_BACK))
    }

    /// The position of the instance of `id` that suits these arguments.
    fn instance(&mut self, id: FunctionId, gathered: &mut Arguments) -> Result<usize> {
        let has_known_arguments = self.may_be_known(&gathered.lanes);
        if self.follows_inputs() {
            self.pass_inputs(id, gathered);
        }
        let key = (id, std::mem::take(&mut gathered.facts));
        let index = match self.calls.instances.get_index_of(&key) {
            Some(index) => index,
            None => {
                let mut results = Vec::new();
                self.lane_types(self.module[id].result, &mut results)?;
                gathered
                    .outputs
                    .iter()
                    .try_for_each(|output| self.lane_types(output.parameter_ty, &mut results))?;
                self.spend(256)?;
                let id = self.program.functions.alloc(vsir::Function::default());
                self.calls
                    .instances
                    .insert_full(
                        key,
                        Instance {
                            id,
                            results,
                            has_known_arguments,
                        },
                    )
                    .0
            }
        };
        self.calls.instances[index].has_known_arguments |= has_known_arguments;
        if let Some(caller) = self.calls.started.checked_sub(1) {
            self.calls.edges.push((caller as u32, index as u32));
        }
        Ok(index)
    }

    /// Lowers every function that has been called, and those that they call.
    pub(super) fn lower_callees(&mut self) -> Result {
        while let Some(((id, facts), instance)) = self.calls.instances.get_index(self.calls.started)
        {
            let (id, facts, target, results) =
                (*id, facts.clone(), instance.id, instance.results.clone());
            self.frame.has_known_arguments = instance.has_known_arguments;
            self.calls.started += 1;
            self.b.span = self.module[id].span;
            self.module[id].report_deferred(self.diagnostics)?;
            self.bind_parameters(id, &facts, None)?;
            self.body(id)?;
            self.check_outputs()?;
            self.program.functions[target] = self.finish_function(&self.module[id].name, results);
        }
        self.refuse_recursion()
    }

    /// Binds the parameters to the lanes `given`, or else to parameters of the function that is being built.
    pub(super) fn bind_parameters(
        &mut self,
        id: FunctionId,
        facts: &[Fact],
        given: Option<&[Value]>,
    ) -> Result {
        let function = &self.module[id];
        let (mut types, mut received, mut references) =
            (Vec::new(), SmallVec::<[_; 8]>::new(), Vec::new());
        for (position, &parameter) in function.this.iter().chain(&function.parameters).enumerate() {
            let variable = &self.module[parameter];
            let mut ty = variable.ty;
            match facts.iter().find(|fact| fact.parameter() == Some(position)) {
                Some(Fact::Reference(_, place)) => {
                    let start = types.len();
                    reference_types(place, &mut types);
                    references.push((parameter, place, start..types.len()));
                    continue;
                }
                Some(&Fact::Class(_, class)) => ty = class,
                _ => {}
            }
            let is_this = function.this == Some(parameter);
            let is_output = if is_this {
                variable.written
            } else {
                variable.modifiers.contains(Modifiers::OUT)
            };
            if is_output {
                self.frame.outputs.push(parameter);
            }
            let start = types.len();
            let is_input = is_this || variable.modifiers.contains(Modifiers::IN);
            if is_input {
                self.lane_types(ty, &mut types)?;
            }
            received.push((parameter, ty, is_input.then_some(start..types.len())));
        }
        let mut lanes = given.map_or_else(
            || types.iter().map(|&ty| self.b.parameter(ty)).collect(),
            Lanes::from_slice,
        );
        for fact in facts {
            if let &Fact::Input(position, InputLane { element, lane }) = fact {
                let count = self.program.elements[element].lanes.into();
                lanes[position] =
                    self.b
                        .emit(Op::Input(element), types[position], count, &[Value::NONE])[lane];
            }
        }
        for (parameter, place, range) in references {
            let place = self.attach((**place).clone(), &lanes[range]);
            self.bind_alias(parameter, place);
        }
        for (parameter, ty, range) in received {
            self.bind_lanes(parameter, ty, range.map(|range| lanes[range].into()))?;
        }
        Ok(())
    }

    fn refuse_recursion(&mut self) -> Result {
        // A callee is usually met after its caller, and a cycle needs one that is not.
        if self
            .calls
            .edges
            .iter()
            .all(|(caller, callee)| caller < callee)
        {
            return Ok(());
        }
        let Err(cycle) = toposort(&DiGraph::<(), ()>::from_edges(&self.calls.edges), None) else {
            return Ok(());
        };
        let function = self
            .calls
            .instances
            .get_index(cycle.node_id().index())
            .map(|((id, _), _)| &self.module[*id]);
        let (span, name) = function.map_or((self.b.span, ""), |function| {
            (function.span, &function.name)
        });
        self.fail_at(
            span,
            Diag::Recursion,
            format!("'{name}' is recursive, which shaders cannot be"),
        )
    }
}
