//! Splits a parameter or result into the elements of a signature, and checks each against its semantic.

use hlslc_common::signature::{ComponentType, Element, Interpolation, Port, SystemValue};
use hlslc_common::{Flags, Name, ShaderKind, Span};
use hlslc_hir::{self as hir, Modifiers, Numeric, Scalar, Semantic, Type, TypeId, Variable};
use hlslc_vsir::ElementId;

use super::Phase;
use super::packing::Claim;
use super::semantics::{self, Form, Points, Role, System};
use super::varyings::Wire;
use crate::lower::{Lowerer, Result, layout};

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
        let Variable { ref name, ty, ref semantic, modifiers, span, .. } = *variable;
        Self { name, ty, semantic: semantic.as_ref(), modifiers, span }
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
        Self { port, phase: Phase::Main, stream: 0, per_vertex: false }
    }
}

/// A semantic whose index counts up through all that its declaration holds.
struct Numbering<'a> {
    name: &'a str,
    next: u32,
    centroid: bool,
}

impl<'a> Numbering<'a> {
    fn of(semantic: &'a Semantic) -> Self {
        const SUFFIX: &str = "_centroid";
        let split = semantic.text.split_at_checked(semantic.text.len().saturating_sub(SUFFIX.len()));
        let stem = split.filter(|(_, suffix)| suffix.eq_ignore_ascii_case(SUFFIX)).map(|(stem, _)| stem);
        let text = stem.unwrap_or(&semantic.text);
        let name = text.trim_end_matches(|c: char| c.is_ascii_digit());
        Self { name, next: text[name.len()..].parse().unwrap_or(0), centroid: stem.is_some() }
    }
}

pub(super) fn component_type(scalar: Scalar) -> ComponentType {
    match scalar {
        _ if scalar.is_float() => ComponentType::Float,
        _ if scalar.is_unsigned() || scalar == Scalar::Bool => ComponentType::Uint,
        _ => ComponentType::Sint,
    }
}

fn interpolation(modifiers: Modifiers, is_float: bool) -> Interpolation {
    let place = (modifiers.contains(Modifiers::SAMPLE), modifiers.contains(Modifiers::CENTROID));
    match (modifiers.contains(Modifiers::NOPERSPECTIVE), place) {
        _ if !is_float || modifiers.contains(Modifiers::NOINTERPOLATION) => Interpolation::Constant,
        (false, (true, _)) => Interpolation::LinearSample,
        (false, (_, true)) => Interpolation::LinearCentroid,
        (false, _) => Interpolation::Linear,
        (true, (true, _)) => Interpolation::NoPerspectiveSample,
        (true, (_, true)) => Interpolation::NoPerspectiveCentroid,
        (true, _) => Interpolation::NoPerspective,
    }
}

/// Whether two inputs of one semantic can be read from one element.
fn is_alike(old: &Element, new: &Element) -> bool {
    let form = |element: &Element| (element.component_type == ComponentType::Float, element.lanes, element.precision);
    form(old) == form(new) && (old.interpolation == Interpolation::None || old.interpolation == new.interpolation)
}

