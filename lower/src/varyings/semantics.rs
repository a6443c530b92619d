//! What each semantic means at each point of the pipeline.

use hlslc_common::ShaderKind;
use hlslc_common::signature::{Domain, Element, Port, SystemValue};

use crate::rules::Rules;

bitflags::bitflags! {
    /// A set of *signature points*: the places where values enter and leave the stages.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Points: u32 {
        const VERTEX_IN = 1 << 0;
        const VERTEX_OUT = 1 << 1;
        /// A control point or vertex that a hull, domain or geometry shader reads.
        const POINT_IN = 1 << 2;
        /// A control point that a hull shader writes.
        const POINT_OUT = 1 << 3;
        /// What a hull shader's main function takes besides its patch.
        const HULL_IN = 1 << 4;
        /// What the patch constant function takes besides patches.
        const PATCH_IN = 1 << 5;
        const PATCH_OUT = 1 << 6;
        /// What a domain shader takes besides its patch.
        const DOMAIN_IN = 1 << 7;
        const DOMAIN_OUT = 1 << 8;
        /// What a geometry shader takes besides its primitive.
        const GEOMETRY_IN = 1 << 9;
        const GEOMETRY_OUT = 1 << 10;
        const PIXEL_IN = 1 << 11;
        const PIXEL_OUT = 1 << 12;
        const COMPUTE_IN = 1 << 13;
        const AMPLIFICATION_IN = 1 << 14;
        const MESH_IN = 1 << 15;
        /// A vertex of a mesh.
        const MESH_OUT = 1 << 16;
        const PRIMITIVE_OUT = 1 << 17;
    }
}

/// The union of some points, as a constant.
macro_rules! points {
    ($($name:ident)|+) => { Points::empty()$(.union(Points::$name))+ };
}

impl Points {
    /// All that a vertex passes through on its way from the vertex shader to the pixel shader.
    pub const VERTICES: Self =
        points!(VERTEX_OUT | POINT_IN | POINT_OUT | DOMAIN_OUT | GEOMETRY_OUT | PIXEL_IN);
    pub const PATCH_CONSTANTS: Self = points!(PATCH_OUT | DOMAIN_IN);
    const OF_THREAD: Self = points!(COMPUTE_IN | AMPLIFICATION_IN | MESH_IN);
    /// The inputs of the stages that draw, apart from their vertices.
    const OF_VIEW: Self =
        points!(VERTEX_IN | HULL_IN | PATCH_IN | DOMAIN_IN | GEOMETRY_IN | PIXEL_IN | MESH_IN);
    pub const OF_INVOCATION: Self = points!(OF_THREAD | OF_VIEW);

    pub fn is_output(self) -> bool {
        self.intersects(points!(
            VERTEX_OUT
                | POINT_OUT
                | PATCH_OUT
                | DOMAIN_OUT
                | GEOMETRY_OUT
                | PIXEL_OUT
                | MESH_OUT
                | PRIMITIVE_OUT
        ))
    }

    /// Whether the source's own semantics may stand here.
    pub fn takes_plain_values(self) -> bool {
        self.intersects(points!(
            VERTEX_IN | VERTICES | PATCH_CONSTANTS | MESH_OUT | PRIMITIVE_OUT
        ))
    }
}

/// The types that a system value may have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ValueType {
    /// Up to so many floats.
    Floats(u8),
    /// Up to so many integers.
    Integers(u8),
    Any,
}

/// What a semantic is at one point.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    /// It has its meaning, and a numbered register.
    Packed,
    /// It has its meaning and a register of its own, or it may be declared as long as it is not
    /// read.
    Apart,
    /// It is a value like any of the source's own.
    Plain,
}

/// A semantic that the pipeline knows.
pub(super) struct SystemSemantic {
    name: &'static str,
    pub value: SystemValue,
    pub ty: ValueType,
    /// The first shader model that has it.
    pub since: (u8, u8),
    packed: Points,
    apart: Points,
    plain: Points,
}

impl SystemSemantic {
    const fn new(name: &'static str, value: SystemValue, ty: ValueType) -> Self {
        Self {
            name,
            value,
            ty,
            since: (4, 0),
            packed: Points::empty(),
            apart: Points::empty(),
            plain: Points::empty(),
        }
    }

    const fn since(self, major: u8, minor: u8) -> Self {
        let since = (major, minor);
        Self { since, ..self }
    }

    const fn packed(self, more: Points) -> Self {
        let packed = self.packed.union(more);
        Self { packed, ..self }
    }

    const fn apart(self, apart: Points) -> Self {
        Self { apart, ..self }
    }

    const fn plain(self, plain: Points) -> Self {
        Self { plain, ..self }
    }

    /// Gives the roles of a value that each vertex carries to the rasteriser.
    const fn of_vertices(self) -> Self {
        self.packed(Points::VERTICES)
            .apart(points!(HULL_IN | PATCH_IN))
            .plain(points!(VERTEX_IN | PATCH_CONSTANTS))
    }

