//! The bindings of a module, and the globals of shared memory.

use hlslc_common::reflection::{
    BaseType, RegisterClass, Resource, ResourceFlags, Shape, TexelType, TypeInfo,
};
use hlslc_vsir::{Program, ResourceId};
use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::declared_types::{DeclaredTypes, unqualified};
use crate::interface::{Binding, Component, ResourceClass, ResourceKind, ResourceType, UNBOUNDED};
use crate::llvm::{
    CastOp, ConstantKind, Global, Linkage, Module, Operation, SHARED_SPACE, Type, TypeId, Value,
};
use crate::operations::Slot;

pub(super) struct Resources {
    pub bindings: Vec<Binding>,
    positions: FxHashMap<ResourceId, usize>,
    /// Whether handles are made from globals, as in a library.
    pub are_symbols: bool,
    shared: FxHashMap<ResourceId, Value>,
    /// The size of the shared memory that has been declared.
    pub shared_bytes: u32,
}

impl Resources {
    /// Declares the resources that `program` uses, and adds their types to `types`.
    pub fn new(program: &Program, module: &mut Module, types: &mut DeclaredTypes) -> Self {
        let is_bound = |it: &Resource| {
            it.class != RegisterClass::Shared
                && !it
                    .flags
                    .intersects(ResourceFlags::UNUSED | ResourceFlags::HEAP)
        };
        let mut used: Vec<_> = program
            .resources
            .iter()
            .filter(|(_, it)| is_bound(it))
            .collect();
        // As in DXC, texture buffers follow the other views.
        used.sort_by_key(|(_, it)| it.shape == Shape::Constants);
        let are_symbols = program.is_library();
        let bindings = used.iter().map(|(_, resource)| {
            let ty = types.resource(module, resource);
            Binding {
                name: unqualified(&resource.name).into(),
                symbol: if are_symbols {
                    global_symbol(module, program, resource, ty)
                } else {
                    undefined_symbol(module, ty)
                },
                ty: type_of(resource),
                space: if resource.register.is_some()
                    || resource.space != 0
                    || resource.name == Resource::GLOBALS
                {
                    resource.space
                } else {
                    UNBOUNDED
                },
                first: resource.register.unwrap_or(UNBOUNDED),
                count: if resource.count == 0 {
                    UNBOUNDED
                } else {
                    resource.count
                },
                has_atomics_64: false,
            }
        });
        Self {
            bindings: bindings.collect(),
            positions: used.iter().map(|&(id, _)| id).zip(0..).collect(),
            are_symbols,
            shared: FxHashMap::default(),
            shared_bytes: 0,
        }
    }

    /// Each unit of a library has shared memory of its own.
    pub fn begin_unit(&mut self) {
        self.shared.clear();
        self.shared_bytes = 0;
    }

    pub fn position_of(&self, id: ResourceId) -> Option<usize> {
        self.positions.get(&id).copied()
    }

    /// The number of a binding within its class.
    pub fn id_at(&self, position: usize) -> u32 {
        let class = self.bindings[position].ty.class;
        self.bindings[..position]
            .iter()
            .filter(|it| it.ty.class == class)
            .count() as u32
    }

    /// `element` gives the type of its numbers, the first time.
    pub fn shared_array(
        &mut self,
        b: &mut Builder,
        id: ResourceId,
        resource: &Resource,
        element: impl FnOnce() -> TypeId,
    ) -> Value {
        *self.shared.entry(id).or_insert_with(|| {
            let unit = resource.scalar.bytes();

            let ty = b.module.array_type(element(), resource.size / unit);
            self.shared_bytes = self.shared_bytes.saturating_add(resource.size);
            shared_global(b, &resource.name, ty, unit)
        })
    }
}

pub(super) fn shared_global(b: &mut Builder, name: &str, ty: TypeId, alignment: u32) -> Value {
    let global = Global {
        name: format!("{name}.{}", b.module.globals.len()).into(),
        ty,
        pointer: b.module.pointer_type(ty, SHARED_SPACE),
        is_constant: false,
        linkage: Linkage::External,
        initialiser: Some(b.undef(ty)),
        alignment,
    };
    Value::Global(b.module.globals.alloc(global))
}

fn undefined_symbol(module: &mut Module, ty: TypeId) -> Value {
    let pointer = module.pointer_type(ty, 0);
    module.constant(pointer, ConstantKind::Undef)
}

/// From model 6.6 on the global holds handles, and the symbol is that cast to the declared type.
fn global_symbol(
    module: &mut Module,
    program: &Program,
    resource: &Resource,
    declared: TypeId,
) -> Value {
    let mut ty = declared;
    if program.profile.at_least(6, 6) {
        ty = Slot::Handle.ty(module, declared);
        if let Type::Array { length, .. } = module[declared] {
            ty = module.intern_type(Type::Array {
                length,
                element: ty,
            });
        }
    }
    let is_taken = module
        .globals
        .iter()
        .any(|(_, it)| it.name == resource.name);
    let global = Global {
        name: if is_taken {
            format!("{}.{}", resource.name, module.globals.len()).into()
        } else {
            resource.name.clone()
        },
        ty,
        pointer: module.pointer_type(ty, 0),
        is_constant: true,
        linkage: Linkage::External,
        initialiser: None,
        alignment: 4,
    };
    let global = Value::Global(module.globals.alloc(global));
    if ty == declared {
        return global;
    }
    let pointer = module.pointer_type(declared, 0);
    module.constant(
        pointer,
        ConstantKind::Expression(Operation::Cast(CastOp::Bitcast), vec![global]),
    )
}

