//! Gives an element of shader model 4 or later the meaning of its semantic, and checks that its type suits that.

use hlslc_common::signature::{ComponentType, Domain, Element, Interpolation, Port, SystemValue};
use hlslc_common::{Diag, Flags, Name, ShaderKind};
use hlslc_hir::Scalar;

use super::semantics::{self, Form, Points, Role, System};
use super::signature::Site;
use crate::{Lowerer, Result};

/// FXC's code for an error, and what is wrong.
type Fault = (Diag, &'static str);

impl Lowerer<'_> {
    /// Sets the system value of `element`, whose components are of type `scalar`, and all that follows from it.
    pub(super) fn interpret_semantic(
        &mut self,
        element: &mut Element,
        scalar: Scalar,
        site: Site,
    ) -> Result<Role> {
        let point = Points::of(self.profile.kind, site);
        if self.program.flags.contains(Flags::BACKWARDS_COMPATIBLE)
            && let Some(name) = semantics::modernised(&element.semantic, element.index, point)
        {
            element.semantic = Name::new_static(name);
            if name == "SV_IsFrontFace" {
                element.component_type = ComponentType::Uint;
                element.interpolation = Interpolation::Constant;
            }
        }
        let system = semantics::find(&element.semantic);
        let role = self.role_of(element, system, site)?;
        if let Some(system) = system {
            self.check_system_value(element, scalar, system, role, point)?;
        }
        if role == Role::Apart && site.port == Port::PatchConstant {
            element.port = Port::Input;
        }
        let is_interpolated = element.interpolation != Interpolation::Constant;
        if is_interpolated
            && element.component_type != ComponentType::Float
            && !self.is_written(site)
        {
            return self.fail_at(
                element.span,
                Diag::InvalidSignature,
                format!("the integer '{}' cannot be interpolated", element.name),
            );
        }
        let by_sample = matches!(
            element.interpolation,
            Interpolation::LinearSample | Interpolation::NoPerspectiveSample
        );
        if by_sample && point == Points::PIXEL_IN && !self.profile.at_least(4, 1) {
            return self.fail_at(
                element.span,
                Diag::InterpolationNotInProfile,
                format!("{} cannot interpolate at each sample", self.profile),
            );
        }
        Ok(role)
    }

    fn role_of(&mut self, element: &Element, system: Option<&System>, site: Site) -> Result<Role> {
        let kind = self.profile.kind;
        // A control point's struct may name what the whole patch has one of.
        let is_of_patch = kind != ShaderKind::Geometry
            && system.is_some_and(|it| {
                matches!(
                    it.value,
                    SystemValue::PrimitiveId | SystemValue::DomainLocation
                )
            });
        let point = Points::of(
            kind,
            Site {
                per_vertex: site.per_vertex && !is_of_patch,
                ..site
            },
        );
        let is_of_vertex = system.is_none_or(|system| system.role(Points::POINT_IN).is_some());
        match system.and_then(|system| system.role(point)) {
            Some(role) => Ok(role),
            None if !semantics::is_reserved(&element.semantic) && point.takes_any() => {
                Ok(Role::Plain)
            }
            None if point == Points::GEOMETRY_IN && is_of_vertex => self.fail_at(
                element.span,
                Diag::InvalidGeometryShader,
                format!("'{}' has to name its primitive", element.name),
            ),
            None => {
                let direction = if self.is_written(site) {
                    "output"
                } else {
                    "input"
                };
                let message = format!(
                    "{} has no {direction} '{}' here",
                    self.profile, element.semantic
                );
                self.fail_at(element.span, Diag::InvalidSemantic, message)
            }
        }
    }

    fn check_system_value(
        &mut self,
        element: &mut Element,
        scalar: Scalar,
        system: &System,
        role: Role,
        point: Points,
    ) -> Result {
        let domain = self.program.attributes.domain;
        let (value, indices) = semantics::indexed(system.value, element.index, domain);
        let name = element.semantic.clone();
        // An input apart from the signature may be declared where it does not exist, as long as nothing reads it.
        let may_be_lacking = role == Role::Apart && point != Points::PIXEL_OUT;
        if !may_be_lacking && !self.profile.at_least(system.since.0, system.since.1) {
            let code = if point == Points::PIXEL_OUT {
                Diag::RepeatedPixelOutput
            } else {
                Diag::InvalidSemantic
            };
            return self.fail_at(
                element.span,
                code,
                format!("{} does not have '{name}'", self.profile),
            );
        }
        if element.index >= indices {
            return self.fail_at(
                element.span,
                Diag::InvalidSemantic,
                format!("'{name}' has no index {}", element.index),
            );
        }
        // A coverage input has no entry in the signature to hold a type, so its bits are read as any.
        let is_coverage = matches!(value, SystemValue::Coverage | SystemValue::InnerCoverage)
            && point == Points::PIXEL_IN;
        if is_coverage && element.component_type == ComponentType::Float {
            element.component_type = ComponentType::Uint;
            element.interpolation = Interpolation::Constant;
        }
        let is_integer = element.component_type != ComponentType::Float
            && (scalar != Scalar::Bool || is_coverage);
        let wants_integers =
            matches!(system.form, Form::Integers(_)) && value != SystemValue::IsFrontFace;
        let takes_any_type = Points::VERTEX_IN | Points::PATCH_OUT | Points::PIXEL_OUT;
        let fault = match role {
            Role::Plain if point.intersects(takes_any_type | Points::DOMAIN_IN) => None,
            _ if wants_integers && !is_integer && !point.intersects(takes_any_type) => {
                Some((Diag::InvalidTypeForUse, "has to be of integers"))
            }
            Role::Plain => None,
            // No value is there, so it has no type.
            Role::Apart if system.role(Points::POINT_IN) == Some(Role::Packed) => None,
            _ => type_fault(element, value, system.form, role, domain),
        };
        if let Some((code, fault)) = fault {
            return self.fail_at(element.span, code, format!("'{name}' {fault}"));
        }
        if role != Role::Plain {
            element.system_value = value;
        }
        // Parameters may take different parts of a thread's id, which is one input.
        if let Form::Integers(all) = system.form
            && point == Points::COMPUTE_IN
        {
            element.lanes = all;
        }
        if element.system_value == SystemValue::Position {
            element.interpolation = match element.interpolation {
                Interpolation::Linear => Interpolation::NoPerspective,
                Interpolation::LinearCentroid => Interpolation::NoPerspectiveCentroid,
                Interpolation::LinearSample => Interpolation::NoPerspectiveSample,
                other => other,
            };
        }
        Ok(())
    }
}

