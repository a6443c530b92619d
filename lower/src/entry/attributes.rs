//! Reads and checks the attributes of an entry point.

use hlslc_common::signature::{Domain, Partitioning, TessellatorOutput};
use hlslc_common::{Diag, ShaderKind, Span};
use hlslc_hir::{ExprId, ExprKind, Form, Function, FunctionId, Scalar, Storage};

use super::last_definition;
use crate::lanes::scalar_of;
use crate::{Lowerer, Result};

const MOST_INSTANCES: u32 = 32;

impl<'a> Lowerer<'a> {
    /// Fills in the program's attributes, and gives a hull shader's patch constant function.
    pub(super) fn read_attributes(&mut self, function: &Function) -> Result<Option<FunctionId>> {
        if let Some((text, span)) = self.text_attribute(function, "rootsignature") {
            self.program.attributes.root_signature = Some((text.into(), span));
        }
        match self.profile.kind {
            ShaderKind::Pixel => {
                self.program.attributes.early_depth_stencil =
                    function.attribute("earlydepthstencil").is_some()
            }
            ShaderKind::Compute => self.thread_group(function)?,
            ShaderKind::Geometry => self.geometry_attributes(function)?,
            ShaderKind::Domain => self.domain(function)?,
            ShaderKind::Hull => return self.hull_attributes(function).map(Some),
            _ => {}
        }
        Ok(None)
    }

    /// The arguments of an attribute, if it has `N` and all are natural numbers.
    fn integer_attribute<const N: usize>(
        &self,
        function: &Function,
        name: &str,
    ) -> Option<([u32; N], Span)> {
        let attribute = function
            .attribute(name)
            .filter(|attribute| attribute.arguments.len() == N)?;
        let mut values = [0; N];
        for (value, &argument) in values.iter_mut().zip(&attribute.arguments) {
            *value = self.natural_argument(argument)?;
        }
        Some((values, attribute.span))
    }

    /// A static variable stands for its initial value.
    fn natural_argument(&self, argument: ExprId) -> Option<u32> {
        let numeric = self.module[argument]
            .ty
            .numeric()
            .filter(|it| it.form == Form::Scalar && it.scalar.is_integer())?;
        let value = match self.module[argument].kind {
            ExprKind::Variable(id) if self.module[id].storage == Storage::Static => {
                self.module[id].initialiser?
            }
            _ => argument,
        };
        let number = *self.module.constant(value)?.first()? as u32;
        (numeric.scalar.is_unsigned() || number.cast_signed() >= 0).then_some(number)
    }

    fn text_attribute(&self, function: &Function, name: &str) -> Option<(&'a str, Span)> {
        let attribute = function.attribute(name)?;
        let &[argument] = &attribute.arguments[..] else {
            return None;
        };
        Some((self.module.string(argument)?, attribute.span))
    }

    fn missing_attribute<T>(&mut self, function: &Function, form: &str) -> Result<T> {
        self.fail_at(
            function.span,
            Diag::InvalidAttribute,
            format!("'{}' needs the attribute [{form}]", function.name),
        )
    }

    /// The value of an attribute whose argument is one of some words.
    fn choice_attribute<T: Copy>(
        &mut self,
        function: &Function,
        name: &str,
        choices: &[(&str, T)],
    ) -> Result<T> {
        let words = || {
            choices
                .iter()
                .map(|(word, _)| format!("\"{word}\""))
                .collect::<Vec<_>>()
                .join(" | ")
        };
        let Some((text, span)) = self.text_attribute(function, name) else {
            return self.missing_attribute(function, &format!("{name}({})", words()));
        };
        match choices
            .iter()
            .find(|(word, _)| word.eq_ignore_ascii_case(text))
        {
            Some(&(_, value)) => Ok(value),
            None => self.fail_at(
                span,
                Diag::InvalidTessellationAttribute,
                format!("'{name}' takes {}", words()),
            ),
        }
    }

    fn thread_group(&mut self, function: &Function) -> Result {
        const DEEPEST: u32 = 64;
        let Some((extents, span)) = self.integer_attribute::<3>(function, "numthreads") else {
            return self.missing_attribute(function, "numthreads(x, y, z)");
        };
        let most = if self.profile.major >= 5 { 1024 } else { 768 };
        let threads = extents.into_iter().fold(1u32, u32::saturating_mul);
        if !(1..=most).contains(&threads) || extents[2] > DEEPEST {
            let message = format!(
                "a group of {} has from 1 to {most} threads, at most {DEEPEST} deep",
                self.profile
            );
            return self.fail_at(span, Diag::InvalidThreadGroup, message);
        }
        self.program.attributes.thread_group = extents;
        Ok(())
    }