fn kind_of(resource: &Resource) -> ResourceKind {
    use ResourceKind as Kind;
    let is_feedback = resource
        .flags
        .intersects(ResourceFlags::MIN_MIP_FEEDBACK | ResourceFlags::MIP_REGION_FEEDBACK);
    match resource.shape {
        _ if resource.class == RegisterClass::Sampler => Kind::Sampler,
        _ if resource.class == RegisterClass::ConstantBuffer => Kind::ConstantBuffer,
        Shape::Texture2D if is_feedback => Kind::Feedback2D,
        Shape::Texture2DArray if is_feedback => Kind::Feedback2DArray,
        Shape::Constants => Kind::TextureBuffer,
        Shape::Buffer => Kind::TypedBuffer,
        Shape::Raw => Kind::RawBuffer,
        Shape::Structured => Kind::StructuredBuffer,
        Shape::Texture1D => Kind::Texture1D,
        Shape::Texture1DArray => Kind::Texture1DArray,
        Shape::Texture2D => Kind::Texture2D,
        Shape::Texture2DArray => Kind::Texture2DArray,
        Shape::Texture2DMs => Kind::Texture2DMs,
        Shape::Texture2DMsArray => Kind::Texture2DMsArray,
        Shape::Texture3D => Kind::Texture3D,
        Shape::Cube => Kind::Cube,
        Shape::CubeArray => Kind::CubeArray,
        Shape::AccelerationStructure => Kind::AccelerationStructure,
        _ => Kind::None,
    }
}

pub(super) fn component_of(base: BaseType) -> Component {
    match base {
        BaseType::BOOL => Component::I1,
        BaseType::INT => Component::I32,
        BaseType::UINT => Component::U32,
        BaseType::FLOAT => Component::F32,
        BaseType::DOUBLE => Component::F64,
        BaseType::FLOAT16 | BaseType::MIN16_FLOAT | BaseType::MIN10_FLOAT => Component::F16,
        BaseType::INT16 | BaseType::MIN16_INT | BaseType::MIN12_INT => Component::I16,
        BaseType::UINT16 | BaseType::MIN16_UINT => Component::U16,
        BaseType::INT64 => Component::I64,
        BaseType::UINT64 => Component::U64,
        _ => Component::None,
    }
}

/// The type of a texel's channels. A boolean or a 64-bit number is held in unsigned words. The
/// validator takes `unorm` and `snorm` only at 32 bits.
fn texel_component(resource: &Resource) -> Component {
    match (resource.texel, component_of(resource.scalar)) {
        (_, Component::I1 | Component::I64 | Component::U64 | Component::F64) => Component::U32,
        (TexelType::Unorm, _) => Component::UnormF32,
        (TexelType::Snorm, _) => Component::SnormF32,
        (TexelType::Float, Component::None) => Component::F32,
        (TexelType::Sint, Component::None) => Component::I32,
        (_, Component::None) => Component::U32,
        (_, component) => component,
    }
}

/// The bytes of the widest number in a type.
fn alignment_of(ty: &TypeInfo) -> u32 {
    let members = ty.members.iter().map(|member| alignment_of(&member.ty));
    members.max().unwrap_or(ty.base.bytes())
}

/// The bytes of a buffer of constants, up to the end of its last variable.
pub(super) fn constants_size(resource: &Resource) -> u32 {
    let ends = resource
        .constants
        .iter()
        .map(|it| it.offset.saturating_add(it.size));
    ends.max().unwrap_or(resource.size)
}

pub(super) fn type_of(resource: &Resource) -> ResourceType {
    let has = |flags| resource.flags.intersects(flags);
    let mut ty = ResourceType {
        class: match resource.class {
            RegisterClass::Sampler => ResourceClass::Sampler,
            RegisterClass::Unordered => ResourceClass::Unordered,
            RegisterClass::ConstantBuffer => ResourceClass::Constants,
            _ => ResourceClass::View,
        },
        kind: kind_of(resource),
        samples: resource.samples,
        is_coherent: resource.class == RegisterClass::Unordered
            && has(ResourceFlags::GLOBALLY_COHERENT),
        is_rasterizer_ordered: has(ResourceFlags::RASTERIZER_ORDERED),
        has_counter: has(ResourceFlags::COUNTER),
        compares: has(ResourceFlags::COMPARISON),
        ..ResourceType::default()
    };
    match ty.kind {
        kind if kind.is_typed() => {
            (ty.component, ty.channels) = (texel_component(resource), resource.components)
        }
        kind if kind.is_feedback() => ty.size = has(ResourceFlags::MIP_REGION_FEEDBACK).into(),
        ResourceKind::StructuredBuffer => {
            ty.size = resource.stride;
            let element = resource
                .constants
                .first()
                .filter(|it| !it.ty.members.is_empty());
            ty.alignment = element.map_or(0, |it| alignment_of(&it.ty).ilog2() as u8);
        }
        ResourceKind::ConstantBuffer => ty.size = constants_size(resource),
        ResourceKind::TextureBuffer => {
            (ty.component, ty.size) = (Component::U32, constants_size(resource))
        }
        ResourceKind::AccelerationStructure => ty.component = Component::I32,
        _ => {}
    }
    ty
}
