//! Texture filtering: trilinear with wrapping addresses.
//!
//! A sample is a continuous function of its coordinates and level, so a rounding error in either stays small, while
//! any mistake in them shows.

use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Shape;

use super::environment::{Extent, TexelAddress};

/// A texture as a filter sees it.
pub(super) struct Filter<F> {
    pub shape: Shape,
    pub extent: Extent,
    /// Added to the texel coordinates.
    pub offset: [i32; 3],
    pub fetch: F,
}

/// A place on one layer or cube face, in coordinates from 0 to 1.
struct Point {
    position: [f64; 3],
    dimensions: usize,
    layer: u32,
}

impl<F: Fn(TexelAddress) -> [u32; 4]> Filter<F> {
    /// The level of detail, before clamping, for these changes of `coordinates` across a pixel.
    pub fn level_of_detail(&self, coordinates: &[f32], gradients: [[f32; 3]; 2]) -> f32 {
        let scale = if self.is_cube() {
            0.5 / f64::from(coordinates[major_axis(coordinates)].abs())
        } else {
            1.0
        };
        let [across, down] = gradients.map(|gradient| {
            let side =
                |axis: usize| f64::from(self.extent.size[if self.is_cube() { 0 } else { axis }]);
            (0..self.shape.dimensions())
                .map(|axis| (f64::from(gradient[axis]) * side(axis) * scale).powi(2))
                .sum::<f64>()
        });
        f32::from_bits(Alu::Log2.evaluate(&[(across.max(down) as f32).to_bits()])) / 2.0
    }

    /// The nearest level of detail that the texture has.
    pub fn clamp_level(&self, level: f32) -> f32 {
        level
            .max(0.0)
            .min(self.extent.levels.saturating_sub(1) as f32)
    }

    pub fn sample(&self, coordinates: &[f32], level: f32) -> [f32; 4] {
        let (point, level) = (self.point(coordinates), self.clamp_level(level));
        let mut sum = [0.0; 4];
        for (level, share) in [
            (level as u32, 1.0 - level.fract()),
            (level as u32 + 1, level.fract()),
        ] {
            let (base, fractions) = self.cell(&point, level);
            for corner in 0..1 << point.dimensions {
                let side = |axis: usize| {
                    if corner >> axis & 1 == 1 {
                        fractions[axis]
                    } else {
                        1.0 - fractions[axis]
                    }
                };
                let weight = f64::from(share) * (0..point.dimensions).map(side).product::<f64>();
                if weight > 0.0 {
                    let texel = self.corner(&point, level, base, corner);
                    sum.iter_mut()
                        .zip(texel)
                        .for_each(|(sum, bits)| *sum += weight * f64::from(f32::from_bits(bits)));
                }
            }
        }
        sum.map(|lane| lane as f32)
    }

    /// One component of the four texels that a bilinear sample of the first level would blend, in Direct3D's order.
    pub fn gather(&self, coordinates: &[f32], component: usize) -> [u32; 4] {
        let point = self.point(coordinates);
        let (base, _) = self.cell(&point, 0);
        [0b10, 0b11, 0b01, 0b00].map(|corner| self.corner(&point, 0, base, corner)[component & 3])
    }

    pub fn is_cube(&self) -> bool {
        matches!(self.shape, Shape::Cube | Shape::CubeArray)
    }

    fn point(&self, coordinates: &[f32]) -> Point {
        let dimensions = self.shape.dimensions();
        let layer = if self.shape.is_array() {
            coordinates[dimensions].round_ties_even() as u32
        } else {
            0
        };
        let layer = layer.min(self.extent.layers.saturating_sub(1));
        let finite = |value: f32| {
            if value.is_finite() {
                f64::from(value)
            } else {
                0.0
            }
        };
        if !self.is_cube() {
            let position = std::array::from_fn(|axis| {
                if axis < dimensions {
                    finite(coordinates[axis])
                } else {
                    0.0
                }
            });
            return Point {
                position,
                dimensions,
                layer,
            };
        }
        let (x, y, z) = (coordinates[0], coordinates[1], coordinates[2]);
        let axis = major_axis(coordinates);
        let face = 2 * axis + usize::from(coordinates[axis] < 0.0);
        let (u, v) = [(-z, -y), (z, -y), (x, z), (x, -z), (x, -y), (-x, -y)][face];
        let [u, v] = [u, v].map(|side| finite(side / coordinates[axis].abs()) * 0.5 + 0.5);
        Point {
            position: [u, v, 0.0],
            dimensions: 2,
            layer: layer * 6 + face as u32,
        }
    }

