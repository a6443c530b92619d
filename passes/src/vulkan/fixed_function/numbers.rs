//! The numbers of the render state, which are constants unless the caller has put them into a
//! buffer.

use hlslc_common::fixed_function::{Quantity, Uniform};
use hlslc_common::reflection::{RegisterClass, Resource, Shape};
use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_vsir::{Builder, Op, Program, ResourceId, Type, Value};

use crate::optimise::WORD_BYTES;

/// The bytes of the largest constant buffer.
const MOST_BYTES: u32 = 65536;

/// The numbers that are in buffers.
pub(super) struct Numbers(Vec<Stored>);

struct Stored {
    quantity: Quantity,
    buffer: ResourceId,
    first_word: u32,
}

fn floats_in(quantity: Quantity) -> u32 {
    match quantity {
        Quantity::ClipPlane(_) | Quantity::BumpMatrix(_) => 4,
        Quantity::FogColour => 3,
        _ => 1,
    }
}

impl Numbers {
    /// Adds the buffers to the program.
    pub fn new(
        program: &mut Program,
        uniforms: &[Uniform],
        diagnostics: &mut Diagnostics,
    ) -> Result<Self, Reported> {
        let mut numbers = Self(Vec::new());
        for uniform in uniforms {
            let Uniform {
                quantity, offset, ..
            } = *uniform;
            let end = offset.saturating_add(floats_in(quantity) * WORD_BYTES);
            if offset % WORD_BYTES != 0 || end > MOST_BYTES {
                let message = format!(
                    "{quantity:?} is at byte {offset}, which is not a word of a constant buffer"
                );
                return Err(diagnostics.error(Span::default(), Diag::InvalidOption, message));
            }
            let buffer = numbers.buffer_for(program, uniform);
            let size = &mut program.resources[buffer].size;
            *size = end.max(*size);
            numbers.0.push(Stored {
                quantity,
                buffer,
                first_word: offset / WORD_BYTES,
            });
        }
        Ok(numbers)
    }

    /// The buffer of an earlier number in the same register, or else a new one.
    fn buffer_for(&self, program: &mut Program, uniform: &Uniform) -> ResourceId {
        let register = Some(uniform.register);
        for stored in &self.0 {
            let buffer = &program.resources[stored.buffer];
            if buffer.register == register && buffer.space == uniform.space {
                return stored.buffer;
            }
        }
        program.resources.alloc(Resource {
            name: "render_state".into(),
            class: RegisterClass::ConstantBuffer,
            shape: Shape::Constants,
            count: 1,
            register,
            space: uniform.space,
            ..Resource::default()
        })
    }

    /// The floats of `quantity`, which are `fixed` unless they are in a buffer.
    pub fn vector<const N: usize>(
        &self,
        b: &mut Builder,
        quantity: Quantity,
        fixed: [f32; N],
    ) -> [Value; N] {
        let Some(stored) = self.0.iter().find(|it| it.quantity == quantity) else {
            return fixed.map(|number| b.float(number));
        };
        std::array::from_fn(|lane| {
            let word = stored.first_word + lane as u32;
            let read = Op::Uniform {
                resource: stored.buffer,
                row: word / 4,
            };
            let row = b.emit(read, Type::Float, 4, &[Value::NONE; 2]);
            row[word as usize % 4]
        })
    }

    pub fn scalar(&self, b: &mut Builder, quantity: Quantity, fixed: f32) -> Value {
        self.vector(b, quantity, [fixed])[0]
    }
}
