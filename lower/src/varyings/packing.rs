//! Packs the values of a signature into registers exactly as FXC does, since stages are linked by
//! those numbers. `docs/binding.md` gives the rules as a table.
//!
//! Packing is greedy, in the order of declaration. A value goes where it can start at the lowest
//! component, and else into new registers. So a stage that declares only the first few values of
//! another finds them in the same places.

use hlslc_common::Diag;
use hlslc_common::signature::{Element, Interpolation, Port, SystemValue};
use smallvec::SmallVec;

use super::semantics::{self, Points};
use crate::Result;
use crate::context::Context;

pub(super) const MOST_DISTANCE_REGISTERS: usize = 2;

/// What decides which values may share a register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    /// The source's own values, which cannot follow any other class but a factor.
    Plain,
    /// Most system values.
    System,
    /// A value that the rasteriser generates, which follows only its like.
    Generated,
    /// Clip and cull distances, which keep to themselves.
    Distance,
    /// A tessellation factor. A register holds one at most, among any plain values.
    Factor,
}

impl Class {
    fn of(element: &Element, point: Points) -> Self {
        match element.system_value {
            SystemValue::None if element.port == Port::PatchConstant => Self::Plain,
            _ if element.port == Port::PatchConstant => Self::Factor,
            SystemValue::ClipDistance | SystemValue::CullDistance => Self::Distance,
            SystemValue::IsFrontFace | SystemValue::SampleIndex => Self::Generated,
            SystemValue::PrimitiveId if point == Points::GEOMETRY_OUT => Self::Generated,
            _ if semantics::is_reserved(&element.semantic) => Self::System,
            _ => Self::Plain,
        }
    }

    fn may_follow(self, earlier: Self) -> bool {
        match (earlier, self) {
            (Self::Factor, other) | (other, Self::Factor) => other == Self::Plain,
            (_, Self::System) => earlier != Self::Distance,
            _ => self == earlier,
        }
    }
}

/// A value to pack. Its vectors take the same components of consecutive registers.
#[derive(Clone, Copy)]
pub(super) struct Request<'e> {
    /// Its first vector.
    pub element: &'e Element,
    pub point: Points,
    /// Only values that agree in this share a register.
    pub interpolation: Interpolation,
    /// And in this: FXC keeps such a value apart, although it is interpolated by sample.
    pub has_sample_and_centroid: bool,
    pub registers: u32,
}

/// Where a vector starts.
#[derive(Clone, Copy)]
pub(super) struct Position {
    pub register: u32,
    pub component: u8,
}

impl Position {
    pub fn in_next_register(self) -> Self {
        Self {
            register: self.register + 1,
            ..self
        }
    }
}

/// What one register of a signature holds.
#[derive(Clone, Copy)]
struct Register {
    port: Port,
    stream: u8,
    /// A bit for each component that is taken.
    mask: u8,
    /// That of the last value that is not plain.
    class: Class,
    interpolation: Interpolation,
    has_sample_and_centroid: bool,
}

impl Register {
    /// The first component at which this content fits into all of `others`.
    fn fit(&self, others: &[&mut Self]) -> Option<u8> {
        let mut taken = 0;
        for other in others {
            if !self.class.may_follow(other.class)
                || self.interpolation != other.interpolation
                || self.has_sample_and_centroid != other.has_sample_and_centroid
            {
                return None;
            }
            taken |= other.mask;
        }
        let last_start = 4 - self.mask.count_ones() as u8;
        (0..=last_start).find(|start| self.mask << start & taken == 0)
    }

    /// Adds `content`, moved along to `component`.
    fn add(&mut self, content: &Self, component: u8) {
        self.mask |= content.mask << component;
        if content.class != Class::Plain {
            self.class = content.class;
        }
    }
}

#[derive(Default)]
pub(super) struct Packer {
    /// Those of all signatures. The registers of one signature are in the order of their numbers.
    registers: Vec<Register>,
    must_start_register: bool,
}

impl Packer {
    /// Makes the next value start a register, as the first of a struct or of an element does.
    pub fn start_register(&mut self) {
        self.must_start_register = true;
    }

    /// Reserves room for a value, and returns the position of its first vector.
    pub fn pack(&mut self, cx: &Context<'_>, request: Request<'_>) -> Result<Position> {
        let Request { element, point, .. } = request;
        let count = request.registers as usize;
        let content = Register {
            port: element.port,
            stream: element.stream,
            mask: (1 << element.lanes) - 1,
            class: Class::of(element, point),
            has_sample_and_centroid: request.has_sample_and_centroid
                && element.port != Port::PatchConstant,
            interpolation: match element.port {
                Port::PatchConstant => Interpolation::None,
                _ => request.interpolation,
            },
        };
        let may_share =
            !std::mem::take(&mut self.must_start_register) && point != Points::VERTEX_IN;
        let is_own = |it: &&mut Register| it.port == content.port && it.stream == content.stream;
        let mut own: SmallVec<[_; 16]> = self.registers.iter_mut().filter(is_own).collect();

        let shared = if may_share {
            best_fit(&content, &own, count)
        } else {
            None
        };
        if shared.is_none() && content.class == Class::Distance {
            let distances = own.iter().filter(|it| it.class == Class::Distance).count();
            if distances + count > MOST_DISTANCE_REGISTERS {
                let message = "clip and cull distances take at most two registers";
                return cx.fail(element.span, Diag::InvalidSignature, message);
            }
        }
        let position = shared.unwrap_or(Position {
            register: own.len() as u32,
            component: 0,
        });
        let first = position.register as usize;
        if point == Points::PIXEL_IN && content.class != Class::Generated {
            let mut up_to_first = own.iter().take(first + 1);
            if up_to_first.any(|it| it.class == Class::Generated) {
                let name = &element.name;
                let message =
                    format!("'{name}' has to come before the values that the rasteriser makes");
                return cx.fail(element.span, Diag::InvalidSignature, message);
            }
        }

        if shared.is_some() {
            for register in &mut own[first..first + count] {
                register.add(&content, position.component);
            }
            return Ok(position);
        }
        drop(own);
        check_register_count(cx, element, position.register + request.registers)?;
        self.registers.extend(std::iter::repeat_n(content, count));
        Ok(position)
    }
}

/// Where `content` fits into `count` consecutive `registers`: at the lowest component, and of those
/// places at the lowest register.
fn best_fit(content: &Register, registers: &[&mut Register], count: usize) -> Option<Position> {
    let windows = (0..).zip(registers.windows(count));
    let fits = windows.filter_map(|(register, window)| {
        let component = content.fit(window)?;
        Some(Position {
            register,
            component,
        })
    });
    fits.min_by_key(|position| position.component)
}

fn check_register_count(cx: &Context<'_>, element: &Element, count: u32) -> Result {
    let rules = cx.rules;
    let most = rules.signature_registers(element.port);
    if count <= most {
        return Ok(());
    }
    let (kind, direction) = match element.port {
        Port::Input => (Diag::TooManyInputs, "input"),
        _ => (Diag::TooManyOutputs, "output"),
    };
    let message = format!("the shader needs more than the {most} {direction} registers of {rules}");
    cx.fail(element.span, kind, message)
}
