//! Takes a varying apart into its numeric values, and finds the semantic of each.
//!
//! A semantic on a struct or an array overrides those inside it, and its index counts up through
//! all the vectors that it covers.

use hlslc_common::signature::Port;
use hlslc_common::{Diag, Name, Span, vulkan};
use hlslc_hir::{Function, Modifiers, Module, Numeric, Semantic, StructId, Type, TypeId, Variable};
use hlslc_vsir::ElementId;
use smallvec::SmallVec;

use super::declared::Leaf;
use super::signature::{Signature, Site};
use super::{Phase, Wires};
use crate::Result;
use crate::context::Context;

/// In DXC those of a field replace those of its struct. In FXC they add up.
const INTERPOLATION: Modifiers = Modifiers::LINEAR
    .union(Modifiers::CENTROID)
    .union(Modifiers::NOINTERPOLATION)
    .union(Modifiers::NOPERSPECTIVE)
    .union(Modifiers::SAMPLE);

/// A parameter, a result, or a part of one.
#[derive(Clone, Copy)]
pub(super) struct Varying<'v> {
    pub name: &'v Name,
    pub ty: TypeId,
    pub semantic: Option<&'v Semantic>,
    /// Its own, and those of all the declarations around it.
    pub modifiers: Modifiers,
    pub vulkan: &'v vulkan::Attributes,
    pub span: Span,
    /// Whether it is a parameter or an element of one, rather than a result or a field.
    pub is_parameter: bool,
}

impl<'v> Varying<'v> {
    pub fn of(module: &'v Module, parameter: &'v Variable) -> Self {
        Self {
            name: &parameter.name,
            ty: parameter.ty,
            semantic: parameter.semantic.as_ref(),
            modifiers: parameter.modifiers,
            vulkan: module.vulkan(parameter.vulkan),
            span: parameter.span,
            is_parameter: true,
        }
    }

    pub fn result_of(module: &'v Module, function: &'v Function) -> Self {
        Self {
            name: &function.name,
            ty: function.result,
            semantic: function.semantic.as_ref(),
            modifiers: function.modifiers,
            vulkan: module.vulkan(function.vulkan),
            span: function.span,
            is_parameter: false,
        }
    }
}

