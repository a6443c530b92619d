//! The signatures of shader model 6, and the varyings that `vk::builtin` names.
//!
//! Each vector is an element of its own, and the vectors of one numeric value share a
//! [`Declaration`]. Nothing is packed here, since DXIL and SPIR-V each have their own way. So this
//! refuses only what DXC refuses for both.

use hlslc_common::arithmetic::Width;
use hlslc_common::signature::{
    ComponentType, Declaration, Domain, Element, Interpolation, Port, Precision, SystemValue,
};
use hlslc_common::vulkan::BuiltIn;
use hlslc_common::{Diag, Flags, Name};
use hlslc_hir::{Modifiers, Numeric, Scalar};
use hlslc_vsir::ElementId;
use smallvec::SmallVec;

use super::semantics::{self, Points, Role, SystemSemantic, ValueType};
use super::signature::{Signature, Site, VectorStart, push_wires};
use super::split::{Numbering, Varying};
use super::{Phase, Wires};
use crate::Result;
use crate::data_type::data_type;
use crate::layout::Vectors;

/// One numeric value of a varying, which may be an element of arrays.
#[derive(Clone, Copy)]
pub(super) struct Leaf<'v> {
    pub value: Varying<'v>,
    pub numeric: Numeric,
    pub site: Site,
    /// The lengths of the arrays around it, and its position when they are flattened.
    pub dimensions: &'v [u32],
    pub position: u32,
}

/// What a leaf is to the pipeline.
#[derive(Clone, Copy)]
struct Meaning {
    value: SystemValue,
    role: Role,
    ty: ValueType,
}

impl Meaning {
    const PLAIN: Self = Self {
        value: SystemValue::None,
        role: Role::Plain,
        ty: ValueType::Any,
    };
}

fn component_type(scalar: Scalar) -> ComponentType {
    use ComponentType::*;
    let of_each_width = match scalar {
        _ if scalar.is_float() => [Float16, Float, Float64],
        _ if scalar.is_unsigned() || scalar == Scalar::Bool => [Uint16, Uint, Uint64],
        _ => [Sint16, Sint, Sint64],
    };
    match scalar.width() {
        Width::W16 => of_each_width[0],
        Width::W32 => of_each_width[1],
        Width::W64 => of_each_width[2],
    }
}

/// The meaning of a `vk::builtin`, and where it may stand.
fn built_in_meaning(built_in: BuiltIn) -> (Meaning, Points) {
    use SystemValue::*;
    let of_draw = Points::VERTEX_IN;
    let word = ValueType::Integers(1);
    let (value, ty, points) = match built_in {
        BuiltIn::PointSize => (
            PointSize,
            ValueType::Floats(1),
            Points::VERTICES | Points::MESH_OUT,
        ),
        BuiltIn::HelperInvocation => (HelperInvocation, word, Points::PIXEL_IN),
        BuiltIn::BaseVertex => (StartVertexLocation, word, of_draw),
        BuiltIn::BaseInstance => (StartInstanceLocation, word, of_draw),
        BuiltIn::DrawIndex => (
            DrawIndex,
            word,
            of_draw | Points::MESH_IN | Points::AMPLIFICATION_IN,
        ),
        BuiltIn::DeviceIndex => (DeviceIndex, word, Points::OF_INVOCATION),
        BuiltIn::ViewportMaskNV => (ViewportMask, word, Points::PRIMITIVE_OUT),
    };
    let role = Role::Apart;
    (Meaning { value, role, ty }, points)
}

