//! Decides where each variable lives.

use hlslc_common::{Diag, ShaderKind};
use hlslc_hir::{ExprId, Modifiers, Storage, Type, TypeId, VariableId};
use hlslc_vsir::{ResourceId, Value};

use super::lanes::{Holds, for_each_leaf, leaf_lanes};
use super::memory::Initial;
use super::place::{Place, Root};
use super::{Lanes, Lowerer, Result};

/// What is known of a variable.
#[derive(Clone, Copy, Default)]
pub(super) struct Home {
    /// Where it is. A local's lasts for one function.
    binding: Option<Binding>,
    /// For a uniform: the resource that holds its numbers.
    pub constants: Option<ResourceId>,
    /// Its offset there, once that resource is described.
    pub offset: u32,
    /// The resource of its first object.
    pub objects: Option<ResourceId>,
}

#[derive(Clone, Copy)]
enum Binding {
    /// The type may be a class where the declaration has an interface.
    Root(Root, TypeId),
    /// Another name for a place, by its position among the frame's.
    Alias(u32),
}

impl Lowerer<'_> {
    /// The place of a whole variable.
    pub(super) fn variable(&mut self, id: VariableId) -> Result<Place> {
        let variable = &self.module[id];
        let precise = variable.modifiers.contains(Modifiers::PRECISE);
        match self.homes[id.index()].binding {
            Some(Binding::Root(root, ty)) => {
                return Ok(Place {
                    precise,
                    ..Place::new(root, ty)
                });
            }
            Some(Binding::Alias(index)) => {
                let mut place = self.frame.aliases[index as usize].clone();
                if self.can_reach(&mut place) {
                    return Ok(place);
                }
            }
            None => {}
        }
        let constant = variable
            .initialiser
            .filter(|&value| self.module.constant(value).is_some());
        let root = match variable.storage {
            Storage::Uniform if !self.is_written_uniform(id) => Root::Uniform(id),
            Storage::GroupShared if self.profile.kind == ShaderKind::Compute => {
                Root::Shared(self.declare_shared(id)?)
            }
            Storage::Uniform | Storage::GroupShared => self.new_memory(id, Initial::Undefined),
            Storage::Static => match (constant, variable.initialiser) {
                (Some(constant), _) if !self.may_change(id) => Root::Constant(constant),
                (Some(constant), _) => self.new_memory(id, Initial::Constant(constant)),
                (None, Some(value)) if self.is_object_alias(id) => return self.object_alias(value),
                (None, None) if self.is_object_alias(id) => {
                    let lanes = self.undefined(variable.ty)?;
                    return Ok(Place::new(
                        Root::Values(self.frame.keep(&lanes)),
                        variable.ty,
                    ));
                }
                (None, _) => self.new_memory(id, Initial::Zero),
            },
            // Its declaration was in code that cannot run, such as an earlier case of a switch.
            Storage::Local | Storage::Parameter => {
                self.bind_lanes(id, variable.ty, None)?;
                return self.variable(id);
            }
        };
        self.homes[id.index()].binding = Some(Binding::Root(root, variable.ty));
        self.variable(id)
    }

    /// Whether the values that locate a place are in sight. Those from an earlier case of a switch are not.
    fn can_reach(&self, place: &mut Place) -> bool {
        let element = match place.root {
            Root::Element { start, .. } => &self.frame.kept(start)[..2],
            _ => &[],
        };
        element
            .iter()
            .copied()
            .chain(place.indices_mut().map(|index| *index))
            .all(|value| self.b.is_visible(value))
    }

    fn new_memory(&mut self, id: VariableId, initial: Initial) -> Root {
        Root::Memory(
            self.memories
                .add(self.module[id].name.clone(), initial, self.module[id].span),
        )
    }

    /// Whether the code may store to a variable.
    pub(super) fn may_change(&mut self, id: VariableId) -> bool {
        let variable = &self.module[id];
        // A method may be defined, and so turn out to write its object, after the call to it was checked.
        let by_method = !variable.modifiers.contains(Modifiers::CONST)
            && self.holds(variable.ty).contains(Holds::METHODS);
        variable.written || by_method
    }

    /// Code may write a global UAV, and with `/Gec` any uniform. It then works on a copy.
    fn is_written_uniform(&self, id: VariableId) -> bool {
        self.module[id].written
    }

    /// Whether a static is only another name for some objects. They stay known by looking through it.
    fn is_object_alias(&self, id: VariableId) -> bool {
        let inner = self.module.ty(self.module.innermost(self.module[id].ty).0);
        !self.module[id].written && matches!(inner, Type::Object(_) | Type::Interface(_))
    }

    fn object_alias(&mut self, value: ExprId) -> Result<Place> {
        const MOST_ALIASES: u32 = 64;
        if self.frame.alias_depth == MOST_ALIASES {
            return self.fail(
                Diag::Uninitialised,
                format!("a static object leads through more than {MOST_ALIASES} others"),
            );
        }
        self.frame.alias_depth += 1;
        let place = self.place(value)?;
        self.frame.alias_depth -= 1;
        Ok(place)
    }

    /// Runs the initialisers that are not constants, at the start of a function that the pipeline calls.
    pub(super) fn initialise_globals(&mut self) -> Result {
        for &id in &self.module.globals {
            let variable = &self.module[id];
            let lanes = match (variable.storage, variable.initialiser) {
                (Storage::Uniform, _) if self.is_written_uniform(id) => {
                    self.load(&Place::new(Root::Uniform(id), variable.ty))?
                }
                (Storage::Static, Some(value))
                    if self.module.constant(value).is_none()
                        && !self.is_object_alias(id)
                        && self
                            .holds(variable.ty)
                            .intersects(Holds::NUMBERS | Holds::RESOURCES) =>
                {
                    self.value(value)?
                }
                _ => continue,
            };
            self.b.span = variable.span;
            // A static starts as zero only for an initialiser that has read it.
            if self.homes[id.index()].binding.is_none() {
                let root = self.new_memory(id, Initial::Undefined);
                self.homes[id.index()].binding = Some(Binding::Root(root, variable.ty));
            }
            let place = self.variable(id)?;
            self.store(&place, &lanes)?;
        }
        Ok(())
    }

    /// Brings a local variable, or an effect's uniform parameter, to life with the value of `initialiser`.
    pub(super) fn declare(&mut self, id: VariableId, initialiser: Option<ExprId>) -> Result {
        let ty = self.module[id].ty;
        let Some(initialiser) = initialiser else {
            return self.bind_lanes(id, ty, None);
        };
        if ty.numeric().is_some() {
            let lanes = self.value(initialiser)?;
            return self.bind_lanes(id, ty, Some(lanes));
        }
        let place = self.place(initialiser)?;
        self.bind_place(id, place)
    }

    /// Gives a local variable or a parameter the value at `place`, without a copy if neither can change.
    pub(super) fn bind_place(&mut self, id: VariableId, place: Place) -> Result {
        let is_interface = matches!(self.module.ty(place.ty), Type::Interface(_));
        // A copy with computed indices would have to be made whole; of any other, only what is read remains.
        let is_indexed = self.module[id].dynamically_indexed;
        let is_nameable = match place.root {
            Root::Constant(_) | Root::Uniform(_) | Root::Patch(_) => {
                place.is_fixed() || is_interface || is_indexed
            }
            Root::Element {
                writable: false, ..
            } => is_indexed,
            _ => false,
        };
        let lasts = is_nameable && place.part.is_none() && !self.may_change(id);
        if lasts || self.is_shared_with(id, &place) {
            self.bind_alias(id, place);
            return Ok(());
        }
        let ty = self.type_taken(id, &place);
        let lanes = self.load_as(&place, ty)?;
        self.bind_lanes(id, ty, Some(lanes))
    }

    /// Whether a variable that is given the value at `place` becomes another name for it, as streams and interfaces do.
    pub(super) fn is_shared_with(&self, id: VariableId, place: &Place) -> bool {
        let is_interface = matches!(self.module.ty(self.module[id].ty), Type::Interface(_));
        let is_instance = matches!(self.module.ty(place.ty), Type::Struct(_));
        match place.root {
            Root::Stream(_) => true,
            Root::Memory(_) | Root::Shared(_) | Root::Element { .. } => is_interface && is_instance,
            _ => false,
        }
    }

    /// The type that a variable has when it takes the value at `place`: an interface takes on the class, and a range
    /// of resources that is never assigned takes on the length.
    pub(super) fn type_taken(&self, id: VariableId, place: &Place) -> TypeId {
        let declared = self.module[id].ty;
        let is_fixed_range = self.is_range(declared) && !self.module[id].written;
        if is_fixed_range || matches!(self.module.ty(declared), Type::Interface(_)) {
            place.ty
        } else {
            declared
        }
    }

    pub(super) fn bind_alias(&mut self, id: VariableId, place: Place) {
        self.frame.aliases.push(place);
        self.bind(id, Binding::Alias(self.frame.aliases.len() as u32 - 1));
    }

    /// Gives a local variable or a parameter a home, and its first value if it has one.
    pub(super) fn bind_lanes(
        &mut self,
        id: VariableId,
        ty: TypeId,
        lanes: Option<Lanes>,
    ) -> Result {
        let variable = &self.module[id];
        let precise = variable.modifiers.contains(Modifiers::PRECISE);
        let holds = self.holds(ty);
        // An interface is another name for an instance, and only memory can be named from another function.
        let is_nameable = holds.contains(Holds::MUTABLE_INSTANCES);
        let root = if is_nameable || (variable.dynamically_indexed && holds.contains(Holds::ARRAYS))
        {
            self.new_memory(id, Initial::Undefined)
        } else if self.may_change(id) {
            self.reserve(ty)?;
            let first = self.b.next_slot();
            for_each_leaf(self.module, ty, &mut |leaf| {
                let (count, ty) = leaf_lanes(leaf);
                (0..count).for_each(|_| _ = self.b.new_slot(ty));
            });
            Root::Slots(first)
        } else {
            let mut lanes = lanes.map_or_else(|| self.undefined(ty), Ok)?;
            self.mark_precise(ty, precise, &mut lanes);
            let root = Root::Values(self.frame.keep(&lanes));
            self.bind(id, Binding::Root(root, ty));
            return Ok(());
        };
        self.bind(id, Binding::Root(root, ty));
        lanes.map_or(Ok(()), |lanes| {
            self.store(
                &Place {
                    precise,
                    ..Place::new(root, ty)
                },
                &lanes,
            )
        })
    }

    fn bind(&mut self, id: VariableId, binding: Binding) {
        self.homes[id.index()].binding = Some(binding);
        self.frame.locals.push(id);
    }

    /// Forgets the locals of the function that has ended, the first of which is at `first` among the frame's.
    pub(super) fn unbind_locals(&mut self, first: usize) {
        for id in self.frame.locals.drain(first..) {
            self.homes[id.index()].binding = None;
        }
    }

    /// Appends the current value of a variable.
    pub(super) fn read_variable(&mut self, id: VariableId, out: &mut impl Extend<Value>) -> Result {
        let place = self.variable(id)?;
        out.extend(self.load(&place)?);
        Ok(())
    }
}
