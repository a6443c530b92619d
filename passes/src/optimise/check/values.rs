//! Reports the operands that optimisation has left illegal, in one walk over the instructions.

use hlslc_common::reflection::RegisterClass;
use hlslc_common::{Diag, Diagnostics, Span};
use hlslc_vsir::{
    DeferredWarning, Function, InstFlags, InstId, Op, Program, Terminator, Type, Value,
};

use crate::optimise::indices::names_missing_element;
use crate::optimise::is_shared_memory;
use crate::optimise::memory::FIRST_WORD;
use crate::target::Target;
use crate::{Context, Outcome, Pass};

pub(in crate::optimise) const PASS: Pass = Pass::new(
    "diagnose",
    "Reports illegal operands: bad indices, zero divisors, uninitialised values, unknown resources.",
    run,
)
.required();

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    for (_, function) in program.functions.iter() {
        let mut checker = OperandChecker {
            program,
            function,
            diagnostics: context.diagnostics,
            is_strict: Target::of(program.profile).refuses_doubtful_code,
        };
        checker.check_function();
    }
    context.diagnostics.check()?;
    Ok(false)
}

struct OperandChecker<'a> {
    program: &'a Program,
    function: &'a Function,
    diagnostics: &'a mut Diagnostics,
    /// See [`Target::refuses_doubtful_code`].
    is_strict: bool,
}

