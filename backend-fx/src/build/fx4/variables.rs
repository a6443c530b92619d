//! The variables of an `fx_4_0`, `fx_4_1` or `fx_5_0` effect: buffers, objects and interfaces.

use hlslc_common::{Flags, Name, Reported};
use hlslc_hir::{self as hir, BufferKind, ExprKind, Modifiers, VariableId};

use super::types;
use crate::build::values::{
    default_words, initial_objects, innermost_type, objects, semantic_text,
};
use crate::build::{Builder, collect_all};
use crate::fx4::{
    Annotation, Buffer, Constant, Contents, Declaration, Effect, Interface, Kind, Object,
    ObjectType, Scope, Shader, ShaderRecord,
};

impl Builder<'_> {
    /// Adds all variables to `effect`.
    pub(super) fn add_variables(&mut self, effect: &mut Effect) -> Result<(), Reported> {
        let module = self.module;
        let (mut numeric, others): (Vec<_>, Vec<_>) = self.uniforms().partition(|&id| {
            let ty = innermost_type(module, module[id].ty);
            matches!(ty, hir::Type::Numeric(_) | hir::Type::Struct(_))
        });
        numeric.retain(|&id| module[id].buffer.is_none());

        let mut outcomes = vec![self.add_buffer(None, &numeric, effect)];
        for (_, buffer) in module.buffers.iter() {
            outcomes.push(self.add_buffer(Some(buffer), &buffer.members, effect));
        }
        for id in others {
            outcomes.push(self.add_object(&module[id], effect));
        }
        outcomes.into_iter().collect()
    }

    /// Only a child effect has a pool, and `fx_5_0` has no child effects.
    fn scope(&self, modifiers: Modifiers) -> Scope {
        let has_pool = self.flags.contains(Flags::CHILD_EFFECT) && !self.is_fx5();
        if has_pool && modifiers.contains(Modifiers::SHARED) {
            Scope::Shared
        } else {
            Scope::Local
        }
    }

    /// The annotations of what is shared are the pool's business, and are not even checked.
    fn annotations_in(
        &mut self,
        scope: Scope,
        annotations: &[hir::Annotation],
    ) -> Result<Vec<Annotation>, Reported> {
        match scope {
            Scope::Local => self.annotations(annotations),
            Scope::Shared => Ok(Vec::new()),
        }
    }

    fn declaration(
        &mut self,
        variable: &hir::Variable,
        scope: Scope,
    ) -> Result<Declaration, Reported> {
        self.check_variable(variable)?;
        Ok(Declaration {
            name: variable.name.clone(),
            ty: self.ty(variable.ty, variable.span)?,
            semantic: semantic_text(variable.semantic.as_ref()),
            annotations: self.annotations_in(scope, &variable.annotations)?,
        })
    }

    /// Adds a `cbuffer` or `tbuffer`, or `$Globals` if none is `declared`. An empty one is left
    /// out, unless the flags ask for it.
    fn add_buffer(
        &mut self,
        declared: Option<&hir::Buffer>,
        members: &[VariableId],
        effect: &mut Effect,
    ) -> Result<(), Reported> {
        if members.is_empty() && !self.flags.contains(Flags::EMPTY_EFFECT_BUFFERS) {
            return Ok(());
        }
        let module = self.module;
        let scope = declared.map_or(Scope::Local, |buffer| self.scope(buffer.modifiers));
        let placed = members.iter().zip(self.host.place(members));
        let constants =
            collect_all(placed.map(|(&id, offset)| self.constant(&module[id], offset, scope)))?;
        let ends = constants
            .iter()
            .map(|it| it.offset.saturating_add(it.declaration.ty.size));
        let mut buffer = Buffer {
            name: Name::new_static("$Globals"),
            size: types::in_whole_rows(ends.max().unwrap_or(0)),
            is_texture: false,
            single: false,
            register: None,
            annotations: Vec::new(),
            constants,
        };
        if let Some(declared) = declared {
            buffer.name = declared.name.clone();
            buffer.is_texture = declared.kind == BufferKind::Texture;
            buffer.single = self.is_fx5() && declared.modifiers.contains(Modifiers::SINGLE);
            let class = if buffer.is_texture { b't' } else { b'b' };
            let register = declared.registers.iter().find(|it| it.class == class);
            buffer.register = register.map(|it| it.index);
            buffer.annotations = self.annotations_in(scope, &declared.annotations)?;
        }
        effect.variables_mut(scope).buffers.push(buffer);
        Ok(())
    }

    /// A member of a buffer.
    fn constant(
        &mut self,
        variable: &hir::Variable,
        offset: u32,
        scope: Scope,
    ) -> Result<Constant, Reported> {
        let name = &variable.name;
        let declaration = self.declaration(variable, scope)?;
        if !declaration.ty.holds_numbers() {
            let message =
                format!("'{name}' is not numeric, so an effect cannot have it in a buffer");
            return Err(self.error(variable.span, message));
        }
        if variable.modifiers.contains(Modifiers::SHARED) {
            let message = format!("'{name}' cannot be shared by itself: share its cbuffer");
            return Err(self.error(variable.span, message));
        }
        // In `$Globals`, `register(c4)` does what `packoffset(c4)` does in a buffer.
        let mut registers = variable.registers.iter();
        let has_register = variable.buffer.is_none()
            && registers.any(|it| it.class == b'c' && it.profile.is_none());
        let default = match scope {
            Scope::Local => default_words(self.module, variable.initialiser),
            Scope::Shared => None,
        };
        Ok(Constant {
            declaration,
            offset,
            user_packed: has_register || variable.pack_offset.is_some(),
            default,
        })
    }

    /// Adds an object or an interface. Types that the version lacks are left out, as FXC does.
    fn add_object(
        &mut self,
        variable: &hir::Variable,
        effect: &mut Effect,
    ) -> Result<(), Reported> {
        let module = self.module;
        if variable.buffer.is_some() || !self.has_type(innermost_type(module, variable.ty)) {
            return Ok(());
        }
        if let hir::Type::Array { element, .. } = module.ty(variable.ty)
            && matches!(module.ty(element), hir::Type::Array { .. })
        {
            let name = &variable.name;
            let message =
                format!("'{name}' is an array of objects, so it can have only one dimension");
            return Err(self.error(variable.span, message));
        }
        let scope = self.scope(variable.modifiers);
        let mut declaration = self.declaration(variable, scope)?;
        let Kind::Object(ty) = declaration.ty.kind else {
            let given = objects(module, variable.initialiser);
            let instances = collect_all(given.iter().map(|&id| self.instance(id)))?;
            effect.interfaces.push(Interface {
                declaration,
                instances,
            });
            return Ok(());
        };
        let contents = match scope {
            Scope::Local => self.contents(variable, &declaration, ty)?,
            Scope::Shared => Contents::None,
        };
        if let Contents::Shaders(shaders) = &contents {
            let record = shaders.iter().map(Shader::record).max();
            let record = record.unwrap_or(ShaderRecord::Plain);
            declaration.ty.kind = Kind::Object(types::with_record(ty, record));
        }
        effect.variables_mut(scope).objects.push(Object {
            declaration,
            contents,
        });
        Ok(())
    }

    /// The initial value of an object of type `ty`, or of an array of them.
    fn contents(
        &mut self,
        variable: &hir::Variable,
        declaration: &Declaration,
        ty: ObjectType,
    ) -> Result<Contents, Reported> {
        let module = self.module;
        if ty == ObjectType::STRING {
            let strings = self.strings(&declaration.ty, variable.initialiser);
            return Ok(Contents::Strings(strings));
        }
        let elements = initial_objects(module, variable.initialiser, declaration.ty.count());
        if let Some(block) = ty.block() {
            let blocks = elements.map(|id| match id.map(|id| module[id].kind) {
                Some(ExprKind::States(states)) => self.states(&module[states].states, block),
                _ => Ok(Vec::new()),
            });
            return Ok(Contents::Blocks(collect_all(blocks)?));
        }
        if let Some(stage) = types::stage(ty) {
            let shaders = elements.map(|id| match id {
                Some(id) => self.variable_shader(id, stage),
                None => Ok(Shader::default()),
            });
            return Ok(Contents::Shaders(collect_all(shaders)?));
        }
        Ok(Contents::None)
    }
}