    pub fn called(name: &str) -> Option<&'static Self> {
        if !is_reserved(name) {
            return None;
        }
        let mut all = SYSTEM_SEMANTICS.iter();
        all.find(|semantic| semantic.name.eq_ignore_ascii_case(name))
    }

    pub fn called_at_model_6(name: &str) -> Option<&'static Self> {
        let mut later = MODEL_6_SEMANTICS.iter();
        Self::called(name)
            .or_else(|| later.find(|semantic| semantic.name.eq_ignore_ascii_case(name)))
    }

    /// `None` where it may not stand.
    pub fn role(&self, point: Points) -> Option<Role> {
        if self.packed.contains(point) {
            Some(Role::Packed)
        } else if self.apart.contains(point) {
            Some(Role::Apart)
        } else if self.plain.contains(point) {
            Some(Role::Plain)
        } else {
            None
        }
    }

    /// How many indices it has.
    pub fn index_count(&self, domain: Domain) -> u32 {
        use SystemValue::*;
        match (self.value, domain) {
            (QuadEdgeFactor, Domain::Quad) => 4,
            (QuadEdgeFactor, Domain::Triangle) => 3,
            (QuadEdgeFactor, _) | (QuadInsideFactor, Domain::Quad) => 2,
            (QuadInsideFactor, Domain::Triangle) => 1,
            (QuadInsideFactor, _) => 0,
            (Target, _) => 8,
            (ClipDistance | CullDistance | Barycentrics, _) => 2,
            _ => 1,
        }
    }

    /// The system value that it stands for with this index. Only tessellation factors vary.
    pub fn value_at(&self, index: u32, domain: Domain) -> SystemValue {
        use SystemValue::*;
        match (self.value, domain) {
            (value, Domain::Quad) => value,
            (QuadEdgeFactor, Domain::Triangle) => TriangleEdgeFactor,
            (QuadInsideFactor, Domain::Triangle) => TriangleInsideFactor,
            (QuadEdgeFactor, _) if index == 0 => LineDensityFactor,
            (QuadEdgeFactor, _) => LineDetailFactor,
            (value, _) => value,
        }
    }
}

#[rustfmt::skip]
const SYSTEM_SEMANTICS: &[SystemSemantic] = {
    use Points as P;
    use SystemSemantic as S;
    use SystemValue::*;
    use ValueType::*;
    const RASTERISED: P = points!(GEOMETRY_OUT | PIXEL_IN);
    const OF_PRIMITIVE: P = points!(HULL_IN | PATCH_IN | DOMAIN_IN | GEOMETRY_IN);
    &[
        S::new("SV_Position", Position, Floats(4)).of_vertices().packed(P::MESH_OUT),
        S::new("SV_Target", Target, Any).packed(P::PIXEL_OUT),
        S::new("SV_ClipDistance", ClipDistance, Floats(4)).of_vertices().packed(P::MESH_OUT),
        S::new("SV_CullDistance", CullDistance, Floats(4)).of_vertices().packed(P::MESH_OUT),
        S::new("SV_RenderTargetArrayIndex", RenderTargetArrayIndex, Integers(1))
            .of_vertices().packed(P::PRIMITIVE_OUT),
        S::new("SV_ViewportArrayIndex", ViewportArrayIndex, Integers(1))
            .of_vertices().packed(P::PRIMITIVE_OUT),
        S::new("SV_VertexID", VertexId, Integers(1)).packed(P::VERTEX_IN),
        S::new("SV_InstanceID", InstanceId, Integers(1)).packed(P::VERTEX_IN).plain(P::VERTICES),
        S::new("SV_PrimitiveID", PrimitiveId, Integers(1))
            .packed(RASTERISED).packed(P::PRIMITIVE_OUT).apart(OF_PRIMITIVE),
        S::new("SV_IsFrontFace", IsFrontFace, Integers(1)).packed(RASTERISED),
        S::new("SV_SampleIndex", SampleIndex, Integers(1)).packed(P::PIXEL_IN).since(4, 1),
        S::new("SV_Depth", Depth, Floats(1)).apart(P::PIXEL_OUT),
        S::new("SV_DepthGreaterEqual", DepthGreaterEqual, Floats(1))
            .apart(P::PIXEL_OUT).since(5, 0),
        S::new("SV_DepthLessEqual", DepthLessEqual, Floats(1)).apart(P::PIXEL_OUT).since(5, 0),
        S::new("SV_Coverage", Coverage, Integers(1))
            .apart(points!(PIXEL_IN | PIXEL_OUT)).since(4, 1),
        S::new("SV_InnerCoverage", InnerCoverage, Integers(1)).apart(P::PIXEL_IN).since(5, 0),
        S::new("SV_StencilRef", StencilRef, Integers(1)).apart(P::PIXEL_OUT).since(5, 0),
        S::new("SV_DispatchThreadID", DispatchThreadId, Integers(3)).apart(P::OF_THREAD),
        S::new("SV_GroupID", GroupId, Integers(3)).apart(P::OF_THREAD),
        S::new("SV_GroupThreadID", GroupThreadId, Integers(3)).apart(P::OF_THREAD),
        S::new("SV_GroupIndex", GroupIndex, Integers(1)).apart(P::OF_THREAD),
        S::new("SV_DomainLocation", DomainLocation, Floats(3)).apart(P::DOMAIN_IN).since(5, 0),
        S::new("SV_OutputControlPointID", OutputControlPointId, Integers(1))
            .apart(P::HULL_IN).since(5, 0),
        S::new("SV_GSInstanceID", GeometryInstanceId, Integers(1))
            .apart(P::GEOMETRY_IN).since(5, 0),
        // `SystemSemantic::value_at` turns these into the factors of the other domains.
        S::new("SV_TessFactor", QuadEdgeFactor, Floats(1)).packed(P::PATCH_CONSTANTS).since(5, 0),
        S::new("SV_InsideTessFactor", QuadInsideFactor, Floats(1))
            .packed(P::PATCH_CONSTANTS).since(5, 0),
    ]
};

