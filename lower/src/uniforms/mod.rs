//! The program's resources: buffers of constants, textures, samplers, UAVs and shared memory.
//!
//! Every uniform gets its resource when the shader starts, in the order in which reflection lists
//! them. What reflection says of the contents is worked out only when code first refers to it,
//! since most shaders use a small part of what their headers declare. Nothing here emits code.

mod checks;
mod constants;
mod declarations;
mod objects;
pub(crate) mod reflection;

use std::ops::Index;

use hlslc_common::abilities::PRESET_CONSTANT;
use hlslc_common::id_arena::Arena;
use hlslc_common::reflection::{Constant, RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_common::{Diag, Name, Span};
use hlslc_hir::{
    Buffer, BufferKind, Hidden, Modifiers, Module, Register, Storage, Type, Variable, VariableId,
};
use hlslc_vsir::ResourceId;

pub(crate) use self::objects::{resource_of_type, structured_element};
use crate::context::Context;
use crate::layout::{self, Packing, ROW, planes};
use crate::types::Holds;
use crate::{Declarations, Result};

pub(crate) struct Uniforms<'a> {
    cx: &'a Context<'a>,
    resources: Arena<Resource, ResourceId>,
    /// By HIR variable.
    storage: Vec<UniformStorage>,
    /// The entry point's parameters that the application sets, wholly or in part.
    parameters: Vec<VariableId>,
}

/// Where one uniform is.
#[derive(Clone, Copy, Default)]
struct UniformStorage {
    /// The resource that holds its numbers.
    constants: Option<ResourceId>,
    /// Their offset there, once that resource is laid out.
    offset: u32,
    /// The resource of its first object. Those of the others follow.
    objects: Option<ResourceId>,
}

/// The resources that hold numbers, from shader model 4 on.
struct Buffers {
    globals: ResourceId,
    parameters: ResourceId,
    /// By HIR buffer.
    declared: Vec<ResourceId>,
}

/// A resource that is made of rows.
pub(crate) fn rows(name: Name, class: RegisterClass, span: Span) -> Resource {
    Resource {
        name,
        class,
        shape: Shape::Constants,
        count: 1,
        span,
        ..Resource::default()
    }
}

/// The letter by which the source names a register class.
fn letter(class: RegisterClass) -> u8 {
    match class {
        RegisterClass::Sampler => b's',
        RegisterClass::View => b't',
        RegisterClass::Unordered => b'u',
        RegisterClass::Shared => b'g',
        RegisterClass::LegacyFloat => b'c',
        RegisterClass::LegacyInt => b'i',
        _ => b'b',
    }
}

/// The space that a `register(spaceN)` among `registers` names, or else 0.
fn lone_space(registers: &[Register]) -> u32 {
    let lone = registers.iter().find(|it| it.class == Register::NO_CLASS);
    lone.and_then(|register| register.space).unwrap_or(0)
}

/// Whether a variable is a global uniform or a `uniform` parameter. Of any other struct that the
/// entry point takes, only the objects are uniform.
fn is_wholly_uniform(variable: &Variable) -> bool {
    variable.storage == Storage::Uniform || variable.modifiers.contains(Modifiers::UNIFORM)
}

/// What a uniform stands for, if the source does not declare it.
fn hidden(module: &Module, id: VariableId) -> Option<Hidden> {
    let found = module.hidden_resources.iter().find(|it| it.0 == id);
    found.map(|&(_, kind)| kind)
}

/// What reflection calls the resources of a uniform.
fn resource_name(variable: &Variable) -> Name {
    if variable.storage == Storage::Parameter && is_wholly_uniform(variable) {
        format!("${}", variable.name).into()
    } else {
        variable.name.clone()
    }
}

impl Index<ResourceId> for Uniforms<'_> {
    type Output = Resource;

    fn index(&self, id: ResourceId) -> &Resource {
        &self.resources[id]
    }
}