impl Signature<'_> {
    /// Declares `leaf`, and appends a wire for each of its components. `declaration` is that of the
    /// earlier elements of its arrays, and is set by the first.
    pub(super) fn declare_leaf(
        &mut self,
        leaf: Leaf<'_>,
        declaration: &mut Option<u32>,
        numbering: &mut Numbering<'_>,
        wires: &mut Wires,
    ) -> Result {
        let name = self.name_of(leaf, numbering);
        let meaning = self.meaning_of(leaf, name)?;
        let vectors = Vectors::of(leaf.numeric);
        let mut model = self.model_element(leaf, meaning, name)?;
        let index = match *declaration {
            Some(known) => known,
            None => self.declaration_for(leaf, &model, numbering)?,
        };
        *declaration = Some(index);
        model.declaration = Some(index);

        let mut starts = SmallVec::<[VectorStart; 4]>::new();
        for vector in 0..vectors.count {
            let mut element = model.clone();
            element.index = numbering.next_index;
            element.row = leaf.position * vectors.count + vector;
            numbering.next_index = numbering.next_index.saturating_add(1);
            if leaf.value.vulkan.built_in.is_none() && meaning.role != Role::Plain {
                self.settle_system_value(&mut element)?;
            }
            if let Some(element) = self.find_row(index, element.row) {
                starts.push(VectorStart { element, lane: 0 });
                continue;
            }
            element.register = match meaning.value {
                SystemValue::Target => Some(element.index),
                _ if meaning.role == Role::Apart => None,
                _ => Some(self.next_register(&element)),
            };
            starts.push(self.add_element(element)?);
        }
        push_wires(leaf.numeric, &starts, wires);
        Ok(())
    }

    /// Gives the vectors of a value of an older model, which start at `starts`, the `vk::location`
    /// that it has.
    pub(super) fn place_for_vulkan(
        &mut self,
        leaf: Leaf<'_>,
        declaration: &mut Option<u32>,
        starts: &[VectorStart],
    ) {
        let index = *declaration.get_or_insert_with(|| {
            let semantic = self.elements[starts[0].element].semantic.clone();
            self.declarations.push(self.describe(leaf, semantic));
            self.declarations.len() as u32 - 1
        });
        for (vector, start) in (0..).zip(starts) {
            let element = &mut self.elements[start.element];
            element.declaration = Some(index);
            element.row = leaf.position * starts.len() as u32 + vector;
        }
    }

    fn describe(&self, leaf: Leaf<'_>, semantic: Name) -> Declaration {
        let mut ty = data_type(self.cx.module, leaf.numeric.id()).unwrap_or_default();
        ty.dimensions = leaf.dimensions.into();
        Declaration {
            semantic,
            ty,
            location: leaf.value.vulkan.location,
            blend_index: leaf.value.vulkan.index,
        }
    }

    fn find_row(&self, declaration: u32, row: u32) -> Option<ElementId> {
        let mut elements = self.elements.iter();
        let found = elements.find(|(_, it)| it.declaration == Some(declaration) && it.row == row);
        found.map(|(id, _)| id)
    }

    fn next_register(&self, new: &Element) -> u32 {
        let is_peer =
            |it: &&Element| it.port == new.port && it.stream == new.stream && it.register.is_some();
        self.elements().filter(is_peer).count() as u32
    }

    /// The semantic without its index. With `-Gec` some of Direct3D 9's stand for system values.
    fn name_of<'n>(&self, leaf: Leaf<'_>, numbering: &Numbering<'n>) -> &'n str {
        let name = numbering.name;
        let point = leaf.site.point(self.cx.rules.stage());
        let may_be_old = self.cx.settings.flags.contains(Flags::BACKWARDS_COMPATIBLE)
            && if point.is_output() {
                point != Points::POINT_OUT
            } else {
                name.eq_ignore_ascii_case("vpos")
            };
        let modern = semantics::modern_name(name, numbering.next_index, point);
        modern.filter(|_| may_be_old).unwrap_or(name)
    }

    fn meaning_of(&self, leaf: Leaf<'_>, name: &str) -> Result<Meaning> {
        let cx = self.cx;
        let point = leaf.site.point(cx.rules.stage());
        let refuse = |name: &str| {
            let message = semantics::misplaced(cx.rules, name, point);
            cx.fail(leaf.value.span, Diag::InvalidSemantic, message)
        };
        if let Some(built_in) = leaf.value.vulkan.built_in {
            let (meaning, points) = built_in_meaning(built_in);
            return if points.contains(point) {
                Ok(meaning)
            } else {
                refuse(built_in.into())
            };
        }
        let Some(system) = SystemSemantic::called_at_model_6(name) else {
            let is_plain = point.takes_plain_values() && !semantics::is_reserved(name);
            return if is_plain {
                Ok(Meaning::PLAIN)
            } else {
                refuse(name)
            };
        };
        // FXC alone lets a hull shader name what a vertex has outside its patch.
        let is_of_vertex = system.role(Points::POINT_IN) == Some(Role::Packed);
        match system
            .role(point)
            .filter(|_| cx.rules.is_at_least(system.since))
        {
            Some(Role::Plain) => Ok(Meaning::PLAIN),
            Some(role) if role == Role::Packed || !is_of_vertex => Ok(Meaning {
                value: system.value,
                role,
                ty: system.ty,
            }),
            _ => refuse(name),
        }
    }

    /// What all elements of a leaf have in common.
    fn model_element(&self, leaf: Leaf<'_>, meaning: Meaning, semantic: &str) -> Result<Element> {
        let Leaf { value, site, .. } = leaf;
        let scalar = leaf.numeric.scalar;
        let mut element = Element {
            port: site.port,
            semantic: semantic.into(),
            system_value: meaning.value,
            component_type: component_type(scalar),
            precision: self.cx.precision_of(scalar),
            lanes: Vectors::of(leaf.numeric).length as u8,
            stream: site.stream,
            name: value.name.clone(),
            span: value.span,
            ..Element::default()
        };
        self.check_type(leaf, meaning, &element)?;
        match meaning.ty {
            ValueType::Any => {}
            ValueType::Floats(_) => element.component_type = ComponentType::Float,
            ValueType::Integers(all) => {
                element.component_type = ComponentType::Uint;
                element.lanes = all;
            }
        }
        if meaning.ty != ValueType::Any {
            element.precision = Precision::Full;
        }
        if meaning.value == SystemValue::DomainLocation {
            element.lanes = 3;
        }
        let point = site.point(self.cx.rules.stage());
        // What a domain shader has besides its patch constants is a plain input.
        if meaning.role == Role::Apart && point == Points::DOMAIN_IN {
            element.port = Port::Input;
        }
        let is_interpolated = (Points::VERTICES | Points::MESH_OUT).contains(point)
            && (meaning.role != Role::Apart || meaning.value == SystemValue::Barycentrics);
        let has_fractions = matches!(
            element.component_type,
            ComponentType::Float | ComponentType::Float16
        );
        // Only the pixel shader has to say that integers are flat. DXC lets some outputs say it too.
        let is_silent = point.is_output()
            && (value.is_parameter || !leaf.dimensions.is_empty() || scalar.is_float())
            && !value.modifiers.contains(Modifiers::NOINTERPOLATION);
        element.interpolation = match self.interpolation(value.modifiers, Scalar::Float) {
            _ if point == Points::PRIMITIVE_OUT => Interpolation::Constant,
            _ if !is_interpolated => Interpolation::None,
            _ if !has_fractions && is_silent => Interpolation::None,
            _ if !has_fractions => Interpolation::Constant,
            stated if meaning.value == SystemValue::Position => stated.without_perspective(),
            stated => stated,
        };
        Ok(element)
    }

    fn check_type(&self, leaf: Leaf<'_>, meaning: Meaning, element: &Element) -> Result {
        use SystemValue::{Barycentrics, Position};
        let scalar = leaf.numeric.scalar;
        let is_packed = meaning.role == Role::Packed;
        let fault = match (meaning.value, meaning.ty) {
            (_, ValueType::Any) => return Ok(()),
            (Position, _) if !scalar.is_float() || element.lanes != 4 => "has to be a float4",
            (Barycentrics, _) if !scalar.is_float() || element.lanes != 3 => "has to be a float3",
            (_, ValueType::Floats(most) | ValueType::Integers(most)) if element.lanes > most => {
                "has too many components"
            }
            (_, ValueType::Floats(_)) if !scalar.is_float() => "has to be of floats",
            (_, ValueType::Integers(_)) if scalar.is_float() && is_packed => {
                "has to be of integers"
            }
            _ => return Ok(()),
        };
        let message = format!("'{}' {fault}", element.semantic);
        self.cx.fail(element.span, Diag::InvalidTypeForUse, message)
    }

    /// Checks the index of a system value, and gives a tessellation factor that of its domain.
    fn settle_system_value(&self, element: &mut Element) -> Result {
        use SystemValue::{ClipDistance, CullDistance};
        let Some(system) = SystemSemantic::called_at_model_6(&element.semantic) else {
            return Ok(());
        };
        // Distances are limited in number, but not in their indices.
        let is_distance = matches!(system.value, ClipDistance | CullDistance);
        // Vulkan has the factors of a quad in every domain.
        let is_of_domain =
            element.index < system.index_count(self.domain) && self.domain != Domain::None;
        let domain = if is_of_domain {
            self.domain
        } else {
            Domain::Quad
        };
        if element.index >= system.index_count(domain) && !is_distance {
            let message = format!("'{}' has no index {}", element.semantic, element.index);
            return self.cx.fail(element.span, Diag::InvalidSemantic, message);
        }
        element.system_value = system.value_at(element.index, domain);
        Ok(())
    }

    /// A pixel has one set of barycentric weights with perspective, and one without.
    fn check_weights(&self, new: &Element) -> Result {
        let kind = |it: &Element| {
            let is_flat = it.interpolation.without_perspective() == it.interpolation;
            (it.system_value == SystemValue::Barycentrics).then_some(is_flat)
        };
        if kind(new).is_none() || self.elements().all(|old| kind(old) != kind(new)) {
            return Ok(());
        }
        let message = "of two inputs with SV_Barycentrics, just one has to be noperspective";
        self.cx.fail(new.span, Diag::ConflictingSemantics, message)
    }

    /// The declaration of a leaf whose elements are like `model`. An input may be one that has been
    /// declared before: a system value, or what both functions of a hull shader take.
    fn declaration_for(
        &mut self,
        leaf: Leaf<'_>,
        model: &Element,
        numbering: &Numbering<'_>,
    ) -> Result<u32> {
        use SystemValue::{Depth, DepthGreaterEqual, DepthLessEqual};
        let new = self.describe(leaf, numbering.spelling());
        let is_depth = |value| matches!(value, Depth | DepthGreaterEqual | DepthLessEqual);
        let is_system = model.system_value != SystemValue::None;
        let is_same = |old: &&Element| {
            let Some(index) = old.declaration.filter(|_| old.row == 0) else {
                return false;
            };
            let has_same_meaning = match leaf.value.vulkan.built_in {
                Some(_) => old.system_value == model.system_value,
                None if is_system => {
                    old.index == numbering.next_index
                        && old.semantic.eq_ignore_ascii_case(&model.semantic)
                }
                None => self.declarations[index as usize].semantic == new.semantic,
            };
            (old.port, old.stream) == (model.port, model.stream)
                && (has_same_meaning
                    || (is_depth(old.system_value) && is_depth(model.system_value)))
        };
        let Some(old) = self.elements().find(is_same) else {
            self.check_weights(model)?;
            self.declarations.push(new);
            return Ok(self.declarations.len() as u32 - 1);
        };
        let index = old.declaration.unwrap_or_default();
        let earlier = &self.declarations[index as usize];
        let is_input = !leaf.site.point(self.cx.rules.stage()).is_output();
        let is_read_again =
            leaf.site.phase == Phase::PatchConstants && model.port != Port::PatchConstant;
        let may_repeat = (is_input && is_system) || is_read_again;
        let agrees = (old.lanes, old.component_type, earlier.rows())
            == (model.lanes, model.component_type, new.rows());
        if may_repeat && agrees {
            return Ok(index);
        }
        let message = format!("the semantic '{}' is used more than once", new.semantic);
        self.cx
            .fail(model.span, Diag::ConflictingSemantics, message)
    }
}