#[rustfmt::skip]
const MODEL_6_SEMANTICS: &[SystemSemantic] = {
    use Points as P;
    use SystemSemantic as S;
    use SystemValue::*;
    use ValueType::*;
    &[
        S::new("SV_ViewID", ViewId, Integers(1)).apart(P::OF_VIEW).since(6, 1),
        S::new("SV_Barycentrics", Barycentrics, Floats(3)).apart(P::PIXEL_IN).since(6, 1),
        S::new("SV_ShadingRate", ShadingRate, Integers(1))
            .packed(points!(VERTICES | PRIMITIVE_OUT)).since(6, 4),
        S::new("SV_CullPrimitive", CullPrimitive, Integers(1)).apart(points!(PIXEL_IN | PRIMITIVE_OUT)),
        S::new("SV_StartVertexLocation", StartVertexLocation, Integers(1))
            .apart(P::VERTEX_IN).since(6, 8),
        S::new("SV_StartInstanceLocation", StartInstanceLocation, Integers(1))
            .apart(P::VERTEX_IN).since(6, 8),
    ]
};

/// The error for the semantic `name` at a point that does not have it.
pub(super) fn misplaced(rules: Rules, name: &str, point: Points) -> String {
    let direction = if point.is_output() { "output" } else { "input" };
    let message = format!("{rules} has no {direction} '{name}' here");
    let known = || {
        SYSTEM_SEMANTICS
            .iter()
            .chain(MODEL_6_SEMANTICS)
            .map(|it| it.name)
    };
    let is_known = known().any(|it| it.eq_ignore_ascii_case(name));
    match hlslc_common::spelling::nearest(name, known()) {
        Some(near) if !is_known => format!("{message}; did you mean '{near}'?"),
        _ => message,
    }
}

/// Whether a name is reserved for the pipeline.
pub(super) fn is_reserved(name: &str) -> bool {
    let prefix = name.as_bytes().get(..3);
    prefix.is_some_and(|prefix| prefix.eq_ignore_ascii_case(b"sv_"))
}

/// The name that `/Gec` gives a semantic of Direct3D 9 in shader model 4.
pub(super) fn modern_name(name: &str, index: u32, point: Points) -> Option<&'static str> {
    const NAMES: [(&str, Points, &str); 5] = [
        ("position", Points::VERTICES, "SV_Position"),
        ("vpos", Points::PIXEL_IN, "SV_Position"),
        ("vface", Points::PIXEL_IN, "SV_IsFrontFace"),
        ("color", Points::PIXEL_OUT, "SV_Target"),
        ("depth", Points::PIXEL_OUT, "SV_Depth"),
    ];
    if index != 0 && point != Points::PIXEL_OUT {
        return None;
    }
    let (_, _, modern) = NAMES
        .into_iter()
        .find(|(old, points, _)| points.contains(point) && old.eq_ignore_ascii_case(name))?;
    Some(modern)
}

/// The meaning of an element's semantic before shader model 4. The pass `bind-legacy-semantics`
/// says which semantics a profile has.
pub(super) fn legacy_value(stage: ShaderKind, element: &Element) -> SystemValue {
    let is = |name: &str| element.semantic.eq_ignore_ascii_case(name);
    match (stage, element.port) {
        (ShaderKind::Vertex, Port::Output) if element.index != 0 => SystemValue::None,
        (ShaderKind::Vertex, Port::Output) if is("position") || is("sv_position") => {
            SystemValue::Position
        }
        (ShaderKind::Vertex, Port::Output) if is("psize") => SystemValue::PointSize,
        (ShaderKind::Pixel, Port::Input) if is("vpos") || is("sv_position") => {
            SystemValue::LegacyPosition
        }
        (ShaderKind::Pixel, Port::Input) if is("vface") => SystemValue::LegacyFace,
        (ShaderKind::Pixel, Port::Output) if is("color") || is("sv_target") => SystemValue::Target,
        (ShaderKind::Pixel, Port::Output) if is("depth") || is("sv_depth") => SystemValue::Depth,
        _ => SystemValue::None,
    }
}