impl<'a> Uniforms<'a> {
    /// Makes the resources of the globals and of the entry point's uniform `parameters`.
    pub fn declare(cx: &'a Context<'a>, parameters: Vec<VariableId>) -> Result<Self> {
        let module = cx.module;
        let mut uniforms = Self {
            cx,
            resources: Arena::new(),
            storage: vec![UniformStorage::default(); module.variables.len()],
            parameters: Vec::new(),
        };
        for (_, buffer) in module.buffers.iter() {
            checks::check_block(cx, buffer)?;
        }
        let mut globals: Vec<_> = uniforms.all().collect();
        let mut buffers = None;
        if cx.rules.has_constant_buffers() {
            buffers = Some(uniforms.declare_buffers()?);
            // The objects of a struct that the source places are bound before others.
            globals.sort_by_key(|&id| layout::requested_offset(module, id, cx.rules).is_none());
        }
        if cx.rules.is_for_dxil {
            // DXC binds plain globals first, then the objects of structs, and last the others in buffers.
            globals.sort_by_key(|&id| {
                let is_in_buffer = module[id].buffer.is_some();
                let is_struct = matches!(cx.types.innermost(module[id].ty), Type::Struct(_));
                (is_in_buffer, is_struct != is_in_buffer, id)
            });
        }
        for &id in globals.iter().chain(&parameters) {
            uniforms.declare_variable(id, buffers.as_ref())?;
        }
        uniforms.parameters = parameters;
        uniforms.mark_hidden();
        let declarations = cx.settings.declarations;
        if declarations != Declarations::None {
            uniforms.keep_declarations();
        }
        if declarations == Declarations::All {
            uniforms.describe_all()?;
        }
        Ok(uniforms)
    }

    /// Flags the resources of the globals that the source does not declare.
    fn mark_hidden(&mut self) {
        for &(id, kind) in &self.cx.module.hidden_resources {
            let flag = match kind {
                Hidden::Heap(_) => ResourceFlags::HEAP,
                Hidden::Memory { .. } => ResourceFlags::ADDRESSED,
            };
            for resource in self
                .objects_of(id)
                .chain(self.storage[id.index()].constants)
            {
                self.resources[resource].flags |= flag;
            }
        }
    }

