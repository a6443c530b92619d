//! Builds an `fx_2_0` effect: its parameters, shaders and techniques.

mod states;

use hlslc_common::reflection::{BaseType, Shape, TypeClass};
use hlslc_common::{Diag, Flags, Name, Profile, Reported, ShaderKind, Span};
use hlslc_hir::{self as hir, Access, EffectObject, ExprId, ExprKind, Modifiers, Storage, TypeId};

use super::values::{default_words, element_type, objects, unconverted};
use super::{Builder, Pending, all};
use crate::fx2::{
    Effect, Object, PIXEL_SHADER, Parameter, Pass, Technique, Type, VERTEX_SHADER, Value,
};
use crate::fx4::Scalar;

const SHAPES: [Shape; 5] = [
    Shape::None,
    Shape::Texture1D,
    Shape::Texture2D,
    Shape::Texture3D,
    Shape::Cube,
];

/// The base type of an object that Direct3D 9 knows.
fn object_base(ty: hir::Type) -> Option<BaseType> {
    let shaped = |first: BaseType, shape| {
        Some(BaseType(
            first.0 + SHAPES.iter().position(|&known| known == shape)? as u16,
        ))
    };
    match ty {
        hir::Type::String => Some(BaseType::STRING),
        hir::Type::Object(hir::Object::View(view)) if view.access == Access::Read => {
            shaped(BaseType::TEXTURE, view.shape)
        }
        hir::Type::Object(hir::Object::Sampler {
            shape,
            comparison: false,
        }) => shaped(BaseType::SAMPLER, shape),
        hir::Type::Object(hir::Object::Effect(EffectObject::PixelShader)) => Some(PIXEL_SHADER),
        hir::Type::Object(hir::Object::Effect(EffectObject::VertexShader)) => Some(VERTEX_SHADER),
        _ => None,
    }
}

/// A variable may hold a later model's shader for the sake of a `technique10`. Here it is `NULL`.
fn is_for_direct3d_10(module: &hir::Module, id: ExprId) -> bool {
    let ExprKind::Compile(compile) = module[id].kind else {
        return false;
    };
    Profile::parse(&module[compile].profile).is_some_and(|profile| !profile.is_d3d9())
}

fn number_base(scalar: Scalar) -> BaseType {
    match scalar {
        Scalar::Float => BaseType::FLOAT,
        Scalar::Bool => BaseType::BOOL,
        Scalar::Int | Scalar::Uint => BaseType::INT,
    }
}

fn extent(numeric: hir::Numeric) -> [u32; 2] {
    if numeric.is_matrix() {
        [numeric.rows, numeric.columns]
    } else {
        [numeric.columns, 1]
    }
    .map(u32::from)
}

