//! DXC's locations for the varyings of shader model 6.
//!
//! Inputs and outputs are numbered apart, used or not. Either all have a `vk::location` or none has.
//! Then a render target has its index, and the others follow each other in the order of their
//! declarations. Between a hull and a domain shader that order is alphabetical, since one declares
//! the patch constants last and the other wherever it likes.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::Width;
use hlslc_common::signature::{Declaration, Element, Port, SystemValue};

use super::built_ins::built_in;
use super::is_output;
use crate::IoOrder;
use crate::data::Vectors;
use crate::writer::Writer;

/// The 32-bit components of a location.
const COMPONENTS: u8 = 4;

/// Devices have a few dozen. The limit keeps sums of locations from wrapping.
const MOST_LOCATIONS: u32 = 1 << 16;

/// Where a declaration is.
#[derive(Clone, Copy)]
pub struct Numbered {
    pub location: u32,
    /// How many it takes.
    pub locations: u32,
    pub component: Option<u8>,
    pub blend_index: Option<u32>,
}

/// A declaration that needs a location.
#[derive(Clone, Copy)]
struct Request<'p> {
    position: usize,
    declaration: &'p Declaration,
    first: &'p Element,
}

impl Request<'_> {
    /// The components of one of its vectors. A 64-bit number takes two.
    fn components(self) -> u8 {
        let ty = &self.declaration.ty;
        let each = if ty.scalar.width() == Width::W64 {
            2
        } else {
            1
        };
        Vectors::of(ty).components as u8 * each
    }

    fn at(self, location: u32) -> Numbered {
        let ty = &self.declaration.ty;
        let of_vector = u32::from(self.components().div_ceil(COMPONENTS));
        Numbered {
            location,
            locations: (of_vector * Vectors::of(ty).count).saturating_mul(ty.elements()),
            component: None,
            blend_index: self.declaration.blend_index,
        }
    }
}

impl Numbered {
    fn meets(self, other: Self) -> bool {
        self.blend_index.unwrap_or(0) == other.blend_index.unwrap_or(0)
            && self.location < other.location + other.locations
            && other.location < self.location + self.locations
    }
}

/// The first free component of each location so far.
#[derive(Default)]
struct Packer(Vec<u8>);

impl Packer {
    /// First fit: the lowest run of locations in use that all have room, or else new ones.
    fn place(&mut self, request: Request<'_>) -> Numbered {
        let mut numbered = request.at(self.0.len() as u32);
        let count = numbered.locations as usize;
        let components = request.components().min(COMPONENTS);
        let alignment = if request.declaration.ty.scalar.width() == Width::W64 {
            2
        } else {
            1
        };
        let starts = self.0.windows(count).map(|run| {
            let first_free = run.iter().copied().max().unwrap_or(0);
            first_free.next_multiple_of(alignment)
        });
        let fit = (0..)
            .zip(starts)
            .find(|(_, start)| start + components <= COMPONENTS);
        let (location, start) = fit.unwrap_or((numbered.location, 0));
        let end = location as usize + count;
        self.0.resize(self.0.len().max(end), 0);
        self.0[location as usize..end].fill(start + components);
        numbered.location = location;
        // A matrix would own all of its locations, so it always gets a component, which splits it.
        let is_matrix = Vectors::of(&request.declaration.ty).count > 1;
        numbered.component = (fit.is_some() || is_matrix).then_some(start);
        numbered
    }
}

impl<'a> Writer<'a> {
    /// Gives locations to the declarations that are not built in.
    pub(super) fn number_declarations(&mut self) {
        let count = self.program.declarations.len();
        self.io.numbered = vec![None; count];
        self.io.variables = vec![None; count];
        let kind = self.kind();
        let mut inputs = Vec::new();
        let mut outputs = Vec::new();
        for (_, first) in self.program.elements.iter() {
            if let Some(position) = first.declaration.map(|it| it as usize)
                && first.row == 0
                && built_in(self.program, first).is_none()
            {
                let list = if is_output(kind, first) {
                    &mut outputs
                } else {
                    &mut inputs
                };
                list.push(Request {
                    position,
                    declaration: &self.program.declarations[position],
                    first,
                });
            }
        }
        // Where the caller links by semantic, each element is placed by itself, as before model 6.
        if !self.options.input_locations.is_empty() {
            inputs.clear();
        }
        if self.options.next_stage.is_some() && kind != ShaderKind::Pixel {
            outputs.clear();
        }
        let order_if = |stage| {
            if kind == stage {
                IoOrder::Alphabetical
            } else {
                self.options.io_order
            }
        };
        let orders = [order_if(ShaderKind::Domain), order_if(ShaderKind::Hull)];
        for (requests, order) in [inputs, outputs].into_iter().zip(orders) {
            self.assign_locations(requests, order);
        }
    }

    fn assign_locations(&mut self, mut requests: Vec<Request<'a>>, order: IoOrder) {
        let is_explicit = requests.iter().any(|it| it.declaration.location.is_some());
        if order == IoOrder::Alphabetical {
            requests.sort_by_key(|it| &it.declaration.semantic);
        }
        let mut packer = Packer::default();
        let mut placed: Vec<(Request<'_>, Numbered)> = Vec::new();
        let mut next = 0;
        for request in requests {
            let semantic = &request.declaration.semantic;
            self.span = request.first.span;
            let is_target = request.first.system_value == SystemValue::Target;
            let mut numbered = match request.declaration.location {
                Some(location) => request.at(location),
                None if is_explicit => {
                    return self.refuse(format!(
                        "'{semantic}' needs a vk::location, since others beside it have one"
                    ));
                }
                None if is_target => request.at(request.first.index),
                None => request.at(next),
            };
            if numbered.location.saturating_add(numbered.locations) > MOST_LOCATIONS {
                return self.refuse(format!(
                    "'{semantic}' passes the limit of {MOST_LOCATIONS} locations"
                ));
            }
            next = numbered.location + numbered.locations;
            if is_target
                && !is_explicit
                && self.options.dual_source_blending
                && numbered.location < 2
            {
                numbered.blend_index = Some(std::mem::take(&mut numbered.location));
            }
            // The application places targets and the attributes of vertices.
            let is_attribute =
                self.kind() == ShaderKind::Vertex && request.first.port == Port::Input;
            if self.options.pack_signatures && !is_explicit && !is_target && !is_attribute {
                numbered = packer.place(request);
            } else if let Some((other, _)) = placed.iter().find(|(_, it)| it.meets(numbered)) {
                let other = &other.declaration.semantic;
                return self.refuse(format!("'{other}' and '{semantic}' share a location"));
            }
            placed.push((request, numbered));
            self.io.numbered[request.position] = Some(numbered);
        }
    }
}
