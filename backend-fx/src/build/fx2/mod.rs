//! Builds an `fx_2_0` effect: its parameters, shaders and techniques.

mod states;
mod types;

use hlslc_common::reflection::{BaseType, TypeClass};
use hlslc_common::{Diag, Flags, Profile, Reported, ShaderKind, Span};
use hlslc_hir::{self as hir, CompileId, ExprId, ExprKind, Modifiers, Storage};

use super::values::{default_words, initial_objects, innermost_type, unconverted};
use super::{Builder, Pending, collect_all};
use crate::fx2::{Effect, Object, Owner, PIXEL_SHADER, Parameter, Pass, Technique, Type, Value};

/// The high half of a pixel shader's version token.
const PIXEL_SHADER_MARK: [u8; 2] = [0xff, 0xff];

/// A shader that has been added to the effect.
struct Added {
    number: usize,
    is_pixel: bool,
}

impl Builder<'_> {
    /// The effect, without the bytecode of its shaders.
    pub(super) fn fx2(&mut self) -> Result<Effect, Reported> {
        let module = self.module;
        let uniforms = self.uniforms().map(|id| &module[id]);
        let kept = uniforms.filter(|it| !types::is_left_out(innermost_type(module, it.ty)));
        let parameters = collect_all(kept.map(|variable| self.parameter(variable)));

        // A `technique10` is left out, so that one source can serve several profiles.
        let kept = module
            .techniques
            .iter()
            .filter(|it| it.version != 10 || it.group.is_some());
        let techniques = collect_all(kept.map(|technique| self.legacy_technique(technique)))?;
        if techniques.is_empty() {
            let message = "an fx_2_0 effect needs at least one 'technique'";
            return Err(self.error(Span::default(), message));
        }
        Ok(Effect {
            parameters: parameters?,
            techniques,
            shaders: Vec::new(),
        })
    }

    fn parameter(&mut self, variable: &hir::Variable) -> Result<Parameter, Reported> {
        self.check_variable(variable)?;
        let semantic = variable.semantic.as_ref();
        let ty = self.legacy_type(&variable.name, variable.ty, semantic, variable.span)?;
        let value = self.legacy_value(&ty, variable.initialiser)?;
        let annotations = self.legacy_annotations(&variable.annotations)?;
        Ok(Parameter {
            ty,
            shared: variable.modifiers.contains(Modifiers::SHARED),
            annotations,
            value,
        })
    }

    fn legacy_annotations(
        &mut self,
        annotations: &[hir::Annotation],
    ) -> Result<Vec<Parameter>, Reported> {
        collect_all(annotations.iter().map(|it| self.legacy_annotation(it)))
    }

    fn legacy_annotation(&mut self, annotation: &hir::Annotation) -> Result<Parameter, Reported> {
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
    }

    fn legacy_value(&mut self, ty: &Type, initialiser: Option<ExprId>) -> Result<Value, Reported> {
        let module = self.module;
        let count = ty.components();
        if ty.class != TypeClass::Object {
            let words = default_words(module, initialiser);
            return Ok(Value::Numbers(
                words.unwrap_or_else(|| vec![0; count as usize]),
            ));
        }
        let elements = initial_objects(module, initialiser, count);
        if !ty.is_sampler() {
            let objects = collect_all(elements.map(|id| self.initial_object(ty, id)))?;
            return Ok(Value::Objects(objects));
        }
        let samplers = elements.map(|id| match id.map(|id| module[id].kind) {
            Some(ExprKind::States(block)) => {
                self.legacy_states(&module[block].states, Owner::Sampler)
            }
            _ => Ok(Vec::new()),
        });
        Ok(Value::Samplers(collect_all(samplers)?))
    }

    /// One element of a string, texture or shader variable.
    fn initial_object(
        &mut self,
        ty: &Type,
        initialiser: Option<ExprId>,
    ) -> Result<Object, Reported> {
        let Some(id) = initialiser else {
            return Ok(Object::Empty);
        };
        if let Some(text) = self.text(id) {
            return Ok(Object::String(text));
        }
        if ty.is_shader()
            && !compiles_later_model(self.module, id)
            && let Some(number) = self.legacy_shader(id, ty.base)?
        {
            return Ok(Object::Shader(number));
        }
        Ok(Object::Empty)
    }

    /// The number of the shader that `id` compiles or assembles, if it does either.
    fn legacy_shader(&mut self, id: ExprId, wanted: BaseType) -> Result<Option<usize>, Reported> {
        let module = self.module;
        let span = module[id].span;
        let added = match module[unconverted(module, id)].kind {
            ExprKind::Variable(variable) if module[variable].storage == Storage::Static => {
                // Following only earlier expressions ends the recursion.
                return match module[variable].initialiser {
                    Some(initialiser) if initialiser < id => {
                        self.legacy_shader(initialiser, wanted)
                    }
                    _ => Ok(None),
                };
            }
            ExprKind::Compile(compile) => self.add_compiled(compile, span)?,
            ExprKind::Asm(text) => self.add_assembled(&module[text], span)?,
            _ => return Ok(None),
        };
        if added.is_pixel != (wanted == PIXEL_SHADER) {
            let message = "the shader is for the wrong stage";
            return Err(self
                .diagnostics
                .error(span, Diag::InvalidConversion, message));
        }
        Ok(Some(added.number))
    }

    fn add_compiled(&mut self, compile: CompileId, span: Span) -> Result<Added, Reported> {
        let mut profile = self.profile_of(compile)?;
        if !profile.is_d3d9() {
            let message = format!("fx_2_0 cannot hold a {profile} shader");
            return Err(self.diagnostics.error(span, Diag::UnknownProfile, message));
        }
        if profile.is_early_pixel() && self.flags.contains(Flags::BACKWARDS_COMPATIBLE) {
            profile = Profile::new(ShaderKind::Pixel, 2, 0);
        }
        Ok(Added {
            number: self.shader_number(compile, profile),
            is_pixel: profile.kind == ShaderKind::Pixel,
        })
    }

    /// `text` is that of an `asm { }` block, which starts at `span`.
    fn add_assembled(&mut self, text: &str, span: Span) -> Result<Added, Reported> {
        let assembled = hlslc_backend_d3dbc::assemble(text).map_err(|error| vec![error]);
        let assembled = assembled.and_then(|shader| {
            if !self.flags.contains(Flags::SKIP_VALIDATION) {
                shader.validate()?;
            }
            Ok(shader)
        });
        let shader = assembled.map_err(|errors| {
            let reports = errors.into_iter().map(|error| {
                let span = Span {
                    line: span.line + error.line.saturating_sub(1),
                    column: 1,
                    ..span
                };
                self.diagnostics.error(span, error.kind, error.message)
            });
            let last = reports.reduce(|_, later| later);
            last.expect("a refusal has an error")
        })?;
        let bytecode = shader.encode();
        Ok(Added {
            is_pixel: bytecode[2..4] == PIXEL_SHADER_MARK,
            number: self.add_shader(Pending::Assembled(bytecode)),
        })
    }

    fn legacy_technique(&mut self, technique: &hir::Technique) -> Result<Technique, Reported> {
        if technique.version != 9 {
            return Err(self.error(technique.span, "'technique11' and 'fxgroup' need fx_5_0"));
        }
        Ok(Technique {
            name: technique.name.clone(),
            annotations: self.legacy_annotations(&technique.annotations)?,
            passes: collect_all(technique.passes.iter().map(|pass| self.legacy_pass(pass)))?,
        })
    }

    fn legacy_pass(&mut self, pass: &hir::Pass) -> Result<Pass, Reported> {
        Ok(Pass {
            name: pass.name.clone(),
            annotations: self.legacy_annotations(&pass.annotations)?,
            states: self.legacy_states(&pass.states, Owner::Pass)?,
        })
    }
}

/// A variable may hold a later model's shader for the sake of a `technique10`. Here it is `NULL`.
fn compiles_later_model(module: &hir::Module, id: ExprId) -> bool {
    let ExprKind::Compile(compile) = module[id].kind else {
        return false;
    };
    Profile::parse(&module[compile].profile).is_some_and(|profile| !profile.is_d3d9())
}
