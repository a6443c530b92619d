//! `ResourceDescriptorHeap` and `SamplerDescriptorHeap`.
//!
//! A heap is an unbounded array of descriptors that have no type. What such a descriptor is
//! converted to gives it one: `Texture2D t = ResourceDescriptorHeap[i]` becomes element `i` of a
//! hidden global `Texture2D ResourceDescriptorHeap[]`. So HIR has only ordinary arrays of resources,
//! one for each type, which [`Module::hidden_resources`](hlslc_hir::Module) lists.

use hlslc_common::{Diag, Span};
use hlslc_hir::{
    Buffer, BufferKind, ExprId, ExprKind, Heap, Hidden, Modifiers, Object, Storage, Type, TypeId,
    Variable, VariableId,
};

use super::{Builder, Model};

/// The heap that is called `name`, if there is one.
pub fn named(builder: &mut Builder, name: &str, span: Span) -> Option<ExprId> {
    let heaps = [Heap::Resources, Heap::Samplers];
    let heap = heaps.into_iter().find(|heap| heap.name() == name)?;
    if builder.options.model < Model::Six(6) {
        let message = format!("'{name}' needs shader model 6.6");
        if builder.options.model < Model::Six(0) || builder.function().is_none() {
            return Some(builder.invalid(span, Diag::Undeclared, message));
        }
        builder.defer_error(span, Diag::Undeclared, message);
    }
    let element = builder
        .module
        .intern(Type::Object(Object::Descriptor(heap)));
    let untyped = array_for(builder, heap, element, Modifiers::empty(), span);
    Some(builder.leaf(
        ExprKind::Variable(untyped),
        builder.module[untyped].ty,
        span,
    ))
}

/// Whether a descriptor of `heap` converts to `ty`. A struct stands for a `ConstantBuffer` of it.
pub fn holds(heap: Heap, ty: Type) -> bool {
    match heap {
        Heap::Resources => matches!(ty, Type::Object(Object::View(_)) | Type::Struct(_)),
        Heap::Samplers => matches!(ty, Type::Object(Object::Sampler { .. })),
    }
}

/// Converts `descriptor`, which is from `heap`, to a type that the heap [`holds`].
pub fn convert(builder: &mut Builder, descriptor: ExprId, heap: Heap, to: TypeId) -> ExprId {
    let span = builder.span(descriptor);
    match builder.kind(descriptor) {
        ExprKind::Index { index, .. } if !is_struct_of_objects(builder, to) => {
            let array = array_for(builder, heap, to, Modifiers::empty(), span);
            element(builder, array, index, to, span)
        }
        ExprKind::Select {
            condition,
            accept,
            reject,
        }
        | ExprKind::Conditional {
            condition,
            accept,
            reject,
        } => {
            let [accept, reject] = [accept, reject].map(|it| convert(builder, it, heap, to));
            let kind = ExprKind::Conditional {
                condition,
                accept,
                reject,
            };
            builder.node(kind, to, span, &[condition, accept, reject])
        }
        _ => {
            let name = heap.name();
            let message =
                format!("an element of '{name}' must be converted to a resource where it is read");
            builder.invalid(span, Diag::InvalidConversion, message)
        }
    }
}

/// Converts each descriptor among the `items` of a list to the component of `ty` that it is for.
pub fn convert_items(builder: &mut Builder, items: &mut [ExprId], ty: TypeId) {
    let heap_of = |builder: &Builder, item| match builder.module.ty(builder.ty(item)) {
        Type::Object(Object::Descriptor(heap)) => Some(heap),
        _ => None,
    };
    if !items.iter().any(|&item| heap_of(builder, item).is_some()) {
        return;
    }
    let targets = builder.types().component_types([ty]);
    let mut position = 0;
    for item in items {
        if let (Some(heap), Some(&to)) = (heap_of(builder, *item), targets.get(position))
            && holds(heap, builder.module.ty(to))
        {
            *item = convert(builder, *item, heap, to);
        }
        position += builder.components(*item) as usize;
    }
}

fn is_struct_of_objects(builder: &Builder, ty: TypeId) -> bool {
    matches!(builder.module.ty(ty), Type::Struct(_)) && builder.types().has_objects(ty)
}

/// `value`, for a variable that is `globallycoherent`. A descriptor takes that from the variable
/// that it initialises.
pub fn as_coherent(builder: &mut Builder, value: ExprId) -> ExprId {
    let hidden = &builder.module.hidden_resources;
    if let ExprKind::Index { base, index } = builder.kind(value)
        && let ExprKind::Variable(array) = builder.kind(base)
        && hidden.contains(&(array, Hidden::Heap(Heap::Resources)))
    {
        let ty = builder.ty(value);
        let span = builder.span(value);
        let array = array_for(
            builder,
            Heap::Resources,
            ty,
            Modifiers::GLOBALLY_COHERENT,
            span,
        );
        return element(builder, array, index, ty, span);
    }
    value
}

fn element(
    builder: &mut Builder,
    array: VariableId,
    index: ExprId,
    ty: TypeId,
    span: Span,
) -> ExprId {
    let base = builder.leaf(ExprKind::Variable(array), builder.module[array].ty, span);
    builder.node(ExprKind::Index { base, index }, ty, span, &[base, index])
}

/// The array through which `heap` is read as `element`.
fn array_for(
    builder: &mut Builder,
    heap: Heap,
    element: TypeId,
    modifiers: Modifiers,
    span: Span,
) -> VariableId {
    let module = &mut builder.module;
    let ty = module.intern(Type::Array { element, length: 0 });
    let variable = Variable {
        modifiers,
        dynamically_indexed: true,
        ..Variable::new(heap.name().into(), ty, Storage::Uniform, span)
    };
    let id = module.hidden_resource(Hidden::Heap(heap), variable);
    if matches!(module.ty(element), Type::Struct(_)) && module[id].buffer.is_none() {
        let buffer = module.buffers.alloc(Buffer {
            name: heap.name().into(),
            kind: BufferKind::Constant,
            templated: true,
            modifiers,
            registers: Vec::new(),
            vulkan: None,
            members: vec![id],
            annotations: Vec::new(),
            span,
        });
        module[id].buffer = Some(buffer);
    }
    id
}