    /// The first of the texels around `point`, and how far the point is towards the next.
    fn cell(&self, point: &Point, level: u32) -> ([i64; 3], [f64; 3]) {
        let size = self.extent.at_level(level);
        let texels: [f64; 3] =
            std::array::from_fn(|axis| point.position[axis].fract() * f64::from(size[axis]) - 0.5);
        (
            texels.map(|at| at.floor() as i64),
            texels.map(|at| at - at.floor()),
        )
    }

    fn corner(&self, point: &Point, level: u32, base: [i64; 3], corner: u32) -> [u32; 4] {
        let size = self.extent.at_level(level);
        let position = std::array::from_fn(|axis| {
            let at = base[axis] + i64::from(corner >> axis & 1) + i64::from(self.offset[axis]);
            if axis < point.dimensions {
                at.rem_euclid(size[axis].into()) as u32
            } else {
                0
            }
        });
        (self.fetch)(TexelAddress {
            position,
            layer: point.layer,
            level,
        })
    }
}

fn major_axis(direction: &[f32]) -> usize {
    let [x, y, z] = [0, 1, 2].map(|axis| direction[axis].abs());
    if z >= x && z >= y {
        2
    } else {
        usize::from(y >= x)
    }
}

#[cfg(test)]
mod tests {
    use super::{Extent, Filter, Shape, TexelAddress};

    /// Each texel holds its own address.
    fn filter(shape: Shape) -> Filter<impl Fn(TexelAddress) -> [u32; 4]> {
        let fetch = |at: TexelAddress| {
            [at.position[0], at.position[1], at.layer, at.level].map(|n| (n as f32).to_bits())
        };
        Filter {
            shape,
            extent: Extent {
                size: [4, 4, 1],
                layers: 2,
                levels: 3,
                samples: 1,
            },
            offset: [0; 3],
            fetch,
        }
    }

    #[test]
    fn samples_blend_texels_and_levels() {
        assert_eq!(
            filter(Shape::Texture2D).sample(&[0.5, 0.375], 0.0),
            [1.5, 1.0, 0.0, 0.0]
        );
        assert_eq!(
            filter(Shape::Texture2D).sample(&[-0.5, 1.375], 0.0),
            [1.5, 1.0, 0.0, 0.0]
        );
        assert_eq!(
            filter(Shape::Texture2DArray).sample(&[0.5, 0.5, 7.0], 0.5),
            [1.0, 1.0, 1.0, 0.5]
        );
    }

    #[test]
    fn a_direction_selects_its_face() {
        assert_eq!(
            filter(Shape::Cube).sample(&[0.0, -2.0, 0.0], 0.0),
            [1.5, 1.5, 3.0, 0.0]
        );
    }

    #[test]
    fn two_texels_a_pixel_is_the_second_level() {
        assert_eq!(
            filter(Shape::Texture2D)
                .level_of_detail(&[0.0, 0.0], [[0.5, 0.0, 0.0], [0.0, 0.25, 0.0]]),
            1.0
        );
    }

    #[test]
    fn gathers_go_anticlockwise_from_the_lower_left() {
        let gathered = |component| {
            filter(Shape::Texture2D)
                .gather(&[0.5, 0.5], component)
                .map(f32::from_bits)
        };
        assert_eq!(
            (gathered(0), gathered(1)),
            ([1.0, 2.0, 2.0, 1.0], [2.0, 2.0, 1.0, 1.0])
        );
    }
}
