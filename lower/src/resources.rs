//! Makes a resource for each texture, sampler, UAV and shared variable, and finds the one that a place names.
//!
//! An array of objects is one resource. A struct has one for each object or array of objects in it.

use hlslc_common::reflection::{
    Constant, RegisterClass, Resource, ResourceFlags, Shape, TexelType,
};
use hlslc_common::{Diag, Name};
use hlslc_hir::{
    Access, Modifiers, Norm, Object, Scalar, StringId, Type, TypeId, Variable, VariableId, View,
};
use hlslc_vsir::{self as vsir, Op, ResourceId, Value};

use super::lanes::Holds;
use super::layout::{self, Packing};
use super::place::{Place, Step};
use super::{Lowerer, Result, reflection, registers};

impl Lowerer<'_> {
    /// Makes the resources of the objects in a uniform, which reflection calls `name`.
    pub(super) fn declare_objects(&mut self, id: VariableId, name: Name) -> Result {
        let (variable, first) = (&self.module[id], self.program.resources.next_id());
        self.add_objects(id, variable.ty, name)?;
        self.homes[id.index()].objects = Some(first);

        // By bank: the registers that the variable's earlier objects take. Comparison samplers count on their own.
        let mut taken = [[None::<u32>; 2]; 3];
        for index in first.index()..self.program.resources.len() {
            let resource = &mut self.program.resources[ResourceId::new(index)];
            let before = &mut taken[resource.class as usize]
                [usize::from(resource.flags.contains(ResourceFlags::COMPARISON))];
            resource.flags.set(ResourceFlags::FOLLOWS, before.is_some());
            if let Some(register) = registers::find(
                &variable.registers,
                registers::letter(resource.class),
                self.profile,
            ) {
                resource.register = Some(register.index.saturating_add(before.unwrap_or(0)));
                resource.space = register.space.unwrap_or(0);
                resource.flags |= ResourceFlags::USER_BOUND;
            }
            *before = Some(before.unwrap_or(0).saturating_add(resource.count));
        }
        if !matches!(
            self.module.ty(self.module.innermost(variable.ty).0),
            Type::Object(_)
        ) {
            return Ok(());
        }
        let resource = &mut self.program.resources[first];
        if resource.class == RegisterClass::Sampler && !self.profile.is_d3d9() {
            let texture = registers::find(&variable.registers, b't', self.profile);
            resource
                .other_registers
                .extend(texture.map(|register| (RegisterClass::View, register.index)));
        }
        let (bank, shape) = (resource.class, resource.shape);
        self.check_object_registers(variable, bank, shape)
    }

    fn add_objects(&mut self, id: VariableId, ty: TypeId, name: Name) -> Result {
        let (inner, count) = self.module.innermost(ty);
        let mut resource = match (self.object_resource(inner), self.module.ty(ty)) {
            (Some(resource), _) => resource,
            _ if !self.holds(ty).contains(Holds::RESOURCES) => return Ok(()),
            (_, Type::Array { element, length }) => {
                return (0..length).try_for_each(|at| {
                    self.add_objects(id, element, format!("{name}[{at}]").into())
                });
            }
            (_, Type::Struct(owner)) => {
                let module = self.module;
                return module[owner].fields.iter().enumerate().try_for_each(
                    |(position, field)| {
                        let bases =
                            std::iter::successors(module[owner].base, |&base| module[base].base);
                        let inherited = "$super.".repeat(
                            bases
                                .filter(|&base| position < module[base].fields.len())
                                .count(),
                        );
                        self.add_objects(
                            id,
                            field.ty,
                            format!("{name}.{inherited}{}", field.name).into(),
                        )
                    },
                );
            }
            _ => return Ok(()),
        };
        self.spend(256)?;
        let variable = &self.module[id];
        resource.flags.set(
            ResourceFlags::GLOBALLY_COHERENT,
            variable.modifiers.contains(Modifiers::GLOBALLY_COHERENT),
        );
        let dimensions = layout::dimensions(self.module, ty);
        self.program.resources.alloc(Resource {
            name,
            count,
            dimensions,
            span: variable.span,
            ..resource
        });
        Ok(())
    }

    /// What the type alone says of a resource, if it is that of a view or a sampler.
    pub(super) fn object_resource(&mut self, ty: TypeId) -> Option<Resource> {
        match self.module.ty(ty) {
            Type::Object(Object::View(view)) => Some(self.view_resource(view)),
            Type::Object(Object::Sampler { shape, comparison }) => Some(Resource {
                class: RegisterClass::Sampler,
                shape: if self.profile.is_d3d9() {
                    shape
                } else {
                    Shape::None
                },
                flags: if comparison {
                    ResourceFlags::COMPARISON
                } else {
                    ResourceFlags::empty()
                },
                ..Resource::default()
            }),
            _ => None,
        }
    }

    fn view_resource(&mut self, view: View) -> Resource {
        let flags = match view.access {
            Access::Read | Access::ReadWrite => ResourceFlags::empty(),
            Access::RasterizerOrdered => ResourceFlags::RASTERIZER_ORDERED,
            Access::Append => ResourceFlags::APPEND,
            Access::Consume => ResourceFlags::CONSUME,
        };
        let bank = if view.access == Access::Read {
            RegisterClass::View
        } else {
            RegisterClass::Unordered
        };
        let mut resource = Resource {
            class: bank,
            shape: view.shape,
            flags,
            samples: view.samples,
            ..Resource::default()
        };
        if !matches!(view.shape, Shape::Structured | Shape::Raw) {
            resource.components = self.module.components(view.element).min(4) as u8;
            resource.texel = match (view.norm, self.texel_scalar(view.element)) {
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

    /// The number of resources that a uniform of type `ty` has.
    pub(super) fn object_count(&mut self, ty: TypeId) -> usize {
        let (inner, count) = self.module.innermost(ty);
        match self.module.ty(inner) {
            Type::Object(Object::View(_) | Object::Sampler { .. }) => 1,
            Type::Struct(id) if self.holds(inner).contains(Holds::RESOURCES) => {
                count as usize
                    * self.module[id]
                        .fields
                        .iter()
                        .map(|field| self.object_count(field.ty))
                        .sum::<usize>()
            }
            _ => 0,
        }
    }

    /// The handle of the object at `place`, in the uniform `variable`.
    pub(super) fn uniform_handle(&mut self, variable: VariableId, place: &Place) -> Result<Value> {
        let first = self.homes[variable.index()]
            .objects
            .filter(|_| self.holds(place.ty).contains(Holds::RESOURCES));
        let Some(first) = first else {
            return Ok(self.b.undef(vsir::Type::Handle));
        };
        let in_structs = place
            .path
            .iter()
            .rposition(|step| matches!(step, Step::Field(_)))
            .map_or(0, |last| last + 1);
        let (mut position, mut ty) = (first.index(), place.root_ty);
        let mut alias = self.module[variable].type_alias;
        for &step in &place.path[..in_structs] {
            let next = self.after_step(ty, step);
            position += match (self.module.ty(ty), step) {
                (Type::Struct(id), Step::Field(field)) => {
                    alias = self.module[id].fields[field as usize].type_alias;
                    self.module[id].fields[..field as usize]
                        .iter()
                        .map(|field| self.object_count(field.ty))
                        .sum()
                }
                (_, Step::At(index)) => index as usize * self.object_count(next),
                _ => 0,
            };
            ty = next;
        }
        let resource = ResourceId::new(position);
        if self.program.resources[resource].constants.is_empty() {
            self.describe_object(variable, resource, ty, alias)?;
        }
        let index = self.array_index(ty, &place.path[in_structs..]);
        Ok(self.emit_indexed(Op::Resource(resource), vsir::Type::Handle, 1, &[index])[0])
    }

    /// Adds what reflection says of an object, or an array of them, that the code refers to. `alias` names its
    /// element.
    fn describe_object(
        &mut self,
        variable: VariableId,
        id: ResourceId,
        ty: TypeId,
        alias: Option<StringId>,
    ) -> Result {
        let (module, resource) = (self.module, &mut self.program.resources[id]);
        if self.profile.is_d3d9() {
            let ty = reflection::type_info(module, ty, Packing::Legacy);
            resource.constants.push(Constant {
                name: resource.name.clone(),
                ty,
                ..Constant::default()
            });
        } else if let Type::Object(Object::View(View {
            shape: Shape::Structured,
            element,
            ..
        })) = module.ty(module.innermost(ty).0)
        {
            let size = layout::size(module, element, Packing::Tight);
            let ty = reflection::declared_type(module, element, alias, Packing::Tight);
            resource.stride = size;
            resource.constants.push(Constant {
                name: "$Element".into(),
                size,
                ty,
                used: true,
                ..Constant::default()
            });
        }
        let Variable {
            name,
            registers,
            pack_offset,
            span,
            ..
        } = &module[variable];
        let is_placed = pack_offset.is_some()
            || registers::applying(registers, self.profile)
                .next()
                .is_some();
        if is_placed && resource.class == RegisterClass::Sampler && resource.register.is_none() {
            return self.fail_at(
                *span,
                Diag::RegisterOutOfRange,
                format!("'{name}' needs an 's' register"),
            );
        }
        Ok(())
    }

    /// What `tex2D` or one of its kin reads, until a pass has found its sampler's texture.
    pub(super) fn legacy_texture(&mut self, shape: Shape) -> Value {
        let resources = &mut self.program.resources;
        let known = resources
            .iter()
            .rev()
            .find(|(_, it)| it.shape == shape && it.is_placeholder())
            .map(|(id, _)| id);
        let id = known.unwrap_or_else(|| resources.alloc(Resource::placeholder(shape)));
        self.b
            .emit(Op::Resource(id), vsir::Type::Handle, 1, &[Value::NONE])[0]
    }

    /// Makes the resource of a `groupshared` variable.
    pub(super) fn declare_shared(&mut self, id: VariableId) -> Result<ResourceId> {
        let variable = &self.module[id];
        self.reserve(variable.ty)?;
        let (shape, stride) = match self.module.ty(variable.ty) {
            Type::Array { element, .. } => {
                (Shape::Structured, self.stride(element, Packing::Tight))
            }
            _ => (Shape::Raw, 0),
        };
        let (name, size, span) = (
            variable.name.clone(),
            layout::size(self.module, variable.ty, Packing::Tight),
            variable.span,
        );
        let resource = Resource {
            name,
            class: RegisterClass::Shared,
            shape,
            stride,
            size,
            count: 1,
            span,
            ..Resource::default()
        };
        Ok(self.program.resources.alloc(resource))
    }
}