    fn geometry_attributes(&mut self, function: &Function) -> Result {
        let Some(([vertices @ 1..=0x7fff_ffff], _)) =
            self.integer_attribute(function, "maxvertexcount")
        else {
            return self.fail_at(
                function.span,
                Diag::InvalidGeometryShader,
                format!("'{}' needs a positive [maxvertexcount(n)]", function.name),
            );
        };
        self.program.attributes.output_vertices = vertices;
        if let Some(([instances], span)) = self.integer_attribute(function, "instance") {
            let most = if self.profile.major >= 5 {
                MOST_INSTANCES
            } else {
                1
            };
            if !(1..=most).contains(&instances) {
                return self.fail_at(
                    span,
                    Diag::InvalidGeometryShader,
                    format!("{} has from 1 to {most} instances", self.profile),
                );
            }
            self.program.attributes.instances = Some(instances);
        }
        Ok(())
    }

    fn domain(&mut self, function: &Function) -> Result {
        let domains = [
            ("tri", Domain::Triangle),
            ("quad", Domain::Quad),
            ("isoline", Domain::Isoline),
        ];
        self.program.attributes.domain = self.choice_attribute(function, "domain", &domains)?;
        Ok(())
    }

    fn hull_attributes(&mut self, function: &Function) -> Result<FunctionId> {
        use Partitioning::{FractionalEven, FractionalOdd, Integer, Pow2};
        use TessellatorOutput::{Line, Point, TriangleCcw, TriangleCw};
        let Some((name, span)) = self.text_attribute(function, "patchconstantfunc") else {
            return self.missing_attribute(function, "patchconstantfunc(\"name\")");
        };
        self.domain(function)?;
        let roundings = [
            ("integer", Integer),
            ("pow2", Pow2),
            ("fractional_odd", FractionalOdd),
            ("fractional_even", FractionalEven),
        ];
        self.program.attributes.partitioning =
            self.choice_attribute(function, "partitioning", &roundings)?;
        let outputs = [
            ("point", Point),
            ("line", Line),
            ("triangle_cw", TriangleCw),
            ("triangle_ccw", TriangleCcw),
        ];
        let output = self.choice_attribute(function, "outputtopology", &outputs)?;
        if output != Point
            && (output == Line) != (self.program.attributes.domain == Domain::Isoline)
        {
            return self.fail_at(
                function.span,
                Diag::InvalidTessellationAttribute,
                "an isoline domain makes lines, and the others make triangles",
            );
        }
        self.program.attributes.tessellator_output = output;
        let Some(([points], count_span)) = self.integer_attribute(function, "outputcontrolpoints")
        else {
            return self.missing_attribute(function, "outputcontrolpoints(count)");
        };
        self.check_control_points(points, count_span)?;
        self.program.attributes.output_vertices = points;
        self.program.attributes.max_tessellation_factor = self.max_tessellation_factor(function);
        match last_definition(self.module, name) {
            Some(id) => Ok(id),
            None => self.fail_at(
                span,
                Diag::EntryPointNotFound,
                format!("the patch constant function '{name}' is not defined"),
            ),
        }
    }

    fn max_tessellation_factor(&mut self, function: &Function) -> Option<f32> {
        let attribute = function.attribute("maxtessfactor")?;
        let factor = match attribute.arguments[..] {
            [argument] => match (
                scalar_of(self.module[argument].ty),
                self.module.constant(argument),
            ) {
                (Scalar::Double, Some(&[bits])) => Some(f64::from_bits(bits) as f32),
                (scalar, Some(&[bits])) if scalar.is_float() => Some(f32::from_bits(bits as u32)),
                _ => None,
            },
            _ => None,
        };
        let factor = factor.filter(|factor| (1.0..=64.0).contains(factor));
        if factor.is_none() {
            self.warn(
                attribute.span,
                Diag::IgnoredAttribute,
                "'maxtessfactor' is ignored: it takes a float from 1.0 to 64.0",
            );
        }
        factor
    }
}
