//! The commands of a `[test]` section.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};

use super::condition::Condition;
use super::resource::BindPoint;
use super::words::Words;

const MAX_VIEWPORTS: usize = 16;
const MAX_CLIP_PLANES: usize = 8;

/// One line of a `[test]` section.
pub struct Command {
    /// It runs only where all of these hold.
    pub guards: Vec<Condition>,
    /// Where one of these holds, the driver is known to get it wrong.
    pub driver_bugs: Vec<Condition>,
    pub action: Action,
}

pub enum Action {
    /// A byte offset, and what to write there.
    Uniform(usize, Vec<u8>),
    Clear(BindPoint, [f32; 4]),
    Copy {
        from: BindPoint,
        to: BindPoint,
    },
    DrawQuad,
    Draw {
        topology: Topology,
        vertices: u32,
        instances: u32,
    },
    Dispatch([u32; 3]),
    Probe(Probe),
    DepthTest(Comparison),
    DepthBounds([f32; 2]),
    SampleMask(u32),
    Viewport(usize, [f32; 4]),
    Fixed(FixedState),
}

/// A change to Direct3D 9's fixed-function state.
#[derive(Clone, Copy)]
pub enum FixedState {
    AlphaTest(Comparison, f32),
    FlatShading(bool),
    ClipPlane(usize, Option<[f32; 4]>),
    /// The default size, and the least and the greatest that are allowed.
    PointSize([f32; 3]),
    PointSprite(bool),
    FogColour([f32; 4]),
    NoFog,
    Fog(Fog, Projection),
}

/// Decides whether fog is computed from a pixel's z or from its w.
#[derive(Clone, Copy)]
pub enum Projection {
    Orthographic,
    Perspective,
}

#[derive(Clone, Copy)]
pub enum Fog {
    Vertex,
    Linear([f32; 2]),
    Exponential(f32),
    SquaredExponential(f32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Topology {
    Points,
    Lines,
    LineStrip,
    Triangles,
    TriangleStrip,
    Patches(u32),
}

/// In the order of `VkCompareOp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Never,
    Less,
    Equal,
    LessEqual,
    Greater,
    NotEqual,
    GreaterEqual,
    Always,
}

impl Comparison {
    pub(super) fn parse(words: &mut Words) -> Result<Self> {
        let found = words.one_of(&[
            ("less equal", Self::LessEqual),
            ("greater equal", Self::GreaterEqual),
            ("not equal", Self::NotEqual),
            ("never", Self::Never),
            ("less", Self::Less),
            ("equal", Self::Equal),
            ("greater", Self::Greater),
            ("always", Self::Always),
        ]);
        found.context("unknown comparison")
    }
}

/// A claim that each element in a rectangle of a resource holds the same values.
pub struct Probe {
    pub bind_point: BindPoint,
    pub columns: Range<u32>,
    pub rows: Range<u32>,
    /// A layer of an array, or a slice of a volume.
    pub layer: u32,
    pub expected: Expected,
    /// In units of the last place.
    pub tolerance: u64,
}

/// The numbers of a probe or of a uniform.
#[derive(Debug, PartialEq)]
pub enum Expected {
    F32(Vec<f32>),
    F64(Vec<f64>),
    Int32(Vec<i32>),
    Int64(Vec<i64>),
}

impl Expected {
    fn parse(ty: &str, values: Words) -> Result<Self> {
        Ok(match ty {
            "f32" | "r" | "rg" | "rgb" | "rgba" | "float" => Self::F32(values.all(Words::float)?),
            "f64" | "rd" | "double" => Self::F64(values.all(Words::double)?),
            "i32" | "u32" | "ri" | "rui" | "rgbai" | "rgbaui" | "int" | "uint" | "bool" => {
                Self::Int32(values.all(|words| Ok(words.integer()? as i32))?)
            }
            "i64" | "u64" | "ri64" | "rui64" | "int64_t" | "uint64_t" => {
                Self::Int64(values.all(|words| Ok(words.integer()? as i64))?)
            }
            _ => bail!("unknown type '{ty}'"),
        })
    }

