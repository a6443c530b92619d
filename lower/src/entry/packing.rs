//! Packs the elements of a signature into registers as FXC does, since stages are linked by those numbers.

use hlslc_common::signature::{Element, Interpolation, Port, SystemValue};
use hlslc_common::{Diag, ShaderKind};

use super::semantics::{self, Points};
use crate::{Lowerer, Result};

/// What decides which elements may share a register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The source's own values, which cannot follow any other kind.
    Plain,
    /// Most system values.
    Named,
    /// A value that the rasteriser makes, which follows only its like.
    Generated,
    /// Clip and cull distances, which keep to themselves.
    Distance,
    /// A tessellation factor. A register holds one at most, among any plain values.
    Factor,
}

impl Kind {
    fn of(element: &Element, point: Points) -> Self {
        use SystemValue::*;
        match element.system_value {
            None if element.port == Port::PatchConstant => Self::Plain,
            _ if element.port == Port::PatchConstant => Self::Factor,
            ClipDistance | CullDistance => Self::Distance,
            IsFrontFace | SampleIndex => Self::Generated,
            PrimitiveId if point == Points::GEOMETRY_OUT => Self::Generated,
            _ if semantics::is_reserved(&element.semantic) => Self::Named,
            _ => Self::Plain,
        }
    }

    fn may_follow(self, last: Self) -> bool {
        match (last, self) {
            (Self::Factor, _) | (_, Self::Factor) => last == Self::Plain || self == Self::Plain,
            (_, Self::Named) => last != Self::Distance,
            _ => self == last,
        }
    }
}

/// One register of a signature.
#[derive(Clone, Copy)]
pub(super) struct Row {
    signature: (Port, u8),
    register: u32,
    /// A bit for each component that is taken.
    mask: u8,
    /// That of the last element that is not plain.
    kind: Kind,
    interpolation: Interpolation,
}

impl Lowerer<'_> {
    /// The first register and component of a value whose first vector is `element`. Its vectors take the same
    /// components of consecutive `registers`. Of those that it may share it takes the emptiest.
    pub(super) fn pack(
        &mut self,
        element: &Element,
        point: Points,
        interpolation: Interpolation,
        registers: u32,
    ) -> Result<(u32, u8)> {
        let (kind, signature) = (Kind::of(element, point), (element.port, element.stream));
        let interpolation = if element.port == Port::PatchConstant {
            Interpolation::None
        } else {
            interpolation
        };
        let (lanes, count) = ((1u8 << element.lanes) - 1, registers as usize);
        let starts_register = std::mem::take(&mut self.varyings.starts_register);
        let mut rows: smallvec::SmallVec<[&mut Row; 16]> = self
            .varyings
            .rows
            .iter_mut()
            .filter(|row| row.signature == signature)
            .collect();
        let fit = |(first, window): (usize, &[&mut Row])| {
            let is_open = window
                .iter()
                .all(|row| kind.may_follow(row.kind) && row.interpolation == interpolation);
            let taken = window.iter().fold(0, |taken, row| taken | row.mask);
            let component = (0..=4 - element.lanes)
                .find(|component| is_open && lanes << component & taken == 0)?;
            Some((component, first))
        };
        let shares = !starts_register && point != Points::VERTEX_IN;
        let shared = rows
            .windows(count)
            .enumerate()
            .filter_map(fit)
            .min()
            .filter(|_| shares);
        let before = shared.map_or(rows.len(), |(_, first)| first + 1);
        let follows_generated = rows[..before].iter().any(|row| row.kind == Kind::Generated);
        let is_late = point == Points::PIXEL_IN && kind != Kind::Generated && follows_generated;
        if let Some((component, first)) = shared.filter(|_| !is_late) {
            for row in &mut rows[first..first + count] {
                (row.mask, row.kind) = (
                    row.mask | lanes << component,
                    if kind == Kind::Plain { row.kind } else { kind },
                );
            }
            return Ok((rows[first].register, component));
        }

        let first = rows.len() as u32;
        let distances = rows.iter().filter(|row| row.kind == Kind::Distance).count();
        drop(rows);
        if kind == Kind::Distance && distances + count > 2 {
            return self.fail_at(
                element.span,
                Diag::InvalidSignature,
                "clip and cull distances take at most two registers",
            );
        }
        if is_late {
            let message = format!(
                "'{}' has to come before the values that the rasteriser makes",
                element.name
            );
            return self.fail_at(element.span, Diag::InvalidSignature, message);
        }
        let row = |register| Row {
            signature,
            register,
            mask: lanes,
            kind,
            interpolation,
        };
        self.varyings
            .rows
            .extend((first..first + registers).map(row));
        self.check_register_count(element, first + registers)
            .map(|()| (first, 0))
    }

    fn check_register_count(&mut self, element: &Element, count: u32) -> Result {
        let (profile, is_input) = (self.profile, element.port == Port::Input);
        let is_narrow = profile.kind == ShaderKind::Vertex
            || (profile.kind == ShaderKind::Geometry && is_input);
        let most = if is_narrow && !profile.at_least(4, 1) {
            16
        } else {
            32
        };
        if count <= most {
            return Ok(());
        }
        let (code, direction) = if is_input {
            (Diag::TooManyInputs, "input")
        } else {
            (Diag::TooManyOutputs, "output")
        };
        self.fail_at(
            element.span,
            code,
            format!("the shader needs more than the {most} {direction} registers of {profile}"),
        )
    }
}
