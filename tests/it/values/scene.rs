//! The uniforms, inputs and resources of every value test.

use hlslc_common::reflection::{BaseType, RegisterClass, TexelType};
use hlslc_common::signature::{ComponentType, Element};
use hlslc_interpreter::{Environment, Extent, InputSite, TexelAddress, View, scalar_at};
use hlslc_vsir::Type;

pub const A: [f64; 4] = [0.5, -1.25, 2.0, 3.75];
pub const B: [f64; 4] = [2.0, 0.25, -3.0, 1.5];

/// Each with the length of its rows, if it has several.
const UNIFORMS: [(&str, &str, usize, &[f64]); 10] = [
    ("float4", "a", 0, &A),
    ("float4", "b", 0, &B),
    ("int4", "i", 0, &[7.0, -3.0, 0.0, 12.0]),
    ("int4", "j", 0, &[2.0, 5.0, -4.0, -5.0]),
    (
        "uint4",
        "u",
        0,
        &[1.0, 240.0, 0x8000_0000u32 as f64, 0x1234_5678 as f64],
    ),
    ("bool2", "yes_no", 0, &[1.0, 0.0]),
    ("int", "three", 0, &[3.0]),
    (
        "float3x3",
        "m",
        3,
        &[1.0, 2.0, 3.0, 0.0, 1.0, 4.0, 5.0, 6.0, 0.0],
    ),
    (
        "row_major float2x3",
        "n",
        3,
        &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0],
    ),
    (
        "float2",
        "list[4]",
        2,
        &[10.0, 11.0, 20.0, 21.0, 30.0, 31.0, 40.0, 41.0],
    ),
];

pub fn declarations(as_constants: bool) -> String {
    let declare = |(ty, name, _, values): (&str, &str, usize, &[f64])| {
        let suffix = if ty == "uint4" { "u" } else { "" };
        let values: Vec<_> = values
            .iter()
            .map(|value| format!("{value}{suffix}"))
            .collect();
        if as_constants {
            format!("static const {ty} {name} = {{ {} }};", values.join(", "))
        } else {
            format!("{ty} {name};")
        }
    };
    UNIFORMS.map(declare).concat() + "\n"
}

/// Every value that is not a uniform tells where it was read.
pub struct Scene;

fn bits(value: f64, is_float: bool) -> u32 {
    if is_float {
        (value as f32).to_bits()
    } else {
        value as i64 as u32
    }
}

impl Environment for Scene {
    /// A hundred for each vertex, ten for each semantic index, and the lane from one. Across a quad, a float grows by
    /// a quarter to the right and by a half downwards.
    fn input(&self, element: &Element, lane: usize, site: InputSite) -> u32 {
        let value = f64::from(100 * site.vertex + 10 * element.index + lane as u32 + 1);
        let is_float = element.component_type == ComponentType::Float;
        bits(
            if is_float {
                value + f64::from(site.offset[0] / 4.0 + site.offset[1] / 2.0)
            } else {
                value
            },
            is_float,
        )
    }

    fn uniform(&self, view: View<'_>, offset: u32, ty: Type) -> Option<u32> {
        let scalar = scalar_at(view.resource, offset)?;
        if view.resource.class == RegisterClass::LegacyInt && scalar.byte > 0 {
            // A loop starts at zero and steps by one.
            return Some(u32::from(scalar.byte == 8));
        }
        let mut words = scalar
            .path
            .split(['[', ']'])
            .filter(|word| !word.is_empty());
        let name = words.next()?;
        let &(_, _, row, values) = UNIFORMS
            .iter()
            .find(|it| it.1.trim_end_matches("[4]") == name)?;
        let mut subscript = || {
            words
                .next()
                .map_or(0, |word| word.parse::<usize>().unwrap())
        };
        let value = values[subscript() * row.max(1) + subscript()];
        Some(bits(
            value,
            scalar.base == BaseType::FLOAT
                || view.resource.class == RegisterClass::LegacyFloat && ty == Type::Float,
        ))
    }

    /// A hundred for each element, and the offset.
    fn word(&self, view: View<'_>, element: u32, offset: u32) -> u32 {
        let is_float =
            scalar_at(view.resource, offset).is_some_and(|scalar| scalar.base == BaseType::FLOAT);
        bits((100 * element + offset).into(), is_float)
    }

    /// The column, the row, the slice or layer, and the level or sample.
    fn texel(
        &self,
        view: View<'_>,
        TexelAddress {
            position: [x, y, z],
            layer,
            level,
        }: TexelAddress,
    ) -> [u32; 4] {
        let is_float = !matches!(view.resource.texel, TexelType::Sint | TexelType::Uint);
        [x, y, z + layer, level].map(|number| bits(number.into(), is_float))
    }

    fn extent(&self, _: View<'_>) -> Extent {
        Extent {
            size: [16, 8, 4],
            layers: 5,
            levels: 3,
            samples: 4,
        }
    }
}
