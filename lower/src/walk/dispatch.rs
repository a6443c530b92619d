//! Calls through an interface whose object the application chooses.
//!
//! Such a call is a plain switch on the object's class, with a direct call in each case. What
//! becomes of that switch is up to the target: see [`hlslc_vsir::linkage`].

use hlslc_common::{Diag, Span};
use hlslc_hir::{FunctionId, StructId};
use hlslc_vsir::Hint;

use super::Lowerer;
use super::arguments::{Argument, Arguments};
use crate::footprint::Call;
use crate::linkage::{ClassLinkage, InterfaceSlot};
use crate::place::{Place, Root};
use crate::{Lanes, Result};

/// A class that may be behind an interface, and its version of the method that is called.
#[derive(Clone, Copy)]
struct Candidate {
    class: StructId,
    method: FunctionId,
}

impl Lowerer<'_> {
    /// Calls an interface's method on the variable at `place`.
    #[inline(never)]
    pub(super) fn call_through_interface(
        &mut self,
        call: Call<'_>,
        place: &Place,
        span: Span,
    ) -> Result<Lanes> {
        self.code.span = span;
        let slot = self.interface_slot(place)?;
        let candidates = self.candidates(&slot, call.function)?;
        let arguments = self.arguments_for_all(call, &candidates)?;
        self.code.span = span;
        if let [only] = candidates[..] {
            return self.call_on_bound_object(only.method, &slot, arguments, span);
        }

        let mut types = Vec::new();
        let result_ty = self.module[call.function].result;
        self.code.push_lane_types(result_ty, &mut types)?;
        let results: Vec<_> = types.iter().map(|&ty| self.code.new_slot(ty)).collect();
        let class = slot.read_class(&mut self.code);
        self.code.begin_switch(class, Hint::Keep);
        for candidate in candidates {
            self.code.begin_case(&[candidate.class.index() as u32]);
            let lanes =
                self.call_on_bound_object(candidate.method, &slot, arguments.clone(), span)?;
            for (&result, lane) in results.iter().zip(lanes) {
                self.code.set(result, lane);
            }
            self.memory.forget_contents();
        }
        self.code.end_switch();
        Ok(results.iter().map(|&it| self.code.get(it)).collect())
    }

    fn interface_slot(&mut self, place: &Place) -> Result<InterfaceSlot> {
        self.code.require(
            self.cx.rules.has_class_linkage(),
            Diag::InterfacesNotInProfile,
            "interfaces whose class is not known when compiling",
        )?;
        if !matches!(place.root, Root::Uniform(_)) {
            let message = "which interface variable is meant must be known when compiling";
            return self.code.fail(Diag::InterfacesNotInProfile, message);
        }
        let linkage =
            ClassLinkage::get_or_describe(&mut self.linkage, self.cx, &mut self.uniforms)?;
        match linkage.slot_at(place) {
            Some(slot) => Ok(slot),
            None => self
                .code
                .fail(Diag::MisplacedInterface, "an interface cannot be a member"),
        }
    }

    /// There is at least one.
    fn candidates(&self, slot: &InterfaceSlot, method: FunctionId) -> Result<Vec<Candidate>> {
        let mut candidates = Vec::new();
        for &class in &slot.classes {
            if let Some(method) = self.module.implementation(class, method) {
                candidates.push(Candidate { class, method });
            }
        }
        if candidates.is_empty() {
            let message = format!("no class implements '{}'", self.module[method].name);
            return self.code.fail(Diag::InvalidImplementation, message);
        }
        Ok(candidates)
    }

    /// Evaluates the arguments once, in a way that suits every candidate.
    fn arguments_for_all(&mut self, call: Call<'_>, candidates: &[Candidate]) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        for (index, &value) in call.arguments.iter().enumerate() {
            // If any candidate changes its parameter, the argument has to be a copy.
            let parameter_of = |it: &Candidate| self.module[it.method].parameters[index];
            let mut parameters = candidates.iter().map(parameter_of);
            let changed = parameters.find(|&parameter| self.may_change(parameter));
            let argument = Argument {
                call,
                position: 1 + index,
                parameter: changed.unwrap_or(parameter_of(&candidates[0])),
                value,
            };
            self.pass_argument(argument, &mut arguments)?;
        }
        Ok(arguments)
    }

    /// Calls a class's method on the object that is bound to `slot`.
    fn call_on_bound_object(
        &mut self,
        method: FunctionId,
        slot: &InterfaceSlot,
        mut arguments: Arguments,
        span: Span,
    ) -> Result<Lanes> {
        let name = &self.module[method].name;
        let Some(this) = self.module[method].this else {
            let message = format!("the static method '{name}' cannot implement an interface");
            return self.code.fail(Diag::InvalidImplementation, message);
        };
        let this = &self.module[this];
        if this.written {
            let message = format!("'{name}' changes its object, which is a uniform here");
            return self.code.fail(Diag::UniformModified, message);
        }
        let linkage =
            ClassLinkage::get_or_describe(&mut self.linkage, self.cx, &mut self.uniforms)?;
        let object = linkage.load_object(&mut self.code, &mut self.uniforms, this.ty, slot)?;
        arguments.lanes.insert_from_slice(0, &object);
        self.invoke(method, arguments, span)
    }
}