impl Lowerer<'_> {
    /// Declares the elements of `source`, and appends a wire for each of its lanes.
    pub(super) fn declare_varying(&mut self, source: Source<'_>, site: Site, wires: &mut Vec<Option<Wire>>) -> Result {
        wires.reserve(self.reserve(source.ty)?);
        let mut starts_register = source.semantic.is_some() && source.ty.numeric().is_none();
        self.declare_part(source, site, source.semantic.map(Numbering::of).as_mut(), &mut starts_register, wires)
    }

    /// The first value in an array's element, or in a struct with a semantic, `starts_register`.
    fn declare_part(
        &mut self,
        source: Source<'_>,
        site: Site,
        mut numbering: Option<&mut Numbering<'_>>,
        starts_register: &mut bool,
        wires: &mut Vec<Option<Wire>>,
    ) -> Result {
        match self.module.ty(source.ty) {
            Type::Array { element, .. } if self.module.components(element) == 0 => {}
            Type::Array { element, length } => {
                for _ in 0..length {
                    *starts_register = true;
                    self.declare_part(
                        Source { ty: element, ..source },
                        site,
                        numbering.as_deref_mut(),
                        starts_register,
                        wires,
                    )?;
                }
            }
            Type::Struct(id) => {
                for field in &self.module[id].fields {
                    let modifiers = source.modifiers | field.modifiers;
                    let part = Source { name: &field.name, ty: field.ty, semantic: None, modifiers, span: field.span };
                    match (numbering.as_deref_mut(), &field.semantic) {
                        (None, Some(own)) => {
                            *starts_register |= field.ty.numeric().is_none();
                            self.declare_part(part, site, Some(&mut Numbering::of(own)), starts_register, wires)?;
                        }
                        (outer, _) => self.declare_part(part, site, outer, starts_register, wires)?,
                    }
                }
            }
            Type::Numeric(numeric) => {
                let Some(numbering) = numbering else {
                    let code = if self.is_written(site) { 3503 } else { 3502 };
                    return self.fail_at(source.span, code, format!("'{}' needs a semantic", source.name));
                };
                self.declare_numeric(source, numeric, site, numbering, std::mem::take(starts_register), wires)?;
            }
            _ => wires.push(None),
        }
        Ok(())
    }

    fn is_written(&self, site: Site) -> bool {
        let writes_patch = site.port == Port::PatchConstant && self.profile.kind == ShaderKind::Hull;
        (site.port == Port::Output && !site.per_vertex) || writes_patch
    }

    fn declare_numeric(
        &mut self,
        source: Source<'_>,
        numeric: Numeric,
        site: Site,
        numbering: &mut Numbering<'_>,
        starts_register: bool,
        wires: &mut Vec<Option<Wire>>,
    ) -> Result {
        let scalar = numeric.scalar;
        if scalar == Scalar::Double {
            return self.fail_at(source.span, 3687, format!("'{}' is a double: pass its halves as uints", source.name));
        }
        let (vectors, lanes) = layout::vectors(numeric);
        let modifiers = source.modifiers | if numbering.centroid { Modifiers::CENTROID } else { Modifiers::empty() };
        let mut elements = [ElementId::new(0); 4];
        // Where the next vector goes, once the first has been packed.
        let mut reserved = None;
        for (id, registers) in elements.iter_mut().zip((1..=vectors).rev()) {
            let mut element = Element {
                port: site.port,
                semantic: numbering.name.into(),
                index: numbering.next,
                component_type: component_type(scalar),
                precision: self.precision_of(scalar),
                interpolation: interpolation(modifiers, scalar.is_float() || self.profile.is_d3d9()),
                lanes: lanes as u8,
                stream: site.stream,
                name: source.name.clone(),
                span: source.span,
                ..Element::default()
            };
            numbering.next = numbering.next.saturating_add(1);
            *id = if self.profile.is_d3d9() {
                element.system_value =
                    semantics::legacy_value(self.profile, site.port, &element.semantic, element.index);
                self.new_element(element)?
            } else {
                let (next, is_row_major) = (self.program.elements.next_id(), numeric.form == hir::Form::RowMajorMatrix);
                let id = self.declare_element(element, site, Claim { registers, starts_register }, &mut reserved)?;
                if id == next && is_row_major {
                    self.varyings.matrix_rows.push(id);
                } else if id != next && is_row_major != self.varyings.matrix_rows.contains(&id) {
                    return self.fail_at(source.span, 3536, format!("'{}' is an input of two types", numbering.name));
                }
                id
            };
        }
        let is_signed_face = numbering.name.eq_ignore_ascii_case("vface")
            && self.program.elements[elements[0]].system_value == SystemValue::IsFrontFace;
        for component in 0..numeric.components() as u8 {
            let (row, column) = (component / numeric.columns, component % numeric.columns);
            let (vector, lane) = if numeric.form == hir::Form::Matrix { (column, row) } else { (row, column) };
            wires.push(Some(Wire { element: elements[usize::from(vector)], lane, scalar, is_signed_face }));
        }
        Ok(())
    }

    fn new_element(&mut self, element: Element) -> Result<ElementId> {
        if self.program.elements.len() == MOST_ELEMENTS {
            return self.fail_at(
                element.span,
                4506,
                format!("the shader has more than {MOST_ELEMENTS} inputs and outputs"),
            );
        }
        Ok(self.program.elements.alloc(element))
    }

    /// Gives an element of shader model 4 or later its meaning and its register.
    fn declare_element(
        &mut self,
        mut element: Element,
        site: Site,
        claim: Claim,
        reserved: &mut Option<(u32, u8)>,
    ) -> Result<ElementId> {
        let (point, span) = (Points::of(self.profile.kind, site), element.span);
        if self.program.flags.contains(Flags::BACKWARDS_COMPATIBLE)
            && let Some(name) = semantics::modernised(&element.semantic, element.index, point)
        {
            element.semantic = Name::new_static(name);
            if name == "SV_IsFrontFace" {
                (element.component_type, element.interpolation) = (ComponentType::Uint, Interpolation::Constant);
            }
        }
        let is_reserved = semantics::is_reserved(&element.semantic);
        let system = is_reserved.then(|| semantics::find(&element.semantic)).flatten();
        let role = match system.and_then(|system| system.role(point)) {
            Some(role) => role,
            None if !is_reserved && point.takes_any() => Role::Plain,
            None if point == Points::GEOMETRY_IN
                && system.is_none_or(|system| system.role(Points::POINT_IN).is_some()) =>
            {
                return self.fail_at(span, 3514, format!("'{}' has to name its primitive", element.name));
            }
            None => {
                let direction = if self.is_written(site) { "output" } else { "input" };
                return self.fail_at(
                    span,
                    4502,
                    format!("{} has no {direction} '{}' here", self.profile, element.semantic),
                );
            }
        };
        if let Some(system) = system.filter(|_| role != Role::Plain) {
            self.check_system_value(&mut element, system, point)?;
        }
        if role == Role::Apart && site.port == Port::PatchConstant {
            element.port = Port::Input;
        }
        if let Some(known) = self.same_semantic(&element, site)? {
            return Ok(known);
        }
        let by_sample =
            matches!(element.interpolation, Interpolation::LinearSample | Interpolation::NoPerspectiveSample);
        if by_sample && point == Points::PIXEL_IN && !self.profile.at_least(4, 1) {
            return self.fail_at(span, 4568, format!("{} cannot interpolate at each sample", self.profile));
        }
        if element.system_value == SystemValue::Target {
            element.register = Some(element.index);
        } else if role != Role::Apart {
            let (register, component) = reserved.map_or_else(|| self.pack(&element, point, claim), Ok)?;
            (element.register, element.first_component) = (Some(register), component);
            *reserved = Some((register + 1, component));
        }
        if point != Points::PIXEL_IN || role == Role::Apart {
            element.interpolation = Interpolation::None;
        }
        self.new_element(element)
    }

    /// The element that has been declared with this one's semantic. Inputs may repeat, and outputs may not.
    fn same_semantic(&mut self, new: &Element, site: Site) -> Result<Option<ElementId>> {
        let is_depth =
            |value| matches!(value, SystemValue::Depth | SystemValue::DepthGreaterEqual | SystemValue::DepthLessEqual);
        let clashes = |old: &Element| {
            (old.port, old.stream) == (new.port, new.stream)
                && ((old.index == new.index && old.semantic.eq_ignore_ascii_case(&new.semantic))
                    || (is_depth(old.system_value) && is_depth(new.system_value)))
        };
        let Some((id, old)) = self.program.elements.iter().find(|(_, old)| clashes(old)) else { return Ok(None) };
        let (code, fault) = match new.system_value {
            _ if !self.is_written(site) && is_alike(old, new) => return Ok(Some(id)),
            _ if !self.is_written(site) => (3536, "is an input of two types"),
            value if value != old.system_value => (3677, "is a second depth output"),
            SystemValue::None => (4503, "is written by two outputs"),
            _ => (4574, "is written by two outputs"),
        };
        self.fail_at(new.span, code, format!("'{}{}' {fault}", new.semantic, new.index))
    }

    fn check_system_value(&mut self, element: &mut Element, system: &System, point: Points) -> Result {
        use SystemValue::*;
        let (value, indices) = semantics::indexed(system.value, element.index, self.program.attributes.domain);
        let (name, span, profile) = (element.semantic.clone(), element.span, self.profile);
        let since = if value == Coverage && point == Points::PIXEL_IN { (5, 0) } else { system.since };
        if !profile.at_least(since.0, since.1) {
            let code = if point == Points::PIXEL_OUT { 4503 } else { 4502 };
            return self.fail_at(span, code, format!("{profile} does not have '{name}'"));
        }
        if element.index >= indices {
            return self.fail_at(span, 4502, format!("'{name}' has no index {}", element.index));
        }
        let (is_float, has_register) =
            (element.component_type == ComponentType::Float, system.role(point) == Some(Role::Packed));
        let fault = match (value, system.form) {
            (Position, _) if element.interpolation == Interpolation::Constant && is_float => {
                Some((4568, "has to be interpolated"))
            }
            (Position, _) if is_float && element.lanes < 4 && element.port == Port::Output => {
                Some((4577, "has to be a float4"))
            }
            (Position, _) if !is_float || element.lanes < 4 => Some((4576, "has to be a float4")),
            (IsFrontFace, _) if is_float => Some((4576, "has to be a bool or a uint")),
            (_, Form::Integers(_)) if is_float => Some((4555, "has to be of integers")),
            (_, Form::Integers(_))
                if has_register && (element.lanes, element.component_type) != (1, ComponentType::Uint) =>
            {
                Some((4576, "has to be a uint"))
            }
            (_, Form::Integers(most) | Form::Floats(most)) if element.lanes > most => {
                Some((4555, "has too many components"))
            }
            (_, Form::Floats(_)) if !is_float => Some((if has_register { 4576 } else { 8000 }, "has to be of floats")),
            _ => Option::None,
        };
        if let Some((code, fault)) = fault {
            return self.fail_at(span, code, format!("'{name}' {fault}"));
        }
        element.system_value = value;
        if value == Position {
            element.interpolation = match element.interpolation {
                Interpolation::Linear => Interpolation::NoPerspective,
                Interpolation::LinearCentroid => Interpolation::NoPerspectiveCentroid,
                Interpolation::LinearSample => Interpolation::NoPerspectiveSample,
                other => other,
            };
        }
        Ok(())
    }
}
