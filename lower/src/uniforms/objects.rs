//! The resources of textures, buffers and samplers.
//!
//! An array of objects is one resource, whatever its dimensions. A struct has one for each object
//! or array of objects in it, and an array of structs has all those for each element. The resources
//! of one variable are consecutive, so a path finds one by counting.

use hlslc_common::reflection::{
    Constant, RegisterClass, Resource, ResourceFlags, Shape, TexelType,
};
use hlslc_common::{Diag, Name};
use hlslc_hir::{
    Access, Modifiers, Norm, Object, Register, Scalar, StringId, StructId, Type, TypeId, Variable,
    VariableId, View,
};
use hlslc_vsir::ResourceId;

use super::{Uniforms, checks, letter, lone_space, reflection, resource_name};
use crate::Result;
use crate::context::{Context, DECLARATION_WORK};
use crate::layout::{self, Packing};
use crate::place::{Place, Step};
use crate::types::{Holds, TypedStep};

/// One object of a uniform.
pub(crate) struct ObjectPath<'p> {
    pub resource: ResourceId,
    /// The type of the whole resource, which may be an array.
    pub ty: TypeId,
    /// The steps from there to the object.
    pub indices: &'p [Step],
}

/// Counts the registers that the objects of one variable take, in each series that FXC numbers on
/// its own. A series that has no object yet is `None`.
#[derive(Default)]
struct RegisterCounts {
    samplers: Option<u32>,
    comparison_samplers: Option<u32>,
    views: Option<u32>,
    uavs: Option<u32>,
}

impl RegisterCounts {
    /// Adds `resource` to its series, and returns the count before it.
    fn add(&mut self, resource: &Resource) -> Option<u32> {
        let count = match resource.class {
            RegisterClass::View => &mut self.views,
            RegisterClass::Unordered => &mut self.uavs,
            _ if resource.flags.contains(ResourceFlags::COMPARISON) => {
                &mut self.comparison_samplers
            }
            _ => &mut self.samplers,
        };
        count.replace(count.unwrap_or(0).saturating_add(resource.count))
    }
}

