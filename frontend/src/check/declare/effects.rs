//! The declarations that only effects and Direct3D 9 have: annotations, and `#pragma def`.

use hlslc_common::Diag;
use hlslc_hir::{Annotation, PresetConstant, Storage};

use super::initialiser::{self, Initialised, Initialiser};
use super::{Declarator, DeclaredType, Variables, modifiers};
use crate::check::{Binding, names};
use crate::preprocess::Def;

impl Variables<'_, '_> {
    /// Checks one annotation of an effect, and declares it in the scope of its list.
    pub fn annotation(
        &mut self,
        mut declarator: Declarator,
        initialiser: Initialiser,
    ) -> Annotation {
        let builder = &mut *self.builder;
        let name = declarator.name;
        let span = name.span;
        let text = self.scopes.text(name);
        modifiers::ANNOTATION.check(builder, self.scopes, &declarator);
        if !declarator.annotations.is_empty() {
            let message = "an annotation cannot have annotations";
            builder.error(span, Diag::MisplacedAnnotation, message);
        } else if declarator.semantic.is_some() {
            let message = "an annotation cannot have a semantic";
            builder.error(span, Diag::MisplacedSemantic, message);
        }
        let Initialised { ty, value } =
            initialiser::check(builder, declarator.ty, initialiser, span);
        let value = value.unwrap_or_else(|| {
            let message = format!("the annotation '{text}' needs a value");
            builder.invalid(span, Diag::MissingInitialiser, message)
        });
        if !initialiser::is_literal(builder, value) {
            let message = format!("the value of '{text}' must be a constant");
            builder.error(span, Diag::NotConstant, message);
        }
        // Later annotations of the list can name it, if only to be told that it is no constant.
        declarator.ty = DeclaredType::Complete(ty);
        let id = declarator.into_variable(builder, text.into(), Storage::Parameter);
        names::declare(builder, self.scopes, name, Binding::Variable(id));
        Annotation {
            name: text.into(),
            ty,
            value,
            span,
        }
    }

    /// Takes a `#pragma def`.
    pub fn preset_constant(&mut self, def: &Def) {
        let options = self.builder.options;
        if !options.has_direct3d9_features() && !options.is_effect {
            let message = "'#pragma def' is for Direct3D 9: with /Gec it is ignored";
            self.builder
                .error(def.span, Diag::PragmaDefIgnored, message);
        }
        let number = def.register.strip_prefix(['c', 'C']);
        self.builder.module.preset_constants.push(PresetConstant {
            target: def.target.clone(),
            register: number.and_then(|number| number.parse().ok()),
            values: def.values.map(f32::from_bits),
            span: def.span,
        });
    }
}
