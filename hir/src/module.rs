//! The module, which owns every node. Ids and runs index it: `module[id]`.

use std::fmt;
use std::hash::BuildHasherDefault;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut, Range};

use hlslc_common::{Name, arena_id, vulkan};
use id_arena::Arena;
use indexmap::IndexSet;
use rustc_hash::FxHasher;

use crate::*;

arena_id! {
    /// An [`Expr`].
    pub struct ExprId;
}
arena_id! {
    /// A [`Variable`].
    pub struct VariableId;
}
arena_id! {
    /// A [`Function`].
    pub struct FunctionId;
}
arena_id! {
    /// A [`Struct`].
    pub struct StructId;
}
arena_id! {
    /// A [`Buffer`].
    pub struct BufferId;
}
arena_id! {
    /// A string, with its escapes replaced. [`hlslc_common::text::to_bytes`] gives its bytes.
    pub struct StringId;
}
arena_id! {
    /// A [`Compile`].
    pub struct CompileId;
}
arena_id! {
    /// A [`StateBlock`].
    pub struct StateBlockId;
}
arena_id! {
    /// The `[[vk::...]]` attributes of a declaration.
    pub struct VulkanId;
}

/// A list of consecutive items in one of the module's pools. `module[run]` is a slice.
pub struct Run<T> {
    start: u32,
    length: u32,
    item: PhantomData<fn() -> T>,
}

impl<T> Run<T> {
    /// The empty list.
    pub const EMPTY: Self = Self {
        start: 0,
        length: 0,
        item: PhantomData,
    };

    /// The number of items.
    #[inline]
    pub fn len(self) -> usize {
        self.length as usize
    }

    /// Whether there are no items.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.length == 0
    }

    /// Where the items lie in their pool.
    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len()
    }

    /// The items at `range` in one of the module's pools.
    #[inline]
    pub fn from_range(range: Range<usize>) -> Self {
        Self {
            start: range.start as u32,
            length: (range.end - range.start) as u32,
            item: PhantomData,
        }
    }

    /// `length` items, from the one at `start`.
    #[inline]
    pub fn part(self, start: u32, length: u32) -> Self {
        debug_assert!(start + length <= self.length);
        Self {
            start: self.start + start,
            length,
            item: PhantomData,
        }
    }

    /// Adds `items` to one of the module's pools.
    #[inline]
    pub fn append(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Self {
        let start = pool.len();
        pool.extend(items);
        Self::from_range(start..pool.len())
    }
}

impl<T> Clone for Run<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Run<T> {}

impl<T> PartialEq for Run<T> {
    fn eq(&self, other: &Self) -> bool {
        (self.start, self.length) == (other.start, other.length)
    }
}

impl<T> Eq for Run<T> {}

impl<T> fmt::Debug for Run<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}+{}", self.start, self.length)
    }
}

/// A checked program. Arenas are in source order, and may hold expressions that nothing refers to.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub variables: Arena<Variable, VariableId>,
    /// Every uniform, static and `groupshared` variable, static locals included, in source order.
    /// But the uniforms of a namespace all stand where it was first opened, as FXC lays them out.
    pub globals: Vec<VariableId>,
    /// In the same order as uniforms.
    pub buffers: Arena<Buffer, BufferId>,
    pub functions: Arena<Function, FunctionId>,
    pub structs: Arena<Struct, StructId>,
    /// Those of every target, in source order. Of two for one register the later counts.
    pub preset_constants: Vec<PresetConstant>,
    pub subobjects: Vec<hlslc_common::library::Subobject>,
    /// The text of the macro that `-rootsig-define` names. It takes the place of the attribute.
    pub root_signature: Option<String>,
    /// For reflection. Code reaches a bit field through the integer that holds it.
    pub bit_fields: Vec<BitField>,
    pub techniques: Vec<Technique>,
    pub groups: Vec<Group>,
    pub compiles: Arena<Compile, CompileId>,
    pub state_blocks: Arena<StateBlock, StateBlockId>,
    pub strings: Arena<String, StringId>,
    pub vulkan_attributes: Arena<vulkan::Attributes, VulkanId>,
    /// The globals that the checker has added, and what each stands for.
    pub hidden_resources: Vec<(VariableId, Hidden)>,
    pub buffer_pointers: Vec<BufferPointer>,
    pub exprs: Arena<Expr, ExprId>,
    // The pools that runs refer to.
    pub operands: Vec<ExprId>,
    pub constants: Vec<Bits>,
    pub statements: Vec<Statement>,
    pub cases: Vec<Case>,
    /// Those that are not encoded in their id.
    types: IndexSet<Type, BuildHasherDefault<FxHasher>>,
}

