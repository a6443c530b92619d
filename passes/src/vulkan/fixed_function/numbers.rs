//! The numbers of the render state, which are constants unless the caller has put them into a buffer.

use hlslc_common::fixed_function::{Quantity, Uniform};
use hlslc_common::reflection::{RegisterClass, Resource, Shape};
use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_vsir::{Builder, Op, Program, ResourceId, Type, Value};

/// The bytes of the largest constant buffer.
const MOST_BYTES: u32 = 65536;

/// Each number that is in a buffer, with that buffer and its offset there.
pub(super) struct Numbers(Vec<(Quantity, ResourceId, u32)>);

impl Numbers {
    /// Adds the buffers to the program.
    pub fn new(
        program: &mut Program,
        uniforms: &[Uniform],
        diagnostics: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        let (own, mut places) = (program.resources.len(), Vec::new());
        for &Uniform {
            quantity,
            register,
            space,
            offset,
            ..
        } in uniforms
        {
            let end = offset.saturating_add(match quantity {
                Quantity::ClipPlane(_) => 16,
                Quantity::FogColour => 12,
                _ => 4,
            });
            if offset % 4 != 0 || end > MOST_BYTES {
                let message = format!(
                    "{quantity:?} is at byte {offset}, which is not a word of a constant buffer"
                );
                return Err(diagnostics.error(Span::default(), Diag::InvalidOption, message));
            }
            let mut added = program.resources.iter().skip(own);
            let known = added
                .find(|(_, it)| (it.register, it.space) == (Some(register), space))
                .map(|(id, _)| id);
            let buffer = known.unwrap_or_else(|| {
                program.resources.alloc(Resource {
                    name: "render_state".into(),
                    class: RegisterClass::ConstantBuffer,
                    shape: Shape::Constants,
                    count: 1,
                    register: Some(register),
                    space,
                    ..Resource::default()
                })
            });
            program.resources[buffer].size = program.resources[buffer].size.max(end);
            places.push((quantity, buffer, offset));
        }
        Ok(Self(places))
    }

    /// The floats of `quantity`, which are `fixed` unless they are in a buffer.
    pub fn vector<const N: usize>(
        &self,
        b: &mut Builder,
        quantity: Quantity,
        fixed: [f32; N],
    ) -> [Value; N] {
        let Some(&(_, resource, offset)) = self.0.iter().find(|place| place.0 == quantity) else {
            return fixed.map(|number| b.float(number));
        };
        std::array::from_fn(|lane| {
            let word = offset / 4 + lane as u32;
            b.emit(
                Op::Uniform {
                    resource,
                    row: word / 4,
                },
                Type::Float,
                4,
                &[Value::NONE; 2],
            )[word as usize % 4]
        })
    }

    pub fn scalar(&self, b: &mut Builder, quantity: Quantity, fixed: f32) -> Value {
        self.vector(b, quantity, [fixed])[0]
    }
}
