//! Questions about types.
//!
//! The module interns the types. A [`TypeTable`] adds a summary of each struct, so that no question
//! takes a walk over nested fields unless its answer is as long. [`Types`] joins the two.

pub mod build;
mod conversion;
pub mod numbers;
mod size;
mod spec;

use hlslc_common::{Dialect, Name};
use hlslc_hir::{Access, Module, Numeric, Object, Scalar, StructId, Type, TypeId, View};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use self::conversion::{Conversion, common_scalar, is_linear, kept_component};
pub use self::spec::{Majority, TypeSpec};
use super::expr::bit_field::BitField;
use super::{Budget, CheckOptions, Model};
use crate::limits::{self, Limit};

pub type Scalars = SmallVec<[Scalar; 16]>;

/// The type that a literal takes where nothing else decides. Any other type is left as it is.
#[inline]
pub fn concrete(ty: TypeId) -> TypeId {
    match ty.numeric().map(|numeric| numeric.scalar) {
        Some(Scalar::LiteralInt) => ty.with_scalar(Scalar::Int),
        Some(Scalar::LiteralFloat) => ty.with_scalar(Scalar::Float),
        _ => ty,
    }
}

/// A scalar for one component, and otherwise a vector.
#[inline]
pub fn scalar_or_vector(scalar: Scalar, count: usize) -> TypeId {
    if count == 1 {
        TypeId::scalar(scalar)
    } else {
        TypeId::vector(scalar, count as u8)
    }
}

/// The message for a variable, parameter or result `name` of the type `ty`, if that has minimum
/// precision and the model does not. As in FXC, an array or a struct of such numbers passes.
#[inline]
pub fn unsupported_precision(options: CheckOptions, ty: TypeId, name: &str) -> Option<String> {
    if options.model != Model::Direct3d9 || !ty.numeric()?.scalar.is_minimum_precision() {
        return None;
    }
    Some(format!(
        "'{name}' has minimum precision, which needs shader model 4"
    ))
}

/// What holds for the fields of a struct, those of its base included.
#[derive(Clone, Copy, Default)]
struct StructSummary {
    /// The greatest [`Types::depth`] of a field.
    depth: usize,
    /// The sum of their [`Types::walk_cost`].
    walk_cost: u64,
    has_objects: bool,
    has_stream: bool,
    has_descriptor_array: bool,
    has_bit_fields: bool,
    /// The last bit field, if the next may join its unit.
    open_bit_field: Option<BitField>,
    /// Reading its definition has begun.
    is_begun: bool,
    /// The closing brace has been read.
    is_complete: bool,
}

/// Whether the enumerators of an enumeration are known only inside it, as with `enum class`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scoping {
    Scoped,
    Unscoped,
}

pub struct TypeTable<'a> {
    /// By struct.
    summaries: Vec<StructSummary>,
    /// By number.
    enumerations: Vec<(Name, Scoping)>,
    /// By the struct that declares them, and their unit.
    bit_fields: FxHashMap<(StructId, u32), Vec<BitField>>,
    dialect: Dialect,
    /// Whether arrays of resources are ranges of descriptors.
    has_descriptors: bool,
    budget: &'a Budget,
}

impl<'a> TypeTable<'a> {
    pub fn new(options: CheckOptions, budget: &'a Budget) -> Self {
        Self {
            summaries: Vec::new(),
            enumerations: Vec::new(),
            bit_fields: FxHashMap::default(),
            dialect: options.dialect,
            has_descriptors: options.model >= Model::FiveOne,
            budget,
        }
    }

    #[inline]
    pub fn with<'t>(&'t self, module: &'t Module) -> Types<'t> {
        Types {
            module,
            table: self,
        }
    }

    /// Starts the summary of the struct that the module has just been given.
    pub fn begin_struct(&mut self) {
        self.summaries.push(StructSummary::default());
    }

    /// Records that `id`, which has no fields yet, inherits those of `base`.
    pub fn add_base(&mut self, id: StructId, base: StructId) -> Result<(), Limit> {
        let inherited = self.summaries[base.index()];
        if inherited.depth >= limits::TYPE_DEPTH.max {
            return Err(limits::TYPE_DEPTH);
        }
        self.summaries[id.index()] = StructSummary {
            depth: inherited.depth + 1,
            is_complete: false,
            open_bit_field: None,
            ..inherited
        };
        Ok(())
    }

