//! The elements of all of a shader's signatures, to which numeric values are added one by one.
//!
//! Each vector of a value takes the next index of its semantic, and is packed into a register.
//! Vectors that count from one semantic and land side by side are one element, which is listed
//! under the first one's index and type.

use std::ops::Index;

use hlslc_common::id_arena::Arena;
use hlslc_common::signature::{
    ComponentType, Declaration, Domain, Element, Interpolation, Port, Precision, SystemValue,
};
use hlslc_common::{Diag, Name, ShaderKind};
use hlslc_hir::{Form, Modifiers, Numeric, Scalar};
use hlslc_vsir::ElementId;
use smallvec::SmallVec;

use super::declared::Leaf;
use super::packing::{Packer, Position, Request};
use super::semantics::{self, Points, Role};
use super::split::Numbering;
use super::system_values::SemanticChecker;
use super::{Phase, Wire, Wires, streams};
use crate::Result;
use crate::context::Context;
use crate::layout::Vectors;

/// The most elements of all signatures together. Their registers are limited further.
const MOST_ELEMENTS: usize = 1024;

/// Where a value enters or leaves the shader.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub port: Port,
    pub phase: Phase,
    pub stream: u8,
    /// There is one such value for each vertex or control point.
    pub is_per_vertex: bool,
}

impl Site {
    pub fn of(port: Port) -> Self {
        Self {
            port,
            phase: Phase::Main,
            stream: 0,
            is_per_vertex: false,
        }
    }

    /// The signature point that this is, in a shader of `stage`.
    pub fn point(self, stage: ShaderKind) -> Points {
        match (stage, self.port) {
            (_, Port::Input) if self.is_per_vertex => Points::POINT_IN,
            (ShaderKind::Hull, Port::Input) if self.phase == Phase::Main => Points::HULL_IN,
            (ShaderKind::Hull, Port::Input) => Points::PATCH_IN,
            (ShaderKind::Hull, Port::Output) => Points::POINT_OUT,
            (ShaderKind::Hull, Port::PatchConstant) => Points::PATCH_OUT,
            (ShaderKind::Domain, Port::Output) => Points::DOMAIN_OUT,
            (ShaderKind::Domain, _) => Points::DOMAIN_IN,
            (ShaderKind::Geometry, Port::Output) => Points::GEOMETRY_OUT,
            (ShaderKind::Geometry, _) => Points::GEOMETRY_IN,
            (ShaderKind::Pixel, Port::Output) => Points::PIXEL_OUT,
            (ShaderKind::Pixel, _) => Points::PIXEL_IN,
            (ShaderKind::Compute, _) => Points::COMPUTE_IN,
            (ShaderKind::Amplification, _) => Points::AMPLIFICATION_IN,
            (ShaderKind::Mesh, Port::Input) => Points::MESH_IN,
            (ShaderKind::Mesh, Port::Output) => Points::MESH_OUT,
            (ShaderKind::Mesh, Port::PatchConstant) => Points::PRIMITIVE_OUT,
            (_, Port::Output) => Points::VERTEX_OUT,
            _ => Points::VERTEX_IN,
        }
    }
}

/// What two inputs of one semantic have to agree on to be read from one place.
#[derive(Clone, Copy, PartialEq, Eq)]
struct InputType {
    is_float: bool,
    is_matrix_row: bool,
    /// The vectors that its value has from this one on.
    vectors_left: u32,
    lanes: u8,
    precision: Precision,
    interpolation: Interpolation,
}

/// The lane of an element at which a vector starts.
#[derive(Clone, Copy)]
pub(super) struct VectorStart {
    pub element: ElementId,
    pub lane: u8,
}

/// Appends a wire for each component of a value whose vectors have these `starts`.
pub(super) fn push_wires(numeric: Numeric, starts: &[VectorStart], wires: &mut Wires) {
    for row in 0..numeric.rows {
        for column in 0..numeric.columns {
            let (vector, lane) = match numeric.form {
                Form::Matrix => (column, row),
                _ => (row, column),
            };
            let start = starts[usize::from(vector)];
            wires.push(Some(Wire {
                element: start.element,
                lane: start.lane + lane,
                scalar: numeric.scalar,
                is_signed_face: false,
            }));
        }
    }
}

