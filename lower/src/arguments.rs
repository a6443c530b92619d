//! How a call's arguments reach the callee, and its outputs come back.
//!
//! The object of a method is a place: the callee works on it directly. Parameters are copies, which are made from left
//! to right before the call, and for outputs stored from left to right after it. Three things refine that:
//!
//! - The place of an output is found again after the call, as in FXC, if the call can change its indices.
//! - Only the components that the callee may write are stored to memory that threads share. Storing the others would
//!   undo what another thread wrote meanwhile.
//! - An array is passed by reference where no code could tell that from a copy.

use hlslc_common::Diag;
use hlslc_hir::{ExprId, ExprKind, Modifiers, Module, Type, TypeId, VariableId};
use hlslc_vsir::{self as vsir, Value};

use super::evaluate::InputLane;
use super::footprint::{Call, Cell, cell_of};
use super::lanes::{Holds, for_each_leaf};
use super::place::{Place, Root, Step};
use super::{Lanes, Lowerer, Result};

/// Something that a callee knows about an argument. Positions count the object first.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Fact {
    /// The parameter at this position is another name for a place. Its lanes are the place's handle and computed
    /// indices: see [`Lowerer::detach`].
    Reference(usize, Box<Place>),
    /// The interface parameter at this position has an instance of this class.
    Class(usize, TypeId),
    /// The argument lane at this position is this lane of a pixel shader's input, which the callee may evaluate elsewhere.
    Input(usize, InputLane),
}

impl Fact {
    /// The position of the parameter, if the fact is about a whole one.
    pub(super) fn parameter(&self) -> Option<usize> {
        match *self {
            Self::Reference(position, _) | Self::Class(position, _) => Some(position),
            Self::Input(..) => None,
        }
    }
}

/// The arguments of one call, as they are gathered.
#[derive(Clone, Default)]
pub(super) struct Arguments {
    pub facts: Vec<Fact>,
    pub lanes: Lanes,
    pub outputs: Vec<Output>,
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
    /// The argument is a temporary or a global object.
    Nowhere,
    Place(Place),
    /// Only the lanes that are marked.
    Lanes(Place, Vec<bool>),
    /// Wherever this expression leads after the call.
    Late(ExprId),
}

/// One argument of a call.
#[derive(Clone, Copy)]
pub(super) struct Argument<'a> {
    pub call: Call<'a>,
    /// It counts the object first.
    pub position: usize,
    pub parameter: VariableId,
    pub value: ExprId,
}

