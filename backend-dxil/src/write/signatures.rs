//! The signatures of an entry point. VSIR has an element for each vector, and DXIL one for all the
//! vectors of a declaration, which `pack-signatures` has put in consecutive registers.

use hlslc_common::ShaderKind;
use hlslc_common::signature::{ComponentType, Element, Port, Precision, SystemValue};
use hlslc_vsir::{ElementId, Program};

use super::builder::{Sign, Types};
use crate::interface::{Component, EntryPoint, INPUTS, OUTPUTS, PATCH, Semantic, SignatureElement};
use crate::llvm::{Body, Module, TypeId};
use crate::operations::Opcode;

/// Where an element of VSIR is in its signature.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub element: u32,
    pub row: u32,
    pub columns: u8,
    component: Component,
}

impl Place {
    /// The type that it is moved as.
    pub fn scalar(self, types: &Types) -> TypeId {
        match self.component {
            Component::F32 => types.f32,
            Component::F16 => types.f16,
            Component::I16 | Component::U16 => types.i16,
            _ => types.i32,
        }
    }

    pub fn sign(self) -> Sign {
        if self.component == Component::I16 {
            Sign::Signed
        } else {
            Sign::Unsigned
        }
    }
}

pub(super) struct Ports {
    pub signatures: [Vec<SignatureElement>; 3],
    /// By element of VSIR.
    places: Vec<Option<Place>>,
}

/// The operation that reads an input, if it has one of its own.
pub(super) fn operation_of(element: &Element, kind: ShaderKind) -> Option<Opcode> {
    Some(match element.system_value {
        _ if element.port == Port::Output => return None,
        SystemValue::DispatchThreadId => Opcode::ThreadId,
        SystemValue::GroupId => Opcode::GroupId,
        SystemValue::GroupThreadId => Opcode::ThreadIdInGroup,
        SystemValue::GroupIndex => Opcode::FlattenedThreadIdInGroup,
        SystemValue::DomainLocation => Opcode::DomainLocation,
        SystemValue::OutputControlPointId => Opcode::OutputControlPointID,
        SystemValue::GeometryInstanceId => Opcode::GSInstanceID,
        SystemValue::PrimitiveId if !matches!(kind, ShaderKind::Pixel | ShaderKind::Mesh) => {
            Opcode::PrimitiveID
        }
        SystemValue::SampleIndex => Opcode::SampleIndex,
        SystemValue::Coverage => Opcode::Coverage,
        SystemValue::InnerCoverage => Opcode::InnerCoverage,
        SystemValue::ViewId => Opcode::ViewID,
        SystemValue::StartVertexLocation => Opcode::StartVertexLocation,
        SystemValue::StartInstanceLocation => Opcode::StartInstanceLocation,
        _ => return None,
    })
}

/// What the signature calls an element; `None` if it does not list it.
fn semantic_of(element: &Element, kind: ShaderKind) -> Option<Semantic> {
    use SystemValue as V;
    Some(match element.system_value {
        // These two are listed, though operations of their own read them.
        V::SampleIndex => Semantic::SampleIndex,
        V::PrimitiveId if kind == ShaderKind::Geometry => Semantic::PrimitiveID,
        _ if operation_of(element, kind).is_some() => return None,
        V::None => Semantic::Arbitrary,
        V::Position => Semantic::Position,
        V::ClipDistance => Semantic::ClipDistance,
        V::CullDistance => Semantic::CullDistance,
        V::RenderTargetArrayIndex => Semantic::RenderTargetArrayIndex,
        V::ViewportArrayIndex => Semantic::ViewportArrayIndex,
        V::VertexId => Semantic::VertexID,
        V::PrimitiveId => Semantic::PrimitiveID,
        V::InstanceId => Semantic::InstanceID,
        V::IsFrontFace => Semantic::IsFrontFace,
        V::QuadEdgeFactor | V::TriangleEdgeFactor | V::LineDetailFactor | V::LineDensityFactor => {
            Semantic::TessFactor
        }
        V::QuadInsideFactor | V::TriangleInsideFactor => Semantic::InsideTessFactor,
        V::Target => Semantic::Target,
        V::Depth => Semantic::Depth,
        V::Coverage => Semantic::Coverage,
        V::DepthGreaterEqual => Semantic::DepthGreaterEqual,
        V::DepthLessEqual => Semantic::DepthLessEqual,
        V::StencilRef => Semantic::StencilRef,
        V::Barycentrics => Semantic::Barycentrics,
        V::ShadingRate => Semantic::ShadingRate,
        V::CullPrimitive if kind == ShaderKind::Mesh => Semantic::CullPrimitive,
        _ => return None,
    })
}