fn type_fault(
    element: &Element,
    value: SystemValue,
    form: Form,
    role: Role,
    domain: Domain,
) -> Option<Fault> {
    use SystemValue::{DomainLocation, IsFrontFace, Position};
    let is_float = element.component_type == ComponentType::Float;
    let is_uint = (element.lanes, element.component_type) == (1, ComponentType::Uint);
    let has_register = role == Role::Packed;
    Some(match (value, form) {
        (Position, _) if element.interpolation == Interpolation::Constant && is_float => {
            (Diag::InterpolationNotInProfile, "has to be interpolated")
        }
        (Position, _) if is_float && element.lanes < 4 && element.port == Port::Output => {
            (Diag::PositionNotFloat4, "has to be a float4")
        }
        (Position, _) if !is_float || element.lanes < 4 => {
            (Diag::InvalidSignature, "has to be a float4")
        }
        (IsFrontFace, _) if is_float => (Diag::InvalidSignature, "has to be a bool or a uint"),
        (DomainLocation, _) if element.lanes > 2 && domain != Domain::Triangle => {
            (Diag::InvalidTypeForUse, "has too many components")
        }
        (_, Form::Integers(_)) if is_float => (Diag::InvalidTypeForUse, "has to be of integers"),
        (_, Form::Integers(_)) if has_register && !is_uint => {
            (Diag::InvalidSignature, "has to be a uint")
        }
        (_, Form::Integers(most) | Form::Floats(most)) if element.lanes > most => {
            (Diag::InvalidTypeForUse, "has too many components")
        }
        (_, Form::Integers(_)) if element.port == Port::Output && !is_uint => {
            (Diag::FailsValidation, "has to be a uint")
        }
        (_, Form::Floats(_)) if !is_float => (
            if has_register {
                Diag::InvalidSignature
            } else {
                Diag::FailsValidation
            },
            "has to be of floats",
        ),
        _ => return None,
    })
}
