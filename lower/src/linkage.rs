//! Dynamic class linkage: what the program says of its interfaces, classes and instances, and how a
//! method reads the object that the application has bound. [`hlslc_vsir::linkage`] gives the form.
//!
//! None of this is made unless the code calls through an interface whose class is not known.

use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{Constant, RegisterClass, Resource};
use hlslc_common::{Diag, Name, Span};
use hlslc_hir::{Object, Storage, StructId, Type, TypeId, VariableId};
use hlslc_vsir::linkage::{Class, Extents, Instance, Interface, Linkage};
use hlslc_vsir::{self as vsir, Op, ResourceId, Value};

use crate::context::Context;
use crate::emit::Emitter;
use crate::layout::{self, Packing, ROW, WORD};
use crate::place::{Place, Root, Step};
use crate::types::word_type;
use crate::uniforms::{self, Uniforms, reflection};
use crate::{Lanes, Result};

/// The offset that reflection gives an interface variable that has no slot.
const NO_SLOT: u32 = u32::MAX;

pub(crate) struct ClassLinkage {
    linkage: Linkage,
    /// The variable of each of the linkage's interfaces.
    variables: Vec<VariableId>,
}

/// One element of an interface variable, to which the application binds an object.
pub(crate) struct InterfaceSlot {
    /// The classes that the object may have.
    pub classes: Vec<StructId>,
    pointers: ResourceId,
    selectors: ResourceId,
    row: u32,
    index: Value,
}

/// The registers of the object that is bound to a slot.
struct ObjectPointer {
    buffer: Value,
    first_row: Value,
    first_texture: Value,
    first_sampler: Value,
}

impl InterfaceSlot {
    /// The index of the object's class among the module's structs.
    pub fn read_class(&self, code: &mut Emitter<'_>) -> Value {
        self.read(code, self.selectors)[0]
    }

    fn read_pointer(&self, code: &mut Emitter<'_>) -> ObjectPointer {
        let [buffer, first_row, first_texture, first_sampler] = self.read(code, self.pointers);
        ObjectPointer {
            buffer,
            first_row,
            first_texture,
            first_sampler,
        }
    }

    fn read(&self, code: &mut Emitter<'_>, resource: ResourceId) -> [Value; 4] {
        let row = self.row;
        let args = [self.index, Value::NONE];
        code.emit(Op::Uniform { resource, row }, vsir::Type::Int, 4, &args)
    }
}

fn buffer_called(name: Name) -> Resource {
    uniforms::rows(name, RegisterClass::ConstantBuffer, Span::default())
}

impl ClassLinkage {
    /// The linkage in `known`, which is put there if this is the first call through an interface.
    pub fn get_or_describe<'k>(
        known: &'k mut Option<Self>,
        cx: &Context<'_>,
        uniforms: &mut Uniforms<'_>,
    ) -> Result<&'k mut Self> {
        Ok(match known {
            Some(linkage) => linkage,
            None => known.insert(Self::describe(cx, uniforms)?),
        })
    }

    /// Describes every interface variable, class and instance of the shader.
    fn describe(cx: &Context<'_>, uniforms: &mut Uniforms<'_>) -> Result<Self> {
        let module = cx.module;
        let mut variables = Vec::new();
        let mut interfaces = Vec::new();
        let mut pointers = buffer_called(Resource::INTERFACES.into());
        let mut instances = Vec::new();
        let mut next_row = 0;
        for id in uniforms.all().collect::<Vec<_>>() {
            let variable = &module[id];
            let (element, count) = module.innermost(variable.ty);
            match module.ty(element) {
                Type::Interface(interface) => {
                    cx.spend(module.structs.len() + count as usize, variable.span)?;
                    variables.push(id);
                    interfaces.push(Interface {
                        rows: next_row..next_row + count,
                        classes: implementers(cx, interface),
                        slot: None,
                    });
                    next_row += count;
                    pointers.constants.push(Constant {
                        name: variable.name.clone(),
                        offset: NO_SLOT,
                        is_parameter: variable.storage == Storage::Parameter,
                        ty: reflection::type_info(module, variable.ty, Packing::Constants),
                        ..Constant::default()
                    });
                }
                Type::Struct(class) if cx.types.implements_interface(class) => {
                    instances.extend(describe_instance(cx, uniforms, id, class)?);
                }
                _ => {}
            }
        }
        let classes = module.structs.iter().map(|(id, _)| describe_class(cx, id));
        let linkage = Linkage {
            pointers: uniforms.add(pointers),
            selectors: uniforms.add(buffer_called("$Classes".into())),
            interfaces,
            classes: classes.collect(),
            instances,
        };
        Ok(Self { linkage, variables })
    }

    pub fn into_linkage(self) -> Box<Linkage> {
        Box::new(self.linkage)
    }

    /// The slot at `place`, unless the interface there is a member of something else.
    pub fn slot_at(&self, place: &Place) -> Option<InterfaceSlot> {
        let mut variables = self.variables.iter();
        let position = variables.position(|&id| place.root == Root::Uniform(id))?;
        let interface = &self.linkage.interfaces[position];
        let classes = interface.classes.iter().copied();
        let mut slot = InterfaceSlot {
            classes: classes.map(StructId::new).collect(),
            pointers: self.linkage.pointers,
            selectors: self.linkage.selectors,
            row: interface.rows.start,
            index: Value::NONE,
        };
        match place.path[..] {
            [Step::At(element)] => slot.row += element,
            [Step::Computed(index)] => slot.index = index,
            _ => {}
        }
        Some(slot)
    }

    /// The lanes of the object that is bound to `slot`, whose type is the class `ty`.
    pub fn load_object(
        &mut self,
        code: &mut Emitter<'_>,
        uniforms: &mut Uniforms<'_>,
        ty: TypeId,
        slot: &InterfaceSlot,
    ) -> Result<Lanes> {
        let module = code.cx.module;
        let Type::Struct(class) = module.ty(ty) else {
            return code.fail(Diag::InvalidImplementation, "only a class has methods");
        };
        let pointer = slot.read_pointer(code);
        code.spend_on(ty)?;
        let members = &mut self.linkage.classes[class.index()].members;
        if members.is_empty() {
            *members = declare_members(code, uniforms, class, ty)?;
        }
        let numbers = members[0];
        let mut objects = members[1..].iter().copied();
        let mut textures = 0;
        let mut samplers = 0;
        let mut lanes = Lanes::new();
        layout::for_each_leaf(module, ty, Packing::Constants, 0, &mut |leaf, start| {
            if let Some(numeric) = leaf.numeric() {
                for offset in layout::component_offsets(numeric, Packing::Constants) {
                    let offset = start + offset;
                    let load = Op::Uniform {
                        resource: numbers,
                        row: offset / ROW,
                    };
                    let args = [pointer.first_row, pointer.buffer];
                    let row = code.emit(load, word_type(numeric.scalar), 4, &args);
                    let words = &row[(offset % ROW / WORD) as usize..];
                    lanes.push(code.decode_words(words, numeric.scalar));
                }
            } else if let Some(resource) = objects.next() {
                let (first, counter) = match uniforms[resource].class {
                    RegisterClass::Sampler => (pointer.first_sampler, &mut samplers),
                    _ => (pointer.first_texture, &mut textures),
                };
                let distance = code.int(*counter);
                *counter += 1;
                let register = code.alu(Alu::IAdd, &[first, distance]);
                let op = Op::Resource(resource);
                lanes.push(code.emit_scalar(op, vsir::Type::Handle, &[register]));
            }
        });
        Ok(lanes)
    }
}

