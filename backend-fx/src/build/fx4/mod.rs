//! Builds an `fx_4_0`, `fx_4_1` or `fx_5_0` effect: its groups, techniques and annotations.

mod shaders;
mod states;
mod types;
mod variables;

use hlslc_common::{Reported, Span};
use hlslc_hir::{self as hir, ExprId};
use rustc_hash::FxHashSet;

use super::values::{default_words, initial_objects};
use super::{Builder, collect_all};
use crate::fx4::states::Block;
use crate::fx4::{
    Annotation, AnnotationValue, Effect, Group, Kind, ObjectType, Pass, Technique, Type, Variables,
    Version,
};

impl Builder<'_> {
    fn version(&self) -> Version {
        match (self.profile.major, self.profile.minor) {
            (4, 0) => Version::Fx40,
            (4, _) => Version::Fx41,
            _ => Version::Fx50,
        }
    }

    fn is_fx5(&self) -> bool {
        self.version() == Version::Fx50
    }

    /// The effect, without the bytecode of its shaders. `pass_spans` gets the source position of
    /// each pass, in order.
    pub(super) fn fx4(&mut self, pass_spans: &mut Vec<Span>) -> Result<Effect, Reported> {
        let mut effect = Effect {
            version: self.version(),
            local: Variables::default(),
            shared: Variables::default(),
            interfaces: Vec::new(),
            groups: Vec::new(),
            shaders: Vec::new(),
        };
        // Faults in the variables do not hide those in the techniques.
        let variables = self.add_variables(&mut effect);

        let declared_groups = if self.is_fx5() {
            self.module.groups.len()
        } else {
            0
        };
        for number in (0..declared_groups).map(Some).chain([None]) {
            let group = self.group(number, pass_spans)?;
            if !self.is_fx5() || !group.techniques.is_empty() {
                effect.groups.push(group);
            }
        }
        variables?;
        Ok(effect)
    }

    /// The `fxgroup` with this number or, with `None`, the techniques that are in no group.
    fn group(
        &mut self,
        number: Option<usize>,
        pass_spans: &mut Vec<Span>,
    ) -> Result<Group, Reported> {
        let module = self.module;
        let versions = if self.is_fx5() { 10..=11 } else { 10..=10 };
        let members = module
            .techniques
            .iter()
            .filter(|it| it.group == number && versions.contains(&it.version));
        for technique in members.clone() {
            pass_spans.extend(technique.passes.iter().map(|pass| pass.span));
        }
        let mut group = Group {
            techniques: collect_all(members.map(|technique| self.technique(technique)))?,
            ..Group::default()
        };
        if let Some(number) = number {
            let declared = &module.groups[number];
            group.name = declared.name.clone();
            group.annotations = self.annotations(&declared.annotations)?;
        }
        Ok(group)
    }

    fn technique(&mut self, technique: &hir::Technique) -> Result<Technique, Reported> {
        let annotations = self.annotations(&technique.annotations)?;
        let mut names = FxHashSet::default();
        let passes = collect_all(technique.passes.iter().map(|pass| {
            if !pass.name.is_empty() && !names.insert(&pass.name) {
                let message = format!("the technique already has a pass '{}'", pass.name);
                return Err(self.error(pass.span, message));
            }
            Ok(Pass {
                name: pass.name.clone(),
                annotations: self.annotations(&pass.annotations)?,
                states: self.states(&pass.states, Block::Pass)?,
            })
        }))?;
        Ok(Technique {
            name: technique.name.clone(),
            annotations,
            passes,
        })
    }

    fn annotations(
        &mut self,
        annotations: &[hir::Annotation],
    ) -> Result<Vec<Annotation>, Reported> {
        collect_all(annotations.iter().map(|it| self.annotation(it)))
    }

    fn annotation(&mut self, annotation: &hir::Annotation) -> Result<Annotation, Reported> {
        let ty = self.ty(annotation.ty, annotation.span)?;
        let initialiser = Some(annotation.value);
        let value = if ty.kind == Kind::Object(ObjectType::STRING) {
            AnnotationValue::Strings(self.strings(&ty, initialiser))
        } else if ty.holds_numbers()
            && let Some(words) = default_words(self.module, initialiser)
        {
            AnnotationValue::Numbers(words)
        } else {
            let message = "an annotation must be made of constant numbers, or of strings";
            return Err(self.error(annotation.span, message));
        };
        Ok(Annotation {
            name: annotation.name.clone(),
            ty,
            value,
        })
    }

    /// The text of each element of a string variable. It is empty where `initialiser` gives none.
    fn strings(&self, ty: &Type, initialiser: Option<ExprId>) -> Vec<String> {
        let elements = initial_objects(self.module, initialiser, ty.count());
        let texts = elements.map(|id| self.text(id?));
        texts.map(Option::unwrap_or_default).collect()
    }
}