/// A vector that has its place in a signature.
struct PlacedVector {
    /// That of its semantic. Its element may have the index of an earlier vector.
    index: u32,
    /// Its semantic as the source has it, which `/Gec` may have renamed.
    spelling: Name,
    ty: InputType,
    start: VectorStart,
}

/// A numeric value whose vectors are being placed.
struct ValueInProgress {
    numeric: Numeric,
    site: Site,
    /// What its modifiers ask for. FXC packs by this, before it reads the suffix `_centroid`.
    packs_as: Interpolation,
    has_sample_and_centroid: bool,
    vectors_left: u32,
    /// Where the next vector goes, once the first has reserved room for all.
    reserved: Option<Position>,
}

pub(super) struct Signature<'a> {
    pub cx: &'a Context<'a>,
    pub domain: Domain,
    pub elements: Arena<Element, ElementId>,
    pub declarations: Vec<Declaration>,
    vectors: Vec<PlacedVector>,
    packer: Packer,
    /// A vector of minimum precision has joined an element, which may have another precision.
    pub hides_minimum_precision: bool,
}

impl Index<ElementId> for Signature<'_> {
    type Output = Element;

    fn index(&self, id: ElementId) -> &Element {
        &self.elements[id]
    }
}

fn component_type(scalar: Scalar) -> ComponentType {
    match scalar {
        _ if scalar.is_float() => ComponentType::Float,
        _ if scalar.is_unsigned() || scalar == Scalar::Bool => ComponentType::Uint,
        _ => ComponentType::Sint,
    }
}

impl<'a> Signature<'a> {
    pub fn new(cx: &'a Context<'a>, domain: Domain) -> Self {
        Self {
            cx,
            domain,
            elements: Arena::new(),
            declarations: Vec::new(),
            vectors: Vec::new(),
            packer: Packer::default(),
            hides_minimum_precision: false,
        }
    }

    pub fn elements(&self) -> impl Iterator<Item = &Element> {
        self.elements.iter().map(|(_, element)| element)
    }

    /// Makes the next value start a register.
    pub fn start_register(&mut self) {
        self.packer.start_register();
    }

    /// Adds an output that is like each input with a numbered register.
    pub fn copy_inputs_to_outputs(&mut self) {
        for id in (0..self.elements.len()).map(ElementId::new) {
            let input = &self.elements[id];
            if input.port == Port::Input && input.register.is_some() {
                let mut output = input.clone();
                output.port = Port::Output;
                self.elements.alloc(output);
            }
        }
    }

    /// Adds an output with no semantic, which has the register `index` to itself.
    pub fn add_unnamed_output(&mut self, index: u32, scalar: Scalar, lanes: usize) -> ElementId {
        self.elements.alloc(Element {
            port: Port::Output,
            index,
            register: Some(index),
            component_type: component_type(scalar),
            lanes: lanes as u8,
            ..Element::default()
        })
    }