    /// Records that `id` has one more field, of type `ty`.
    pub fn add_field(&mut self, module: &Module, id: StructId, ty: TypeId) -> Result<(), Limit> {
        let types = self.with(module);
        let mut summary = types.summary(id);
        let depth = types.depth(ty);
        if depth >= limits::TYPE_DEPTH.max {
            return Err(limits::TYPE_DEPTH);
        }
        summary.depth = summary.depth.max(depth);
        summary.walk_cost += types.walk_cost(ty);
        if summary.walk_cost > limits::TYPE_COMPONENTS.max as u64 {
            return Err(limits::TYPE_COMPONENTS);
        }
        summary.has_bit_fields |= types.has_bit_fields(ty);
        if types.has_objects(ty) {
            summary.has_objects = true;
            summary.has_stream |= types.has_stream(ty);
            summary.has_descriptor_array |= types.has_descriptor_array(ty);
        }
        self.summaries[id.index()] = summary;
        Ok(())
    }

    /// Records that the bases and members of `id` are being read.
    pub fn begin_definition(&mut self, id: StructId) {
        self.summaries[id.index()].is_begun = true;
    }

    pub fn add_bit_field(&mut self, id: StructId, field: BitField) {
        let summary = &mut self.summaries[id.index()];
        summary.has_bit_fields = true;
        summary.open_bit_field = Some(field);
        self.bit_fields
            .entry((id, field.unit))
            .or_default()
            .push(field);
    }

    /// Makes the next bit field of `id` start a unit.
    pub fn close_unit(&mut self, id: StructId) {
        self.summaries[id.index()].open_bit_field = None;
    }

    /// The type of a new enumeration.
    pub fn add_enumeration(
        &mut self,
        name: Name,
        scoping: Scoping,
        underlying: TypeId,
    ) -> Result<TypeId, Limit> {
        let number = self.enumerations.len();
        if number == limits::ENUMERATIONS.max {
            return Err(limits::ENUMERATIONS);
        }
        self.enumerations.push((name, scoping));
        Ok(underlying.as_enumeration(number))
    }

    pub fn has_enumerations(&self) -> bool {
        !self.enumerations.is_empty()
    }

    pub fn end_struct(&mut self, id: StructId) {
        self.summaries[id.index()].is_complete = true;
    }
}

/// Answers questions about the types of a module.
#[derive(Clone, Copy)]
pub struct Types<'t> {
    module: &'t Module,
    table: &'t TypeTable<'t>,
}

impl<'t> Types<'t> {
    fn summary(self, id: StructId) -> StructSummary {
        self.table.summaries[id.index()]
    }