impl OperandChecker<'_> {
    fn check_function(&mut self) {
        let function = self.function;
        for &DeferredWarning::FloatDivisionByZero(span) in &function.deferred_warnings {
            let message = "floating-point division by zero";
            self.diagnostics
                .warning(span, Diag::FloatDivisionByZero, message);
        }
        self.check_source_indices();
        for id in function.placed() {
            self.check_inst(id);
            for (position, &arg) in function.args(id).iter().enumerate() {
                if arg.is_some() {
                    self.check_operand(id, position, arg);
                }
            }
        }
        for (_, block) in function.blocks.iter() {
            if let Terminator::If { .. } | Terminator::Switch { .. } = block.terminator
                && self.is_uninitialised(block.terminator.args()[0])
            {
                self.report_uninitialised(block.span);
            }
        }
    }

    fn check_source_indices(&mut self) {
        for check in &self.function.index_checks {
            if let Some(index) = self.function.constant(check.index)
                && index >= check.length
                && self.is_strict
            {
                let index = index.cast_signed();
                let message = format!("the index {index} is outside the {} elements", check.length);
                self.diagnostics
                    .error(check.span, Diag::IndexOutOfBounds, message);
            }
        }
    }

    fn check_inst(&mut self, id: InstId) {
        let function = self.function;
        if self.program.profile.at_least(6, 0) {
            super::stages::check(self.program, &function[id], self.diagnostics);
        }
        let inst = &function[id];
        match inst.op {
            Op::Alu(op)
                if self.is_strict
                    && op.is_integer_division()
                    && function.constant_bits(function.args(id)[1]) == Some(0) =>
            {
                let kind = if self.program.profile.is_d3d9() {
                    Diag::InvalidConstant
                } else {
                    Diag::IntegerDivisionByZero
                };
                self.diagnostics
                    .error(inst.span, kind, "integer division by zero");
            }
            // A handle with a literal index is a leaf, so this one's is computed. The objects of a
            // class instance are always reached that way.
            Op::Resource(resource) => {
                let linkage = self.program.linkage.as_ref();
                let is_member = linkage.is_some_and(|linkage| linkage.is_member(resource));
                if !is_member && !Target::of(self.program.profile).indexable_resources {
                    let message = "before shader model 5.1 the index into an array of resources \
                        must be a literal";
                    self.diagnostics
                        .error(inst.span, Diag::IndexNotLiteral, message);
                }
            }
            Op::NewQuery(_) => {}
            _ if inst.ty == Type::Handle => self.report_unknown_resource(inst.span),
            _ => {}
        }
        if !inst.op.is_lanewise() {
            self.check_bounds(id, inst.span);
        }
    }

    /// Leaves stand in no block, so they are checked here, where they are used.
    fn check_operand(&mut self, user: InstId, position: usize, operand: Value) {
        let function = self.function;
        let span = function[user].span;
        match function.op(operand) {
            Op::Undef if self.is_uninitialised(operand) => self.check_uninitialised(user, position),
            Op::Param if function.ty(operand) == Type::Handle => self.report_unknown_resource(span),
            Op::Uniform { resource, .. }
                if self.program.profile.is_d3d9()
                    && self.program.resources[resource].class == RegisterClass::View =>
            {
                let message = "a texture buffer cannot be read before shader model 4";
                self.diagnostics
                    .error(span, Diag::TextureBufferNotInProfile, message);
            }
            Op::Table { .. } | Op::Resource(_) | Op::Input(_) => {
                self.check_bounds(operand.inst(), span);
            }
            _ => {}
        }
    }

    fn check_uninitialised(&mut self, user: InstId, position: usize) {
        let function = self.function;
        let span = function[user].span;
        match function[user].op {
            Op::Output(element) => {
                let name = &self.program.elements[element].name;
                let message = format!("the output '{name}' is not completely initialised");
                self.diagnostics
                    .warning(span, Diag::OutputPartlyInitialised, message);
            }
            // Copying such a value is no use of it.
            Op::Store { .. } => {}
            Op::StoreBuffer if self.is_unread_shared_word(user, position) => {}
            _ => self.report_uninitialised(span),
        }
    }

    /// What a pass left undefined is read only by code that cannot run, such as the later copies of
    /// a loop that returns. That is no fault of the source.
    fn is_uninitialised(&self, value: Value) -> bool {
        let inst = &self.function[value.inst()];
        inst.op == Op::Undef
            && !inst.flags.contains(InstFlags::UNREAD)
            && (self.is_strict || inst.ty == Type::Handle)
    }

    /// Whether an operand of a store goes to a field of shared memory that no load is known to
    /// read, such as padding.
    fn is_unread_shared_word(&self, store: InstId, position: usize) -> bool {
        let function = self.function;
        let handle = function.args(store)[0];
        if position < FIRST_WORD || !is_shared_memory(self.program, function, handle) {
            return false;
        }
        let field_of = |access: InstId, word: usize| {
            let offset = function.constant(function.args(access)[2])?;
            Some(offset.wrapping_add(function.moved_width(access).bytes() * word as u32))
        };
        let Some(field) = field_of(store, position - FIRST_WORD) else {
            return true;
        };
        let reads_field = |value: Value| {
            matches!(function.op(value), Op::LoadBuffer { .. })
                && function.op(function.args(value.inst())[0]) == function.op(handle)
                && field_of(value.inst(), value.lane()) == Some(field)
        };
        !function.uses().any(reads_field)
    }

    fn check_bounds(&mut self, access: InstId, span: Span) {
        let function = self.function;
        let is_outside = match function[access].op {
            Op::Input(_) => {
                let attributes = &self.program.attributes;
                let vertex = function.constant(function.args(access)[0]);
                vertex.is_some_and(|it| {
                    it >= attributes.input_vertices.max(attributes.output_vertices)
                })
            }
            _ => names_missing_element(self.program, function, access),
        };
        // No code can name a resource that does not exist.
        if is_outside && (self.is_strict || function[access].ty == Type::Handle) {
            let message = "the index is outside the array";
            self.diagnostics
                .error(span, Diag::IndexOutOfBounds, message);
        }
    }

    fn report_uninitialised(&mut self, span: Span) {
        let message = "a variable is used before it has been given a value";
        self.diagnostics.error(span, Diag::Uninitialised, message);
    }

    fn report_unknown_resource(&mut self, span: Span) {
        let message = "which resource is meant must be known when compiling";
        self.diagnostics.error(span, Diag::IndexNotLiteral, message);
    }
}
