//! What a resource keeps of its declaration, for a writer that binds by the order of the source and
//! declares buffers as structs. See [`Declarations`](crate::Declarations).

use hlslc_common::declaration::{Declaration, Field};
use hlslc_common::reflection::{BaseType, RegisterClass, Shape, TypeClass};
use hlslc_common::{Name, Span};
use hlslc_hir::{Form, Hidden, Register, StructId, Type, TypeId, VariableId, VulkanId};
use hlslc_vsir::ResourceId;

use super::{Uniforms, hidden, letter, reflection};
use crate::Result;
use crate::context::Context;
use crate::layout::{self, Packing};
use crate::place::{Place, Root, Step};
use crate::types::Holds;

/// The work of describing one field.
const FIELD_WORK: usize = 16;

impl Uniforms<'_> {
    /// Gives every resource its declaration, as yet without its contents.
    pub(super) fn keep_declarations(&mut self) {
        let module = self.cx.module;
        let uniforms: Vec<VariableId> = self.all().collect();
        for id in uniforms {
            let variable = &module[id];
            // A block stands after the objects inside it, which take the even positions.
            let position = 2 * id.index() as u32;
            let is_member = matches!(self.cx.types.innermost(variable.ty), Type::Struct(_));
            for object in self.objects_of(id) {
                let mut declaration = self.declaration(variable.vulkan, &variable.registers);
                declaration.position = position;
                declaration.is_member = is_member;
                if let Some(Hidden::Memory { alignment }) = hidden(module, id) {
                    declaration.alignment = alignment;
                }
                self.resources[object].declaration = Some(declaration);
            }
            let Some(buffer) = self.storage[id.index()].constants else {
                continue;
            };
            if self[buffer].declaration.is_some() {
                continue;
            }
            let block = variable.buffer.map(|block| &module[block]);
            let mut declaration = match block {
                Some(block) => self.declaration(block.vulkan, &block.registers),
                None => Box::default(),
            };
            let last = block.and_then(|block| block.members.last()).unwrap_or(&id);
            declaration.position = 2 * last.index() as u32 + 1;
            self.resources[buffer].declaration = Some(declaration);
        }
    }

    fn declaration(&self, vulkan: Option<VulkanId>, registers: &[Register]) -> Box<Declaration> {
        use RegisterClass::{ConstantBuffer, Sampler, Unordered, View};
        let rules = self.cx.rules;
        let named = |register: &Register| {
            let mut classes = [ConstantBuffer, Sampler, Unordered, View].into_iter();
            let class = classes.find(|&class| letter(class) == register.class)?;
            Some((class, rules.find_register(registers, register.class)?.index))
        };
        let applicable = || rules.applicable_registers(registers);
        Box::new(Declaration {
            attributes: *self.cx.module.vulkan(vulkan),
            register: applicable().find_map(named),
            space: applicable().find_map(|register| register.space),
            ..Declaration::default()
        })
    }

    /// Describes the `members` of a buffer of constants, which have their offsets.
    pub(super) fn keep_members(&mut self, buffer: ResourceId, members: &[VariableId]) -> Result {
        let cx = self.cx;
        if self[buffer].declaration.is_none() {
            return Ok(());
        }
        let mut contents = Vec::with_capacity(members.len());
        let mut type_name = Name::default();
        for &member in members {
            let variable = &cx.module[member];
            if !is_field(cx, variable.ty) {
                continue;
            }
            let is_template = variable.buffer.is_some_and(|it| cx.module[it].templated);
            let ty = match is_template {
                true => cx.module.innermost(variable.ty).0,
                false => variable.ty,
            };
            let packing = layout::packing_of(cx.module, member, cx.rules);
            let mut field = describe(cx, ty, packing, variable.span)?;
            if is_template && field.class == TypeClass::Struct {
                type_name = field.type_name;
                contents = field.fields;
                break;
            }
            field.name = unqualified(&variable.name);
            field.offset = self.storage[member.index()].offset;
            field.requested_offset = layout::requested_offset(cx.module, member, cx.rules);
            contents.push(field);
        }
        if let Some(declaration) = &mut self.resources[buffer].declaration {
            declaration.contents = contents;
            declaration.type_name = type_name;
        }
        Ok(())
    }

    /// Describes the element of a texture or a buffer.
    pub(super) fn keep_element(&mut self, buffer: ResourceId, element: TypeId) -> Result {
        let cx = self.cx;
        let resource = &mut self.resources[buffer];
        if let Some(declaration) = &mut resource.declaration
            && declaration.type_name.is_empty()
        {
            declaration.type_name = cx.module.type_name(element).into();
            if resource.shape == Shape::Structured {
                declaration.contents = vec![describe(cx, element, Packing::Tight, resource.span)?];
            }
        }
        Ok(())
    }

    /// Describes the resources that no code has referred to, too.
    pub(super) fn describe_all(&mut self) -> Result {
        let cx = self.cx;
        let uniforms: Vec<VariableId> = self.all().collect();
        for id in uniforms {
            let variable = &cx.module[id];
            if self.has_constants(id) {
                self.constants_of(id, variable.span)?;
            }
            self.describe_objects_at(id, &Place::new(Root::Uniform(id), variable.ty))?;
        }
        Ok(())
    }

    fn describe_objects_at(&mut self, id: VariableId, place: &Place) -> Result {
        let cx = self.cx;
        if !cx.types.holds(place.ty).contains(Holds::RESOURCES) {
            return Ok(());
        }
        let (count, step): (u32, fn(u32) -> Step) = match cx.module.ty(place.ty) {
            _ if matches!(cx.types.innermost(place.ty), Type::Object(_)) => {
                return self.object_at(id, place).map(drop);
            }
            Type::Array { length, .. } => (length, Step::At),
            Type::Struct(owner) => (cx.module[owner].fields.len() as u32, Step::Field),
            _ => return Ok(()),
        };
        for index in 0..count {
            let mut child = place.clone();
            cx.types.enter(&mut child, step(index));
            self.describe_objects_at(id, &child)?;
        }
        Ok(())
    }
}

