//! Decides where each variable lives.
//!
//! A variable gets the cheapest root that can serve all its uses:
//!
//! | Variable | Root |
//! |---|---|
//! | A copy of a uniform, a constant or an input array, which never changes | That place itself |
//! | Any other local that never changes | Its SSA values |
//! | A local that changes | The builder's slots |
//! | A local array with a computed index, a static, or a uniform that is written | VSIR variables |

use hlslc_common::Diag;
use hlslc_hir::{ExprId, Modifiers, Storage, Type, TypeId, Variable, VariableId};
use hlslc_vsir::RecordRole;

use super::Lowerer;
use super::scopes::Binding;
use crate::place::{Place, Root};
use crate::storage::Initial;
use crate::types::{Holds, leaf_lanes};
use crate::{Lanes, Result};

/// How many static objects may each be initialised with the next. It ends a cycle of them.
const LONGEST_OBJECT_ALIAS: u32 = 64;

/// All of `variable`, which is at `root`.
#[inline]
fn whole(variable: &Variable, root: Root, ty: TypeId) -> Place {
    let mut place = Place::new(root, ty);
    place.is_precise = variable.modifiers.contains(Modifiers::PRECISE);
    place
}

impl Lowerer<'_> {
    /// The place of a whole variable. A global gets its root when it is first used.
    pub(super) fn variable(&mut self, id: VariableId) -> Result<Place> {
        let variable = &self.module[id];
        match self.scopes.get(id) {
            Some(Binding::Own(root, ty)) => return Ok(whole(variable, root, ty)),
            Some(Binding::Alias(place)) => {
                let mut place = place.clone();
                let mut is_visible = true;
                place.for_each_operand(|value, _| is_visible &= self.code.is_visible(*value));
                if is_visible {
                    return Ok(place);
                }
            }
            None => {}
        }
        self.unbound_variable(id)
    }

    #[inline(never)]
    fn unbound_variable(&mut self, id: VariableId) -> Result<Place> {
        let variable = &self.module[id];
        let root = match variable.storage {
            // It was declared in an earlier case of a switch, or in code that cannot run. It is in
            // scope, but has no value.
            Storage::Local | Storage::Parameter => {
                self.bind_to_lanes(id, variable.ty, None)?;
                return self.variable(id);
            }
            // Code may write a global UAV, and with `/Gec` any uniform. It then works on a copy.
            Storage::Uniform if variable.written => self.memory.add(variable, Initial::Undefined),
            Storage::Uniform => Root::Uniform(id),
            Storage::GroupShared if self.is_mesh_payload(id) => {
                let records = &mut self.varyings.records;
                records.of_variable(variable, RecordRole::SharedMeshPayload)?
            }
            Storage::Static if self.is_shared_static(id) => {
                self.varyings.records.of_static(id)?.value
            }
            Storage::GroupShared if self.cx.rules.has_thread_groups() => {
                Root::Shared(self.uniforms.declare_shared(id)?)
            }
            Storage::GroupShared => self.memory.add(variable, Initial::Undefined),
            Storage::Static => match self.constant_initialiser(variable) {
                Some(constant) if self.may_change(id) => {
                    self.memory.add(variable, Initial::Constant(constant))
                }
                Some(constant) => Root::Constant(constant),
                None if self.is_object_alias(variable) => return self.aliased_objects(variable),
                None => self.memory.add(variable, Initial::Zero),
            },
        };
        self.scopes.bind_global(id, root, variable.ty);
        self.describe_root(id, root, variable.ty);
        Ok(whole(variable, root, variable.ty))
    }

    #[inline]
    fn describe_root(&mut self, id: VariableId, root: Root, ty: TypeId) {
        if let Some(debug) = &mut self.debug
            && matches!(root, Root::Slots(_) | Root::Memory(_))
        {
            debug.describe_root(&mut self.code, &mut self.memory, (id, ty), root);
        }
    }

    pub(super) fn read_variable(&mut self, id: VariableId) -> Result<Lanes> {
        let place = self.variable(id)?;
        self.storage().load(&place)
    }

    fn constant_initialiser(&self, variable: &Variable) -> Option<ExprId> {
        let initialiser = variable.initialiser?;
        self.module.constant(initialiser).and(Some(initialiser))
    }

    /// Whether the code may store to a variable.
    pub(super) fn may_change(&self, id: VariableId) -> bool {
        let variable = &self.module[id];
        // A method may be defined, and so turn out to write its object, after the checker has seen
        // the call.
        variable.written
            || (!variable.modifiers.contains(Modifiers::CONST)
                && self.cx.types.holds(variable.ty).contains(Holds::METHODS))
    }

    /// Whether a static is only another name for some objects. Looking through it at each use keeps
    /// them known in every function.
    fn is_object_alias(&self, variable: &Variable) -> bool {
        let element = self.cx.types.innermost(variable.ty);
        !variable.written
            && matches!(element, Type::Object(_) | Type::Interface(_))
            && !self.cx.types.holds(variable.ty).contains(Holds::QUERIES)
    }

    fn aliased_objects(&mut self, alias: &Variable) -> Result<Place> {
        let Some(objects) = alias.initialiser else {
            let lanes = self.code.undefined(alias.ty)?;
            return Ok(Place::new(self.code.keep_values(&lanes), alias.ty));
        };
        if self.frame.object_alias_depth == LONGEST_OBJECT_ALIAS {
            let message =
                format!("a static object leads through more than {LONGEST_OBJECT_ALIAS} others");
            return self.code.fail(Diag::Uninitialised, message);
        }
        self.frame.object_alias_depth += 1;
        let place = self.place(objects)?;
        self.frame.object_alias_depth -= 1;
        Ok(place)
    }

    /// Runs the initialisers that are not constants, at the start of a function that the pipeline
    /// calls.
    pub(super) fn initialise_globals(&mut self) -> Result {
        for &id in &self.module.globals {
            let variable = &self.module[id];
            let lanes = if variable.storage == Storage::Uniform && variable.written {
                let uniform = Place::new(Root::Uniform(id), variable.ty);
                self.storage().load(&uniform)?
            } else if self.is_shared_static(id) {
                self.initialise_once(id)?;
                continue;
            } else if let Some(initialiser) = self.initialiser_to_run(variable) {
                self.value(initialiser)?
            } else if variable.storage == Storage::Static
                && self.cx.types.holds(variable.ty).contains(Holds::QUERIES)
            {
                self.new_queries(variable.ty)?
            } else {
                continue;
            };
            self.code.span = variable.span;
            // Unless an initialiser has read it already, nothing can see that it starts as zero.
            if self.scopes.get(id).is_none() {
                let root = self.memory.add(variable, Initial::Undefined);
                self.scopes.bind_global(id, root, variable.ty);
                self.describe_root(id, root, variable.ty);
            }
            let place = self.variable(id)?;
            self.storage().store(&place, &lanes)?;
        }
        Ok(())
    }

    /// The initialiser of a static, if code has to compute and store it.
    pub(super) fn initialiser_to_run(&self, variable: &Variable) -> Option<ExprId> {
        let initialiser = variable.initialiser?;
        let has_contents = Holds::NUMBERS | Holds::RESOURCES | Holds::QUERIES;
        let must_run = variable.storage == Storage::Static
            && self.module.constant(initialiser).is_none()
            && !self.is_object_alias(variable)
            && self.cx.types.holds(variable.ty).intersects(has_contents);
        must_run.then_some(initialiser)
    }

    /// Binds a local, or an effect's uniform parameter, to the value of `initialiser`.
    pub(super) fn declare(&mut self, id: VariableId, initialiser: Option<ExprId>) -> Result {
        let ty = self.module[id].ty;
        let Some(initialiser) = initialiser else {
            return self.bind_to_lanes(id, ty, None);
        };
        if ty.numeric().is_some() {
            let lanes = self.value(initialiser)?;
            return self.bind_to_lanes(id, ty, Some(lanes));
        }
        let place = self.place(initialiser)?;
        self.bind_to_value_at(id, place)
    }

    /// Gives a local or a parameter the value at `place`, without a copy where none is needed.
    pub(super) fn bind_to_value_at(&mut self, id: VariableId, place: Place) -> Result {
        if self.must_alias(id, &place) || self.is_worth_aliasing(id, &place) {
            self.scopes.bind_alias(id, place);
            return Ok(());
        }
        let ty = self.type_taken(id, &place);
        let lanes = self.load_as(&place, ty)?;
        self.bind_to_lanes(id, ty, Some(lanes))
    }

    /// Whether the language makes a variable another name for `place`, as it does for streams and
    /// interfaces.
    pub(super) fn must_alias(&self, id: VariableId, place: &Place) -> bool {
        match place.root {
            Root::Stream(_) => true,
            Root::Mesh(_) => place.path.is_empty(),
            Root::Memory(_) | Root::Shared(_) | Root::Element(_) => {
                self.cx.types.is_interface(self.module[id].ty)
                    && matches!(self.module.ty(place.ty), Type::Struct(_))
            }
            _ => false,
        }
    }

    /// Whether an alias would be the same as a copy, since neither side changes, and no worse.
    fn is_worth_aliasing(&self, id: VariableId, place: &Place) -> bool {
        // A copy with computed indices has to be made whole. Of any other, the optimiser leaves
        // only what is read.
        let is_indexed = self.module[id].dynamically_indexed;
        let is_no_worse = match place.root {
            Root::Constant(_) | Root::Uniform(_) | Root::Vertices(_) => {
                is_indexed || !place.has_computed_step() || self.cx.types.is_interface(place.ty)
            }
            Root::Record(part) => !part.is_writable && (is_indexed || !place.has_computed_step()),
            root => is_indexed && root.is_read_only_element(),
        };
        is_no_worse && place.swizzle.is_none() && !self.may_change(id)
    }

    /// The type that a variable has when it takes the value at `place`. An interface takes on the
    /// class, and a range that is never assigned takes on the length.
    pub(super) fn type_taken(&self, id: VariableId, place: &Place) -> TypeId {
        let variable = &self.module[id];
        let is_fixed_range = self.is_range(variable.ty) && !variable.written;
        if is_fixed_range || self.cx.types.is_interface(variable.ty) {
            place.ty
        } else {
            variable.ty
        }
    }

    /// Gives a local or a parameter a root of its own, and its first value if it has one.
    pub(super) fn bind_to_lanes(
        &mut self,
        id: VariableId,
        ty: TypeId,
        lanes: Option<Lanes>,
    ) -> Result {
        let variable = &self.module[id];
        let holds = self.cx.types.holds(ty);
        let lanes = match lanes {
            None if holds.contains(Holds::QUERIES) => Some(self.new_queries(ty)?),
            given => given,
        };
        // An interface may become an alias of an instance, and only memory can be named from
        // another function.
        let needs_memory = holds.contains(Holds::MUTABLE_INSTANCES)
            || (variable.dynamically_indexed && holds.contains(Holds::ARRAYS));
        let root = if needs_memory {
            self.memory.add(variable, Initial::Undefined)
        } else if self.may_change(id) {
            self.new_slots(ty)?
        } else {
            return self.bind_to_values(id, ty, lanes);
        };
        self.scopes.bind_local(id, root, ty);
        self.describe_root(id, root, ty);
        match lanes {
            Some(lanes) => self.storage().store(&whole(variable, root, ty), &lanes),
            None => Ok(()),
        }
    }

    /// The same for a variable that never changes.
    fn bind_to_values(&mut self, id: VariableId, ty: TypeId, lanes: Option<Lanes>) -> Result {
        let mut lanes = match lanes {
            Some(lanes) => lanes,
            None => self.code.undefined(ty)?,
        };
        let modifiers = self.module[id].modifiers;
        self.code.apply_precise(ty, modifiers, &mut lanes);
        if let Some(debug) = &mut self.debug {
            debug.describe_value(&mut self.code, (id, ty), &lanes);
        }
        let root = self.code.keep_values(&lanes);
        self.scopes.bind_local(id, root, ty);
        Ok(())
    }

    /// A slot for each lane of `ty`.
    fn new_slots(&mut self, ty: TypeId) -> Result<Root> {
        self.code.spend_on(ty)?;
        let first = self.code.next_slot();
        self.cx.types.for_each_leaf(ty, &mut |leaf| {
            let (count, ty) = leaf_lanes(leaf);
            for _ in 0..count {
                self.code.new_slot(ty);
            }
        });
        Ok(Root::Slots(first))
    }
}