/// A named bit field of a struct.
#[derive(Clone, Debug)]
pub struct BitField {
    pub owner: StructId,
    /// The position, among the struct's fields, of the integer that holds it.
    pub unit: u32,
    pub name: Name,
    pub ty: TypeId,
    pub offset: u8,
    pub width: u8,
}

macro_rules! index {
    (arenas { $($id:ty => $item:ty, $arena:ident;)* } pools { $($pooled:ty, $pool:ident;)* }) => {
        $(impl Index<$id> for Module {
            type Output = $item;
            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$arena[id]
            }
        }
        impl IndexMut<$id> for Module {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$arena[id]
            }
        })*
        $(impl Index<Run<$pooled>> for Module {
            type Output = [$pooled];
            #[inline]
            fn index(&self, run: Run<$pooled>) -> &[$pooled] {
                &self.$pool[run.range()]
            }
        })*
    };
}

index! {
    arenas {
        ExprId => Expr, exprs;
        VariableId => Variable, variables;
        FunctionId => Function, functions;
        StructId => Struct, structs;
        BufferId => Buffer, buffers;
        StringId => String, strings;
        CompileId => Compile, compiles;
        StateBlockId => StateBlock, state_blocks;
    }
    pools {
        ExprId, operands;
        Bits, constants;
        Statement, statements;
        Case, cases;
    }
}

impl Module {
    /// An empty module with room for what a source of so many tokens usually makes.
    pub fn sized_for(tokens: usize) -> Self {
        Self {
            variables: Arena::with_capacity(tokens / 16),
            functions: Arena::with_capacity(tokens / 64),
            exprs: Arena::with_capacity(tokens / 2),
            operands: Vec::with_capacity(tokens / 8),
            statements: Vec::with_capacity(tokens / 12),
            ..Self::default()
        }
    }

    /// The contents of a type.
    #[inline]
    pub fn ty(&self, id: TypeId) -> Type {
        match (id.numeric(), id) {
            (Some(numeric), _) => Type::Numeric(numeric),
            (_, TypeId::VOID) => Type::Void,
            (_, TypeId::STRING) => Type::String,
            (_, TypeId::NULL) => Type::Null,
            (_, TypeId::ERROR) => Type::Error,
            _ => self.types[(id.0 - TypeId::FIRST_INTERNED) as usize],
        }
    }

    /// The `[[vk::...]]` attributes that a declaration's field `vulkan` names. Only a module that
    /// is checked for SPIR-V has any.
    #[inline]
    pub fn vulkan(&self, id: Option<VulkanId>) -> &vulkan::Attributes {
        id.map_or(&vulkan::Attributes::NONE, |id| &self.vulkan_attributes[id])
    }

    /// Adds `variable` as a hidden global, or finds one of the same type that serves as well.
    pub fn hidden_resource(&mut self, kind: Hidden, variable: Variable) -> VariableId {
        let serves = |&&(id, own): &&(VariableId, Hidden)| {
            own == kind && self[id].ty == variable.ty && self[id].modifiers == variable.modifiers
        };
        if let Some(&(known, _)) = self.hidden_resources.iter().find(serves) {
            return known;
        }
        let id = self.variables.alloc(variable);
        self.globals.push(id);
        self.hidden_resources.push((id, kind));
        id
    }

    /// What `ty` points to, if it is a `vk::BufferPointer`.
    pub fn buffer_pointer(&self, ty: TypeId) -> Option<BufferPointer> {
        let mut pointers = self.buffer_pointers.iter().copied();
        pointers.find(|pointer| self.ty(ty) == Type::Struct(pointer.id))
    }

