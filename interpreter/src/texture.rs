//! Texture filtering: trilinear with wrapping addresses.
//!
//! A sample is a continuous function of its coordinates and level, so a rounding error in either
//! stays small, while any mistake in them shows.

use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Shape;

use super::environment::{Extent, TexelAddress};

/// A texture as a filter sees it.
pub(super) struct Filter<F> {
    pub shape: Shape,
    pub extent: Extent,
    /// Added to the texel coordinates.
    pub offset: [i32; 3],
    /// Gives the texel at an address.
    pub fetch: F,
}

/// A position on one layer or cube face, in coordinates from 0 to 1.
struct Point {
    position: [f64; 3],
    dimensions: usize,
    layer: u32,
}

/// The texels around a point in one level. A corner has a bit for each axis, which is set for the
/// second texel along it.
struct Cell {
    level: u32,
    /// The coordinates of corner 0, before they wrap.
    first: [i64; 3],
    /// How far the point is from the first texel towards the second.
    fractions: [f64; 3],
}

impl Cell {
    fn weight(&self, corner: u32, dimensions: usize) -> f64 {
        let along = |axis: usize| match corner >> axis & 1 {
            0 => 1.0 - self.fractions[axis],
            _ => self.fractions[axis],
        };
        (0..dimensions).map(along).product()
    }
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

    /// The blend of the texels around `coordinates`, in the two levels around `level`.
    pub fn sample(&self, coordinates: &[f32], level: f32) -> [f32; 4] {
        let point = self.point(coordinates);
        let level = self.clamp_level(level);
        let shares = [1.0 - level.fract(), level.fract()];
        let mut sums = [0.0; 4];
        for (level, share) in (level as u32..).zip(shares) {
            let cell = self.cell(&point, level);
            for corner in 0..1 << point.dimensions {
                let weight = f64::from(share) * cell.weight(corner, point.dimensions);
                // A texel with no weight must not bring in its infinity or NaN.
                if weight > 0.0 {
                    let texel = self.corner(&point, &cell, corner);
                    for (sum, bits) in sums.iter_mut().zip(texel) {
                        *sum += weight * f64::from(f32::from_bits(bits));
                    }
                }
            }
        }
        sums.map(|sum| sum as f32)
    }

    /// One component of the four texels that a bilinear sample of the first level would blend, in
    /// Direct3D's order.
    pub fn gather(&self, coordinates: &[f32], component: usize) -> [u32; 4] {
        let point = self.point(coordinates);
        let cell = self.cell(&point, 0);
        [0b10, 0b11, 0b01, 0b00].map(|corner| self.corner(&point, &cell, corner)[component & 3])
    }

    pub fn is_cube(&self) -> bool {
        matches!(self.shape, Shape::Cube | Shape::CubeArray)
    }

    /// Chooses the layer, and for a cube the face.
    fn point(&self, coordinates: &[f32]) -> Point {
        let dimensions = self.shape.dimensions();
        let layer = if self.shape.is_array() {
            coordinates[dimensions].round_ties_even() as u32
        } else {
            0
        };
        let layer = layer.min(self.extent.layers.saturating_sub(1));
        if !self.is_cube() {
            let mut position = [0.0; 3];
            for (along, &given) in position.iter_mut().zip(&coordinates[..dimensions]) {
                *along = finite_or_zero(given);
            }
            return Point {
                position,
                dimensions,
                layer,
            };
        }
        // The faces are +x, -x, +y, -y, +z and -z.
        let [x, y, z] = [0, 1, 2].map(|axis| coordinates[axis]);
        let axis = major_axis(coordinates);
        let face = 2 * axis + usize::from(coordinates[axis] < 0.0);
        let (u, v) = [(-z, -y), (z, -y), (x, z), (x, -z), (x, -y), (-x, -y)][face];
        let [u, v] = [u, v].map(|side| finite_or_zero(side / coordinates[axis].abs()) * 0.5 + 0.5);
        Point {
            position: [u, v, 0.0],
            dimensions: 2,
            layer: layer * 6 + face as u32,
        }
    }

    fn cell(&self, point: &Point, level: u32) -> Cell {
        let size = self.extent.at_level(level);
        // The centre of a texel is half a texel from its corner.
        let texels: [f64; 3] =
            std::array::from_fn(|axis| point.position[axis].fract() * f64::from(size[axis]) - 0.5);
        Cell {
            level,
            first: texels.map(|at| at.floor() as i64),
            fractions: texels.map(|at| at - at.floor()),
        }
    }

    /// The texel at a corner of `cell`.
    fn corner(&self, point: &Point, cell: &Cell, corner: u32) -> [u32; 4] {
        let size = self.extent.at_level(cell.level);
        let mut position = [0; 3];
        for axis in 0..point.dimensions {
            let step = i64::from(corner >> axis & 1) + i64::from(self.offset[axis]);
            position[axis] = (cell.first[axis] + step).rem_euclid(size[axis].into()) as u32;
        }
        (self.fetch)(TexelAddress {
            position,
            layer: point.layer,
            level: cell.level,
        })
    }
}

fn finite_or_zero(value: f32) -> f64 {
    if value.is_finite() { value.into() } else { 0.0 }
}

/// The axis along which a direction is longest. The last wins a tie.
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
