//! Calls, and the functions that they reach.
//!
//! A function is lowered once for each set of facts that it needs about its arguments: which stream or class a
//! parameter stands for, which uniform array it names. Callees wait in a queue, so the depth of calls costs no stack.

use hlslc_common::arithmetic::Alu;
use hlslc_common::{ShaderKind, Span};
use hlslc_hir::{ExprId, ExprKind, FunctionId, Intrinsic, Modifiers, Type, TypeId, VariableId};
use hlslc_vsir::{self as vsir, ElementId, Op, Value};
use indexmap::IndexMap;
use petgraph::algo::toposort;
use petgraph::graph::DiGraph;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::lanes::Holds;
use super::place::{Place, Root, Step};
use super::{Lanes, Lowerer, Result};

/// Something that a callee knows about an argument.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Fact {
    /// The parameter at this position is another name for a place, and takes no lanes.
    Alias(usize, Box<Place>),
    /// The parameter at this position is an element of this array of interfaces, and takes one lane: the index.
    Element(usize, VariableId),
    /// The interface parameter at this position has an instance of this class.
    Class(usize, TypeId),
    /// The argument lane at `position` is this lane of a pixel shader's input, which the callee may evaluate elsewhere.
    Input { position: usize, element: ElementId, lane: usize },
}

impl Fact {
    /// The position of the parameter, if the fact is about a whole one.
    fn parameter(&self) -> Option<usize> {
        match *self {
            Self::Alias(position, _) | Self::Element(position, _) | Self::Class(position, _) => Some(position),
            Self::Input { .. } => None,
        }
    }
}

struct Instance {
    id: vsir::FunctionId,
    results: Vec<vsir::Type>,
    has_known_arguments: bool,
}