fn component_of(element: &Element) -> Component {
    match (element.component_type, element.precision) {
        _ if element.system_value == SystemValue::CullPrimitive => Component::I1,
        (ComponentType::Float16, _) | (_, Precision::Min16Float | Precision::Min10Float) => {
            Component::F16
        }
        (ComponentType::Sint16, _) | (_, Precision::Min16Int) => Component::I16,
        (ComponentType::Uint16, _) | (_, Precision::Min16Uint) => Component::U16,
        (ComponentType::Float, _) => Component::F32,
        (ComponentType::Sint, _) => Component::I32,
        _ => Component::U32,
    }
}

impl Ports {
    pub fn new(program: &Program) -> Self {
        let mut ports = Self {
            signatures: Default::default(),
            places: vec![None; program.elements.len()],
        };
        // By declaration, once it has an element: its signature and its position there.
        let mut declared: Vec<Option<(usize, usize)>> = vec![None; program.declarations.len()];
        // Render targets cannot be indexed, so each is an element. DXC lists an array's last first.
        let is_target = |it: &Element| it.system_value == SystemValue::Target;
        let mut elements: Vec<_> = program.elements.iter().collect();
        elements
            .chunk_by_mut(|(_, a), (_, b)| is_target(a) && a.declaration == b.declaration)
            .for_each(<[_]>::reverse);
        for (id, element) in elements {
            let Some(semantic) = semantic_of(element, program.profile.kind) else {
                continue;
            };
            let which = match element.port {
                Port::Input => INPUTS,
                Port::Output => OUTPUTS,
                Port::PatchConstant => PATCH,
            };
            let signature = &mut ports.signatures[which];
            let slot = element
                .declaration
                .filter(|_| !is_target(element))
                .and_then(|it| declared.get_mut(it as usize));
            let position = match slot {
                Some(&mut Some((known, position))) if known == which => position,
                slot => {
                    slot.into_iter()
                        .for_each(|slot| *slot = Some((which, signature.len())));
                    signature.push(SignatureElement {
                        name: match semantic {
                            Semantic::Arbitrary => element.semantic.clone(),
                            _ => format!("SV_{}", <&str>::from(semantic)).into(),
                        },
                        semantic,
                        columns: element.lanes,
                        component: component_of(element),
                        interpolation: element.interpolation,
                        start: element.register.map(|row| (row, element.first_component)),
                        stream: element.stream,
                        ..SignatureElement::default()
                    });
                    signature.len() - 1
                }
            };
            let listed = &mut signature[position];
            let row = listed.indices.len() as u32;
            ports.places[id.index()] = Some(Place {
                element: position as u32,
                row,
                columns: listed.columns,
                component: listed.component,
            });
            listed.indices.push(element.index);
        }
        ports
    }

    pub fn place(&self, id: ElementId) -> Option<Place> {
        self.places[id.index()]
    }
}

/// A read or write of one component of an element.
pub(super) struct Access {
    pub signature: usize,
    pub element: usize,
    /// `None` if it is computed.
    pub row: Option<u32>,
    pub column: u32,
    pub is_write: bool,
}

impl Access {
    pub fn of(module: &Module, opcode: Opcode, args: &[crate::llvm::Value]) -> Option<Self> {
        use Opcode::*;
        let (signature, is_write) = match opcode {
            LoadInput | EvalCentroid | EvalSampleIndex | EvalSnapped | AttributeAtVertex => {
                (INPUTS, false)
            }
            LoadOutputControlPoint => (OUTPUTS, false),
            LoadPatchConstant => (PATCH, false),
            StoreOutput | StoreVertexOutput => (OUTPUTS, true),
            StorePatchConstant | StorePrimitiveOutput => (PATCH, true),
            _ => return None,
        };
        Some(Self {
            signature,
            element: module.number(args[0])? as usize,
            row: module.number(args[1]).map(|row| row as u32),
            column: module.number(args[2])? as u32,
            is_write,
        })
    }
}

/// Notes in the signatures of `entry` the columns that `body` reads or writes.
pub(super) fn mark_used(module: &Module, body: &Body, entry: &mut EntryPoint) {
    let calls = body
        .placed()
        .filter_map(|(_, inst)| Opcode::of(module, inst));
    for access in calls.filter_map(|(opcode, args)| Access::of(module, opcode, args)) {
        let element = &mut entry.signatures[access.signature][access.element];
        if access.is_write || access.signature != OUTPUTS {
            element.used |= 1 << access.column;
        }
        if access.row.is_none() {
            element.indexed |= 1 << access.column;
        }
    }
}
