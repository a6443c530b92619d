//! Sees that each `[[vk::...]]` attribute suits its declaration, once the whole source is read.

use hlslc_common::reflection::Shape;
use hlslc_common::vulkan::{Attributes, InlineBuffer};
use hlslc_common::{Diag, Span};
use hlslc_hir::{Access, BufferKind, Form, Module, Object, Storage, Type, Variable, VulkanId};

use super::Builder;

/// A declaration, as far as attributes tell them apart.
#[derive(Clone, Copy)]
enum Subject<'m> {
    Function,
    Field,
    Buffer(BufferKind),
    Variable(&'m Variable),
}

pub(super) fn check_attributes(builder: &mut Builder) {
    let Builder { module, report, .. } = builder;
    if module.vulkan_attributes.len() == 0 {
        return;
    }
    let mut check = |subject, attributes: Option<VulkanId>, span: Span| {
        if attributes.is_some()
            && let Some(message) = fault(module, subject, module.vulkan(attributes))
        {
            report.error(span, Diag::Vulkan, message);
        }
    };
    for (_, variable) in module.variables.iter() {
        check(Subject::Variable(variable), variable.vulkan, variable.span);
    }
    // The attributes of a `ConstantBuffer<T>` are on its member too.
    for (_, buffer) in module.buffers.iter().filter(|(_, it)| !it.templated) {
        check(Subject::Buffer(buffer.kind), buffer.vulkan, buffer.span);
    }
    for field in module.structs.iter().flat_map(|(_, it)| &it.fields) {
        check(Subject::Field, field.vulkan, field.span);
    }
    for (_, function) in module.functions.iter() {
        check(Subject::Function, function.vulkan, function.span);
    }
}

/// What is wrong with the first of `given` that does not suit `subject`.
fn fault(module: &Module, subject: Subject<'_>, given: &Attributes) -> Option<String> {
    let variable = match subject {
        Subject::Variable(variable) => Some(variable),
        _ => None,
    };
    let is_function = matches!(subject, Subject::Function);
    let is_field = matches!(subject, Subject::Field);
    let is_varying =
        is_function || is_field || variable.is_some_and(|it| it.storage == Storage::Parameter);
    let global = variable.filter(|it| matches!(it.storage, Storage::Uniform | Storage::Static));
    let uniform = global.filter(|it| it.storage == Storage::Uniform);
    let block = uniform.and_then(|it| it.buffer).map(|id| &module[id]);
    let is_struct = uniform.is_some_and(|it| matches!(module.ty(it.ty), Type::Struct(_)));
    // The parser gives push constants and specialisation constants a buffer of their own.
    let has_own_buffer = block.is_some_and(|it| it.templated && it.kind == BufferKind::Constant);
    let is_constant_buffer = is_struct && has_own_buffer;
    let numeric = uniform.and_then(|it| it.ty.numeric());

    let element = global.map(|it| module.ty(module.innermost(it.ty).0));
    let is_sampler = matches!(element, Some(Type::Object(Object::Sampler { .. })));
    let (shape, is_writable) = match element {
        Some(Type::Object(Object::View(view))) => (view.shape, view.access != Access::Read),
        _ => (Shape::None, false),
    };
    let is_texture = !matches!(
        shape,
        Shape::None | Shape::Buffer | Shape::Raw | Shape::Structured
    );

    const VARYINGS: &str = "functions, parameters and fields";
    let is_pushed = given.inline_buffer == Some(InlineBuffer::PushConstant);
    let mode = given.modes.iter_names().next();
    let mode = mode.map(|(name, _)| name.to_lowercase());
    let (attribute, applies_to): (&str, _) = if given.location.is_some() && !is_varying {
        ("location", VARYINGS)
    } else if given.index.is_some() && !is_varying {
        ("index", VARYINGS)
    } else if given.built_in.is_some() && !is_varying {
        ("builtin", VARYINGS)
    } else if let Some(mode) = mode.as_deref().filter(|_| !is_function) {
        (mode, "functions")
    } else if given.offset.is_some() && !is_field {
        ("offset", "fields")
    } else if given.binding.is_some() && given.inline_buffer.is_some() {
        ("binding", "what has a descriptor")
    } else if given.binding.is_some() && global.is_none() && !matches!(subject, Subject::Buffer(_))
    {
        ("binding", "global variables and buffers")
    } else if given.counter_binding.is_some() && !(shape == Shape::Structured && is_writable) {
        ("counter_binding", "structured buffers that can be written")
    } else if is_pushed && !is_constant_buffer {
        ("push_constant", "global variables of a struct type")
    } else if let Some(record) = given.inline_buffer.filter(|_| !is_pushed)
        && !(is_constant_buffer || matches!(subject, Subject::Buffer(BufferKind::Constant)))
    {
        (record.into(), "a cbuffer or a ConstantBuffer")
    } else if given.constant_id.is_some()
        && !(has_own_buffer && numeric.is_some_and(|it| it.form == Form::Scalar))
    {
        ("constant_id", "global scalars that are not static")
    } else if given.constant_id.is_some() && uniform.is_some_and(|it| it.initialiser.is_none()) {
        ("constant_id", "a variable that has a default value")
    } else if given.image_format.is_some()
        && !(shape == Shape::Buffer || (is_texture && is_writable))
    {
        (
            "image_format",
            "typed buffers, and textures that can be written",
        )
    } else if given.input_attachment_index.is_some() && !shape.is_subpass() {
        ("input_attachment_index", "subpass inputs")
    } else if given.aliased_pointer
        && variable.is_some_and(|it| module.buffer_pointer(it.ty).is_none())
    {
        ("aliased_pointer", "buffer pointers")
    } else if given.combined_image_sampler && !(is_sampler || (is_texture && !is_writable)) {
        ("combinedImageSampler", "textures and samplers")
    } else {
        return None;
    };
    Some(format!(
        "the attribute 'vk::{attribute}' applies only to {applies_to}"
    ))
}
