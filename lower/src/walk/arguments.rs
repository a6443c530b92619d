//! How a call's arguments reach the callee, and how its outputs come back.
//!
//! The object of a method is a place, which the callee works on directly. Parameters are passed by
//! copy-in, copy-out: they are read from left to right before the call, and outputs are stored from
//! left to right after it. Four things refine that:
//!
//! - For DXIL they are read from right to left.
//! - In FXC's dialect, the place of an output is found again after the call, if the call can move it.
//! - Only the components that the callee may write are stored to memory that threads share. Storing
//!   the others would undo what another thread wrote meanwhile.
//! - An array is passed by reference where no code could tell that from a copy.

use hlslc_common::Diag;
use hlslc_hir::{ExprId, ExprKind, FunctionId, Modifiers, Module, TypeId, VariableId};
use hlslc_vsir::Value;

use super::Lowerer;
use crate::footprint::{Call, Footprint, Location};
use crate::functions::Fact;
use crate::place::{Place, Root};
use crate::types::Holds;
use crate::{Lanes, Result};

/// One argument of a call.
#[derive(Clone, Copy)]
pub(super) struct Argument<'c> {
    pub call: Call<'c>,
    /// A method's object is the first.
    pub position: usize,
    pub parameter: VariableId,
    pub value: ExprId,
}

/// The arguments of one call that have been evaluated so far.
#[derive(Clone, Default)]
pub(super) struct Arguments {
    pub facts: Vec<Fact>,
    pub lanes: Lanes,
    pub outputs: Vec<Output>,
}

impl Arguments {
    /// Makes the parameter at `position` an alias of `place`.
    fn push_reference(&mut self, position: usize, mut place: Place) {
        place.for_each_operand(|operand, _| self.lanes.push(std::mem::take(operand)));
        self.facts.push(Fact::Reference {
            parameter: position,
            place: Box::new(place),
        });
    }

    /// Puts `earlier`, such as a method's object, before these arguments.
    fn prepend(&mut self, earlier: Self) {
        self.facts.splice(..0, earlier.facts);
        self.lanes.insert_from_slice(0, &earlier.lanes);
        self.outputs.splice(..0, earlier.outputs);
    }
}

/// A value that the callee gives back for a parameter.
#[derive(Clone)]
pub(super) struct Output {
    destination: Destination,
    argument_ty: TypeId,
    pub parameter_ty: TypeId,
}

#[derive(Clone)]
enum Destination {
    /// The argument is a temporary or a global object, or the callee leaves it unchanged.
    Nowhere,
    Place(Place),
    /// Only the lanes that are marked.
    ChangedLanes(Place, Vec<bool>),
    /// Wherever this expression leads after the call.
    FoundLate(ExprId),
}