    /// The global uniforms, then the entry point's.
    pub fn all(&self) -> impl Iterator<Item = VariableId> + '_ {
        let module = self.cx.module;
        let globals = module.globals.iter();
        let uniforms = globals.filter(|&&id| module[id].storage == Storage::Uniform);
        uniforms.chain(&self.parameters).copied()
    }

    /// Adds a resource that no variable of the source stands for.
    pub fn add(&mut self, resource: Resource) -> ResourceId {
        self.resources.alloc(resource)
    }

    pub fn into_resources(self) -> Arena<Resource, ResourceId> {
        self.resources
    }

    fn declare_buffers(&mut self) -> Result<Buffers> {
        let class = RegisterClass::ConstantBuffer;
        let implicit = |name| rows(Name::new_static(name), class, Span::default());
        let globals = self.add(implicit(Resource::GLOBALS));
        let parameters = self.add(implicit("$Params"));
        let mut declared = Vec::with_capacity(self.cx.module.buffers.len());
        for (_, buffer) in self.cx.module.buffers.iter() {
            declared.push(self.declare_buffer(buffer)?);
        }
        Ok(Buffers {
            globals,
            parameters,
            declared,
        })
    }

    fn declare_buffer(&mut self, buffer: &Buffer) -> Result<ResourceId> {
        let cx = self.cx;
        let class = match buffer.kind {
            BufferKind::Constant => RegisterClass::ConstantBuffer,
            BufferKind::Texture => RegisterClass::View,
        };
        checks::check_buffer(cx, buffer, class)?;
        let mut resource = rows(buffer.name.clone(), class, buffer.span);
        if let Some(register) = cx.rules.find_register(&buffer.registers, letter(class)) {
            resource.register = Some(register.index);
            resource.space = register.space.unwrap_or(0);
            resource.flags |= ResourceFlags::USER_BOUND;
        } else {
            resource.space = lone_space(&buffer.registers);
        }
        if buffer.templated
            && let [member] = buffer.members[..]
        {
            let ty = cx.module[member].ty;
            resource.flags |= ResourceFlags::TEMPLATED;
            resource.count = cx.module.innermost(ty).1;
            resource.dimensions = layout::dimensions(cx.module, ty);
        }
        Ok(self.add(resource))
    }

    fn declare_variable(&mut self, id: VariableId, buffers: Option<&Buffers>) -> Result {
        let cx = self.cx;
        let variable = &cx.module[id];
        let holds = cx.types.holds(variable.ty);
        let is_parameter = variable.storage == Storage::Parameter;
        checks::check_registers(cx, &variable.registers)?;
        if buffers.is_none()
            && variable.vulkan.is_some()
            && holds.contains(Holds::NUMBERS)
            && !is_parameter
        {
            return cx.lacks(variable.span, Diag::Vulkan, "'vk' attributes on constants");
        }
        if is_parameter
            && holds.contains(Holds::RESOURCES)
            && matches!(cx.types.innermost(variable.ty), Type::Struct(_))
            && !cx.rules.has_objects_in_struct_parameters()
        {
            let name = &variable.name;
            let message = format!("'{name}' is a struct with objects, which needs shader model 5");
            return cx.fail(variable.span, Diag::ObjectInStruct, message);
        }
        if holds.contains(Holds::NUMBERS) && is_wholly_uniform(variable) {
            let resource = match (buffers, variable.buffer) {
                (None, _) => self.declare_float_registers(variable),
                (Some(buffers), Some(buffer)) => buffers.declared[buffer.index()],
                (Some(buffers), None) if is_parameter => buffers.parameters,
                (Some(buffers), None) => buffers.globals,
            };
            self.storage[id.index()].constants = Some(resource);
        }
        if holds.contains(Holds::RESOURCES) {
            self.declare_objects(id)?;
        }
        Ok(())
    }

    /// Direct3D 9 has no buffers, so a variable is a resource of its own. A pass may move it from
    /// the `c` registers to those for integers or booleans. No code may read one of a `tbuffer`.
    fn declare_float_registers(&mut self, variable: &Variable) -> ResourceId {
        let cx = self.cx;
        let named = |class| {
            let register = cx.rules.find_register(&variable.registers, letter(class))?;
            Some(register.index)
        };
        let name = resource_name(variable);
        let class = match variable.buffer.map(|id| cx.module[id].kind) {
            Some(BufferKind::Texture) => RegisterClass::View,
            _ => RegisterClass::LegacyFloat,
        };
        let mut resource = rows(name, class, variable.span);
        resource.size = layout::size(cx.module, variable.ty, Packing::Legacy);
        resource.count = resource.size / ROW;
        resource.dimensions = layout::dimensions(cx.module, variable.ty);
        resource.register = named(RegisterClass::LegacyFloat);
        if resource.register.is_some() {
            resource.flags |= ResourceFlags::USER_BOUND;
        }
        // Those of objects can hold no number, but a uniform that names one gets no `c` register.
        use RegisterClass::{LegacyBool, LegacyInt, Sampler, Unordered, View};
        for class in [LegacyInt, LegacyBool, Sampler, View, Unordered] {
            if let Some(register) = named(class) {
                resource.other_registers.push((class, register));
            }
        }
        self.add(resource)
    }

    /// Makes a resource of each register that `#pragma def` fills. No code reads it, but the writer
    /// may take constants from it.
    pub fn declare_preset_constants(&mut self) -> Result {
        let cx = self.cx;
        if !cx.rules.has_preset_constants() {
            return Ok(());
        }
        for preset in &cx.module.preset_constants {
            if !preset.applies_to(cx.settings.profile) {
                continue;
            }
            let Some(register) = preset.register else {
                let message = "'#pragma def' needs a `c` register";
                return cx.fail(preset.span, Diag::RegisterOutOfRange, message);
            };
            let name = Name::new_static(PRESET_CONSTANT);
            let mut resource = rows(name, RegisterClass::LegacyFloat, preset.span);
            resource.size = ROW;
            resource.other_registers = vec![(RegisterClass::LegacyFloat, register)];
            resource.constants = vec![Constant {
                default: Some(preset.values.map(f32::to_le_bytes).concat()),
                ..Constant::default()
            }];
            self.add(resource);
        }
        Ok(())
    }

    /// Makes the resource of a `groupshared` variable. An array is structured, and all else raw.
    /// One with several [`planes`] gets a resource for each, and this gives the first.
    pub fn declare_shared(&mut self, id: VariableId) -> Result<ResourceId> {
        let cx = self.cx;
        let variable = &cx.module[id];
        cx.spend_on(variable.ty, variable.span)?;
        let mut resource = Resource {
            name: variable.name.clone(),
            class: RegisterClass::Shared,
            shape: Shape::Raw,
            size: layout::size(cx.module, variable.ty, Packing::Tight),
            count: 1,
            span: variable.span,
            ..Resource::default()
        };
        if let Type::Array { element, .. } = cx.module.ty(variable.ty) {
            resource.shape = Shape::Structured;
            resource.stride = cx.types.stride(element, Packing::Tight);
        }
        let scalars = planes::planes(cx.module, variable.ty);
        if !cx.rules.has_typed_memory() || scalars.is_empty() {
            return Ok(self.add(resource));
        }
        let first = self.resources.next_id();
        for scalar in scalars {
            let mut plane = resource.clone();
            plane.scalar = reflection::numeric_base(scalar);
            plane.size = planes::size(cx.module, variable.ty, scalar.width());
            if let Type::Array { element, .. } = cx.module.ty(variable.ty) {
                plane.stride = planes::size(cx.module, element, scalar.width());
            }
            self.add(plane);
        }
        Ok(first)
    }
}
