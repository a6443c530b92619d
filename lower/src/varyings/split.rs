//! Takes a varying apart into its numeric values, and finds the semantic of each.
//!
//! A semantic on a struct or an array overrides those inside it, and its index counts up through
//! all the vectors that it covers.

use hlslc_common::signature::Port;
use hlslc_common::{Diag, Name, Span};
use hlslc_hir::{Function, Modifiers, Semantic, StructId, Type, TypeId, Variable};
use hlslc_vsir::ElementId;
use smallvec::SmallVec;

use super::signature::{Signature, Site};
use super::{Phase, Wires};
use crate::Result;

/// A parameter, a result, or a part of one.
#[derive(Clone, Copy)]
pub(super) struct Varying<'v> {
    pub name: &'v Name,
    pub ty: TypeId,
    pub semantic: Option<&'v Semantic>,
    /// Its own, and those of all the declarations around it.
    pub modifiers: Modifiers,
    pub span: Span,
}

impl<'v> Varying<'v> {
    pub fn of(parameter: &'v Variable) -> Self {
        Self {
            name: &parameter.name,
            ty: parameter.ty,
            semantic: parameter.semantic.as_ref(),
            modifiers: parameter.modifiers,
            span: parameter.span,
        }
    }

    pub fn result_of(function: &'v Function) -> Self {
        Self {
            name: &function.name,
            ty: function.result,
            semantic: function.semantic.as_ref(),
            modifiers: function.modifiers,
            span: function.span,
        }
    }
}

/// A semantic whose index counts up through all that its declaration holds.
pub(super) struct Numbering<'v> {
    /// The semantic without its index.
    pub name: &'v str,
    pub next_index: u32,
    /// Whether it ends in `_centroid`, as in Direct3D 9.
    pub has_centroid_suffix: bool,
    /// The elements that have been made for it.
    pub elements: SmallVec<[ElementId; 4]>,
    /// A semantic inside the declaration takes its place.
    is_default: bool,
}

impl<'v> Numbering<'v> {
    fn new(semantic: &'v Semantic) -> Self {
        const LARGEST_INDEX: u32 = i32::MAX as u32;
        let stem = strip_centroid_suffix(&semantic.text);
        let text = stem.unwrap_or(&semantic.text);
        let name = text.trim_end_matches(|c: char| c.is_ascii_digit());
        let next_index = match &text[name.len()..] {
            "" => 0,
            digits => digits.parse().unwrap_or(LARGEST_INDEX).min(LARGEST_INDEX),
        };
        Self {
            name,
            next_index,
            has_centroid_suffix: stem.is_some(),
            elements: SmallVec::new(),
            is_default: false,
        }
    }
}

fn strip_centroid_suffix(text: &str) -> Option<&str> {
    const SUFFIX: &str = "_centroid";
    let (stem, end) = text.split_at_checked(text.len().checked_sub(SUFFIX.len())?)?;
    end.eq_ignore_ascii_case(SUFFIX).then_some(stem)
}

/// Declares the elements of `varying`, and appends a wire for each of its lanes.
pub(super) fn declare(
    signature: &mut Signature<'_>,
    varying: Varying<'_>,
    site: Site,
    wires: &mut Wires,
) -> Result {
    Splitter::new(signature, varying, site, wires)?.part(varying, None)
}

/// Declares one control point, of type `ty`, of the patch that a function takes as `parameter`. A
/// semantic on the patch says nothing of it.
pub(super) fn declare_control_point(
    signature: &mut Signature<'_>,
    parameter: &Variable,
    ty: TypeId,
    phase: Phase,
) -> Result<Wires> {
    let mut wires = Wires::new();
    let site = Site {
        phase,
        ..per_vertex_input()
    };
    declare(signature, element_of(parameter, ty), site, &mut wires)?;
    Ok(wires)
}

/// The same for a vertex of a geometry shader's primitive. The parameter's semantic serves the
/// fields that have none, and the vertex's struct does not start a register.
pub(super) fn declare_vertex(
    signature: &mut Signature<'_>,
    parameter: &Variable,
    ty: TypeId,
) -> Result<Wires> {
    let module = signature.cx.module;
    let vertex = element_of(parameter, ty);
    let mut default = parameter.semantic.as_ref().map(|semantic| Numbering {
        is_default: true,
        ..Numbering::new(semantic)
    });
    let mut wires = Wires::new();
    let mut splitter = Splitter::new(signature, vertex, per_vertex_input(), &mut wires)?;
    match module.ty(ty) {
        Type::Struct(id) => splitter.fields(vertex, id, default.as_mut())?,
        _ => splitter.part(vertex, default.as_mut())?,
    }
    Ok(wires)
}

fn element_of(parameter: &Variable, ty: TypeId) -> Varying<'_> {
    Varying {
        ty,
        semantic: None,
        ..Varying::of(parameter)
    }
}

fn per_vertex_input() -> Site {
    Site {
        is_per_vertex: true,
        ..Site::of(Port::Input)
    }
}

/// The walk over the type of one varying.
struct Splitter<'s, 'a> {
    signature: &'s mut Signature<'a>,
    site: Site,
    wires: &'s mut Wires,
}

impl<'s, 'a> Splitter<'s, 'a> {
    fn new(
        signature: &'s mut Signature<'a>,
        varying: Varying<'_>,
        site: Site,
        wires: &'s mut Wires,
    ) -> Result<Self> {
        wires.reserve(signature.cx.spend_on(varying.ty, varying.span)?);
        Ok(Self {
            signature,
            site,
            wires,
        })
    }

    /// `outer` is the semantic of a declaration around `part`.
    fn part(&mut self, part: Varying<'_>, mut outer: Option<&mut Numbering<'_>>) -> Result {
        let cx = self.signature.cx;
        if let Some(own) = part.semantic
            && outer.as_ref().is_none_or(|outer| outer.is_default)
        {
            return self.part(part, Some(&mut Numbering::new(own)));
        }
        match cx.module.ty(part.ty) {
            Type::Array { element, .. } if cx.module.components(element) == 0 => {
                self.signature.start_register();
            }
            Type::Array { element, length } => {
                let element = Varying {
                    ty: element,
                    ..part
                };
                for _ in 0..length {
                    self.signature.start_register();
                    self.part(element, outer.as_deref_mut())?;
                }
            }
            Type::Struct(id) => {
                self.signature.start_register();
                self.fields(part, id, outer)?;
            }
            Type::Numeric(numeric) => {
                let Some(numbering) = outer else {
                    return self.lacks_semantic(part);
                };
                self.signature
                    .declare(part, numeric, self.site, numbering, self.wires)?;
            }
            _ => self.wires.push(None),
        }
        Ok(())
    }

    fn fields(
        &mut self,
        owner: Varying<'_>,
        id: StructId,
        mut outer: Option<&mut Numbering<'_>>,
    ) -> Result {
        for field in &self.signature.cx.module[id].fields {
            let part = Varying {
                name: &field.name,
                ty: field.ty,
                semantic: field.semantic.as_ref(),
                modifiers: owner.modifiers | field.modifiers,
                span: field.span,
            };
            self.part(part, outer.as_deref_mut())?;
        }
        Ok(())
    }

    fn lacks_semantic(&self, part: Varying<'_>) -> Result {
        let cx = self.signature.cx;
        let kind = if self.site.point(cx.rules.stage()).is_output() {
            Diag::MissingOutputSemantic
        } else {
            Diag::MissingInputSemantic
        };
        cx.fail(part.span, kind, format!("'{}' needs a semantic", part.name))
    }
}