    /// The id of a type.
    pub fn intern(&mut self, ty: Type) -> TypeId {
        match ty {
            Type::Numeric(numeric) => numeric.id(),
            Type::Void => TypeId::VOID,
            Type::String => TypeId::STRING,
            Type::Null => TypeId::NULL,
            Type::Error => TypeId::ERROR,
            _ => TypeId(self.types.insert_full(ty).0 as u32 + TypeId::FIRST_INTERNED),
        }
    }

    /// The type of the values of a struct, a class or an interface.
    pub fn struct_type(&mut self, id: StructId) -> TypeId {
        match self[id].kind {
            StructKind::Interface => self.intern(Type::Interface(id)),
            StructKind::Struct | StructKind::Class => self.intern(Type::Struct(id)),
        }
    }

    /// The type and the number of the control points, if `id` is a patch.
    #[inline]
    pub fn patch_points(&self, id: TypeId) -> Option<(TypeId, u32)> {
        match self.ty(id) {
            Type::Object(
                Object::InputPatch { element, length } | Object::OutputPatch { element, length },
            ) => Some((element, length)),
            _ => None,
        }
    }

    /// The number of components of a type. An unbounded array has none.
    #[inline]
    pub fn components(&self, id: TypeId) -> u32 {
        match self.ty(id) {
            Type::Numeric(numeric) => numeric.components(),
            Type::Array { element, length } => self.components(element).saturating_mul(length),
            Type::Struct(id) => self[id].components,
            Type::Void => 0,
            _ => 1,
        }
    }

    /// Calls `visit` with each numeric or object type inside `id`, in the order of their
    /// components.
    pub fn for_each_leaf(&self, id: TypeId, visit: &mut impl FnMut(TypeId)) {
        match self.ty(id) {
            Type::Void => {}
            Type::Array { element, .. } if self.components(element) == 0 => {}
            Type::Array { element, length } => {
                for _ in 0..length {
                    self.for_each_leaf(element, visit);
                }
            }
            Type::Struct(id) => {
                for field in &self[id].fields {
                    self.for_each_leaf(field.ty, visit);
                }
            }
            _ => visit(id),
        }
    }

    /// The type under all array dimensions, and the product of those: 1 if there is none.
    pub fn innermost(&self, mut id: TypeId) -> (TypeId, u32) {
        let mut count = 1u32;
        while let Type::Array { element, length } = self.ty(id) {
            id = element;
            count = count.saturating_mul(length);
        }
        (id, count)
    }

    /// The components of an expression, if it is a constant.
    #[inline]
    pub fn constant(&self, id: ExprId) -> Option<&[Bits]> {
        match self[id].kind {
            ExprKind::Constant(run) => Some(&self[run]),
            _ => None,
        }
    }

    /// The text of an expression, if it is a string.
    pub fn string(&self, id: ExprId) -> Option<&str> {
        match self[id].kind {
            ExprKind::String(text) => Some(&self[text]),
            _ => None,
        }
    }

    /// The overloads of `name`, in source order.
    pub fn functions_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = FunctionId> + 'a {
        self.functions
            .iter()
            .filter(move |(_, function)| function.name == name)
            .map(|(id, _)| id)
    }

    /// `class`, its base, the base of that, and so on.
    pub fn lineage(&self, class: StructId) -> impl Iterator<Item = StructId> {
        std::iter::successors(Some(class), |&id| self[id].base)
    }

    /// Whether `class` is `ancestor`, derives from it or implements it.
    pub fn derives_from(&self, class: StructId, ancestor: StructId) -> bool {
        self.lineage(class)
            .any(|id| id == ancestor || self[id].interfaces.contains(&ancestor))
    }

    /// The method of `class`, or of its nearest base, that implements the interface's `method`.
    pub fn implementation(&self, class: StructId, method: FunctionId) -> Option<FunctionId> {
        let own_name = |id: FunctionId| self[id].name.rsplit("::").next();
        let types = |id: FunctionId| self[id].parameters.iter().map(|&id| self[id].ty);
        self.lineage(class)
            .flat_map(|id| self[id].methods.iter().copied())
            .find(|&id| own_name(id) == own_name(method) && types(id).eq(types(method)))
    }
}