    /// Declares `leaf` as FXC does. The arguments are those of [`Self::declare_leaf`].
    pub fn declare(
        &mut self,
        leaf: Leaf<'_>,
        declaration: &mut Option<u32>,
        numbering: &mut Numbering<'_>,
        wires: &mut Wires,
    ) -> Result {
        let cx = self.cx;
        let Leaf {
            value,
            numeric,
            site,
            ..
        } = leaf;
        let scalar = numeric.scalar;
        if value.vulkan.location.is_some() {
            // It is to have elements of its own.
            numbering.elements.clear();
        }
        if scalar == Scalar::Double {
            let message = format!("'{}' is a double: pass its halves as uints", value.name);
            return cx.fail(value.span, Diag::DoubleInSignature, message);
        }
        let vectors = Vectors::of(numeric);
        let mut modifiers = value.modifiers;
        if numbering.has_centroid_suffix {
            modifiers |= Modifiers::CENTROID;
        }
        let mut progress = ValueInProgress {
            numeric,
            site,
            packs_as: self.interpolation(value.modifiers, scalar),
            has_sample_and_centroid: value
                .modifiers
                .contains(Modifiers::SAMPLE | Modifiers::CENTROID)
                && !value.modifiers.contains(Modifiers::NOINTERPOLATION),
            vectors_left: vectors.count,
            reserved: None,
        };
        let mut starts = SmallVec::<[VectorStart; 4]>::new();
        while progress.vectors_left > 0 {
            let element = Element {
                port: site.port,
                semantic: numbering.name.into(),
                index: numbering.next_index,
                component_type: component_type(scalar),
                precision: cx.precision_of(scalar),
                interpolation: self.interpolation(modifiers, scalar),
                lanes: vectors.length as u8,
                stream: site.stream,
                name: value.name.clone(),
                span: value.span,
                ..Element::default()
            };
            starts.push(if cx.rules.packs_signatures() {
                self.place_vector(element, &mut progress, numbering)?
            } else {
                self.add_unpacked(element)?
            });
            numbering.next_index = numbering.next_index.saturating_add(1);
            progress.vectors_left -= 1;
        }
        let is_signed_face = numbering.name.eq_ignore_ascii_case("vface")
            && self[starts[0].element].system_value == SystemValue::IsFrontFace;
        let first_wire = wires.len();
        push_wires(numeric, &starts, wires);
        for wire in wires[first_wire..].iter_mut().flatten() {
            wire.is_signed_face = is_signed_face;
        }
        if value.vulkan.location.is_some() {
            self.place_for_vulkan(leaf, declaration, &starts);
        }
        Ok(())
    }

    /// How a value of type `scalar` with these modifiers is interpolated.
    pub fn interpolation(&self, modifiers: Modifiers, scalar: Scalar) -> Interpolation {
        let has = |modifier| modifiers.contains(modifier);
        let is_float = scalar.is_float() || self.cx.rules.numbers_are_floats();
        if has(Modifiers::NOINTERPOLATION) {
            Interpolation::Constant
        } else if has(Modifiers::NOPERSPECTIVE | Modifiers::SAMPLE) {
            Interpolation::NoPerspectiveSample
        } else if has(Modifiers::NOPERSPECTIVE | Modifiers::CENTROID) {
            Interpolation::NoPerspectiveCentroid
        } else if has(Modifiers::NOPERSPECTIVE) {
            Interpolation::NoPerspective
        } else if has(Modifiers::SAMPLE) {
            Interpolation::LinearSample
        } else if has(Modifiers::CENTROID) {
            Interpolation::LinearCentroid
        } else if is_float {
            Interpolation::Linear
        } else {
            Interpolation::Constant
        }
    }

    pub fn add_element(&mut self, element: Element) -> Result<VectorStart> {
        if self.elements.len() == MOST_ELEMENTS {
            let message = format!("the shader has more than {MOST_ELEMENTS} inputs and outputs");
            return self.cx.fail(element.span, Diag::TooManyInputs, message);
        }
        let element = self.elements.alloc(element);
        Ok(VectorStart { element, lane: 0 })
    }

    /// Adds an element of Direct3D 9, which a pass checks and gives a register.
    fn add_unpacked(&mut self, mut element: Element) -> Result<VectorStart> {
        element.system_value = semantics::legacy_value(self.cx.rules.stage(), &element);
        if element.system_value == SystemValue::LegacyFace && element.lanes > 1 {
            let message = format!("'{}' has too many components", element.semantic);
            return self.cx.fail(element.span, Diag::InvalidTypeForUse, message);
        }
        self.add_element(element)
    }

