//! Gives an element of shader model 4 or later the meaning of its semantic, and checks that its
//! type and interpolation suit that. Each error has FXC's code, which is why similar faults have
//! different kinds.

use hlslc_common::signature::{ComponentType, Domain, Element, Interpolation, Port, SystemValue};
use hlslc_common::{Diag, Flags, Name, ShaderKind};
use hlslc_hir::Scalar;

use super::semantics::{self, Points, Role, SystemSemantic, ValueType};
use super::signature::Site;
use crate::Result;
use crate::context::Context;

/// Interprets the vectors of one numeric value.
pub(super) struct SemanticChecker<'c, 'a> {
    cx: &'c Context<'a>,
    site: Site,
    point: Points,
    domain: Domain,
    /// The value's type in the source.
    scalar: Scalar,
}

/// Makes an element one whose bits the shader reads as it likes.
fn make_uint(element: &mut Element) {
    element.component_type = ComponentType::Uint;
    element.interpolation = Interpolation::Constant;
}

impl<'c, 'a> SemanticChecker<'c, 'a> {
    pub fn new(cx: &'c Context<'a>, site: Site, domain: Domain, scalar: Scalar) -> Self {
        Self {
            cx,
            site,
            point: site.point(cx.rules.stage()),
            domain,
            scalar,
        }
    }

    /// Sets the system value of `element`, and all that follows from it.
    pub fn interpret(&self, element: &mut Element) -> Result<Role> {
        if self.cx.settings.flags.contains(Flags::BACKWARDS_COMPATIBLE) {
            self.modernise(element)?;
        }
        let system = SystemSemantic::called(&element.semantic);
        let role = self.role_of(element, system)?;
        if let Some(system) = system {
            self.check_availability(element, system, role)?;
            self.apply(element, system, role)?;
        }
        // A domain shader's `SV_DomainLocation` stands among its patch constants, but is none.
        if role == Role::Apart && element.port == Port::PatchConstant {
            element.port = Port::Input;
        }
        self.check_interpolation(element)?;
        Ok(role)
    }

    /// Fails with a message that starts with the element's semantic.
    fn fail<T>(&self, element: &Element, kind: Diag, fault: &str) -> Result<T> {
        let message = format!("'{}' {fault}", element.semantic);
        self.cx.fail(element.span, kind, message)
    }

    fn modernise(&self, element: &mut Element) -> Result {
        // The tessellation stages take `POSITION` for the system value even where it cannot be.
        let is_tessellation =
            matches!(self.cx.rules.stage(), ShaderKind::Hull | ShaderKind::Domain);
        if is_tessellation && element.semantic.eq_ignore_ascii_case("position") {
            if element.index == 0 && self.point.intersects(Points::PATCH_CONSTANTS) {
                return self.misplaced(element);
            }
            if element.index != 0 && self.point.intersects(Points::POINT_IN | Points::POINT_OUT) {
                let fault = format!("has no index {}", element.index);
                return self.fail(element, Diag::InvalidSemantic, &fault);
            }
        }
        if let Some(name) = semantics::modern_name(&element.semantic, element.index, self.point) {
            element.semantic = Name::new_static(name);
            if name == "SV_IsFrontFace" {
                make_uint(element);
            }
        }
        Ok(())
    }

    fn role_of(&self, element: &Element, system: Option<&SystemSemantic>) -> Result<Role> {
        let cx = self.cx;
        let stage = cx.rules.stage();
        // A control point's struct may name what the whole patch has one of.
        let mut site = self.site;
        if let Some(system) = system
            && stage != ShaderKind::Geometry
            && matches!(
                system.value,
                SystemValue::PrimitiveId
                    | SystemValue::DomainLocation
                    | SystemValue::OutputControlPointId
            )
        {
            site.is_per_vertex = false;
        }
        let point = site.point(stage);
        if let Some(role) = system.and_then(|system| system.role(point)) {
            return Ok(role);
        }
        if !semantics::is_reserved(&element.semantic) && point.takes_plain_values() {
            return Ok(Role::Plain);
        }
        let is_of_vertex = system.is_none_or(|system| system.role(Points::POINT_IN).is_some());
        if point == Points::GEOMETRY_IN && is_of_vertex {
            let message = format!("'{}' has to name its primitive", element.name);
            return cx.fail(element.span, Diag::InvalidGeometryShader, message);
        }
        self.misplaced(element)
    }

    fn misplaced<T>(&self, element: &Element) -> Result<T> {
        let message = semantics::misplaced(self.cx.rules, &element.semantic, self.point);
        self.cx.fail(element.span, Diag::InvalidSemantic, message)
    }

    /// Checks that the profile has the semantic, with the element's index.
    fn check_availability(&self, element: &Element, system: &SystemSemantic, role: Role) -> Result {
        let cx = self.cx;
        // Such an input may be declared where it does not exist, as long as nothing reads it. The
        // pass `bind-resources` checks that.
        let may_be_lacking = role == Role::Apart && self.point != Points::PIXEL_OUT;
        if !may_be_lacking && !cx.rules.is_at_least(system.since) {
            let kind = if self.point == Points::PIXEL_OUT {
                Diag::RepeatedPixelOutput
            } else {
                Diag::InvalidSemantic
            };
            return cx.lacks(element.span, kind, &format!("'{}'", element.semantic));
        }
        if element.index >= system.index_count(self.domain) {
            let fault = format!("has no index {}", element.index);
            return self.fail(element, Diag::InvalidSemantic, &fault);
        }
        Ok(())
    }