impl Uniforms<'_> {
    /// Makes the resources of the objects in a uniform.
    pub(super) fn declare_objects(&mut self, id: VariableId) -> Result {
        let cx = self.cx;
        let variable = &cx.module[id];
        let first = self.resources.next_id();
        self.storage[id.index()].objects = Some(first);
        self.add_objects(variable, variable.ty, resource_name(variable))?;

        let is_object = matches!(cx.types.innermost(variable.ty), Type::Object(_));
        let mut counts = RegisterCounts::default();
        for index in first.index()..self.resources.len() {
            let resource = &mut self.resources[ResourceId::new(index)];
            let before = counts.add(resource);
            resource.flags.set(ResourceFlags::FOLLOWS, before.is_some());
            let find = |letter| cx.rules.find_register(&variable.registers, letter);
            // DXC takes the number of an `s` register for a texture's, and the reverse.
            let takes_any_letter = is_object && cx.rules.is_at_least((6, 0));
            let stray = find(b's').or(find(b't')).filter(|_| takes_any_letter);
            if let Some(register) = find(letter(resource.class)).or(stray) {
                resource.register = Some(register.index.saturating_add(before.unwrap_or(0)));
                resource.space = register.space.unwrap_or(lone_space(&variable.registers));
                resource.flags |= ResourceFlags::USER_BOUND;
            } else {
                resource.space = lone_space(&variable.registers);
            }
        }
        if !is_object {
            return Ok(());
        }
        let resource = &mut self.resources[first];
        // A `t` register on a sampler places the texture that `tex2D` reads through it.
        if resource.class == RegisterClass::Sampler
            && !cx.rules.samplers_are_textures()
            && cx.rules.has_legacy_sampling()
            && let Some(register) = cx.rules.find_register(&variable.registers, b't')
        {
            let texture = (RegisterClass::View, register.index);
            resource.other_registers.push(texture);
        }
        checks::check_object(cx, variable, resource)
    }

    /// Adds the resources of the part of `variable` that has the type `ty` and is called `name`.
    fn add_objects(&mut self, variable: &Variable, ty: TypeId, name: Name) -> Result {
        let cx = self.cx;
        let (element, count) = cx.module.innermost(ty);
        if let Some(mut resource) = resource_of_type(cx, element) {
            cx.spend(DECLARATION_WORK, variable.span)?;
            resource.name = name;
            resource.count = count;
            resource.dimensions = layout::dimensions(cx.module, ty);
            resource.span = variable.span;
            if variable.modifiers.contains(Modifiers::GLOBALLY_COHERENT) {
                resource.flags |= ResourceFlags::GLOBALLY_COHERENT;
            }
            self.add(resource);
            return Ok(());
        }
        if !cx.types.holds(ty).contains(Holds::RESOURCES) {
            return Ok(());
        }
        match cx.module.ty(ty) {
            Type::Array { element, length } => {
                for index in 0..length {
                    self.add_objects(variable, element, format!("{name}[{index}]").into())?;
                }
            }
            Type::Struct(owner) => {
                for (position, field) in cx.module[owner].fields.iter().enumerate() {
                    let bases = "$super.".repeat(inheritance_depth(cx, owner, position));
                    let name = format!("{name}.{bases}{}", field.name);
                    self.add_objects(variable, field.ty, name.into())?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The resources of the objects in a uniform.
    pub fn objects_of(&self, id: VariableId) -> impl ExactSizeIterator<Item = ResourceId> + use<> {
        let indices = match self.storage[id.index()].objects {
            Some(first) => {
                first.index()..first.index() + object_count(self.cx, self.cx.module[id].ty)
            }
            None => 0..0,
        };
        indices.map(ResourceId::new)
    }

    /// Finds the object at `place` in the uniform `id`, which the code refers to. Any index into an
    /// array of structs has to be fixed. What is no texture, buffer or sampler gives `None`.
    pub fn object_at<'p>(
        &mut self,
        id: VariableId,
        place: &'p Place,
    ) -> Result<Option<ObjectPath<'p>>> {
        let cx = self.cx;
        let Some(first) = self.storage[id.index()].objects else {
            return Ok(None);
        };
        if !cx.types.holds(place.ty).contains(Holds::RESOURCES) {
            return Ok(None);
        }
        let last_field = place.path.iter().rposition(Step::is_field);
        let (to_resource, indices) = place.path.split_at(last_field.map_or(0, |at| at + 1));
        let mut position = first.index();
        let mut ty = place.root_ty;
        let mut alias = cx.module[id].type_alias;
        for step in cx.types.follow(place.root_ty, to_resource) {
            match step {
                TypedStep::Field { owner, field } => {
                    let fields = &cx.module[owner].fields;
                    for earlier in &fields[..field] {
                        position += object_count(cx, earlier.ty);
                    }
                    ty = fields[field].ty;
                    alias = fields[field].type_alias;
                }
                TypedStep::Element {
                    element,
                    index: Step::At(index),
                    ..
                } => position += index as usize * object_count(cx, element),
                TypedStep::Element { .. } => {}
            }
        }
        let resource = ResourceId::new(position);
        if self[resource].constants.is_empty() {
            self.describe_object(resource, ty, alias);
            if let Type::Object(Object::View(view)) = cx.types.innermost(ty) {
                self.keep_element(resource, view.element)?;
            }
            self.check_used_object(&cx.module[id], resource)?;
        }
        Ok(Some(ObjectPath {
            resource,
            ty,
            indices,
        }))
    }

    /// Adds what reflection says of the contents of a resource of type `ty`. `alias` is the typedef
    /// that names its element.
    fn describe_object(&mut self, id: ResourceId, ty: TypeId, alias: Option<StringId>) {
        let cx = self.cx;
        let resource = &mut self.resources[id];
        if !cx.rules.has_constant_buffers() {
            resource.constants.push(Constant {
                name: resource.name.clone(),
                ty: reflection::type_info(cx.module, ty, Packing::Legacy),
                ..Constant::default()
            });
        } else if let Some(element) = structured_element(cx.types.innermost(ty)) {
            resource.stride = layout::size(cx.module, element, Packing::Tight);
            resource.constants.push(Constant {
                name: "$Element".into(),
                size: resource.stride,
                ty: reflection::declared_type(cx.module, element, alias, Packing::Tight),
                used: true,
                ..Constant::default()
            });
        }
    }

    /// A sampler that is used and has any place in the source needs an `s` register.
    fn check_used_object(&self, variable: &Variable, id: ResourceId) -> Result {
        let cx = self.cx;
        let is_free = self[id].register.is_some() || cx.rules.is_at_least((6, 0));
        if self[id].class != RegisterClass::Sampler || is_free {
            return Ok(());
        }
        let mut registers = cx.rules.applicable_registers(&variable.registers);
        if variable.pack_offset.is_none() && registers.all(|it| it.class == Register::NO_CLASS) {
            return Ok(());
        }
        let message = format!("'{}' needs an 's' register", variable.name);
        cx.fail(variable.span, Diag::RegisterOutOfRange, message)
    }

    /// What a `tex` function reads, until the pass `find-legacy-textures` knows its sampler.
    pub fn placeholder_texture(&mut self, shape: Shape) -> ResourceId {
        let is_it = |resource: &Resource| resource.shape == shape && resource.is_placeholder();
        let known = self.resources.iter().rev().find(|(_, it)| is_it(it));
        match known {
            Some((id, _)) => id,
            None => self.add(Resource::placeholder(shape)),
        }
    }
}

/// The type of the elements, if `ty` is a structured buffer.
pub(crate) fn structured_element(ty: Type) -> Option<TypeId> {
    match ty {
        Type::Object(Object::View(view)) if view.shape == Shape::Structured => Some(view.element),
        _ => None,
    }
}

/// Through how many bases a struct inherits the field at `position`.
fn inheritance_depth(cx: &Context<'_>, owner: StructId, position: usize) -> usize {
    let bases = cx.types.lineage(owner).skip(1);
    bases
        .filter(|&base| position < cx.module[base].fields.len())
        .count()
}

/// The number of resources that a uniform of type `ty` has for its objects.
fn object_count(cx: &Context<'_>, ty: TypeId) -> usize {
    let (element, count) = cx.module.innermost(ty);
    match cx.module.ty(element) {
        Type::Object(Object::View(_) | Object::Sampler { .. }) => 1,
        Type::Struct(id) if cx.types.holds(element).contains(Holds::RESOURCES) => {
            let fields = cx.module[id].fields.iter();
            let in_each: usize = fields.map(|field| object_count(cx, field.ty)).sum();
            count as usize * in_each
        }
        _ => 0,
    }
}

/// What the type alone says of a resource, if it is that of a view or a sampler.
pub(crate) fn resource_of_type(cx: &Context<'_>, ty: TypeId) -> Option<Resource> {
    match cx.module.ty(ty) {
        Type::Object(Object::View(view)) => Some(view_resource(cx, view)),
        Type::Object(Object::Sampler { shape, comparison }) => {
            let mut sampler = Resource {
                class: RegisterClass::Sampler,
                shape: Shape::None,
                ..Resource::default()
            };
            if cx.rules.samplers_are_textures() {
                sampler.shape = shape;
            }
            sampler.flags.set(ResourceFlags::COMPARISON, comparison);
            Some(sampler)
        }
        _ => None,
    }
}

fn view_resource(cx: &Context<'_>, view: View) -> Resource {
    let mut resource = Resource {
        class: match view.access {
            Access::Read => RegisterClass::View,
            _ => RegisterClass::Unordered,
        },
        flags: match view.access {
            Access::Read | Access::ReadWrite => ResourceFlags::empty(),
            Access::RasterizerOrdered => ResourceFlags::RASTERIZER_ORDERED,
            Access::Append => ResourceFlags::APPEND,
            Access::Consume => ResourceFlags::CONSUME,
            Access::MinMipFeedback => ResourceFlags::MIN_MIP_FEEDBACK,
            Access::MipRegionFeedback => ResourceFlags::MIP_REGION_FEEDBACK,
        },
        shape: view.shape,
        samples: view.samples,
        ..Resource::default()
    };
    if !matches!(view.shape, Shape::Structured | Shape::Raw) {
        resource.components = cx.module.components(view.element).min(4) as u8;
        let scalar = cx.types.texel_scalar(view.element);
        if cx.rules.has_typed_memory() {
            resource.scalar = reflection::numeric_base(scalar);
        }
        resource.texel = match (view.norm, scalar) {
            (Norm::Unorm, _) => TexelType::Unorm,
            (Norm::Snorm, _) => TexelType::Snorm,
            (_, Scalar::Double) => TexelType::Double,
            (_, scalar) if scalar.is_float() => TexelType::Float,
            (_, scalar) if scalar.is_unsigned() || scalar == Scalar::Bool => TexelType::Uint,
            _ => TexelType::Sint,
        };
    }
    resource
}