/// What the whole source does, where one function has to allow for another.
#[derive(Clone, Copy, Default)]
pub(super) struct Survey {
    pub non_uniform: bool,
    evaluates_inputs: bool,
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

/// The arguments of one call, as they are gathered.
#[derive(Clone, Default)]
pub(super) struct Arguments {
    pub facts: Vec<Fact>,
    pub lanes: Lanes,
    /// Where each output goes, with the type of the argument and of the parameter.
    outputs: Vec<(Option<Place>, TypeId, TypeId)>,
}

/// How many instructions [`may_become_constant`] looks back.
const LOOKS_BACK: u8 = 4;

/// Whether inlining and unrolling may make a constant of `value`. In doubt, they may.
fn may_become_constant(function: &vsir::Function, value: Value, depth: u8) -> bool {
    match function.op(value) {
        Op::Input(_) | Op::Uniform { .. } | Op::Texture(_) | Op::Resource(_) => false,
        Op::Alu(Alu::Select | Alu::And | Alu::Or) => true,
        Op::Alu(_) | Op::Dot if depth > 0 => {
            function.args(value.inst()).iter().all(|&arg| may_become_constant(function, arg, depth - 1))
        }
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
                    survey.evaluates_inputs |= super::intrinsics::evaluates_input(intrinsic);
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
        let mut gathered = Arguments::default();
        if let Some(this) = this {
            let place = self.place(this)?;
            if let Type::Interface(_) = self.module.ty(place.ty) {
                return self.call_through_interface(id, &place, arguments, span);
            }
            id = self.dispatch(id, place.ty);
            self.pass_this(id, place, &mut gathered)?;
        }
        let function = &self.module[id];
        let first = usize::from(function.this.is_some());
        for (position, (&parameter, &argument)) in function.parameters.iter().zip(arguments).enumerate() {
            self.pass(first + position, parameter, argument, &mut gathered)?;
        }
        self.invoke(id, gathered, span)
    }

    /// Calls a function with all its arguments, and stores its outputs.
    pub(super) fn invoke(&mut self, id: FunctionId, mut gathered: Arguments, span: Span) -> Result<Lanes> {
        let function = &self.module[id];
        self.b.span = span;
        if function.body.is_none() {
            return self.fail(3510, format!("'{}' is declared but never defined", function.name));
        }
        let results = match self.expandable(id) {
            Some(body) => self.expand(id, body, &gathered)?,
            None => {
                let index = self.instance(id, &mut gathered)?;
                let instance = &self.calls.instances[index];
                self.b.call(instance.id, &gathered.lanes, &instance.results)[..].into()
            }
        };

        let (result, mut rest) = results.split_at(self.lane_count(function.result));
        for (place, argument_ty, parameter_ty) in gathered.outputs {
            let lanes;
            (lanes, rest) = rest.split_at(self.lane_count(parameter_ty));
            if let Some(place) = place {
                let lanes = self.convert(lanes.into(), parameter_ty, argument_ty)?;
                self.store(&place, &lanes)?;
            }
        }
        let mut result = Lanes::from_slice(result);
        self.mark_precise(function.result, function.modifiers.contains(Modifiers::PRECISE), &mut result);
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

    fn pass_this(&mut self, method: FunctionId, place: Place, gathered: &mut Arguments) -> Result {
        let Some(this) = self.module[method].this else { return Ok(()) };
        // The object may be of a derived type, and the method takes all of it.
        if place.ty != self.module[this].ty {
            gathered.facts.push(Fact::Class(0, place.ty));
        }
        gathered.lanes.extend(self.load(&place)?);
        if self.module[this].written {
            let mut root = place.root;
            while let Root::Narrowed(whole) = root {
                root = self.frame.aliases[whole as usize].root;
            }
            let writable = matches!(
                root,
                Root::Slots(_) | Root::Memory(_) | Root::Shared(_) | Root::Element { writable: true, .. }
            );
            let ty = place.ty;
            gathered.outputs.push((writable.then_some(place), ty, ty));
        }
        Ok(())
    }

    pub(super) fn pass(
        &mut self,
        position: usize,
        id: VariableId,
        argument: ExprId,
        gathered: &mut Arguments,
    ) -> Result {
        let parameter = &self.module[id];
        let is_output = parameter.modifiers.contains(Modifiers::OUT);
        if parameter.ty.numeric().is_some() && !is_output {
            gathered.lanes.extend_from_slice(&self.value(argument)?);
            return Ok(());
        }
        let place = self.place(argument)?;
        let unchanging =
            matches!(place.root, Root::Constant(_) | Root::Uniform(_) | Root::Patch(_)) && place.is_fixed();
        let holds = self.holds(parameter.ty);
        let is_interface = matches!(self.module.ty(place.ty), Type::Interface(_));
        let worth_naming = holds.contains(Holds::ARRAYS) || is_interface;
        if matches!(place.root, Root::Stream(_)) || (unchanging && worth_naming && !is_output && !self.may_change(id)) {
            gathered.facts.push(Fact::Alias(position, Box::new(place)));
            return Ok(());
        }
        if let (Root::Uniform(array), &[Step::Dynamic(index)]) = (place.root, &place.path[..])
            && is_interface
            && !is_output
            && !self.may_change(id)
        {
            gathered.facts.push(Fact::Element(position, array));
            gathered.lanes.push(index);
            return Ok(());
        }
        let ty = self.type_taken(id, &place);
        let argument_ty = if ty == parameter.ty { self.module[argument].ty } else { ty };
        if ty != parameter.ty {
            gathered.facts.push(Fact::Class(position, ty));
        }
        if parameter.modifiers.contains(Modifiers::IN) {
            let lanes = self.load(&place)?;
            gathered.lanes.extend(self.convert(lanes, argument_ty, ty)?);
        }
        if is_output {
            let is_global_object = matches!(place.root, Root::Uniform(_)) && !holds.contains(Holds::NUMBERS);
            gathered.outputs.push(((!is_global_object).then_some(place), argument_ty, ty));
        }
        Ok(())
    }

    /// Whether some of a call's arguments may be, or become, constants.
    pub(super) fn may_be_known(&self, lanes: &[Value]) -> bool {
        lanes.iter().any(|&value| may_become_constant(self.b.function(), value, LOOKS_BACK))
    }

    /// The position of the instance of `id` that suits these arguments.
    fn instance(&mut self, id: FunctionId, gathered: &mut Arguments) -> Result<usize> {
        let follows_inputs =
            self.profile.kind == ShaderKind::Pixel && self.profile.major >= 5 && self.survey().evaluates_inputs;
        let (function, has_known_arguments) = (self.b.function(), self.may_be_known(&gathered.lanes));
        for (position, &value) in gathered.lanes.iter().enumerate() {
            if follows_inputs && let Op::Input(element) = function.op(value) {
                gathered.facts.push(Fact::Input { position, element, lane: value.lane() });
            }
        }
        let key = (id, std::mem::take(&mut gathered.facts));
        let index = match self.calls.instances.get_index_of(&key) {
            Some(index) => index,
            None => {
                let mut results = Vec::new();
                self.lane_types(self.module[id].result, &mut results)?;
                gathered.outputs.iter().try_for_each(|output| self.lane_types(output.2, &mut results))?;
                self.spend(256)?;
                let id = self.program.functions.alloc(vsir::Function::default());
                self.calls.instances.insert_full(key, Instance { id, results, has_known_arguments }).0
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
        while let Some(((id, facts), instance)) = self.calls.instances.get_index(self.calls.started) {
            let (id, facts, target, results) = (*id, facts.clone(), instance.id, instance.results.clone());
            self.frame.has_known_arguments = instance.has_known_arguments;
            self.calls.started += 1;
            self.b.span = self.module[id].span;
            self.module[id].report_notes(self.diagnostics)?;
            self.bind_parameters(id, &facts, None)?;
            self.body(id)?;
            self.check_outputs()?;
            self.program.functions[target] = self.finish_function(&self.module[id].name, results);
        }
        self.refuse_recursion()
    }

    /// Binds the parameters to the lanes `given`, or else to parameters of the function that is being built.
    pub(super) fn bind_parameters(&mut self, id: FunctionId, facts: &[Fact], given: Option<&[Value]>) -> Result {
        let function = &self.module[id];
        let (mut types, mut received, mut elements) = (Vec::new(), SmallVec::<[_; 8]>::new(), Vec::new());
        for (position, &parameter) in function.this.iter().chain(&function.parameters).enumerate() {
            let variable = &self.module[parameter];
            let mut ty = variable.ty;
            match facts.iter().find(|fact| fact.parameter() == Some(position)) {
                Some(Fact::Alias(_, place)) => {
                    self.bind_alias(parameter, (**place).clone());
                    continue;
                }
                Some(&Fact::Element(_, array)) => {
                    elements.push((parameter, array, types.len()));
                    types.push(vsir::Type::Int);
                    continue;
                }
                Some(&Fact::Class(_, class)) => ty = class,
                _ => {}
            }
            let is_this = function.this == Some(parameter);
            let is_output = if is_this { variable.written } else { variable.modifiers.contains(Modifiers::OUT) };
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
        let mut lanes = given.map_or_else(|| types.iter().map(|&ty| self.b.parameter(ty)).collect(), Lanes::from_slice);
        for fact in facts {
            if let &Fact::Input { position, element, lane } = fact {
                let count = self.program.elements[element].lanes.into();
                lanes[position] = self.b.emit(Op::Input(element), types[position], count, &[Value::NONE])[lane];
            }
        }
        for (parameter, array, lane) in elements {
            let mut place = Place::new(Root::Uniform(array), self.module[array].ty);
            self.enter(&mut place, Step::Dynamic(lanes[lane]));
            self.bind_alias(parameter, place);
        }
        for (parameter, ty, range) in received {
            self.bind_lanes(parameter, ty, range.map(|range| lanes[range].into()))?;
        }
        Ok(())
    }

    fn refuse_recursion(&mut self) -> Result {
        // A callee is usually met after its caller, and a cycle needs one that is not.
        if self.calls.edges.iter().all(|(caller, callee)| caller < callee) {
            return Ok(());
        }
        let Err(cycle) = toposort(&DiGraph::<(), ()>::from_edges(&self.calls.edges), None) else { return Ok(()) };
        let function = self.calls.instances.get_index(cycle.node_id().index()).map(|((id, _), _)| &self.module[*id]);
        let (span, name) = function.map_or((self.b.span, ""), |function| (function.span, &function.name));
        self.fail_at(span, 3500, format!("'{name}' is recursive, which shaders cannot be"))
    }
}