impl Lowerer<'_> {
    /// Passes the object of a method, after its other arguments, which may change it.
    pub(super) fn pass_object(
        &mut self,
        call: Call<'_>,
        place: Place,
        gathered: &mut Arguments,
    ) -> Result {
        let Some(this) = self.module[call.function].this else {
            return Ok(());
        };
        let is_written = self.module[this].written;
        let root = self.outermost_root(&place);
        if is_written
            && matches!(
                root,
                Root::Element {
                    writable: false,
                    ..
                }
            )
        {
            let name = &self.module[call.function].name;
            return self.fail(
                Diag::NotAssignable,
                format!("'{name}' changes its object, which is in a read-only buffer"),
            );
        }
        // No other name reaches a local in slots, so a copy serves. A texel can only be stored whole.
        let is_reference = match place.root {
            Root::Memory(_) | Root::Shared(_) | Root::Element { .. } => true,
            Root::Uniform(_) | Root::Constant(_) | Root::Patch(_) => !is_written,
            _ => false,
        };
        let mut object = Arguments::default();
        if is_reference {
            self.pass_reference(0, place, &mut object);
        } else {
            // The object may be of a derived type, and the method takes all of it.
            let ty = place.ty;
            if ty != self.module[this].ty {
                object.facts.push(Fact::Class(0, ty));
            }
            object.lanes = self.load(&place)?;
            if is_written {
                let destination = match root {
                    Root::Values(_) | Root::Uniform(_) | Root::Constant(_) | Root::Patch(_) => {
                        Destination::Nowhere
                    }
                    _ => self.changed_part(call, this, place),
                };
                object.outputs.push(Output {
                    destination,
                    argument_ty: ty,
                    parameter_ty: ty,
                });
            }
        }
        gathered.facts.append(&mut object.facts);
        gathered.lanes.insert_from_slice(0, &object.lanes);
        gathered.outputs.splice(..0, object.outputs);
        Ok(())
    }

    pub(super) fn pass(&mut self, argument: Argument<'_>, gathered: &mut Arguments) -> Result {
        let Argument {
            call,
            position,
            parameter: id,
            value,
        } = argument;
        let parameter = &self.module[id];
        let is_input = parameter.modifiers.contains(Modifiers::IN);
        let is_output = parameter.modifiers.contains(Modifiers::OUT);
        if parameter.ty.numeric().is_some() && !is_output {
            gathered.lanes.extend_from_slice(&self.value(value)?);
            return Ok(());
        }
        let holds = self.holds(parameter.ty);
        let is_late = is_output && holds.contains(Holds::NUMBERS) && self.is_found_late(argument);
        if is_late && !is_input {
            let destination = Destination::Late(value);
            gathered.outputs.push(Output {
                destination,
                argument_ty: self.module[value].ty,
                parameter_ty: parameter.ty,
            });
            return Ok(());
        }
        let place = self.place(value)?;
        if !is_late && self.can_refer(argument, &place) {
            self.pass_reference(position, place, gathered);
            return Ok(());
        }
        let parameter_ty = self.type_taken(id, &place);
        let argument_ty = if parameter_ty == parameter.ty {
            self.module[value].ty
        } else {
            parameter_ty
        };
        if parameter_ty != parameter.ty {
            gathered.facts.push(Fact::Class(position, parameter_ty));
        }
        if is_input {
            let lanes = self.load_as(&place, argument_ty)?;
            gathered
                .lanes
                .extend(self.convert(lanes, argument_ty, parameter_ty)?);
        }
        if is_output {
            let destination = match place.root {
                _ if is_late => Destination::Late(value),
                Root::Uniform(_) if !holds.contains(Holds::NUMBERS) => Destination::Nowhere,
                _ if self.copies_faithfully(argument_ty, parameter_ty) => {
                    self.changed_part(call, id, place)
                }
                _ => Destination::Place(place),
            };
            gathered.outputs.push(Output {
                destination,
                argument_ty,
                parameter_ty,
            });
        }
        Ok(())
    }

    /// Stores the outputs of a call, whose lanes follow one another in `lanes`.
    pub(super) fn store_outputs(&mut self, outputs: Vec<Output>, mut lanes: &[Value]) -> Result {
        for Output {
            destination,
            argument_ty,
            parameter_ty,
        } in outputs
        {
            let given;
            (given, lanes) = lanes.split_at(self.lane_count(parameter_ty));
            let given = self.convert(given.into(), parameter_ty, argument_ty)?;
            match destination {
                Destination::Nowhere => {}
                Destination::Place(place) => self.store(&place, &given)?,
                Destination::Lanes(place, changed) => {
                    self.store_changed(&place, &given, &changed)?
                }
                Destination::Late(argument) => {
                    let place = self.place(argument)?;
                    self.store(&place, &given)?;
                }
            }
        }
        Ok(())
    }

    /// Whether the place of an output has to be found after the call.
    ///
    /// FXC always finds it then, and so runs the side effects of an `inout` argument twice. They run once here.
    fn is_found_late(&mut self, argument: Argument<'_>) -> bool {
        if is_whole_or_fixed(self.module, argument.value) {
            return false;
        }
        let address = self.footprints.of_address(self.module, argument.value);
        if address.has_side_effects() {
            return !self.module[argument.parameter]
                .modifiers
                .contains(Modifiers::IN);
        }
        self.footprints
            .of_call(self.module, argument.call, argument.position)
            .affects(&address)
    }

    /// Whether passing `place` by reference is both right and worth it.
    fn can_refer(&mut self, argument: Argument<'_>, place: &Place) -> bool {
        if self.is_shared_with(argument.parameter, place) {
            return true;
        }
        let parameter = &self.module[argument.parameter];
        let is_output = parameter.modifiers.contains(Modifiers::OUT);
        if !is_output && self.may_change(argument.parameter) {
            return false;
        }
        let has_arrays = self.holds(parameter.ty).contains(Holds::ARRAYS);
        // Without computed indices a copy is values, and what the callee does not use of them costs nothing.
        let is_indexed = has_arrays && parameter.dynamically_indexed;
        match place.root {
            Root::Uniform(_) | Root::Constant(_) | Root::Patch(_) => {
                !is_output && (has_arrays || matches!(self.module.ty(place.ty), Type::Interface(_)))
            }
            Root::Element {
                writable: false, ..
            } => !is_output && is_indexed,
            Root::Shared(_) | Root::Element { .. } if has_arrays && place.ty == parameter.ty => {
                let Some(cell) = cell_of(self.module, argument.value) else {
                    return false;
                };
                let rest = self
                    .footprints
                    .of_call(self.module, argument.call, argument.position);
                // A parameter that is a reference already is the only name of its memory, but a method's object may
                // have others, and which they are is not known here.
                let is_object = self
                    .frame
                    .open_calls
                    .iter()
                    .any(|&id| self.module[id].this.map(Cell::Variable) == Some(cell));
                if is_object && rest.touches_shared_memory(self.module) {
                    return false;
                }
                if is_output {
                    !rest.touches(cell)
                } else {
                    is_indexed && !rest.writes(cell) && !rest.has_barrier
                }
            }
            _ => false,
        }
    }

    fn pass_reference(&mut self, position: usize, mut place: Place, gathered: &mut Arguments) {
        self.detach(&mut place, &mut gathered.lanes);
        gathered
            .facts
            .push(Fact::Reference(position, Box::new(place)));
    }

    /// Whether copying in and out leaves every component as it was.
    fn copies_faithfully(&self, argument: TypeId, parameter: TypeId) -> bool {
        let has_same_size = self.module.components(argument) == self.module.components(parameter);
        argument == parameter || (has_same_size && self.only_drops(argument, parameter))
    }

    /// Where the output for `parameter` goes, given that its argument is at `place`.
    fn changed_part(&mut self, call: Call<'_>, parameter: VariableId, place: Place) -> Destination {
        if !matches!(
            self.outermost_root(&place),
            Root::Shared(_) | Root::Element { .. } | Root::Texel { .. }
        ) {
            return Destination::Place(place);
        }
        let Some(callee) = self.footprints.of_function(self.module, call.function) else {
            return Destination::Place(place);
        };
        let Some(components) = callee.changes_to(parameter) else {
            return Destination::Nowhere;
        };
        let (mut changed, mut components) = (Vec::new(), components.iter());
        for_each_leaf(self.module, self.module[parameter].ty, &mut |leaf| {
            let count = self.module.components(leaf) as usize;
            changed.extend(components.by_ref().take(count));
        });
        // An object may have more fields than the method's struct.
        changed.resize(changed.len().max(self.lane_count(place.ty)), false);
        Destination::Lanes(place, changed)
    }

    /// Moves the values that a place refers to into `lanes`, which leaves a place that means the same in any function.
    fn detach(&mut self, place: &mut Place, lanes: &mut Lanes) {
        if let Root::Element { start, .. } = &mut place.root {
            lanes.extend_from_slice(&self.frame.kept(std::mem::take(start))[..2]);
        }
        lanes.extend(place.indices_mut().map(std::mem::take));
    }

    /// Gives a detached place its values back.
    pub(super) fn attach(&mut self, mut place: Place, mut lanes: &[Value]) -> Place {
        if let Root::Element { start, .. } = &mut place.root {
            *start = self.frame.keep(&lanes[..2]);
            lanes = &lanes[2..];
        }
        place
            .indices_mut()
            .zip(lanes)
            .for_each(|(index, &lane)| *index = lane);
        place
    }
}

/// Appends the types of the lanes that [`Lowerer::detach`] took from `place`.
pub(super) fn reference_types(place: &Place, types: &mut Vec<vsir::Type>) {
    if matches!(place.root, Root::Element { .. }) {
        types.extend([vsir::Type::Handle, vsir::Type::Int]);
    }
    let steps = place
        .path
        .iter()
        .filter(|step| matches!(step, Step::Dynamic(_)))
        .count();
    types.extend(std::iter::repeat_n(
        vsir::Type::Int,
        steps + place.selectors().len(),
    ));
}

/// Whether a place is in a variable, and has no computed index.
fn is_whole_or_fixed(module: &Module, mut place: ExprId) -> bool {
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