/// A semantic whose index counts up through all that its declaration holds.
pub(super) struct Numbering<'v> {
    /// The semantic as the source has it, and the index that it says.
    written: (&'v str, u32),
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
    fn new(cx: &Context<'_>, semantic: &'v str) -> Self {
        const LARGEST_INDEX: u32 = i32::MAX as u32;
        let stem = strip_centroid_suffix(semantic).filter(|_| !cx.rules.has_declared_signatures());
        let text = stem.unwrap_or(semantic);
        let name = text.trim_end_matches(|c: char| c.is_ascii_digit());
        let next_index = match &text[name.len()..] {
            "" => 0,
            digits => digits.parse().unwrap_or(LARGEST_INDEX).min(LARGEST_INDEX),
        };
        Self {
            written: (semantic, next_index),
            name,
            next_index,
            has_centroid_suffix: stem.is_some(),
            elements: SmallVec::new(),
            is_default: false,
        }
    }

    /// The semantic of the next value, with its index.
    pub fn spelling(&self) -> Name {
        match self.written {
            (text, index) if index == self.next_index => text.into(),
            _ => format!("{}{}", self.name, self.next_index).into(),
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

/// Declares one control point, of type `ty`, of the patch that a function takes as `parameter`.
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
    let point = element_of(signature.cx, parameter, ty);
    declare(signature, point, site, &mut wires)?;
    Ok(wires)
}

/// The same for a vertex of a geometry shader's primitive. In FXC the parameter's semantic serves
/// the fields that have none, and the vertex's struct does not start a register.
pub(super) fn declare_vertex(
    signature: &mut Signature<'_>,
    parameter: &Variable,
    ty: TypeId,
) -> Result<Wires> {
    let cx = signature.cx;
    if cx.rules.has_declared_signatures() {
        return declare_control_point(signature, parameter, ty, Phase::Main);
    }
    let module = cx.module;
    let vertex = element_of(cx, parameter, ty);
    let mut default = parameter.semantic.as_ref().map(|semantic| Numbering {
        is_default: true,
        ..Numbering::new(cx, &semantic.text)
    });
    let mut wires = Wires::new();
    let mut splitter = Splitter::new(signature, vertex, per_vertex_input(), &mut wires)?;
    match module.ty(ty) {
        Type::Struct(id) => splitter.fields(vertex, id, default.as_mut())?,
        _ => splitter.part(vertex, default.as_mut())?,
    }
    Ok(wires)
}

/// One vertex, of type `ty`, of a patch, a primitive or a stream. Only in DXC does the semantic of
/// the whole count for it.
pub(super) fn element_of<'v, 'a: 'v>(
    cx: &Context<'a>,
    parameter: &'v Variable,
    ty: TypeId,
) -> Varying<'v> {
    let whole = Varying::of(cx.module, parameter);
    Varying {
        ty,
        semantic: whole
            .semantic
            .filter(|_| cx.rules.has_declared_signatures()),
        ..whole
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
    /// The lengths of the arrays around the present part, and its position when they are flattened.
    dimensions: SmallVec<[u32; 4]>,
    position: u32,
    /// The declaration of each numeric field so far. All elements of an array share those.
    declarations: SmallVec<[Option<u32>; 16]>,
    next_field: usize,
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
            dimensions: SmallVec::new(),
            position: 0,
            declarations: SmallVec::new(),
            next_field: 0,
        })
    }

    /// `outer` is the semantic of a declaration around `part`.
    fn part(&mut self, part: Varying<'_>, mut outer: Option<&mut Numbering<'_>>) -> Result {
        let cx = self.signature.cx;
        if let Some(own) = part.semantic
            && outer.as_ref().is_none_or(|outer| outer.is_default)
        {
            return self.part(part, Some(&mut Numbering::new(cx, &own.text)));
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
                let first_field = self.next_field;
                let outer_position = self.position;
                self.dimensions.push(length);
                for index in 0..length {
                    self.next_field = first_field;
                    self.position = outer_position * length + index;
                    self.signature.start_register();
                    self.part(element, outer.as_deref_mut())?;
                }
                self.dimensions.pop();
                self.position = outer_position;
            }
            Type::Struct(id) => {
                self.signature.start_register();
                self.fields(part, id, outer)?;
            }
            Type::Numeric(numeric) => match (outer, part.vulkan.built_in) {
                (Some(numbering), _) => self.leaf(part, numeric, numbering)?,
                (None, Some(name)) => {
                    self.leaf(part, numeric, &mut Numbering::new(cx, name.into()))?
                }
                (None, None) => return self.lacks_semantic(part),
            },
            _ => self.wires.push(None),
        }
        Ok(())
    }

    fn leaf(
        &mut self,
        value: Varying<'_>,
        numeric: Numeric,
        numbering: &mut Numbering<'_>,
    ) -> Result {
        let cx = self.signature.cx;
        // The very text, and not an equal one, tells that the numbering is this declaration's.
        if let Some(own) = value.semantic
            && !std::ptr::eq(own.text.as_str(), numbering.written.0)
        {
            let [name, own, outer] = [value.name.as_str(), &own.text, numbering.written.0];
            let message = format!("'{name}' loses its semantic {own} to the {outer} around it");
            cx.warn(value.span, Diag::SemanticOverridden, message);
        }
        if self.next_field == self.declarations.len() {
            self.declarations.push(None);
        }
        let declaration = &mut self.declarations[self.next_field];
        self.next_field += 1;
        let leaf = Leaf {
            value,
            numeric,
            site: self.site,
            dimensions: &self.dimensions,
            position: self.position,
        };
        let is_built_in = value.vulkan.built_in.is_some();
        if is_built_in && !cx.rules.packs_signatures() {
            return cx.lacks(value.span, Diag::InvalidSemantic, "vk::builtin");
        }
        if is_built_in || cx.rules.has_declared_signatures() {
            self.signature
                .declare_leaf(leaf, declaration, numbering, self.wires)
        } else {
            self.signature
                .declare(leaf, declaration, numbering, self.wires)
        }
    }

    fn fields(
        &mut self,
        owner: Varying<'_>,
        id: StructId,
        mut outer: Option<&mut Numbering<'_>>,
    ) -> Result {
        for field in &self.signature.cx.module[id].fields {
            let mut inherited = owner.modifiers;
            if field.modifiers.intersects(INTERPOLATION)
                && self.signature.cx.rules.has_declared_signatures()
            {
                inherited.remove(INTERPOLATION);
            }
            let part = Varying {
                name: &field.name,
                ty: field.ty,
                semantic: field.semantic.as_ref(),
                modifiers: inherited | field.modifiers,
                vulkan: self.signature.cx.module.vulkan(field.vulkan),
                span: field.span,
                is_parameter: false,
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
