//! What each semantic means at each place in the pipeline.

use hlslc_common::signature::{Domain, Port, SystemValue};
use hlslc_common::{Profile, ShaderKind};

use super::Phase;
use super::signature::Site;

bitflags::bitflags! {
    /// Places in the pipeline.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Points: u16 {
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
    }
}

impl Points {
    pub(super) fn of(kind: ShaderKind, site: Site) -> Self {
        match (kind, site.port) {
            (_, Port::Input) if site.per_vertex => Self::POINT_IN,
            (ShaderKind::Hull, Port::Input) if site.phase == Phase::Main => Self::HULL_IN,
            (ShaderKind::Hull, Port::Input) => Self::PATCH_IN,
            (ShaderKind::Hull, Port::Output) => Self::POINT_OUT,
            (ShaderKind::Hull, Port::PatchConstant) => Self::PATCH_OUT,
            (ShaderKind::Domain, Port::Output) => Self::DOMAIN_OUT,
            (ShaderKind::Domain, _) => Self::DOMAIN_IN,
            (ShaderKind::Geometry, Port::Output) => Self::GEOMETRY_OUT,
            (ShaderKind::Geometry, _) => Self::GEOMETRY_IN,
            (ShaderKind::Pixel, Port::Output) => Self::PIXEL_OUT,
            (ShaderKind::Pixel, _) => Self::PIXEL_IN,
            (ShaderKind::Compute, _) => Self::COMPUTE_IN,
            (_, Port::Output) => Self::VERTEX_OUT,
            _ => Self::VERTEX_IN,
        }
    }

    /// Whether the source's own semantics may stand here.
    pub(super) fn takes_any(self) -> bool {
        !self.intersects(
            Self::HULL_IN | Self::PATCH_IN | Self::GEOMETRY_IN | Self::PIXEL_OUT | Self::COMPUTE_IN,
        )
    }
}

/// What a system value is made of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// Up to so many floats.
    Floats(u8),
    /// Up to so many integers.
    Integers(u8),
    Any,
}

/// A semantic that the pipeline knows.
pub(super) struct System {
    name: &'static str,
    pub value: SystemValue,
    pub form: Form,
    /// Where it has its meaning and a numbered register.
    packed: Points,
    /// Where it has its meaning and a register of its own, or where it may be declared as long as it is not read.
    apart: Points,
    /// Where it is a value like any other.
    plain: Points,
    /// The first version that has it.
    pub since: (u8, u8),
}

/// What a system semantic is at one place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Packed,
    Apart,
    Plain,
}

impl System {
    /// `None` where it may not stand.
    pub(super) fn role(&self, point: Points) -> Option<Role> {
        let roles = [
            (self.packed, Role::Packed),
            (self.apart, Role::Apart),
            (self.plain, Role::Plain),
        ];
        roles
            .into_iter()
            .find(|(points, _)| points.contains(point))
            .map(|(_, role)| role)
    }
}

const fn join(points: &[Points]) -> Points {
    match points {
        [] => Points::empty(),
        [first, rest @ ..] => first.union(join(rest)),
    }
}

const fn system(
    name: &'static str,
    value: SystemValue,
    form: Form,
    [packed, apart, plain]: [&[Points]; 3],
    since: (u8, u8),
) -> System {
    System {
        name,
        value,
        form,
        packed: join(packed),
        apart: join(apart),
        plain: join(plain),
        since,
    }
}