/// Makes the resources through which the methods of `class`, whose type is `ty`, read their object:
/// one for its numbers, then one for each texture and sampler.
fn declare_members(
    code: &Emitter<'_>,
    uniforms: &mut Uniforms<'_>,
    class: StructId,
    ty: TypeId,
) -> Result<Vec<ResourceId>> {
    let cx = code.cx;
    let name = &cx.module[class].name;
    let mut objects = Vec::new();
    cx.types.for_each_leaf(ty, &mut |leaf| {
        if leaf.numeric().is_none() {
            objects.push(leaf);
        }
    });
    let mut members = vec![uniforms.add(Resource {
        // It stands for any of the constant buffers.
        count: 0,
        ..buffer_called(name.clone())
    })];
    for object in objects {
        let resource = uniforms::resource_of_type(cx, object);
        let Some(mut member) = resource.filter(|it| it.class != RegisterClass::Unordered) else {
            let message = format!("the objects in the class '{name}' must be textures or samplers");
            return code.fail(Diag::ObjectInStruct, message);
        };
        member.name = name.clone();
        if let Some(element) = uniforms::structured_element(cx.module.ty(object)) {
            member.stride = layout::size(cx.module, element, Packing::Tight);
        }
        members.push(uniforms.add(member));
    }
    Ok(members)
}

/// The indices of the classes that implement `interface`, the last declared first.
fn implementers(cx: &Context<'_>, interface: StructId) -> Vec<usize> {
    let structs = cx.module.structs.iter().rev().map(|(id, _)| id);
    structs
        .filter(|&class| class != interface && cx.module.derives_from(class, interface))
        .map(StructId::index)
        .collect()
}

fn describe_class(cx: &Context<'_>, id: StructId) -> Class {
    let mut class = Class {
        name: cx.module[id].name.clone(),
        base: cx.module[id].base.map(StructId::index),
        ..Class::default()
    };
    if cx.types.implements_interface(id) {
        class.extents = extents(cx, id);
    }
    class
}

fn extents(cx: &Context<'_>, class: StructId) -> Extents {
    let module = cx.module;
    let size = layout::lay_out_struct(module, class, Packing::Constants, |_| {});
    let mut textures = 0;
    let mut samplers = 0;
    for field in &module[class].fields {
        module.for_each_leaf(field.ty, &mut |leaf| match module.ty(leaf) {
            Type::Object(Object::Sampler { .. }) => samplers += 1,
            Type::Object(_) => textures += 1,
            _ => {}
        });
    }
    [size.div_ceil(ROW), textures, samplers]
}

/// An instance in a `tbuffer` cannot be bound, and one with no data needs no entry.
fn describe_instance(
    cx: &Context<'_>,
    uniforms: &mut Uniforms<'_>,
    id: VariableId,
    class: StructId,
) -> Result<Option<Instance>> {
    let variable = &cx.module[id];
    let objects: Vec<_> = uniforms.objects_of(id).collect();
    let mut constants = None;
    if uniforms.has_constants(id) {
        let start = uniforms.constants_of(id, variable.span)?;
        if uniforms[start.resource].class == RegisterClass::View {
            return Ok(None);
        }
        constants = Some((start.resource, start.offset));
    } else if objects.is_empty() {
        return Ok(None);
    }
    let name = match variable.storage {
        Storage::Parameter => format!("${}", variable.name).into(),
        _ => variable.name.clone(),
    };
    Ok(Some(Instance {
        name,
        class: class.index(),
        count: cx.module.innermost(variable.ty).1,
        constants,
        objects,
        registers: Default::default(),
    }))
}