    /// What work on large types is charged to.
    pub fn budget(self) -> &'t Budget {
        self.table.budget
    }

    /// How a message names a type.
    pub fn name(self, ty: TypeId) -> String {
        match ty.enumeration() {
            Some(number) => self.table.enumerations[number].0.to_string(),
            None => self.module.type_name(concrete(ty)),
        }
    }

    /// Whether `ty` is an `enum class`.
    pub fn is_scoped(self, ty: TypeId) -> bool {
        ty.enumeration()
            .is_some_and(|number| self.table.enumerations[number].1 == Scoping::Scoped)
    }

    /// Whether any component of `ty` holds bit fields.
    #[inline]
    pub fn has_bit_fields(self, ty: TypeId) -> bool {
        !self.table.bit_fields.is_empty()
            && matches!(self.innermost(ty), Type::Struct(id) if self.summary(id).has_bit_fields)
    }

    /// The bit fields that the field of `id` at the position `unit` holds.
    pub fn bit_fields(self, id: StructId, unit: u32) -> &'t [BitField] {
        let held = |id| self.table.bit_fields.get(&(id, unit));
        self.module
            .lineage(id)
            .find_map(held)
            .map_or(&[], |fields| fields)
    }

    /// The last bit field of `id`, if the next may join its unit.
    pub fn open_bit_field(self, id: StructId) -> Option<BitField> {
        self.summary(id).open_bit_field
    }

    /// Whether the definition of a struct has been read, or is being read.
    pub fn is_begun(self, id: StructId) -> bool {
        self.summary(id).is_begun || self.is_complete(id)
    }

    /// The contents of the type under all array dimensions of `ty`.
    #[inline]
    pub fn innermost(self, ty: TypeId) -> Type {
        self.module.ty(self.module.innermost(ty).0)
    }

    /// Whether the closing brace of a struct has been read.
    pub fn is_complete(self, id: StructId) -> bool {
        self.summary(id).is_complete
    }

    /// Whether the types are equal but for the majority of matrices.
    #[inline]
    pub fn same(self, left: TypeId, right: TypeId) -> bool {
        if left == right {
            return true;
        }
        match (left.numeric(), right.numeric()) {
            (Some(left), Some(right)) => {
                let form = right.form;
                left.is_matrix() && right.is_matrix() && Numeric { form, ..left } == right
            }
            (None, None) => self.same_arrays(left, right),
            _ => false,
        }
    }

    fn same_arrays(self, left: TypeId, right: TypeId) -> bool {
        let Type::Array { element, length } = self.module.ty(left) else {
            return false;
        };
        matches!(self.module.ty(right), Type::Array { element: other, length: other_length }
            if length == other_length && self.same(element, other))
    }

    /// Whether `ty` is an interface, or an array of them.
    #[inline]
    pub fn is_interface(self, ty: TypeId) -> bool {
        ty.numeric().is_none() && matches!(self.innermost(ty), Type::Interface(_))
    }

    /// Whether `ty` is a UAV, or an array of them.
    pub fn is_uav(self, ty: TypeId) -> bool {
        match self.innermost(ty) {
            Type::Object(Object::View(view)) => view.access != Access::Read,
            _ => false,
        }
    }

    /// Whether `ty` is a resource of shader model 5.1, or an array of them. Such an array is a
    /// range of descriptors, and may be unbounded.
    #[inline]
    pub fn is_descriptor(self, ty: TypeId) -> bool {
        self.table.has_descriptors
            && matches!(
                self.innermost(ty),
                Type::Object(Object::View(_) | Object::Sampler { .. })
            )
    }

    /// Whether `ty` is or holds a range of descriptors, which no initialiser list can fill.
    pub fn has_descriptor_array(self, ty: TypeId) -> bool {
        match self.module.ty(ty) {
            Type::Array { element, .. } => {
                self.is_descriptor(element) || self.has_descriptor_array(element)
            }
            Type::Struct(id) => self.summary(id).has_descriptor_array,
            _ => false,
        }
    }

    /// Whether any component is a geometry shader's stream.
    #[inline]
    pub fn has_stream(self, ty: TypeId) -> bool {
        ty.numeric().is_none()
            && match self.innermost(ty) {
                Type::Struct(id) => self.summary(id).has_stream,
                other => matches!(other, Type::Object(Object::Stream { .. })),
            }
    }

    /// Whether any component is not a number.
    #[inline]
    pub fn has_objects(self, ty: TypeId) -> bool {
        ty.numeric().is_none()
            && match self.innermost(ty) {
                Type::Numeric(_) | Type::Void | Type::Error => false,
                Type::Struct(id) => self.summary(id).has_objects,
                _ => true,
            }
    }

    /// How many types are nested in `ty`, along the longest path.
    fn depth(self, ty: TypeId) -> usize {
        match self.module.ty(ty) {
            Type::Array { element, .. }
            | Type::Object(
                Object::View(View { element, .. })
                | Object::InputPatch { element, .. }
                | Object::OutputPatch { element, .. }
                | Object::Stream { element, .. },
            ) => self.depth(element) + 1,
            Type::Struct(id) => self.summary(id).depth + 1,
            _ => 0,
        }
    }

    /// The steps of a walk over `ty`: its components, where even an empty struct counts as one.
    fn walk_cost(self, ty: TypeId) -> u64 {
        match self.module.ty(ty) {
            Type::Array { element, length } => self.walk_cost(element) * u64::from(length.max(1)),
            Type::Struct(id) => self.summary(id).walk_cost.max(1),
            Type::Numeric(numeric) => numeric.components().into(),
            _ => 1,
        }
    }

    /// The type of each numeric component. Objects are left out.
    pub fn scalars(self, ty: TypeId) -> Scalars {
        self.budget().spend(self.walk_cost(ty) as usize);
        let mut scalars = Scalars::new();
        self.module.for_each_leaf(ty, &mut |leaf| {
            if let Some(numeric) = leaf.numeric() {
                let count = numeric.components() as usize;
                scalars.extend(std::iter::repeat_n(numeric.scalar, count));
            }
        });
        scalars
    }

    /// The type of each component of `types`, in order: a scalar or an object.
    pub fn component_types(self, types: impl IntoIterator<Item = TypeId>) -> Vec<TypeId> {
        let mut components = Vec::new();
        for ty in types {
            self.budget().spend(self.walk_cost(ty) as usize);
            self.module.for_each_leaf(ty, &mut |leaf| {
                let component = leaf
                    .numeric()
                    .map_or(leaf, |numeric| TypeId::scalar(numeric.scalar));
                let count = self.module.components(leaf) as usize;
                components.extend(std::iter::repeat_n(component, count));
            });
        }
        components
    }
}