#[rustfmt::skip]
const SYSTEMS: &[System] = {
    use Form::*;
    use Points as P;
    use SystemValue as V;
    const VERTICES: &[P] = &[P::VERTEX_OUT, P::POINT_IN, P::POINT_OUT, P::DOMAIN_OUT, P::GEOMETRY_OUT, P::PIXEL_IN];
    const ELSEWHERE: &[P] = &[P::VERTEX_IN, P::PATCH_OUT, P::DOMAIN_IN];
    const PATCH: &[P] = &[P::PATCH_OUT, P::DOMAIN_IN];
    const PRIMITIVE: &[P] = &[P::HULL_IN, P::PATCH_IN, P::DOMAIN_IN, P::GEOMETRY_IN];
    const UNREAD: &[P] = &[P::HULL_IN, P::PATCH_IN];
    const RASTERISED: &[P] = &[P::GEOMETRY_OUT, P::PIXEL_IN];
    &[
        system("SV_Position", V::Position, Floats(4), [VERTICES, UNREAD, ELSEWHERE], (4, 0)),
        system("SV_Target", V::Target, Any, [&[P::PIXEL_OUT], &[], &[]], (4, 0)),
        system("SV_ClipDistance", V::ClipDistance, Floats(4), [VERTICES, UNREAD, ELSEWHERE], (4, 0)),
        system("SV_CullDistance", V::CullDistance, Floats(4), [VERTICES, UNREAD, ELSEWHERE], (4, 0)),
        system("SV_RenderTargetArrayIndex", V::RenderTargetArrayIndex, Integers(1), [VERTICES, UNREAD, ELSEWHERE], (4, 0)),
        system("SV_ViewportArrayIndex", V::ViewportArrayIndex, Integers(1), [VERTICES, UNREAD, ELSEWHERE], (4, 0)),
        system("SV_VertexID", V::VertexId, Integers(1), [&[P::VERTEX_IN], &[], &[]], (4, 0)),
        system("SV_InstanceID", V::InstanceId, Integers(1), [&[P::VERTEX_IN], &[], VERTICES], (4, 0)),
        system("SV_PrimitiveID", V::PrimitiveId, Integers(1), [RASTERISED, PRIMITIVE, &[]], (4, 0)),
        system("SV_IsFrontFace", V::IsFrontFace, Integers(1), [RASTERISED, &[], &[]], (4, 0)),
        system("SV_SampleIndex", V::SampleIndex, Integers(1), [&[P::PIXEL_IN], &[], &[]], (4, 1)),
        system("SV_Depth", V::Depth, Floats(1), [&[], &[P::PIXEL_OUT], &[]], (4, 0)),
        system("SV_DepthGreaterEqual", V::DepthGreaterEqual, Floats(1), [&[], &[P::PIXEL_OUT], &[]], (5, 0)),
        system("SV_DepthLessEqual", V::DepthLessEqual, Floats(1), [&[], &[P::PIXEL_OUT], &[]], (5, 0)),
        system("SV_Coverage", V::Coverage, Integers(1), [&[], &[P::PIXEL_IN, P::PIXEL_OUT], &[]], (4, 1)),
        system("SV_InnerCoverage", V::InnerCoverage, Integers(1), [&[], &[P::PIXEL_IN], &[]], (5, 0)),
        system("SV_StencilRef", V::StencilRef, Integers(1), [&[], &[P::PIXEL_OUT], &[]], (5, 0)),
        system("SV_DispatchThreadID", V::DispatchThreadId, Integers(3), [&[], &[P::COMPUTE_IN], &[]], (4, 0)),
        system("SV_GroupID", V::GroupId, Integers(3), [&[], &[P::COMPUTE_IN], &[]], (4, 0)),
        system("SV_GroupThreadID", V::GroupThreadId, Integers(3), [&[], &[P::COMPUTE_IN], &[]], (4, 0)),
        system("SV_GroupIndex", V::GroupIndex, Integers(1), [&[], &[P::COMPUTE_IN], &[]], (4, 0)),
        system("SV_DomainLocation", V::DomainLocation, Floats(3), [&[], &[P::DOMAIN_IN], &[]], (5, 0)),
        system("SV_OutputControlPointID", V::OutputControlPointId, Integers(1), [&[], &[P::HULL_IN], &[]], (5, 0)),
        system("SV_GSInstanceID", V::GeometryInstanceId, Integers(1), [&[], &[P::GEOMETRY_IN], &[]], (5, 0)),
        // The domain decides which factors these are.
        system("SV_TessFactor", V::QuadEdgeFactor, Floats(1), [PATCH, &[], &[]], (5, 0)),
        system("SV_InsideTessFactor", V::QuadInsideFactor, Floats(1), [PATCH, &[], &[]], (5, 0)),
    ]
};

