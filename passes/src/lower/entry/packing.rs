//! Packs the elements of a signature into registers as FXC does, since stages are linked by those numbers.

use hlslc_common::ShaderKind;
use hlslc_common::signature::{Element, Interpolation, Port, SystemValue};

use super::semantics::Points;
use crate::lower::{Lowerer, Result};

/// What decides which elements may share a register.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The source's own values.
    Plain,
    /// Clip and cull distances, which keep to themselves.
    Distance,
    /// A value that the pipeline reads. Plain values may come before it, but not after.
    Interpreted,
    /// A value that the pipeline makes. Only its like may follow it.
    Generated,
}

/// One register of a signature.
pub(super) struct Row {
    signature: (Port, u8),
    register: u32,
    lanes: u8,
    /// That of the last element.
    kind: Kind,
    interpolation: Interpolation,
}

impl Lowerer<'_> {
    /// Chooses the register of an element: of those that it may share, the emptiest.
    pub(super) fn pack(&mut self, element: &mut Element, point: Points, starts_register: bool) -> Result {
        use SystemValue::*;
        if element.system_value == Target {
            element.register = Some(element.index);
            return Ok(());
        }
        let kind = match element.system_value {
            ClipDistance | CullDistance => Kind::Distance,
            RenderTargetArrayIndex | ViewportArrayIndex => Kind::Interpreted,
            PrimitiveId | IsFrontFace | SampleIndex => Kind::Generated,
            _ => Kind::Plain,
        };
        let is_factor = element.port == Port::PatchConstant && element.system_value != None;
        let starts_register = starts_register
            || is_factor
            || point == Points::VERTEX_IN
            || (element.system_value == IsFrontFace && point == Points::PIXEL_IN);
        let interpolation =
            if element.port == Port::PatchConstant { Interpolation::None } else { element.interpolation };
        let signature = (element.port, element.stream);
        let takes = |row: &&mut Row| {
            let follows = match (row.kind, kind) {
                (Kind::Plain | Kind::Interpreted, Kind::Generated) => point == Points::PIXEL_IN,
                (Kind::Plain, Kind::Interpreted) => true,
                (last, new) => last == new,
            };
            follows
                && (row.signature, row.interpolation) == (signature, interpolation)
                && row.lanes + element.lanes <= 4
        };
        let rows = &mut self.varyings.rows;
        if let Some(row) = rows.iter_mut().filter(takes).min_by_key(|row| row.lanes).filter(|_| !starts_register) {
            (element.register, element.first_component) = (Some(row.register), row.lanes);
            (row.lanes, row.kind) = (row.lanes + element.lanes, kind);
            return Ok(());
        }
        let siblings = || rows.iter().filter(|row| row.signature == signature);
        let (register, distances) =
            (siblings().count() as u32, siblings().filter(|row| row.kind == Kind::Distance).count());
        if kind == Kind::Distance && distances == 2 {
            return self.fail_at(element.span, 4576, "clip and cull distances take at most two registers");
        }
        let follows_face = |(_, other): (_, &Element)| {
            other.port == Port::Input && matches!(other.system_value, IsFrontFace | SampleIndex)
        };
        if point == Points::PIXEL_IN && kind != Kind::Generated && self.program.elements.iter().any(follows_face) {
            return self.fail_at(
                element.span,
                4576,
                format!("'{}' has to come before the values that the rasteriser makes", element.name),
            );
        }
        rows.push(Row { signature, register, lanes: element.lanes, kind, interpolation });
        element.register = Some(register);
        self.check_register_count(element, register)
    }

    fn check_register_count(&mut self, element: &Element, register: u32) -> Result {
        let (profile, is_input) = (self.profile, element.port == Port::Input);
        let is_narrow = profile.kind == ShaderKind::Vertex || (profile.kind == ShaderKind::Geometry && is_input);
        let most = if is_narrow && !profile.at_least(4, 1) { 16 } else { 32 };
        if register < most {
            return Ok(());
        }
        let (code, direction) = if is_input { (4506, "input") } else { (4571, "output") };
        self.fail_at(
            element.span,
            code,
            format!("the shader needs more than the {most} {direction} registers of {profile}"),
        )
    }
}
