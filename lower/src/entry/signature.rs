//! Splits a parameter or result into the elements of a signature.
//!
//! Each vector of the value takes the next index of its semantic, and is packed into a register. Vectors that count
//! from one semantic and land side by side are one element, which is listed under the first one's index and type.

use hlslc_common::signature::{
    ComponentType, Element, Interpolation, Port, Precision, SystemValue,
};
use hlslc_common::{Diag, Name, ShaderKind, Span};
use hlslc_hir::{
    self as hir, Modifiers, Numeric, Scalar, Semantic, StructId, Type, TypeId, Variable,
};
use hlslc_vsir::ElementId;
use smallvec::SmallVec;

use super::Phase;
use super::semantics::{self, Points, Role};
use super::varyings::Wire;
use crate::{Lowerer, Result, layout};

/// The most elements of all signatures together, before their registers are counted.
const MOST_ELEMENTS: usize = 1024;

/// A parameter, result or field.
#[derive(Clone, Copy)]
pub(super) struct Source<'a> {
    pub name: &'a Name,
    pub ty: TypeId,
    pub semantic: Option<&'a Semantic>,
    pub modifiers: Modifiers,
    pub span: Span,
}

impl<'a> Source<'a> {
    pub(super) fn of(variable: &'a Variable) -> Self {
        let Variable {
            ref name,
            ty,
            ref semantic,
            modifiers,
            span,
            ..
        } = *variable;
        Self {
            name,
            ty,
            semantic: semantic.as_ref(),
            modifiers,
            span,
        }
    }
}

/// Where a value enters or leaves the shader.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub port: Port,
    pub phase: Phase,
    pub stream: u8,
    /// It is read once for each vertex or control point.
    pub per_vertex: bool,
}

impl Site {
    pub(super) fn of(port: Port) -> Self {
        Self {
            port,
            phase: Phase::Main,
            stream: 0,
            per_vertex: false,
        }
    }
}

/// A semantic whose index counts up through all that its declaration holds.
struct Numbering<'a> {
    name: &'a str,
    next: u32,
    /// The name ends in `_centroid`.
    centroid: bool,
    /// A semantic inside the declaration takes its place.
    is_default: bool,
    /// The elements that have been made for it.
    elements: SmallVec<[ElementId; 4]>,
}

impl<'a> Numbering<'a> {
    fn new(semantic: &'a Semantic) -> Self {
        const SUFFIX: &str = "_centroid";
        const LARGEST_INDEX: u32 = i32::MAX as u32;
        let split = semantic
            .text
            .split_at_checked(semantic.text.len().saturating_sub(SUFFIX.len()));
        let stem = split
            .filter(|(_, suffix)| suffix.eq_ignore_ascii_case(SUFFIX))
            .map(|(stem, _)| stem);
        let text = stem.unwrap_or(&semantic.text);
        let name = text.trim_end_matches(|c: char| c.is_ascii_digit());
        let next = match &text[name.len()..] {
            "" => 0,
            digits => digits.parse().unwrap_or(LARGEST_INDEX).min(LARGEST_INDEX),
        };
        Self {
            name,
            next,
            centroid: stem.is_some(),
            is_default: false,
            elements: SmallVec::new(),
        }
    }
}

/// What two inputs of one semantic have to agree on to be read from one place.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Shape {
    is_float: bool,
    is_matrix_row: bool,
    lanes: u8,
    precision: Precision,
    interpolation: Interpolation,
}

/// A vector that has its place in a signature.
pub(super) struct Declared {
    index: u32,
    shape: Shape,
    place: Lane,
}

/// The lane of an element at which a vector starts.
#[derive(Clone, Copy)]
struct Lane {
    element: ElementId,
    first: u8,
}

/// One of the vectors of a numeric value.
struct Vector {
    /// What it would be as an element of its own.
    element: Element,
    /// The interpolation that decides which registers it may share.
    packs_as: Interpolation,
    is_matrix_row: bool,
    /// The vectors that the value has from this one on.
    remaining: u32,
}

