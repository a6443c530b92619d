//! Builds an `fx_4_0`, `fx_4_1` or `fx_5_0` effect: its variables and techniques.

mod shaders;
mod states;
mod types;

use hlslc_common::{Flags, Name, Reported, Span};
use hlslc_hir::{self as hir, BufferKind, ExprId, ExprKind, Modifiers, Storage, VariableId};
use rustc_hash::FxHashSet;

use super::values::{default_words, objects};
use super::{Builder, all};
use crate::fx4::states::Block;
use crate::fx4::*;

impl Builder<'_> {
    fn version(&self) -> Version {
        match (self.profile.major, self.profile.minor) {
            (4, 0) => Version::Fx40,
            (4, _) => Version::Fx41,
            _ => Version::Fx50,
        }
    }

    /// Whether a declaration belongs to the pool of a child effect.
    fn is_pooled(&self, modifiers: Modifiers) -> bool {
        modifiers.contains(Modifiers::SHARED)
            && self.flags.contains(Flags::CHILD_EFFECT)
            && self.version() != Version::Fx50
    }

    /// The effect without the bytecode of its shaders, and where each of its passes is.
    pub(super) fn fx4(&mut self) -> Result<(Effect, Vec<Span>), Reported> {
        let (module, version) = (self.module, self.version());
        let (local, shared) = Default::default();
        let mut effect = Effect {
            version,
            local,
            shared,
            interfaces: vec![],
            groups: vec![],
            shaders: vec![],
        };
        let uniforms = || {
            module
                .globals
                .iter()
                .copied()
                .filter(|&id| module[id].storage == Storage::Uniform)
        };
        let is_constant = |&id: &VariableId| {
            matches!(
                module.ty(module.innermost(module[id].ty).0),
                hir::Type::Numeric(_) | hir::Type::Struct(_)
            )
        };

        let loose: Vec<_> = uniforms()
            .filter(is_constant)
            .filter(|&id| module[id].buffer.is_none())
            .collect();
        let buffers = [(None, &loose)].into_iter().chain(
            module
                .buffers
                .iter()
                .map(|(_, one)| (Some(one), &one.members)),
        );
        let buffers =
            all(buffers
                .filter(|(_, members)| !members.is_empty())
                .map(|(declared, members)| {
                    let pooled = declared.is_some_and(|buffer| self.is_pooled(buffer.modifiers));
                    if pooled {
                        &mut effect.shared
                    } else {
                        &mut effect.local
                    }
                    .buffers
                    .push(self.buffer(declared, members, pooled)?);
                    Ok(())
                }));
        let others = all(uniforms()
            .filter(|id| !is_constant(id))
            .map(|id| self.global_object(&module[id], &mut effect)));

        let wanted = |technique: &&hir::Technique| match version {
            Version::Fx50 => technique.version >= 10,
            _ => technique.version == 10 && technique.group.is_none(),
        };
        let mut pass_spans = Vec::new();
        for number in (0..module.groups.len())
            .map(Some)
            .filter(|_| version == Version::Fx50)
            .chain([None])
        {
            let members = || {
                module
                    .techniques
                    .iter()
                    .filter(wanted)
                    .filter(|technique| technique.group == number)
            };
            pass_spans.extend(
                members()
                    .flat_map(|technique| &technique.passes)
                    .map(|pass| pass.span),
            );
            let mut group = Group {
                techniques: all(members().map(|one| self.technique(one)))?,
                ..Group::default()
            };
            if let Some(declared) = number.map(|number| &module.groups[number]) {
                (group.name, group.annotations) = (
                    declared.name.clone(),
                    self.annotations(&declared.annotations)?,
                );
            }
            if version != Version::Fx50 || !group.techniques.is_empty() {
                effect.groups.push(group);
            }
        }
        buffers.and(others).map(|_| (effect, pass_spans))
    }

    fn annotations(
        &mut self,
        annotations: &[hir::Annotation],
    ) -> Result<Vec<Annotation>, Reported> {
        all(annotations.iter().map(|annotation| {
            let ty = self.ty(annotation.ty, annotation.span)?;
            let value = match (&ty.kind, default_words(self.module, Some(annotation.value))) {
                (Kind::Object(ObjectType::STRING), _) => {
                    AnnotationValue::Strings(self.strings(&ty, Some(annotation.value)))
                }
                (Kind::Numeric { .. } | Kind::Struct { .. }, Some(words)) => {
                    AnnotationValue::Numbers(words)
                }
                _ => {
                    return Err(self.error(
                        annotation.span,
                        "an annotation must be made of constant numbers, or of strings",
                    ));
                }
            };
            Ok(Annotation {
                name: annotation.name.clone(),
                ty,
                value,
            })
        }))
    }

    fn strings(&self, ty: &Type, initialiser: Option<ExprId>) -> Vec<String> {
        let given = objects(self.module, initialiser);
        let text = |element| {
            given
                .get(element)
                .and_then(|&id| self.text(id))
                .unwrap_or_default()
        };
        (0..ty.elements.max(1) as usize).map(text).collect()
    }

    fn declaration(
        &mut self,
        variable: &hir::Variable,
        pooled: bool,
    ) -> Result<Declaration, Reported> {
        self.check_variable(&variable.name, variable.ty, variable.span)?;
        Ok(Declaration {
            name: variable.name.clone(),
            ty: self.ty(variable.ty, variable.span)?,
            semantic: variable
                .semantic
                .as_ref()
                .map(|semantic| semantic.text.clone())
                .unwrap_or_default(),
            annotations: self.annotations(if pooled { &[] } else { &variable.annotations })?,
        })
    }

    /// A `cbuffer` or `tbuffer`, or `$Globals` if none is `declared`.
    fn buffer(
        &mut self,
        declared: Option<&hir::Buffer>,
        members: &[VariableId],
        pooled: bool,
    ) -> Result<Buffer, Reported> {
        let module = self.module;
        let constants = all(members
            .iter()
            .zip(self.host.place(members))
            .map(|(&id, offset)| {
                let (variable, name) = (&module[id], &module[id].name);
                let declaration = self.declaration(variable, pooled)?;
                if matches!(declaration.ty.kind, Kind::Object(_) | Kind::Interface) {
                    return Err(self.error(
                        variable.span,
                        format!("'{name}' is not numeric, so an effect cannot have it in a buffer"),
                    ));
                }
                if variable.modifiers.contains(Modifiers::SHARED) {
                    return Err(self.error(
                        variable.span,
                        format!("'{name}' cannot be shared by itself: share its cbuffer"),
                    ));
                }
                let has_register = declared.is_none()
                    && variable
                        .registers
                        .iter()
                        .any(|one| one.class == b'c' && one.profile.is_none());
                let default = default_words(module, variable.initialiser.filter(|_| !pooled));
                Ok(Constant {
                    declaration,
                    offset,
                    user_packed: has_register || variable.pack_offset.is_some(),
                    default,
                })
            }))?;
        let end = constants
            .iter()
            .map(|constant| constant.offset.saturating_add(constant.declaration.ty.size))
            .max();
        let is_texture = declared.is_some_and(|buffer| buffer.kind == BufferKind::Texture);
        let registers = declared.map_or(&[][..], |buffer| &buffer.registers);
        Ok(Buffer {
            name: declared.map_or(Name::new_static("$Globals"), |buffer| buffer.name.clone()),
            size: end.unwrap_or(0).saturating_add(15) & !15,
            is_texture,
            single: self.version() == Version::Fx50
                && declared.is_some_and(|buffer| buffer.modifiers.contains(Modifiers::SINGLE)),
            register: registers
                .iter()
                .find(|one| one.class == if is_texture { b't' } else { b'b' })
                .map(|one| one.index),
            annotations: self.annotations(
                declared
                    .filter(|_| !pooled)
                    .map_or(&[], |buffer| &buffer.annotations),
            )?,
            constants,
        })
    }

    /// Adds a variable that is not in a buffer. Types that the version lacks are left out, as FXC does.
    fn global_object(
        &mut self,
        variable: &hir::Variable,
        effect: &mut Effect,
    ) -> Result<(), Reported> {
        let module = self.module;
        if variable.buffer.is_some() || !self.has_type(module.ty(module.innermost(variable.ty).0)) {
            return Ok(());
        }
        if matches!(module.ty(variable.ty), hir::Type::Array { element, .. } if element != module.innermost(element).0)
        {
            return Err(self.error(
                variable.span,
                format!(
                    "'{}' is an array of objects, so it can have only one dimension",
                    variable.name
                ),
            ));
        }
        let pooled = self.is_pooled(variable.modifiers);
        let mut declaration = self.declaration(variable, pooled)?;
        let given = objects(module, variable.initialiser);
        let elements =
            (0..declaration.ty.elements.max(1) as usize).map(|element| given.get(element).copied());
        let Kind::Object(ty) = declaration.ty.kind else {
            let instances = all(given.iter().map(|&id| self.instance(id)))?;
            effect.interfaces.push(Interface {
                declaration,
                instances,
            });
            return Ok(());
        };
        let block = match ty {
            ObjectType::BLEND => Some(Block::Blend),
            ObjectType::DEPTH_STENCIL => Some(Block::DepthStencil),
            ObjectType::RASTERIZER => Some(Block::Rasterizer),
            ObjectType::SAMPLER => Some(Block::Sampler),
            _ => None,
        };
        let contents = match (block, types::stage(ty)) {
            _ if pooled => Contents::None,
            _ if ty == ObjectType::STRING => {
                Contents::Strings(self.strings(&declaration.ty, variable.initialiser))
            }
            (Some(block), _) => Contents::Blocks(all(elements.map(|id| {
                match id.map(|id| module[id].kind) {
                    Some(ExprKind::States(states)) => self.states(&module[states].states, block),
                    _ => Ok(Vec::new()),
                }
            }))?),
            (_, Some(stage)) => {
                let shaders = all(elements.map(|id| {
                    id.map_or(Ok(Shader::default()), |id| self.variable_shader(id, stage))
                }))?;
                let record = shaders.iter().map(Shader::record).max();
                declaration.ty.kind =
                    Kind::Object(types::widened(ty, record.unwrap_or(ShaderRecord::Plain)));
                Contents::Shaders(shaders)
            }
            _ => Contents::None,
        };
        if pooled {
            &mut effect.shared
        } else {
            &mut effect.local
        }
        .objects
        .push(Object {
            declaration,
            contents,
        });
        Ok(())
    }

    fn technique(&mut self, technique: &hir::Technique) -> Result<Technique, Reported> {
        let annotations = self.annotations(&technique.annotations)?;
        let mut names = FxHashSet::default();
        let passes = all(technique.passes.iter().map(|pass| {
            if !pass.name.is_empty() && !names.insert(&pass.name) {
                return Err(self.error(
                    pass.span,
                    format!("the technique already has a pass '{}'", pass.name),
                ));
            }
            let annotations = self.annotations(&pass.annotations)?;
            Ok(Pass {
                name: pass.name.clone(),
                annotations,
                states: self.states(&pass.states, Block::Pass)?,
            })
        }))?;
        Ok(Technique {
            name: technique.name.clone(),
            annotations,
            passes,
        })
    }
}