    /// Gives a vector its meaning and its place. `element` is what it would be on its own.
    fn place_vector(
        &mut self,
        mut element: Element,
        value: &mut ValueInProgress,
        numbering: &mut Numbering<'_>,
    ) -> Result<VectorStart> {
        let cx = self.cx;
        let point = value.site.point(cx.rules.stage());
        let stated = element.interpolation;
        let spelling = element.semantic.clone();
        let checker = SemanticChecker::new(cx, value.site, self.domain, value.numeric.scalar);
        let role = checker.interpret(&mut element)?;
        // An interpolation that the semantic dictates holds for packing too.
        let packs_as = if element.interpolation == stated {
            value.packs_as
        } else {
            element.interpolation
        };
        if point != Points::PIXEL_IN || role == Role::Apart {
            element.interpolation = Interpolation::None;
        }
        let ty = InputType {
            is_float: element.component_type == ComponentType::Float,
            is_matrix_row: value.numeric.form == Form::RowMajorMatrix,
            vectors_left: value.vectors_left,
            lanes: element.lanes,
            precision: element.precision,
            interpolation: element.interpolation,
        };
        // FXC looks only for the first vector of an input matrix. If that is new, so are the rest.
        let is_new = value.reserved.is_some() && !point.is_output();
        if !is_new && let Some(earlier) = self.find_repeated(&element, role) {
            if !point.is_output() && !earlier.spelling.eq_ignore_ascii_case(&spelling) {
                let message = format!(
                    "'{spelling}' and '{}' are one system value",
                    earlier.spelling
                );
                return cx.fail(element.span, Diag::ConflictingOutputs, message);
            }
            if point.is_output() || earlier.ty != ty {
                return self.refuse_repeated(&element, earlier, point);
            }
            return Ok(earlier.start);
        }
        if element.system_value == SystemValue::Target {
            element.register = Some(element.index);
        } else if role != Role::Apart {
            let request = Request {
                element: &element,
                point,
                interpolation: packs_as,
                has_sample_and_centroid: value.has_sample_and_centroid,
                registers: value.vectors_left,
            };
            let position = match value.reserved {
                Some(position) => position,
                None => self.packer.pack(cx, request)?,
            };
            element.register = Some(position.register);
            element.first_component = position.component;
            value.reserved = Some(position.in_next_register());
        }
        streams::check_output(cx, &element, self.elements())?;
        let index = element.index;
        let start = self.join_or_add(element, numbering)?;
        self.vectors.push(PlacedVector {
            index,
            spelling,
            ty,
            start,
        });
        Ok(start)
    }

    /// The earlier vector of the same signature that has the meaning of `new`.
    fn find_repeated(&self, new: &Element, role: Role) -> Option<&PlacedVector> {
        use SystemValue::{Depth, DepthGreaterEqual, DepthLessEqual};
        let is_depth =
            |it: &Element| matches!(it.system_value, Depth | DepthGreaterEqual | DepthLessEqual);
        self.vectors.iter().find(|vector| {
            let old = &self[vector.start.element];
            let is_in_same_signature = old.port == new.port
                && old.stream == new.stream
                && old.register.is_none() == (role == Role::Apart);
            let has_same_semantic =
                vector.index == new.index && old.semantic.eq_ignore_ascii_case(&new.semantic);
            is_in_same_signature && (has_same_semantic || (is_depth(old) && is_depth(new)))
        })
    }

    /// Inputs may repeat a semantic if their types agree, and outputs never.
    fn refuse_repeated<T>(
        &self,
        new: &Element,
        earlier: &PlacedVector,
        point: Points,
    ) -> Result<T> {
        let (kind, fault) = if !point.is_output() {
            (Diag::ConflictingSemantics, "is an input of two types")
        } else if new.system_value != self[earlier.start.element].system_value {
            (Diag::SeveralDepthOutputs, "is a second depth output")
        } else if new.system_value == SystemValue::None {
            (Diag::RepeatedPixelOutput, "is written by two outputs")
        } else {
            (Diag::ConflictingOutputs, "is written by two outputs")
        };
        let message = format!("'{}{}' {fault}", new.semantic, new.index);
        self.cx.fail(new.span, kind, message)
    }

    /// Makes `new` the last lanes of the element before it in its register, if both count from one
    /// semantic, and else an element of its own.
    fn join_or_add(&mut self, new: Element, numbering: &mut Numbering<'_>) -> Result<VectorStart> {
        for &element in &numbering.elements {
            let old = &mut self.elements[element];
            if new.register.is_some()
                && old.register == new.register
                && old.first_component + old.lanes == new.first_component
            {
                let lane = old.lanes;
                old.lanes += new.lanes;
                self.hides_minimum_precision |= new.precision != Precision::Full;
                return Ok(VectorStart { element, lane });
            }
        }
        let start = self.add_element(new)?;
        numbering.elements.push(start.element);
        Ok(start)
    }
}
