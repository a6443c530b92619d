//! Deduction: matches the shape in which a template writes a type against an actual one.

use hlslc_hir::{Form, Norm, Object, Type, TypeId};
use smallvec::smallvec;

use super::{Argument, Arguments, TemplateKind};
use crate::check::TemplateId;
use crate::check::types::Majority;
use crate::parse::Parser;
use crate::words::ObjectWord;

/// What deduction needs to know of a type or a value that a template writes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Pattern {
    /// The template's parameter at this position.
    Parameter(usize),
    /// It has a parameter somewhere among its parts.
    Compound(Head, Vec<Pattern>),
    /// Nothing can be deduced from it, as from `float`, `N + 1` or `T::Element`.
    Opaque,
}

/// What makes a type out of parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Head {
    Const,
    Vector,
    Matrix,
    /// Of an element and a length.
    Array,
    Object(ObjectWord),
    /// `ConstantBuffer<T>` or `TextureBuffer<T>`, whose values are those of `T`.
    Buffer,
    RayQuery,
    Template(TemplateId),
    /// The template is the first part, and its arguments are the rest.
    AnyTemplate,
}

impl Argument {
    pub(super) fn of_type(ty: TypeId, norm: Norm) -> Self {
        Self::Type(Majority::Column.apply(ty).unwrap_or(ty), norm)
    }
}

impl Pattern {
    pub fn compound(head: Head, parts: Vec<Self>) -> Self {
        if parts.iter().all(|part| *part == Self::Opaque) {
            Self::Opaque
        } else {
            Self::Compound(head, parts)
        }
    }

    /// Whether `general` matches all that `special` does, given that both match some one list of
    /// arguments. It is deduction, with the parameters of `special` taken as unique types. Two
    /// opaque patterns in one position must be equal, since both match the same argument.
    pub fn all_cover(general: &[Self], special: &[Self]) -> bool {
        let mut bound = Vec::new();
        std::iter::zip(general, special)
            .all(|(general, special)| general.covers(special, &mut bound))
    }

    fn covers<'p>(&self, special: &'p Self, bound: &mut Vec<(usize, &'p Self)>) -> bool {
        match (self, special) {
            (&Self::Parameter(index), _) => {
                let earlier = bound.iter().find(|(own, _)| *own == index).copied();
                bound.push((index, special));
                earlier.is_none_or(|(_, earlier)| earlier == special)
            }
            (Self::Compound(_, general), Self::Compound(_, special)) => {
                std::iter::zip(general, special)
                    .all(|(general, special)| general.covers(special, bound))
            }
            (_, special) => *special == Self::Opaque,
        }
    }
}

impl Parser<'_> {
    /// Matches each pattern against its argument, and fills in the parameters that are `None` in
    /// `deduced`. The first `fixed` parameters are given, and take no part. It fails if a shape
    /// differs, or if one parameter would be two things.
    pub(super) fn deduce(
        &self,
        patterns: &[Pattern],
        arguments: &[Option<Argument>],
        fixed: usize,
        deduced: &mut Arguments,
    ) -> bool {
        self.budget.spend(patterns.len());
        std::iter::zip(patterns, arguments).all(|(pattern, &argument)| match (pattern, argument) {
            _ if self.budget.is_exhausted() => false,
            (&Pattern::Parameter(index), Some(argument)) if index >= fixed => {
                *deduced[index].get_or_insert(argument) == argument
            }
            (Pattern::Compound(head, parts), Some(argument)) if is_open(pattern, fixed) => self
                .parts(*head, argument)
                .is_some_and(|actual| self.deduce(parts, &actual, fixed, deduced)),
            _ => true,
        })
    }

    /// The parts of `argument`, if `head` makes it.
    fn parts(&self, head: Head, argument: Argument) -> Option<Arguments> {
        let ty = match (head, argument) {
            (Head::Const, Argument::Const(ty)) => {
                return Some(smallvec![Some(Argument::of_type(ty, Norm::None))]);
            }
            (_, Argument::Type(ty, _)) => ty,
            _ => return None,
        };
        let module = &self.checker.builder.module;
        let plain = |ty| Some(Argument::of_type(ty, Norm::None));
        let count = |count: u32| Some(Argument::Value(count.into()));
        Some(match (head, module.ty(ty)) {
            (Head::Template(id), _) if self.templates[id].kind == TemplateKind::Alias => {
                let alias = &self.templates[id].declaration;
                let mut parts = smallvec![None; alias.parameters.len()];
                let matches = self.deduce(&alias.patterns, &[Some(argument)], 0, &mut parts);
                return matches.then_some(parts);
            }
            (Head::Template(template), Type::Struct(id)) => {
                let mut instances =
                    (module.lineage(id)).filter_map(|id| self.templates.structs.get(&id));
                let instance = instances.find(|instance| instance.template == template)?;
                instance.arguments.clone()
            }
            (Head::AnyTemplate, Type::Struct(id)) => {
                let instance = self.templates.structs.get(&id)?;
                let mut parts = instance.arguments.clone();
                parts.insert(0, Some(Argument::Template(instance.template)));
                parts
            }
            (Head::Vector, Type::Numeric(vector)) if vector.form == Form::Vector => {
                smallvec![
                    plain(TypeId::scalar(vector.scalar)),
                    count(vector.columns.into())
                ]
            }
            (Head::Matrix, Type::Numeric(matrix)) if matrix.is_matrix() => smallvec![
                plain(TypeId::scalar(matrix.scalar)),
                count(matrix.rows.into()),
                count(matrix.columns.into())
            ],
            (Head::Array, Type::Array { element, length }) => {
                smallvec![plain(element), count(length)]
            }
            (Head::Buffer, Type::Struct(_)) => smallvec![Some(argument)],
            (Head::RayQuery, Type::Object(Object::RayQuery { flags })) => smallvec![count(flags)],
            (Head::Object(word), Type::Object(object)) => match (word, object) {
                (ObjectWord::View(shape, access), Object::View(view))
                    if (shape, access) == (view.shape, view.access) =>
                {
                    smallvec![
                        Some(Argument::of_type(view.element, view.norm)),
                        count(view.samples)
                    ]
                }
                (ObjectWord::InputPatch, Object::InputPatch { element, length })
                | (ObjectWord::OutputPatch, Object::OutputPatch { element, length }) => {
                    smallvec![plain(element), count(length)]
                }
                (ObjectWord::Stream(wanted), Object::Stream { kind, element })
                    if wanted == kind =>
                {
                    smallvec![plain(element)]
                }
                _ => return None,
            },
            _ => return None,
        })
    }
}

/// Whether `pattern` has a parameter that is not among the first `fixed`. If it has none it is an
/// ordinary type, to which an argument may be converted.
fn is_open(pattern: &Pattern, fixed: usize) -> bool {
    match pattern {
        Pattern::Parameter(index) => *index >= fixed,
        Pattern::Compound(_, parts) => parts.iter().any(|part| is_open(part, fixed)),
        Pattern::Opaque => false,
    }
}
