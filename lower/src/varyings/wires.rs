//! Reads inputs and writes outputs.

use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::{ComponentType, Element, Interpolation, Port, SystemValue};
use hlslc_common::{Diag, ShaderKind};
use hlslc_hir::Scalar;
use hlslc_vsir::{self as vsir, ElementId, Function, InterpolateAt, Op, Value, formula};
use smallvec::SmallVec;

use super::Varyings;
use crate::emit::Emitter;
use crate::place::{Place, Step};
use crate::{Lanes, Result};

/// The lane of an element that carries one component of a varying.
#[derive(Clone, Copy)]
pub(crate) struct Wire {
    pub(super) element: ElementId,
    pub(super) lane: u8,
    /// The component's type in the source.
    pub(super) scalar: Scalar,
    /// The element is `SV_IsFrontFace`, and the source reads it as Direct3D 9's `VFACE`: 1 or -1.
    pub(super) is_signed_face: bool,
}

/// A wire for each lane of a varying. The lane of an object has none.
pub(crate) type Wires = Vec<Option<Wire>>;

type Writes = SmallVec<[(ElementId, [Value; 4]); 8]>;

/// One lane of an input.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct InputLane {
    element: ElementId,
    lane: usize,
}

impl InputLane {
    /// The input that `value` is, if it is one.
    pub fn read_by(function: &Function, value: Value) -> Option<Self> {
        let Op::Input(element) = function.op(value) else {
            return None;
        };
        let lane = value.lane();
        Some(Self { element, lane })
    }
}

/// The type of an element's lanes. A field of another type that shares the element passes its bits.
fn lane_type(element: &Element) -> vsir::Type {
    crate::types::lane_type(scalar_in(element))
}

fn scalar_in(element: &Element) -> Scalar {
    match element.component_type {
        ComponentType::Float => Scalar::Float,
        ComponentType::Float16 => Scalar::Float16,
        ComponentType::Float64 => Scalar::Double,
        ComponentType::Uint16 | ComponentType::Sint16 => Scalar::Uint16,
        ComponentType::Uint64 | ComponentType::Sint64 => Scalar::Uint64,
        _ => Scalar::Uint,
    }
}

/// Whether the source gives a system value another kind or width of number than the pipeline does.
fn needs_conversion(element: &Element, wire: Wire) -> bool {
    element.declaration.is_some()
        && wire.scalar != Scalar::Bool
        && crate::types::lane_type(wire.scalar) != lane_type(element)
}

