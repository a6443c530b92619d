//! Memory that is reached by its address: `vk::RawBufferLoad`, `vk::RawBufferStore` and
//! `vk::BufferPointer`.
//!
//! A `T` at an address is an [`ExprKind::Element`] of a hidden `RWStructuredBuffer<T>`, whose index
//! is the address. A pointer is a struct whose one field is the address.

use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, Span};
use hlslc_hir::{
    Access, BufferPointer, ExprId, ExprKind, Field, Hidden, Modifiers, Norm, Object, Scalar,
    Storage, Struct, StructKind, Type, TypeId, Variable, View,
};

use super::expr::{access, convert};
use super::{Builder, INVALID, Scopes};

const ADDRESS: TypeId = TypeId::scalar(Scalar::Uint64);

/// The `ty` at `address`, as a place. With no `alignment` it has that of its type.
pub fn place(
    builder: &mut Builder,
    address: ExprId,
    ty: TypeId,
    alignment: Option<u32>,
    span: Span,
) -> ExprId {
    let address = convert::implicit(builder, address, ADDRESS);
    if address == INVALID || ty == TypeId::ERROR {
        return INVALID;
    }
    let types = builder.types();
    let is_incomplete = matches!(builder.module.ty(ty), Type::Struct(id) if !types.is_complete(id));
    if is_incomplete || types.has_objects(ty) || builder.module.components(ty) == 0 {
        let message = format!("memory at an address cannot hold a '{}'", types.name(ty));
        return builder.invalid(span, Diag::InvalidElement, message);
    }
    let buffer = builder.module.intern(Type::Object(Object::View(View {
        shape: Shape::Structured,
        access: Access::ReadWrite,
        element: ty,
        norm: Norm::None,
        samples: 0,
    })));
    let variable = Variable::new("$Memory".into(), buffer, Storage::Uniform, span);
    let variable = builder
        .module
        .hidden_resource(Hidden::Memory { alignment }, variable);
    let view = builder.leaf(ExprKind::Variable(variable), buffer, span);
    let kind = ExprKind::Element {
        view,
        coordinates: address,
        level: None,
    };
    builder.node(kind, ty, span, &[view, address])
}

/// The type `vk::BufferPointer<pointee, alignment>`.
pub fn pointer_type(
    builder: &mut Builder,
    scopes: &mut Scopes,
    pointee: TypeId,
    alignment: Option<u32>,
    span: Span,
) -> TypeId {
    let mut known = builder.module.buffer_pointers.iter();
    if let Some(known) = known.find(|it| (it.pointee, it.alignment) == (pointee, alignment)) {
        return builder.module.struct_type(known.id);
    }
    let pointee_name = builder.types().name(pointee);
    let name = match alignment {
        Some(alignment) => format!("vk::BufferPointer<{pointee_name}, {alignment}>"),
        None => format!("vk::BufferPointer<{pointee_name}>"),
    };
    let address = Field {
        name: "address".into(),
        ty: ADDRESS,
        type_alias: None,
        first_component: 0,
        modifiers: Modifiers::empty(),
        semantic: None,
        access: Default::default(),
        vulkan: None,
        span,
    };
    let id = builder.module.structs.alloc(Struct {
        name: name.into(),
        kind: StructKind::Struct,
        fields: vec![address],
        base: None,
        interfaces: Vec::new(),
        methods: Vec::new(),
        components: 1,
        span,
    });
    builder.type_table.begin_struct();
    if let Err(limit) = builder.type_table.add_field(&builder.module, id, ADDRESS) {
        builder.report.stop(span, limit);
    }
    builder.type_table.end_struct(id);
    builder.module.buffer_pointers.push(BufferPointer {
        id,
        pointee,
        alignment,
    });
    let ty = builder.module.struct_type(id);
    scopes.add_struct(ty);
    ty
}

/// A pointer of type `ty` with the address of `source`, which is an integer or another pointer.
pub fn pointer_from(builder: &mut Builder, ty: TypeId, source: &[ExprId], span: Span) -> ExprId {
    let &[mut address] = source else {
        let message = "a pointer is made of one address";
        return builder.invalid(span, Diag::ConstructorArgumentCount, message);
    };
    if builder.module.buffer_pointer(builder.ty(address)).is_some() {
        address = access::field(builder, address, 0, span);
    }
    let address = convert::implicit(builder, address, ADDRESS);
    convert::unchecked(builder, address, ty)
}

/// `object.Get()`, where `object` has the type `pointer`.
pub fn pointee(
    builder: &mut Builder,
    object: ExprId,
    pointer: BufferPointer,
    span: Span,
) -> ExprId {
    let address = access::field(builder, object, 0, span);
    place(builder, address, pointer.pointee, pointer.alignment, span)
}