    pub fn bytes(&self) -> Vec<u8> {
        match self {
            Self::F32(values) => values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect(),
            Self::F64(values) => values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect(),
            Self::Int32(values) => values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect(),
            Self::Int64(values) => values
                .iter()
                .flat_map(|value| value.to_le_bytes())
                .collect(),
        }
    }
}

impl Command {
    pub(super) fn parse(mut words: Words) -> Result<Self> {
        let mut guards = Vec::new();
        let mut driver_bugs = Vec::new();
        loop {
            if words.eat("if") {
                guards.push(Condition::parse_optional(&mut words)?);
            } else if words.eat("bug") {
                driver_bugs.push(Condition::parse_optional(&mut words)?);
            } else if words.eat("todo") {
                // This marks a fault of vkd3d's, which is no excuse for us.
                Condition::parse_optional(&mut words)?;
            } else {
                let action =
                    action(words).with_context(|| format!("cannot read '{}'", words.rest()))?;
                return Ok(Self {
                    guards,
                    driver_bugs,
                    action,
                });
            }
        }
    }
}

fn bind_point(words: &mut Words) -> Result<BindPoint> {
    BindPoint::parse(words).context("expected a resource")
}

fn action(mut words: Words) -> Result<Action> {
    let whole = words;
    Ok(match words.word()? {
        "uniform" => {
            let offset = 4 * usize::from(u16::try_from(words.unsigned()?)?);
            let ty = words.word()?.trim_end_matches(['1', '2', '3', '4']);
            Action::Uniform(offset, Expected::parse(ty, words)?.bytes())
        }
        "clear" => {
            let target = bind_point(&mut words)?;
            let given = words.all(Words::float)?;
            let values = std::array::from_fn(|index| given.get(index).copied().unwrap_or(0.0));
            Action::Clear(target, values)
        }
        "copy" => Action::Copy {
            from: bind_point(&mut words)?,
            to: bind_point(&mut words)?,
        },
        "draw" if words.eat("quad") => Action::DrawQuad,
        "draw" => {
            let topology = topology(&mut words)?;
            Action::Draw {
                topology,
                vertices: words.unsigned()?,
                instances: words.optional_unsigned().unwrap_or(1),
            }
        }
        "dispatch" => Action::Dispatch([words.unsigned()?, words.unsigned()?, words.unsigned()?]),
        "probe" => Action::Probe(probe(words)?),
        "depth" => Action::DepthTest(Comparison::parse(&mut words)?),
        "depth-bounds" => Action::DepthBounds(words.floats()?),
        "sample" if words.eat("mask") => Action::SampleMask(words.unsigned()?),
        "viewport" => Action::Viewport(words.unsigned()? as usize % MAX_VIEWPORTS, words.floats()?),
        _ => Action::Fixed(fixed_state(whole)?),
    })
}

fn topology(words: &mut Words) -> Result<Topology> {
    if let Some(points) = words.optional_unsigned() {
        ensure!(words.eat("control point patch list"), "unknown topology");
        return Ok(Topology::Patches(points));
    }
    let found = words.one_of(&[
        ("point list", Topology::Points),
        ("line list", Topology::Lines),
        ("line strip", Topology::LineStrip),
        ("triangle list", Topology::Triangles),
        ("triangle strip", Topology::TriangleStrip),
    ]);
    found.context("unknown topology")
}

fn fixed_state(mut words: Words) -> Result<FixedState> {
    Ok(match words.word()? {
        "alpha" if words.eat("test") => {
            let comparison = Comparison::parse(&mut words)?;
            let reference = if words.is_empty() {
                0.0
            } else {
                words.float()?
            };
            FixedState::AlphaTest(comparison, reference)
        }
        "shade" if words.eat("mode") => FixedState::FlatShading(words.eat("flat")),
        "clip-plane" => {
            let index = words.unsigned()? as usize % MAX_CLIP_PLANES;
            if words.eat("disable") {
                FixedState::ClipPlane(index, None)
            } else {
                FixedState::ClipPlane(index, Some(words.floats()?))
            }
        }
        "point-size" => FixedState::PointSize(words.floats()?),
        "point-sprite" => FixedState::PointSprite(words.eat("on")),
        "fog-colour" => FixedState::FogColour(words.floats()?),
        "fog" => fog(words)?,
        _ => bail!("unknown command"),
    })
}

fn fog(mut words: Words) -> Result<FixedState> {
    let mode = words.word()?;
    let projection = words
        .one_of(&[
            ("ortho", Projection::Orthographic),
            ("non-ortho", Projection::Perspective),
        ])
        .unwrap_or(Projection::Orthographic);
    let fog = match mode {
        "disable" => return Ok(FixedState::NoFog),
        "none" => Fog::Vertex,
        "linear" => Fog::Linear(words.floats()?),
        "exp" => Fog::Exponential(words.float()?),
        "exp2" => Fog::SquaredExponential(words.float()?),
        _ => bail!("unknown fog mode"),
    };
    Ok(FixedState::Fog(fog, projection))
}

fn probe(mut words: Words) -> Result<Probe> {
    let bind_point = BindPoint::parse(&mut words).unwrap_or(BindPoint::FIRST_TARGET);
    let position = words
        .group()
        .context("expected a position")?
        .all(Words::unsigned)?;
    let one = |start: u32| start..start.saturating_add(1);
    let (columns, rows, layer) = match position[..] {
        [x] => (one(x), 0..1, 0),
        [x, y] => (one(x), one(y), 0),
        [x, y, layer] => (one(x), one(y), layer),
        [left, top, right, bottom] => (left..right, top..bottom, 0),
        _ => bail!("a position has one to four numbers"),
    };
    let ty = words.word()?;
    let expected = Expected::parse(ty, words.group().context("expected values")?)?;
    let tolerance = if words.is_empty() {
        0
    } else {
        words.integer()?
    };
    Ok(Probe {
        bind_point,
        columns,
        rows,
        layer,
        expected,
        tolerance,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conformance::script::Role;

    #[test]
    fn probes_take_any_spacing() {
        let line = "todo(a | b) if(sm<4)  probe uav 2( 3,1 ) i32( -1,0xffffffff) 5; % why";
        let command = Command::parse(Words::new(line)).unwrap();
        let Action::Probe(probe) = command.action else {
            panic!("not a probe")
        };
        assert_eq!(probe.bind_point, BindPoint::new(Role::Unordered, 2));
        assert_eq!(probe.columns, 3..4);
        assert_eq!(probe.rows, 1..2);
        assert_eq!(probe.tolerance, 5);
        assert_eq!(probe.expected, Expected::Int32(vec![-1, -1]));
        assert_eq!(command.guards.len(), 1);
    }

    #[test]
    fn uniform_offsets_count_words() {
        let command = Command::parse(Words::new("uniform 4 float4 1 -0.0")).unwrap();
        let Action::Uniform(offset, bytes) = command.action else {
            panic!("not a uniform")
        };
        assert_eq!(offset, 16);
        assert_eq!(bytes, [1f32.to_le_bytes(), (-0f32).to_le_bytes()].concat());
    }
}