impl Builder<'_> {
    /// The effect, without the bytecode of its shaders.
    pub(super) fn fx2(&mut self) -> Result<Effect, Reported> {
        let module = self.module;
        let uniforms = module
            .globals
            .iter()
            .map(|&id| &module[id])
            .filter(|global| global.storage == Storage::Uniform);
        let parameters = all(uniforms.filter_map(|variable| self.parameter(variable).transpose()));
        let techniques = module
            .techniques
            .iter()
            .filter(|technique| technique.version != 10 || technique.group.is_some());
        let techniques = all(techniques.map(|technique| self.legacy_technique(technique)))?;
        if techniques.is_empty() {
            return Err(self.error(
                Span::default(),
                "an fx_2_0 effect needs at least one 'technique'",
            ));
        }
        Ok(Effect {
            parameters: parameters?,
            techniques,
            shaders: Vec::new(),
        })
    }

    fn legacy_type(
        &mut self,
        name: &Name,
        id: TypeId,
        semantic: Option<&hir::Semantic>,
        span: Span,
    ) -> Result<Type, Reported> {
        let (module, semantic) = (
            self.module,
            semantic
                .map(|semantic| semantic.text.clone())
                .unwrap_or_default(),
        );
        let (element, elements) = element_type(module, id);
        let ty = Type {
            name: name.clone(),
            semantic,
            elements,
            ..Type::default()
        };
        match (module.ty(element), object_base(module.ty(element))) {
            (hir::Type::Numeric(numeric), _) => {
                let class = [TypeClass::Scalar, TypeClass::Vector, TypeClass::RowMajor]
                    [(numeric.form as usize).min(2)];
                Ok(Type {
                    class,
                    base: number_base(self.scalar(numeric.scalar, span)?),
                    extent: extent(numeric),
                    ..ty
                })
            }
            (hir::Type::Struct(id), _) => {
                self.spend(module[id].fields.len(), span)?;
                let member = |field: &hir::Field| {
                    self.legacy_type(&field.name, field.ty, field.semantic.as_ref(), span)
                };
                let members: Vec<_> = module[id]
                    .fields
                    .iter()
                    .map(member)
                    .collect::<Result<_, _>>()?;
                if members.is_empty()
                    || members
                        .iter()
                        .any(|member| member.class == TypeClass::Object)
                {
                    return Err(self.error(
                        span,
                        format!("the struct '{name}' must have members, and only numbers"),
                    ));
                }
                Ok(Type {
                    class: TypeClass::Struct,
                    members,
                    ..ty
                })
            }
            (hir::Type::Object(hir::Object::View(_)), Some(_)) if elements != 0 => Err(self.error(
                span,
                format!("'{name}' is an array of textures, which fx_2_0 does not have"),
            )),
            (_, Some(base)) => Ok(Type {
                class: TypeClass::Object,
                base,
                ..ty
            }),
            _ => Err(self.error(span, format!("fx_2_0 does not have the type of '{name}'"))),
        }
    }

    /// The parameter for a variable; none for the objects of Direct3D 10, so that one source can serve both.
    fn parameter(&mut self, variable: &hir::Variable) -> Result<Option<Parameter>, Reported> {
        let element = self.module.ty(self.module.innermost(variable.ty).0);
        let is_later = match element {
            hir::Type::Object(hir::Object::View(view)) => {
                view.access != Access::Read || matches!(view.shape, Shape::Raw | Shape::Structured)
            }
            hir::Type::Object(hir::Object::Effect(object)) => {
                matches!(
                    object,
                    EffectObject::HullShader
                        | EffectObject::DomainShader
                        | EffectObject::ComputeShader
                )
            }
            _ => false,
        };
        if matches!(element, hir::Type::Object(_)) && object_base(element).is_none() && !is_later {
            return Ok(None);
        }
        self.check_variable(&variable.name, variable.ty, variable.span)?;
        let ty = self.legacy_type(
            &variable.name,
            variable.ty,
            variable.semantic.as_ref(),
            variable.span,
        )?;
        let value = self.legacy_value(&ty, variable.initialiser)?;
        let annotations = self.legacy_annotations(&variable.annotations)?;
        Ok(Some(Parameter {
            ty,
            shared: variable.modifiers.contains(Modifiers::SHARED),
            annotations,
            value,
        }))
    }

    fn legacy_annotations(
        &mut self,
        annotations: &[hir::Annotation],
    ) -> Result<Vec<Parameter>, Reported> {
        all(annotations.iter().map(|annotation| {
            let ty = self.legacy_type(&annotation.name, annotation.ty, None, annotation.span)?;
            if ty.is_sampler() {
                return Err(self.error(annotation.span, "an annotation cannot be a sampler"));
            }
            let value = self.legacy_value(&ty, Some(annotation.value))?;
            Ok(Parameter {
                ty,
                shared: false,
                annotations: Vec::new(),
                value,
            })
        }))
    }

    fn legacy_value(&mut self, ty: &Type, initialiser: Option<ExprId>) -> Result<Value, Reported> {
        let (module, count) = (self.module, ty.components() as usize);
        if ty.class != TypeClass::Object {
            return Ok(Value::Numbers(
                default_words(module, initialiser).unwrap_or_else(|| vec![0; count]),
            ));
        }
        let given = objects(module, initialiser);
        let elements = (0..count).map(|element| given.get(element).copied());
        if ty.is_sampler() {
            return all(elements.map(|id| match id.map(|id| module[id].kind) {
                Some(ExprKind::States(block)) => self.legacy_states(&module[block].states, false),
                _ => Ok(Vec::new()),
            }))
            .map(Value::Samplers);
        }
        all(
            elements.map(|id| match (id, id.and_then(|id| self.text(id))) {
                (_, Some(text)) => Ok(Object::String(text)),
                (Some(id), _) if ty.is_shader() && !is_for_direct3d_10(module, id) => Ok(self
                    .legacy_shader(id, ty.base)?
                    .map_or(Object::Empty, Object::Shader)),
                _ => Ok(Object::Empty),
            }),
        )
        .map(Value::Objects)
    }

    /// The number of the shader that `id` compiles or assembles, if it does either.
    fn legacy_shader(&mut self, id: ExprId, wanted: BaseType) -> Result<Option<usize>, Reported> {
        let (module, span) = (self.module, self.module[id].span);
        let (is_pixel, number) = match module[unconverted(module, id)].kind {
            ExprKind::Variable(variable) if module[variable].storage == Storage::Static => {
                let earlier = module[variable]
                    .initialiser
                    .filter(|&initialiser| initialiser < id);
                return earlier.map_or(Ok(None), |id| self.legacy_shader(id, wanted));
            }
            ExprKind::Compile(compile) => {
                let mut profile = self.profile_of(compile)?;
                if !profile.is_d3d9() {
                    return Err(self.diagnostics.error(
                        span,
                        Diag::UnknownProfile,
                        format!("fx_2_0 cannot hold a {profile} shader"),
                    ));
                }
                if (profile.kind, profile.major) == (ShaderKind::Pixel, 1)
                    && self.flags.contains(Flags::BACKWARDS_COMPATIBLE)
                {
                    (profile.major, profile.minor) = (2, 0);
                }
                (
                    profile.kind == ShaderKind::Pixel,
                    self.shader(compile, profile),
                )
            }
            ExprKind::Asm(text) => {
                let assembled = hlslc_backend_d3dbc::assemble(&module[text]).and_then(|shader| {
                    if !self.flags.contains(Flags::SKIP_VALIDATION) {
                        shader.validate()?;
                    }
                    Ok(shader)
                });
                let shader = assembled.map_err(|error| {
                    let span = Span {
                        line: span.line + error.line.saturating_sub(1),
                        column: 1,
                        ..span
                    };
                    self.diagnostics.error(span, error.kind, error.message)
                })?;
                let bytecode = shader.encode();
                let is_pixel = bytecode[2..4] == [0xff, 0xff];
                self.shaders.push(Pending::Assembled(bytecode));
                (is_pixel, self.shaders.len() - 1)
            }
            _ => return Ok(None),
        };
        if is_pixel != (wanted == PIXEL_SHADER) {
            return Err(self.diagnostics.error(
                span,
                Diag::InvalidConversion,
                "the shader is for the wrong stage",
            ));
        }
        Ok(Some(number))
    }

    fn legacy_technique(&mut self, technique: &hir::Technique) -> Result<Technique, Reported> {
        if technique.version != 9 {
            return Err(self.error(technique.span, "'technique11' and 'fxgroup' need fx_5_0"));
        }
        let annotations = self.legacy_annotations(&technique.annotations)?;
        let passes = all(technique.passes.iter().map(|pass| {
            let annotations = self.legacy_annotations(&pass.annotations)?;
            Ok(Pass {
                name: pass.name.clone(),
                annotations,
                states: self.legacy_states(&pass.states, true)?,
            })
        }))?;
        Ok(Technique {
            name: technique.name.clone(),
            annotations,
            passes,
        })
    }
}