/// The name of a global without its namespaces.
fn unqualified(name: &Name) -> Name {
    name.rsplit("::").next().unwrap_or(name).into()
}

/// Whether a struct lists a member of type `ty`. It leaves out objects, but not an empty struct.
fn is_field(cx: &Context<'_>, ty: TypeId) -> bool {
    let holds = cx.types.holds(ty);
    let is_struct = matches!(cx.types.innermost(ty), Type::Struct(_));
    holds.contains(Holds::NUMBERS) || (is_struct && !holds.contains(Holds::RESOURCES))
}

/// A field of type `ty`, without a name and at offset 0.
fn describe(cx: &Context<'_>, mut ty: TypeId, packing: Packing, span: Span) -> Result<Field> {
    cx.spend(FIELD_WORK, span)?;
    let mut field = Field {
        size: cx.types.size(ty, packing),
        ..Field::default()
    };
    while let Type::Array { element, length } = cx.module.ty(ty) {
        field
            .dimensions
            .push((length, cx.types.stride(element, packing)));
        ty = element;
    }
    match cx.module.ty(ty) {
        Type::Numeric(numeric) => {
            let strides = packing.strides(numeric);
            (field.class, field.matrix_stride) = match numeric.form {
                Form::Scalar => (TypeClass::Scalar, 0),
                Form::Vector => (TypeClass::Vector, 0),
                Form::Matrix => (TypeClass::ColumnMajor, strides.column),
                Form::RowMajorMatrix => (TypeClass::RowMajor, strides.row),
            };
            field.base = reflection::numeric_base(numeric.scalar);
            field.rows = numeric.rows;
            field.columns = numeric.columns;
        }
        Type::Struct(id) if cx.module.buffer_pointer(ty).is_some() => {
            field.base = BaseType::UINT64;
            field.rows = 1;
            field.columns = 1;
            field.is_pointer = true;
            field.type_name = cx.module[id].name.clone();
        }
        Type::Struct(id) => {
            field.class = TypeClass::Struct;
            field.type_name = cx.module[id].name.clone();
            field.fields = fields_of(cx, id, packing, span)?;
        }
        _ => field.class = TypeClass::Struct,
    }
    Ok(field)
}

/// The fields of a struct. Its base is the first, and has no name.
fn fields_of(cx: &Context<'_>, id: StructId, packing: Packing, span: Span) -> Result<Vec<Field>> {
    let declared = &cx.module[id];
    let mut fields = Vec::with_capacity(declared.fields.len());
    let mut inherited = 0;
    if let Some(base) = declared.base {
        inherited = cx.module[base].fields.len();
        let inner = fields_of(cx, base, packing, span)?;
        let ends = inner.iter().map(|it| it.offset.saturating_add(it.size));
        fields.push(Field {
            class: TypeClass::Struct,
            type_name: cx.module[base].name.clone(),
            size: ends.max().unwrap_or(0),
            fields: inner,
            ..Field::default()
        });
    }
    for (position, own) in declared.fields.iter().enumerate().skip(inherited) {
        if is_field(cx, own.ty) {
            fields.push(Field {
                name: own.name.clone(),
                offset: cx.types.field_offset(id, position, packing),
                requested_offset: cx.module.vulkan(own.vulkan).offset,
                ..describe(cx, own.ty, packing, span)?
            });
        }
    }
    Ok(fields)
}