impl Varyings<'_> {
    /// Reads a component of an input. `vertex` is absent unless the input has one for each.
    pub fn read(&self, code: &mut Emitter<'_>, wire: Wire, vertex: Value) -> Value {
        let element = &self.signature[wire.element];
        let is_float = self.cx.rules.numbers_are_floats();
        let ty = if is_float {
            vsir::Type::Float
        } else {
            lane_type(element)
        };
        // What has no numbered register is the same for all vertices.
        let vertex = match (element.register, element.system_value) {
            (Some(_), _) | (_, SystemValue::PointSize) => vertex,
            // A primitive that is culled has no pixels.
            (_, SystemValue::CullPrimitive) => {
                let never = code.boolean(false);
                return code.convert_scalar(never, Scalar::Bool, wire.scalar);
            }
            (None, _) => Value::NONE,
        };
        let lanes = code.emit(Op::Input(wire.element), ty, element.lanes.into(), &[vertex]);
        let word = lanes[usize::from(wire.lane)];
        if is_float {
            return code.decode_float(word, wire.scalar);
        }
        if wire.is_signed_face {
            let is_front = code.bitcast(word, vsir::Type::Bool);
            let sign = formula!(code, (Select is_front [1.0] [-1.0]));
            return code.decode_float(sign, wire.scalar);
        }
        if needs_conversion(element, wire) {
            return code.convert_scalar(word, scalar_in(element), wire.scalar);
        }
        let value = code.bitcast(word, crate::types::lane_type(wire.scalar));
        if wire.scalar == Scalar::Bool && ty == vsir::Type::Int {
            code.note_boolean_word(value, word);
        }
        value
    }

    /// Appends the lanes of a place in `Root::Vertices(array)`. Only its first index may be
    /// computed.
    pub fn read_vertices(
        &self,
        code: &mut Emitter<'_>,
        array: u32,
        place: &Place,
        out: &mut Lanes,
    ) {
        let wires = &self.vertex_arrays[array as usize];
        for lane in self.cx.types.lanes_of(place) {
            let vertex = match place.path.first() {
                Some(&Step::Computed(vertex)) => vertex,
                _ => code.int((lane / wires.len()) as u32),
            };
            out.push(match wires[lane % wires.len()] {
                Some(wire) => self.read(code, wire, vertex),
                None => code.undef(vsir::Type::Handle),
            });
        }
    }

    /// Reads a lane of a pixel shader's input again, as a value of type `ty`.
    pub fn read_again(&self, code: &mut Emitter<'_>, input: InputLane, ty: vsir::Type) -> Value {
        let lanes = self.signature[input.element].lanes.into();
        code.emit(Op::Input(input.element), ty, lanes, &[Value::NONE])[input.lane]
    }

    /// The same at another point of the pixel, which `at` and `operands` name.
    pub fn interpolate(
        &self,
        code: &mut Emitter<'_>,
        input: InputLane,
        ty: vsir::Type,
        at: InterpolateAt,
        operands: [Value; 2],
    ) -> Result<Value> {
        let element = &self.signature[input.element];
        if element.system_value == SystemValue::Position {
            let message = "the position cannot be evaluated elsewhere";
            return code.fail(Diag::PositionEvaluated, message);
        }
        let is_flat = element.interpolation == Interpolation::Constant;
        if at == InterpolateAt::Vertex && (!is_flat || element.system_value != SystemValue::None) {
            let message = format!(
                "'{}' needs 'nointerpolation' to be read at a vertex",
                element.name
            );
            return code.fail(Diag::EvaluatedNonInput, message);
        }
        if is_flat && at != InterpolateAt::Vertex {
            return Ok(self.read_again(code, input, ty));
        }
        let op = Op::Interpolate(input.element, at);
        Ok(code.emit(op, ty, element.lanes.into(), &operands)[input.lane])
    }

    /// Writes each lane to its output, with one instruction for each element.
    pub(super) fn write(&self, code: &mut Emitter<'_>, wires: &[Option<Wire>], lanes: &[Value]) {
        for (element, words) in self.words_by_element(code, wires, lanes) {
            code.effect(Op::Output(element), &words);
        }
    }

    /// What each element gets of `lanes`.
    pub(super) fn words_by_element(
        &self,
        code: &mut Emitter<'_>,
        wires: &[Option<Wire>],
        lanes: &[Value],
    ) -> Writes {
        let mut writes = Writes::new();
        for (wire, &value) in wires.iter().zip(lanes) {
            let Some(wire) = *wire else { continue };
            let known = writes.iter().rposition(|&(id, _)| id == wire.element);
            let position = known.unwrap_or(writes.len());
            if known.is_none() {
                writes.push((wire.element, [Value::NONE; 4]));
            }
            let (_, words) = &mut writes[position];
            words[usize::from(wire.lane)] = self.output_word(code, wire, value);
        }
        writes
    }

    /// What an output gets for a component of the source.
    fn output_word(&self, code: &mut Emitter<'_>, wire: Wire, value: Value) -> Value {
        if self.cx.rules.numbers_are_floats() {
            return code.convert_scalar(value, wire.scalar, Scalar::Float);
        }
        let element = &self.signature[wire.element];
        // DXC gives 1 for true, and leaves the limit of the factors to the pipeline.
        if self.cx.rules.has_declared_signatures() || needs_conversion(element, wire) {
            return code.convert_scalar(value, wire.scalar, scalar_in(element));
        }
        let value = self.word_from_shader(code, value).unwrap_or(value);
        let word = code.bitcast(value, lane_type(element));
        let is_factor =
            element.port == Port::PatchConstant && element.system_value != SystemValue::None;
        match self.attributes.max_tessellation_factor {
            Some(most) if is_factor => {
                let most = code.float(most);
                code.alu(Alu::FMin, &[word, most])
            }
            _ => word,
        }
    }

    /// The word that a `bool` was read from, if a shader wrote that word. FXC's code in the next
    /// stage relies on true being all ones, so a word from the application is not passed on as it is.
    fn word_from_shader(&self, code: &Emitter<'_>, boolean: Value) -> Option<Value> {
        let word = code.boolean_word(boolean)?;
        match code.function().op(word) {
            Op::Input(_) if self.cx.rules.stage() != ShaderKind::Vertex => Some(word),
            Op::LoadBuffer { writable: true } => Some(word),
            _ => None,
        }
    }
}