/// Whether a name is reserved for the pipeline.
pub(super) fn is_reserved(name: &str) -> bool {
    name.as_bytes()
        .get(..3)
        .is_some_and(|prefix| prefix.eq_ignore_ascii_case(b"sv_"))
}

pub(super) fn find(name: &str) -> Option<&'static System> {
    is_reserved(name)
        .then(|| {
            SYSTEMS
                .iter()
                .find(|system| system.name.eq_ignore_ascii_case(name))
        })
        .flatten()
}

/// The value that `value` stands for with this index and domain, and how many indices it has.
pub(super) fn indexed(value: SystemValue, index: u32, domain: Domain) -> (SystemValue, u32) {
    use SystemValue::*;
    match (value, domain) {
        (QuadEdgeFactor, Domain::Quad) => (value, 4),
        (QuadEdgeFactor, Domain::Triangle) => (TriangleEdgeFactor, 3),
        (QuadEdgeFactor, _) => (
            if index == 0 {
                LineDensityFactor
            } else {
                LineDetailFactor
            },
            2,
        ),
        (QuadInsideFactor, Domain::Quad) => (value, 2),
        (QuadInsideFactor, Domain::Triangle) => (TriangleInsideFactor, 1),
        (QuadInsideFactor, _) => (value, 0),
        (Target, _) => (value, 8),
        (ClipDistance | CullDistance, _) => (value, 2),
        _ => (value, 1),
    }
}

/// The name that `/Gec` gives a Direct3D 9 semantic in shader model 4.
pub(super) fn modernised(name: &str, index: u32, point: Points) -> Option<&'static str> {
    const NAMES: [(&str, Points, &str); 5] = [
        (
            "position",
            join(&[
                Points::VERTEX_OUT,
                Points::PIXEL_IN,
                Points::POINT_IN,
                Points::POINT_OUT,
                Points::DOMAIN_OUT,
                Points::GEOMETRY_OUT,
            ]),
            "SV_Position",
        ),
        ("vpos", Points::PIXEL_IN, "SV_Position"),
        ("vface", Points::PIXEL_IN, "SV_IsFrontFace"),
        ("color", Points::PIXEL_OUT, "SV_Target"),
        ("depth", Points::PIXEL_OUT, "SV_Depth"),
    ];
    let row = NAMES
        .iter()
        .find(|row| row.1.contains(point) && row.0.eq_ignore_ascii_case(name))?;
    (index == 0 || point == Points::PIXEL_OUT).then_some(row.2)
}

/// The meaning of a semantic before shader model 4. The target's own pass says which ones a profile has.
pub(super) fn legacy_value(profile: Profile, port: Port, name: &str, index: u32) -> SystemValue {
    let is = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    match (profile.kind, port) {
        (ShaderKind::Vertex, Port::Output) if index == 0 && is(&["position", "sv_position"]) => {
            SystemValue::Position
        }
        (ShaderKind::Vertex, Port::Output) if index == 0 && is(&["psize"]) => {
            SystemValue::PointSize
        }
        (ShaderKind::Pixel, Port::Input) if is(&["vpos", "sv_position"]) => {
            SystemValue::LegacyPosition
        }
        (ShaderKind::Pixel, Port::Input) if is(&["vface"]) => SystemValue::LegacyFace,
        (ShaderKind::Pixel, Port::Output) if is(&["color", "sv_target"]) => SystemValue::Target,
        (ShaderKind::Pixel, Port::Output) if is(&["depth", "sv_depth"]) => SystemValue::Depth,
        _ => SystemValue::None,
    }
}
