//! Calls through an interface whose object the application chooses, in the form that [`hlslc_vsir::linkage`] gives.

use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{Constant, RegisterClass, Resource, Shape};
use hlslc_common::{Diag, Name, Span};
use hlslc_hir::{FunctionId, Storage, StructId, Type, TypeId, VariableId};
use hlslc_vsir::linkage::{Class, Extents, Instance, Interface, Linkage};
use hlslc_vsir::{self as vsir, Hint, Op, ResourceId, Value};

use super::arguments::{Argument, Arguments};
use super::buffers::stored_type;
use super::footprint::Call;
use super::layout::{self, Packing, ROW};
use super::place::{Place, Root, Step};
use super::{Lanes, Lowerer, Result, reflection, uniforms};

fn rows_named(name: Name) -> Resource {
    uniforms::rows(name, RegisterClass::ConstantBuffer, Span::default())
}

impl Lowerer<'_> {
    /// Calls an interface's method on the variable at `place`.
    pub(super) fn call_through_interface(
        &mut self,
        call: Call<'_>,
        place: &Place,
        span: Span,
    ) -> Result<Lanes> {
        let method = call.function;
        self.b.span = span;
        let is_dynamic = (self.profile.major, self.profile.minor) == (5, 0);
        self.require(
            is_dynamic,
            Diag::InterfacesNotInProfile,
            "interfaces whose class is not known when compiling",
        )?;
        let Root::Uniform(variable) = place.root else {
            return self.fail(
                Diag::InterfacesNotInProfile,
                "which interface variable is meant must be known when compiling",
            );
        };
        let (pointers, selectors, interface) = self.interface_of(variable)?;
        let module = self.module;
        let implemented = |&class: &usize| {
            Some((
                class as u32,
                module.implementation(StructId::new(class), method)?,
            ))
        };
        let cases: Vec<_> = interface.classes.iter().filter_map(implemented).collect();
        if cases.is_empty() {
            return self.fail(
                Diag::InvalidImplementation,
                format!("no class implements '{}'", module[method].name),
            );
        }
        let (row, index) = match place.path[..] {
            [Step::At(element)] => (interface.rows.start + element, Value::NONE),
            [Step::Dynamic(index)] => (interface.rows.start, index),
            _ => (interface.rows.start, Value::NONE),
        };
        let read = |this: &mut Self, resource| {
            this.b.emit(
                Op::Uniform { resource, row },
                vsir::Type::Int,
                4,
                &[index, Value::NONE],
            )
        };

        let mut shared = Arguments::default();
        for (position, &value) in call.arguments.iter().enumerate() {
            let parameter = |&(_, id): &(u32, FunctionId)| module[id].parameters[position];
            let changed = cases
                .iter()
                .map(parameter)
                .find(|&parameter| self.may_change(parameter));
            let parameter = changed.unwrap_or(parameter(&cases[0]));
            self.pass(
                Argument {
                    call,
                    position: 1 + position,
                    parameter,
                    value,
                },
                &mut shared,
            )?;
        }
        self.b.span = span;
        if let [(_, only)] = cases[..] {
            let pointer = read(self, pointers);
            return self.call_on(only, pointer, shared, span);
        }

        let mut types = Vec::new();
        self.lane_types(module[method].result, &mut types)?;
        let results: Vec<_> = types.into_iter().map(|ty| self.b.new_slot(ty)).collect();
        let selector = read(self, selectors)[0];
        self.b.begin_switch(selector, Hint::Keep);
        for (class, implementation) in cases {
            self.b.begin_case(&[class]);
            let pointer = read(self, pointers);
            let lanes = self.call_on(implementation, pointer, shared.clone(), span)?;
            results
                .iter()
                .zip(lanes)
                .for_each(|(&slot, lane)| self.b.set(slot, lane));
        }
        self.b.end_switch();
        Ok(results.into_iter().map(|slot| self.b.get(slot)).collect())
    }

    /// Calls a class's method on the object that `pointer` locates.
    fn call_on(
        &mut self,
        method: FunctionId,
        pointer: [Value; 4],
        mut arguments: Arguments,
        span: Span,
    ) -> Result<Lanes> {
        let function = &self.module[method];
        let Some(this) = function.this.map(|this| &self.module[this]) else {
            return self.fail(
                Diag::InvalidImplementation,
                format!(
                    "the static method '{}' cannot implement an interface",
                    function.name
                ),
            );
        };
        if this.written {
            return self.fail(
                Diag::UniformModified,
                format!(
                    "'{}' changes its object, which is a uniform here",
                    function.name
                ),
            );
        }
        let object = self.object_at(this.ty, pointer)?;
        arguments.lanes.insert_from_slice(0, &object);
        self.invoke(method, arguments, span)
    }

    /// The lanes of an object of the class `ty`.
    fn object_at(
        &mut self,
        ty: TypeId,
        [buffer, first_row, first_texture, first_sampler]: [Value; 4],
    ) -> Result<Lanes> {
        self.reserve(ty)?;
        let mut leaves = Vec::new();
        layout::for_each_leaf(
            self.module,
            ty,
            Packing::Constants,
            0,
            &mut |leaf, offset| leaves.push((leaf, offset)),
        );
        let members = self.members_of(ty, &leaves)?;
        let (mut lanes, mut objects, mut next) =
            (Lanes::new(), members[1..].iter().copied(), [0; 2]);
        for (leaf, start) in leaves {
            if let Some(numeric) = leaf.numeric() {
                let offsets = layout::component_offsets(numeric, Packing::Constants);
                for offset in offsets.map(|at| start + at) {
                    let row = Op::Uniform {
                        resource: members[0],
                        row: offset / ROW,
                    };
                    let words =
                        self.b
                            .emit(row, stored_type(numeric.scalar), 4, &[first_row, buffer]);
                    lanes.push(
                        self.component_at(&words[(offset % ROW / 4) as usize..], numeric.scalar),
                    );
                }
            } else if let Some(resource) = objects.next() {
                let is_sampler = self.program.resources[resource].class == RegisterClass::Sampler;
                let args = [
                    if is_sampler {
                        first_sampler
                    } else {
                        first_texture
                    },
                    self.b.int(next[usize::from(is_sampler)]),
                ];
                next[usize::from(is_sampler)] += 1;
                let register = self.b.alu(Alu::IAdd, &args);
                lanes.push(
                    self.b
                        .emit(Op::Resource(resource), vsir::Type::Handle, 1, &[register])[0],
                );
            }
        }
        Ok(lanes)
    }

    /// The resources through which methods read an object of the class `ty`: one for its numbers, then one for each
    /// of its `leaves` that is not numeric.
    fn members_of(&mut self, ty: TypeId, leaves: &[(TypeId, u32)]) -> Result<Vec<ResourceId>> {
        let Type::Struct(class) = self.module.ty(ty) else {
            return self.fail(Diag::InvalidImplementation, "only a class has methods");
        };
        let known = self
            .program
            .linkage
            .as_ref()
            .map(|linkage| &linkage.classes[class.index()].members);
        if let Some(members) = known.filter(|members| !members.is_empty()) {
            return Ok(members.clone());
        }
        let name = &self.module[class].name;
        let mut members = vec![self.program.resources.alloc(Resource {
            count: 0,
            ..rows_named(name.clone())
        })];
        for &(leaf, _) in leaves.iter().filter(|(leaf, _)| leaf.numeric().is_none()) {
            let Some(mut member) = self
                .object_resource(leaf)
                .filter(|member| member.class != RegisterClass::Unordered)
            else {
                return self.fail(
                    Diag::ObjectInStruct,
                    format!("the objects in the class '{name}' must be textures or samplers"),
                );
            };
            if member.shape == Shape::Structured {
                let element = self.view(leaf)?.element;
                member.stride = layout::size(self.module, element, Packing::Tight);
            }
            members.push(self.program.resources.alloc(Resource {
                name: name.clone(),
                ..member
            }));
        }
        if let Some(linkage) = &mut self.program.linkage {
            linkage.classes[class.index()].members.clone_from(&members);
        }
        Ok(members)
    }

    /// The uniforms of the shader: globals, then parameters.
    fn all_uniforms(&self) -> impl Iterator<Item = VariableId> + '_ {
        let globals = self
            .module
            .globals
            .iter()
            .filter(|&&id| self.module[id].storage == Storage::Uniform);
        globals.chain(&self.uniform_parameters).copied()
    }

    fn element_type(&self, id: VariableId) -> Type {
        self.module.ty(self.module.innermost(self.module[id].ty).0)
    }

    /// The two buffers of the linkage, and what it says of `variable`.
    fn interface_of(
        &mut self,
        variable: VariableId,
    ) -> Result<(ResourceId, ResourceId, Interface)> {
        if self.program.linkage.is_none() {
            self.program.linkage = Some(Box::new(self.describe_linkage()?));
        }
        let is_interface = |&id: &VariableId| matches!(self.element_type(id), Type::Interface(_));
        let position = self
            .all_uniforms()
            .filter(is_interface)
            .position(|id| id == variable);
        match self.program.linkage.as_ref().zip(position) {
            Some((linkage, at)) => Ok((
                linkage.pointers,
                linkage.selectors,
                linkage.interfaces[at].clone(),
            )),
            None => self.fail(Diag::MisplacedInterface, "an interface cannot be a member"),
        }
    }

    fn describe_linkage(&mut self) -> Result<Linkage> {
        let module = self.module;
        let (mut interfaces, mut constants, mut instances) =
            (Vec::<Interface>::new(), Vec::new(), Vec::new());
        for id in self.all_uniforms().collect::<Vec<_>>() {
            let (variable, count) = (&module[id], module.innermost(module[id].ty).1);
            match self.element_type(id) {
                Type::Interface(interface) => {
                    self.spend(module.structs.len() + count as usize)?;
                    let first = interfaces.last().map_or(0, |before| before.rows.end);
                    let implements = |&class: &usize| {
                        class != interface.index()
                            && module.derives_from(StructId::new(class), interface)
                    };
                    let classes = (0..module.structs.len()).rev().filter(implements).collect();
                    interfaces.push(Interface {
                        rows: first..first + count,
                        classes,
                        slot: None,
                    });
                    let ty = reflection::type_info(module, variable.ty, Packing::Constants);
                    constants.push(Constant {
                        name: variable.name.clone(),
                        offset: u32::MAX,
                        is_parameter: variable.storage == Storage::Parameter,
                        ty,
                        ..Constant::default()
                    });
                }
                Type::Struct(class) if self.has_interface(class) => {
                    instances.extend(self.describe_instance(id, class)?)
                }
                _ => {}
            }
        }
        let describe = |(id, class): (_, &hlslc_hir::Struct)| Class {
            name: class.name.clone(),
            base: class.base.map(StructId::index),
            extents: if self.has_interface(id) {
                self.extents(id)
            } else {
                Extents::default()
            },
            members: Vec::new(),
        };
        let classes = module.structs.iter().map(describe).collect();
        let resources = &mut self.program.resources;
        Ok(Linkage {
            pointers: resources.alloc(Resource {
                constants,
                ..rows_named(Resource::INTERFACES.into())
            }),
            selectors: resources.alloc(rows_named("$Classes".into())),
            interfaces,
            classes,
            instances,
        })
    }

    pub(super) fn has_interface(&self, class: StructId) -> bool {
        std::iter::successors(Some(class), |&id| self.module[id].base)
            .any(|id| !self.module[id].interfaces.is_empty())
    }

    fn extents(&self, class: StructId) -> Extents {
        let (module, mut extents) = (self.module, Extents::default());
        for (field, offset) in module[class].fields.iter().zip(layout::field_offsets(
            module,
            class,
            Packing::Constants,
        )) {
            match layout::size(module, field.ty, Packing::Constants) {
                0 => {}
                size => extents[0] = offset.saturating_add(size).div_ceil(ROW),
            }
            module.for_each_leaf(field.ty, &mut |leaf| match module.ty(leaf) {
                Type::Object(hlslc_hir::Object::Sampler { .. }) => extents[2] += 1,
                Type::Object(_) => extents[1] += 1,
                _ => {}
            });
        }
        extents
    }

    /// An instance in a `tbuffer` cannot be bound, and one with no data needs no entry.
    fn describe_instance(&mut self, id: VariableId, class: StructId) -> Result<Option<Instance>> {
        let (variable, home) = (&self.module[id], self.homes[id.index()]);
        let constants = home.constants.map(|_| self.constants_of(id)).transpose()?;
        let first = home.objects.map_or(0, ResourceId::index);
        let objects: Vec<_> = (first..first + self.object_count(variable.ty))
            .map(ResourceId::new)
            .collect();
        let in_texture = constants
            .is_some_and(|(buffer, _)| self.program.resources[buffer].class == RegisterClass::View);
        let prefix = if variable.storage == Storage::Parameter {
            "$"
        } else {
            ""
        };
        Ok(
            (!in_texture && (constants.is_some() || !objects.is_empty())).then(|| Instance {
                name: format!("{prefix}{}", variable.name).into(),
                class: class.index(),
                count: self.module.innermost(variable.ty).1,
                constants,
                objects,
                registers: [None; 3],
            }),
        )
    }
}