pub(super) fn component_type(scalar: Scalar) -> ComponentType {
    match scalar {
        _ if scalar.is_float() => ComponentType::Float,
        _ if scalar.is_unsigned() || scalar == Scalar::Bool => ComponentType::Uint,
        _ => ComponentType::Sint,
    }
}

fn interpolation(modifiers: Modifiers, is_float: bool) -> Interpolation {
    let varies = is_float
        || modifiers.intersects(Modifiers::SAMPLE | Modifiers::CENTROID | Modifiers::NOPERSPECTIVE);
    let place = (
        modifiers.contains(Modifiers::SAMPLE),
        modifiers.contains(Modifiers::CENTROID),
    );
    match (modifiers.contains(Modifiers::NOPERSPECTIVE), place) {
        _ if !varies || modifiers.contains(Modifiers::NOINTERPOLATION) => Interpolation::Constant,
        (false, (true, _)) => Interpolation::LinearSample,
        (false, (_, true)) => Interpolation::LinearCentroid,
        (false, _) => Interpolation::Linear,
        (true, (true, _)) => Interpolation::NoPerspectiveSample,
        (true, (_, true)) => Interpolation::NoPerspectiveCentroid,
        (true, _) => Interpolation::NoPerspective,
    }
}

impl Lowerer<'_> {
    /// Declares the elements of `source`, and appends a wire for each of its lanes.
    pub(super) fn declare_varying(
        &mut self,
        source: Source<'_>,
        site: Site,
        wires: &mut Vec<Option<Wire>>,
    ) -> Result {
        wires.reserve(self.reserve(source.ty)?);
        self.declare_part(source, site, None, wires)
    }

    /// The same for a vertex of a geometry shader's primitive, whose semantic serves only the fields that have none.
    /// Its struct does not start a register.
    pub(super) fn declare_primitive(
        &mut self,
        source: Source<'_>,
        site: Site,
        wires: &mut Vec<Option<Wire>>,
    ) -> Result {
        wires.reserve(self.reserve(source.ty)?);
        let mut default = source.semantic.map(|own| Numbering {
            is_default: true,
            ..Numbering::new(own)
        });
        match self.module.ty(source.ty) {
            Type::Struct(id) => self.declare_fields(source, id, site, default.as_mut(), wires),
            _ => self.declare_part(
                Source {
                    semantic: None,
                    ..source
                },
                site,
                default.as_mut(),
                wires,
            ),
        }
    }

    /// `outer` is the semantic of an enclosing declaration, which overrides those inside it unless it is a default.
    fn declare_part(
        &mut self,
        source: Source<'_>,
        site: Site,
        mut outer: Option<&mut Numbering<'_>>,
        wires: &mut Vec<Option<Wire>>,
    ) -> Result {
        if let Some(own) = source
            .semantic
            .filter(|_| outer.as_ref().is_none_or(|outer| outer.is_default))
        {
            let mut numbering = Numbering::new(own);
            return self.declare_part(source, site, Some(&mut numbering), wires);
        }
        match self.module.ty(source.ty) {
            Type::Array { element, .. } if self.module.components(element) == 0 => {
                self.varyings.starts_register = true
            }
            Type::Array { element, length } => {
                for _ in 0..length {
                    self.varyings.starts_register = true;
                    self.declare_part(
                        Source {
                            ty: element,
                            ..source
                        },
                        site,
                        outer.as_deref_mut(),
                        wires,
                    )?;
                }
            }
            Type::Struct(id) => {
                self.varyings.starts_register = true;
                self.declare_fields(source, id, site, outer, wires)?;
            }
            Type::Numeric(numeric) => {
                let Some(numbering) = outer else {
                    let code = if self.is_written(site) {
                        Diag::MissingOutputSemantic
                    } else {
                        Diag::MissingInputSemantic
                    };
                    return self.fail_at(
                        source.span,
                        code,
                        format!("'{}' needs a semantic", source.name),
                    );
                };
                self.declare_numeric(source, numeric, site, numbering, wires)?;
            }
            _ => wires.push(None),
        }
        Ok(())
    }

    fn declare_fields(
        &mut self,
        owner: Source<'_>,
        id: StructId,
        site: Site,
        mut outer: Option<&mut Numbering<'_>>,
        wires: &mut Vec<Option<Wire>>,
    ) -> Result {
        for field in &self.module[id].fields {
            let part = Source {
                name: &field.name,
                ty: field.ty,
                semantic: field.semantic.as_ref(),
                modifiers: owner.modifiers | field.modifiers,
                span: field.span,
            };
            self.declare_part(part, site, outer.as_deref_mut(), wires)?;
        }
        Ok(())
    }

    pub(super) fn is_written(&self, site: Site) -> bool {
        let writes_patch =
            site.port == Port::PatchConstant && self.profile.kind == ShaderKind::Hull;
        site.port == Port::Output || writes_patch
    }

    fn declare_numeric(
        &mut self,
        source: Source<'_>,
        numeric: Numeric,
        site: Site,
        numbering: &mut Numbering<'_>,
        wires: &mut Vec<Option<Wire>>,
    ) -> Result {
        let scalar = numeric.scalar;
        if scalar == Scalar::Double {
            return self.fail_at(
                source.span,
                Diag::DoubleInSignature,
                format!("'{}' is a double: pass its halves as uints", source.name),
            );
        }
        let (vectors, lanes) = layout::vectors(numeric);
        let is_float = scalar.is_float() || self.profile.is_d3d9();
        let suffix = if numbering.centroid {
            Modifiers::CENTROID
        } else {
            Modifiers::empty()
        };
        let mut places = SmallVec::<[Lane; 4]>::new();
        // Where the next vector goes, once the first has been packed.
        let mut reserved = None;
        for remaining in (1..=vectors).rev() {
            let mut element = Element {
                port: site.port,
                semantic: numbering.name.into(),
                index: numbering.next,
                component_type: component_type(scalar),
                precision: self.precision_of(scalar),
                interpolation: interpolation(source.modifiers | suffix, is_float),
                lanes: lanes as u8,
                stream: site.stream,
                name: source.name.clone(),
                span: source.span,
                ..Element::default()
            };
            numbering.next = numbering.next.saturating_add(1);
            places.push(if self.profile.is_d3d9() {
                element.system_value = semantics::legacy_value(
                    self.profile,
                    site.port,
                    &element.semantic,
                    element.index,
                );
                Lane {
                    element: self.new_element(element)?,
                    first: 0,
                }
            } else {
                let vector = Vector {
                    element,
                    // FXC packs before it reads the suffix.
                    packs_as: interpolation(source.modifiers, is_float),
                    is_matrix_row: numeric.form == hir::Form::RowMajorMatrix,
                    remaining,
                };
                self.declare_vector(vector, scalar, site, numbering, &mut reserved)?
            });
        }
        let is_signed_face = numbering.name.eq_ignore_ascii_case("vface")
            && self.program.elements[places[0].element].system_value == SystemValue::IsFrontFace;
        for component in 0..numeric.components() as u8 {
            let (row, column) = (component / numeric.columns, component % numeric.columns);
            let (vector, lane) = if numeric.form == hir::Form::Matrix {
                (column, row)
            } else {
                (row, column)
            };
            let Lane { element, first } = places[usize::from(vector)];
            wires.push(Some(Wire {
                element,
                lane: first + lane,
                scalar,
                is_signed_face,
            }));
        }
        Ok(())
    }

    fn new_element(&mut self, element: Element) -> Result<ElementId> {
        if self.program.elements.len() == MOST_ELEMENTS {
            return self.fail_at(
                element.span,
                Diag::TooManyInputs,
                format!("the shader has more than {MOST_ELEMENTS} inputs and outputs"),
            );
        }
        Ok(self.program.elements.alloc(element))
    }

    /// Gives a vector of shader model 4 or later its meaning and its place.
    fn declare_vector(
        &mut self,
        Vector {
            mut element,
            packs_as,
            is_matrix_row,
            remaining,
        }: Vector,
        scalar: Scalar,
        site: Site,
        numbering: &mut Numbering<'_>,
        reserved: &mut Option<(u32, u8)>,
    ) -> Result<Lane> {
        let point = Points::of(self.profile.kind, site);
        let stated = element.interpolation;
        let role = self.interpret_semantic(&mut element, scalar, site)?;
        // What the semantic dictates holds for packing too.
        let packs_as = if element.interpolation == stated {
            packs_as
        } else {
            element.interpolation
        };
        if point != Points::PIXEL_IN || role == Role::Apart {
            element.interpolation = Interpolation::None;
        }
        let shape = Shape {
            is_float: element.component_type == ComponentType::Float,
            is_matrix_row,
            lanes: element.lanes,
            precision: element.precision,
            interpolation: element.interpolation,
        };
        if let Some(known) = self.same_semantic(&element, role, shape, site)? {
            return Ok(known);
        }
        if element.system_value == SystemValue::Target {
            element.register = Some(element.index);
        } else if role != Role::Apart {
            let (register, component) =
                reserved.map_or_else(|| self.pack(&element, point, packs_as, remaining), Ok)?;
            element.register = Some(register);
            element.first_component = component;
            *reserved = Some((register + 1, component));
        }
        self.check_other_streams(&element)?;
        let index = element.index;
        let place = self.join_neighbour(element, numbering)?;
        self.varyings.declared.push(Declared {
            index,
            shape,
            place,
        });
        Ok(place)
    }

    /// Makes `new` the last lanes of the element before it in its register, if both count from one semantic.
    fn join_neighbour(&mut self, new: Element, numbering: &mut Numbering<'_>) -> Result<Lane> {
        let precedes = |&id: &ElementId| {
            let old = &self.program.elements[id];
            new.register.is_some()
                && old.register == new.register
                && old.first_component + old.lanes == new.first_component
        };
        let Some(element) = numbering.elements.iter().copied().find(precedes) else {
            let element = self.new_element(new)?;
            numbering.elements.push(element);
            return Ok(Lane { element, first: 0 });
        };
        let first = self.program.elements[element].lanes;
        self.program.elements[element].lanes += new.lanes;
        Ok(Lane { element, first })
    }

    /// The place of the vector that has been declared with this one's semantic. Inputs may repeat, and outputs may not.
    fn same_semantic(
        &mut self,
        new: &Element,
        role: Role,
        shape: Shape,
        site: Site,
    ) -> Result<Option<Lane>> {
        let is_depth = |value| {
            matches!(
                value,
                SystemValue::Depth | SystemValue::DepthGreaterEqual | SystemValue::DepthLessEqual
            )
        };
        let clashes = |known: &&Declared| {
            let old = &self.program.elements[known.place.element];
            let is_namesake =
                known.index == new.index && old.semantic.eq_ignore_ascii_case(&new.semantic);
            (old.port, old.stream, old.register.is_none())
                == (new.port, new.stream, role == Role::Apart)
                && (is_namesake || (is_depth(old.system_value) && is_depth(new.system_value)))
        };
        let Some(known) = self.varyings.declared.iter().find(clashes) else {
            return Ok(None);
        };
        let (code, fault) = match new.system_value {
            _ if !self.is_written(site) && known.shape == shape => return Ok(Some(known.place)),
            _ if !self.is_written(site) => (Diag::ConflictingSemantics, "is an input of two types"),
            value if value != self.program.elements[known.place.element].system_value => {
                (Diag::SeveralDepthOutputs, "is a second depth output")
            }
            SystemValue::None => (Diag::RepeatedPixelOutput, "is written by two outputs"),
            _ => (Diag::ConflictingOutputs, "is written by two outputs"),
        };
        self.fail_at(
            new.span,
            code,
            format!("'{}{}' {fault}", new.semantic, new.index),
        )
    }
}