    /// Makes `element` the system value, if its type allows.
    fn apply(&self, element: &mut Element, system: &SystemSemantic, role: Role) -> Result {
        let value = system.value_at(element.index, self.domain);
        if self.is_coverage_input(value) && element.component_type == ComponentType::Float {
            make_uint(element);
        }
        if let Some((kind, fault)) = self.type_fault(element, system, role) {
            return self.fail(element, kind, fault);
        }
        if role == Role::Plain {
            return Ok(());
        }
        element.system_value = value;
        // Parameters may take different parts of a thread's id, which is one input.
        if let ValueType::Integers(all) = system.ty
            && self.point == Points::COMPUTE_IN
        {
            element.lanes = all;
        }
        if value == SystemValue::Position {
            element.interpolation = element.interpolation.without_perspective();
        }
        Ok(())
    }

    /// Such an input has no entry in the signature to hold a type, so it may have any.
    fn is_coverage_input(&self, value: SystemValue) -> bool {
        matches!(value, SystemValue::Coverage | SystemValue::InnerCoverage)
            && self.point == Points::PIXEL_IN
    }

    /// What is wrong with the type of `element`, if anything is.
    fn type_fault(
        &self,
        element: &Element,
        system: &SystemSemantic,
        role: Role,
    ) -> Option<(Diag, &'static str)> {
        if role == Role::Plain
            && self
                .point
                .intersects(Points::VERTEX_IN | Points::PATCH_CONSTANTS)
        {
            return None;
        }
        let is_integer = element.component_type != ComponentType::Float
            && (self.scalar != Scalar::Bool || self.is_coverage_input(system.value));
        let wants_integers =
            matches!(system.ty, ValueType::Integers(_)) && system.value != SystemValue::IsFrontFace;
        let takes_bool = Points::VERTEX_IN | Points::PATCH_OUT | Points::PIXEL_OUT;
        if wants_integers && !is_integer && !self.point.intersects(takes_bool) {
            return Some((Diag::InvalidTypeForUse, "has to be of integers"));
        }
        match role {
            Role::Plain => None,
            // A vertex's value outside a hull shader's patch does not exist, so it has no type.
            Role::Apart if system.role(Points::POINT_IN) == Some(Role::Packed) => None,
            _ => self.shape_fault(element, system, role),
        }
    }

    /// The same, for an element that carries the system value.
    fn shape_fault(
        &self,
        element: &Element,
        system: &SystemSemantic,
        role: Role,
    ) -> Option<(Diag, &'static str)> {
        use SystemValue::{DomainLocation, IsFrontFace, Position};
        use ValueType::{Floats, Integers};
        let lanes = element.lanes;
        let is_float = element.component_type == ComponentType::Float;
        let is_uint = element.component_type == ComponentType::Uint && lanes == 1;
        let is_output = element.port == Port::Output;
        let is_packed = role == Role::Packed;
        Some(match (system.value, system.ty) {
            (Position, _) if is_float && lanes < 4 && is_output => {
                (Diag::PositionNotFloat4, "has to be a float4")
            }
            (Position, _) if !is_float || lanes < 4 => {
                (Diag::InvalidSignature, "has to be a float4")
            }
            (IsFrontFace, _) if is_float => (Diag::InvalidSignature, "has to be a bool or a uint"),
            (DomainLocation, _) if lanes > 2 && self.domain != Domain::Triangle => {
                (Diag::InvalidTypeForUse, "has too many components")
            }
            (_, Integers(_)) if is_float => (Diag::InvalidTypeForUse, "has to be of integers"),
            (_, Integers(_)) if is_packed && !is_uint => {
                (Diag::InvalidSignature, "has to be a uint")
            }
            (_, Integers(most) | Floats(most)) if lanes > most => {
                (Diag::InvalidTypeForUse, "has too many components")
            }
            (_, Integers(_)) if is_output && !is_uint => {
                (Diag::FailsValidation, "has to be a uint")
            }
            (_, Floats(_)) if !is_float && is_packed => {
                (Diag::InvalidSignature, "has to be of floats")
            }
            (_, Floats(_)) if !is_float => (Diag::FailsValidation, "has to be of floats"),
            _ => return None,
        })
    }

    fn check_interpolation(&self, element: &Element) -> Result {
        use Interpolation::*;
        let cx = self.cx;
        let is_integer = element.component_type != ComponentType::Float;
        if is_integer && element.interpolation != Constant && !self.point.is_output() {
            let message = format!("the integer '{}' cannot be interpolated", element.name);
            return cx.fail(element.span, Diag::InvalidSignature, message);
        }
        if matches!(
            element.interpolation,
            Constant | NoPerspective | NoPerspectiveCentroid
        ) && self.point == Points::PIXEL_IN
            && element.system_value == SystemValue::None
            && cx.rules.always_interpolates_in_perspective()
        {
            let message = format!("{} interpolates every input, and in perspective", cx.rules);
            return cx.fail(element.span, Diag::InterpolationNotInProfile, message);
        }
        if matches!(element.interpolation, LinearSample | NoPerspectiveSample)
            && self.point == Points::PIXEL_IN
            && !cx.rules.has_sample_interpolation()
        {
            let message = format!("{} cannot interpolate at each sample", cx.rules);
            return cx.fail(element.span, Diag::InterpolationNotInProfile, message);
        }
        Ok(())
    }
}