impl Lowerer<'_> {
    /// Passes the object of `method`. That is done after its other arguments, which may change it.
    pub(super) fn pass_object(
        &mut self,
        method: FunctionId,
        place: Place,
        arguments: &mut Arguments,
    ) -> Result {
        let Some(this) = self.module[method].this else {
            return Ok(());
        };
        let is_written = self.module[this].written;
        if is_written && self.code.underlying_root(&place).is_read_only_element() {
            let name = &self.module[method].name;
            let message = format!("'{name}' changes its object, which is in a read-only buffer");
            return self.code.fail(Diag::NotAssignable, message);
        }
        let is_reference = match place.root {
            Root::Memory(_) | Root::Shared(_) | Root::Element(_) | Root::Mesh(_) => true,
            Root::Record(part) => part.is_writable || !is_written,
            Root::Uniform(_) | Root::Constant(_) | Root::Vertices(_) => !is_written,
            // No other name reaches a local in slots, so a copy serves. A texel can only be stored
            // whole.
            _ => false,
        };
        let mut object = Arguments::default();
        if is_reference {
            object.push_reference(0, place);
        } else {
            self.copy_object(method, this, place, &mut object)?;
        }
        arguments.prepend(object);
        Ok(())
    }

    fn copy_object(
        &mut self,
        method: FunctionId,
        this: VariableId,
        place: Place,
        object: &mut Arguments,
    ) -> Result {
        // The object may be of a derived class, and the method takes all of it.
        let ty = place.ty;
        if ty != self.module[this].ty {
            object.facts.push(Fact::Type { parameter: 0, ty });
        }
        object.lanes = self.storage().load(&place)?;
        if !self.module[this].written {
            return Ok(());
        }
        let destination = match self.code.underlying_root(&place) {
            Root::Values(_) | Root::Uniform(_) | Root::Constant(_) | Root::Vertices(_) => {
                Destination::Nowhere
            }
            _ => self.changed_part(method, this, place),
        };
        object.outputs.push(Output {
            destination,
            argument_ty: ty,
            parameter_ty: ty,
        });
        Ok(())
    }

    /// Passes all arguments of `call` but its object.
    pub(super) fn pass_arguments(&mut self, call: Call<'_>) -> Result<Arguments> {
        let function = &self.module[call.function];
        let first_position = usize::from(function.this.is_some());
        let pairs = function.parameters.iter().zip(call.arguments).enumerate();
        let each = pairs.map(|(index, (&parameter, &value))| Argument {
            call,
            position: first_position + index,
            parameter,
            value,
        });
        let mut arguments = Arguments::default();
        if self.cx.rules.evaluates_arguments_backwards() {
            for argument in each.rev() {
                let mut one = Arguments::default();
                self.pass_argument(argument, &mut one)?;
                arguments.prepend(one);
            }
        } else {
            for argument in each {
                self.pass_argument(argument, &mut arguments)?;
            }
        }
        Ok(arguments)
    }

    pub(super) fn pass_argument(
        &mut self,
        argument: Argument<'_>,
        arguments: &mut Arguments,
    ) -> Result {
        let parameter = &self.module[argument.parameter];
        if parameter.ty.numeric().is_none() || parameter.modifiers.contains(Modifiers::OUT) {
            return self.pass_place(argument, arguments);
        }
        let lanes = self.value(argument.value)?;
        arguments.lanes.extend_from_slice(&lanes);
        Ok(())
    }

    /// Passes an output, an aggregate or an object.
    #[inline(never)]
    fn pass_place(&mut self, argument: Argument<'_>, arguments: &mut Arguments) -> Result {
        let parameter = &self.module[argument.parameter];
        let is_input = self.is_copied_in(parameter);
        let is_output = parameter.modifiers.contains(Modifiers::OUT);
        let has_numbers = self.cx.types.holds(parameter.ty).contains(Holds::NUMBERS);
        let is_found_late = is_output && has_numbers && self.may_move(argument);
        let mut output = Output {
            destination: Destination::FoundLate(argument.value),
            argument_ty: self.module[argument.value].ty,
            parameter_ty: parameter.ty,
        };
        if is_found_late && !is_input {
            arguments.outputs.push(output);
            return Ok(());
        }
        let place = self.place(argument.value)?;
        if !is_found_late && self.should_refer(argument, &place) {
            arguments.push_reference(argument.position, place);
            return Ok(());
        }
        let ty = self.type_taken(argument.parameter, &place);
        if ty != parameter.ty {
            let parameter = argument.position;
            arguments.facts.push(Fact::Type { parameter, ty });
            output.argument_ty = ty;
            output.parameter_ty = ty;
        }
        if is_input {
            let lanes = self.load_as(&place, output.argument_ty)?;
            let lanes = self.code.convert(lanes, output.argument_ty, ty)?;
            arguments.lanes.extend_from_slice(&lanes);
        }
        if !is_output {
            return Ok(());
        }
        if !is_found_late {
            output.destination = if matches!(place.root, Root::Uniform(_)) && !has_numbers {
                Destination::Nowhere
            } else if self.copies_faithfully(output.argument_ty, ty) {
                self.changed_part(argument.call.function, argument.parameter, place)
            } else {
                Destination::Place(place)
            };
        }
        arguments.outputs.push(output);
        Ok(())
    }

    /// Stores the outputs of a call, whose values follow one another in `lanes`.
    pub(super) fn store_outputs(&mut self, outputs: Vec<Output>, mut lanes: &[Value]) -> Result {
        for output in outputs {
            let (own, rest) = lanes.split_at(self.cx.types.lane_count(output.parameter_ty));
            lanes = rest;
            let value = self
                .code
                .convert(own.into(), output.parameter_ty, output.argument_ty)?;
            match output.destination {
                Destination::Nowhere => {}
                Destination::Place(place) => self.storage().store(&place, &value)?,
                Destination::ChangedLanes(place, changed) => {
                    self.storage().store_changed(&place, &value, &changed)?;
                }
                Destination::FoundLate(argument) => {
                    let place = self.place(argument)?;
                    self.storage().store(&place, &value)?;
                }
            }
        }
        Ok(())
    }

    /// What a call does, apart from passing `argument`.
    fn rest_of_call(&mut self, argument: Argument<'_>) -> Footprint {
        self.footprints
            .of_call_without(argument.call, argument.position)
    }

    /// Whether the place of an output may be another after the call than before it.
    ///
    /// FXC always finds it afterwards, and so runs the side effects of an `inout` argument twice.
    /// Here they run once, before the call.
    fn may_move(&mut self, argument: Argument<'_>) -> bool {
        if self.cx.rules.evaluates_as_cpp() || has_fixed_address(self.module, argument.value) {
            return false;
        }
        let address = self.footprints.of_address(argument.value);
        if address.has_side_effects() {
            let modifiers = self.module[argument.parameter].modifiers;
            return !modifiers.contains(Modifiers::IN);
        }
        self.rest_of_call(argument).affects(&address)
    }

    /// Whether passing `place` by reference is both right and worth it.
    fn should_refer(&mut self, argument: Argument<'_>, place: &Place) -> bool {
        if self.must_alias(argument.parameter, place) {
            return true;
        }
        let parameter = &self.module[argument.parameter];
        let is_output = parameter.modifiers.contains(Modifiers::OUT);
        if !is_output && self.may_change(argument.parameter) {
            return false;
        }
        let has_arrays = self.cx.types.holds(parameter.ty).contains(Holds::ARRAYS);
        match place.root {
            Root::Uniform(_) | Root::Constant(_) | Root::Vertices(_) => {
                !is_output && (has_arrays || self.cx.types.is_interface(place.ty))
            }
            // Without a computed index a copy is SSA values, and those that the callee does not use
            // cost nothing.
            root if root.is_read_only_element() => {
                !is_output && has_arrays && parameter.dynamically_indexed
            }
            // It cannot be read, so it cannot be copied in.
            Root::Mesh(_) => place.swizzle.is_none() && place.ty == parameter.ty,
            // `IgnoreHit` in the callee would come before a copy is stored back.
            Root::Record(_) => {
                (is_output || has_arrays)
                    && place.swizzle.is_none()
                    && place.ty == parameter.ty
                    && self.is_sole_user(argument)
            }
            Root::Shared(_) | Root::Element(_) => {
                has_arrays && place.ty == parameter.ty && self.is_sole_user(argument)
            }
            _ => false,
        }
    }

    /// Whether a reference to memory that threads share would behave like a copy, because nothing
    /// else in the call can observe the difference.
    fn is_sole_user(&mut self, argument: Argument<'_>) -> bool {
        let module = self.module;
        let Some(location) = Location::of(module, argument.value) else {
            return false;
        };
        let rest = self.rest_of_call(argument);
        // A parameter that is a reference already is the only name of its memory. But a method's
        // object may have other names, and which they are is not known here.
        let mut objects = self
            .frame
            .open_calls
            .iter()
            .filter_map(|&id| module[id].this);
        if objects.any(|this| location == Location::Variable(this))
            && rest.touches_shared_memory(module)
        {
            return false;
        }
        let parameter = &module[argument.parameter];
        if parameter.modifiers.contains(Modifiers::OUT) {
            !rest.touches(location)
        } else {
            parameter.dynamically_indexed && !rest.writes(location) && !rest.has_barrier
        }
    }

    /// Whether copying in and out leaves every component as it was.
    fn copies_faithfully(&self, argument: TypeId, parameter: TypeId) -> bool {
        argument == parameter
            || (self.module.components(argument) == self.module.components(parameter)
                && self.cx.types.only_truncates(argument, parameter))
    }

    /// Where the output for a `parameter` of `callee` goes, given that its argument is at `place`.
    fn changed_part(
        &mut self,
        callee: FunctionId,
        parameter: VariableId,
        place: Place,
    ) -> Destination {
        let is_shared = matches!(
            self.code.underlying_root(&place),
            Root::Shared(_) | Root::Element(_) | Root::Texel(_) | Root::Record(_) | Root::Mesh(_)
        );
        if !is_shared {
            return Destination::Place(place);
        }
        let Some(footprint) = self.footprints.of_function(callee) else {
            return Destination::Place(place);
        };
        let Some(changes) = footprint.changes_to(parameter) else {
            return Destination::Nowhere;
        };
        let mut changed = changes.to_vec();
        // An object may have more fields than the method's class.
        let lanes = self.cx.types.lane_count(place.ty);
        changed.resize(changed.len().max(lanes), false);
        Destination::ChangedLanes(place, changed)
    }
}

/// Whether a place is in a variable, and has no computed index.
fn has_fixed_address(module: &Module, mut place: ExprId) -> bool {
    use ExprKind::*;
    loop {
        place = match module[place].kind {
            Variable(_) => return true,
            Index { base, index } if module.constant(index).is_some() => base,
            Field { base, .. } | Swizzle { base, .. } | Convert(base) => base,
            _ => return false,
        };
    }
}
