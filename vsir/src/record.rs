//! Records: values that pass between shaders with their structure.
//!
//! A payload, the attributes of a hit and the parameters of an exported function are not in any
//! signature, and the other side knows them by their type. So they stay in memory of that type,
//! which code reads and writes one component at a time.

use hlslc_common::data_type::{DataScalar, DataType};
use hlslc_common::{Name, Span, arena_id};
use strum::{EnumString, IntoStaticStr};

use crate::{Kind, Type};

arena_id! {
    /// A record of a program.
    pub struct RecordId;
}

/// What a record is for. Those that are *incoming* hold the other side's value when the shader
/// starts. The others start undefined, and [`Op::Invoke`](crate::Op::Invoke) hands them over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum RecordRole {
    #[default]
    RayPayload,
    IncomingRayPayload,
    CallableData,
    IncomingCallableData,
    HitAttributes,
    IncomingHitAttributes,
    /// What an amplification shader gives its mesh shaders, where each thread has a copy.
    MeshPayload,
    /// The same in `groupshared` memory.
    SharedMeshPayload,
    IncomingMeshPayload,
    /// A field for each parameter of a function that another library defines, and one for its
    /// result. The record has the function's name.
    Arguments,
    /// The same for the function that this program is.
    Parameters,
    /// A static variable that keeps its value between calls of exported functions. It starts as
    /// zero, and the units of a library share those that have one name.
    Static,
}

impl RecordRole {
    pub fn is_incoming(self) -> bool {
        use RecordRole::*;
        matches!(
            self,
            IncomingRayPayload | IncomingCallableData | Parameters | Static
        ) || !self.is_writable()
    }

    pub fn is_writable(self) -> bool {
        !matches!(
            self,
            Self::IncomingHitAttributes | Self::IncomingMeshPayload
        )
    }
}

/// Memory of a struct type that another shader sees too.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub name: Name,
    pub role: RecordRole,
    pub ty: DataType,
    pub span: Span,
}

impl Record {
    /// How many of the arrays around a component, from the outermost on, may have a computed index.
    pub const MOST_INDICES: usize = 4;
}

impl From<DataScalar> for Type {
    fn from(scalar: DataScalar) -> Self {
        match scalar {
            DataScalar::Bool => Self::Bool,
            _ if scalar.is_float() => Self::new(Kind::Float, scalar.width()),
            _ => Self::new(Kind::Int, scalar.width()),
        }
    }
}
