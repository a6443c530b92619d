//! The functions that are called for what they do: atomics, barriers, `clip` and the debugging aids.

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, ShaderKind, Span, text};
use hlslc_hir::{Access, ExprId, ExprKind, Intrinsic, Scalar, TypeId};
use hlslc_vsir::{self as vsir, AtomicOp, Barrier, Message, Op, Value};

use super::{formula, reduce};
use crate::lanes::scalar_of;
use crate::place::{Place, Root};
use crate::{Lanes, Lowerer, Result};

/// The operation of an `Interlocked` function, on signed operands.
pub(crate) fn atomic_op(intrinsic: Intrinsic) -> Option<AtomicOp> {
    use Intrinsic::*;
    Some(match intrinsic {
        InterlockedAdd => AtomicOp::Add,
        InterlockedAnd => AtomicOp::And,
        InterlockedOr => AtomicOp::Or,
        InterlockedXor => AtomicOp::Xor,
        InterlockedMin => AtomicOp::IMin,
        InterlockedMax => AtomicOp::IMax,
        InterlockedExchange => AtomicOp::Exchange,
        InterlockedCompareExchange | InterlockedCompareStore => AtomicOp::CompareExchange,
        _ => return None,
    })
}

fn barrier_of(intrinsic: Intrinsic) -> Option<Barrier> {
    use Intrinsic::*;
    let (shared, device) = (Barrier::SHARED_MEMORY, Barrier::UAV_GLOBAL);
    Some(match intrinsic {
        GroupMemoryBarrier => shared,
        DeviceMemoryBarrier => device,
        AllMemoryBarrier => shared | device,
        GroupMemoryBarrierWithGroupSync => shared | Barrier::THREADS,
        DeviceMemoryBarrierWithGroupSync => device | Barrier::THREADS,
        AllMemoryBarrierWithGroupSync => shared | device | Barrier::THREADS,
        _ => return None,
    })
}

pub(crate) fn is_barrier(intrinsic: Intrinsic) -> bool {
    barrier_of(intrinsic).is_some()
}

/// A minimum or maximum is unsigned if the word or the operand is.
fn for_type(op: AtomicOp, scalar: Scalar) -> AtomicOp {
    match op {
        AtomicOp::IMin if scalar.is_unsigned() => AtomicOp::UMin,
        AtomicOp::IMax if scalar.is_unsigned() => AtomicOp::UMax,
        _ => op,
    }
}

impl Lowerer<'_> {
    /// Lowers a function that gives nothing and has no places, and says whether `intrinsic` is one.
    pub(super) fn statement_like(
        &mut self,
        intrinsic: Intrinsic,
        inputs: &[Lanes],
    ) -> Result<bool> {
        use Intrinsic::*;
        if let Some(kind) = barrier_of(intrinsic) {
            return self.barrier(kind).map(|()| true);
        }
        match intrinsic {
            Clip => {
                let b = &mut self.b;
                let negative: Lanes = inputs[0]
                    .iter()
                    .map(|&x| formula!(b, (FLt x [0.0])))
                    .collect();
                let any = reduce(b, Alu::Or, &negative);
                b.effect(Op::Discard, &[any]);
            }
            Abort => {
                self.require(
                    self.has_debugging_device(),
                    Diag::AbortNotInProfile,
                    "abort",
                )?;
                self.b.effect(Op::Abort, &[]);
            }
            SourceMark => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn has_debugging_device(&self) -> bool {
        !self.profile.is_d3d9() && !self.profile.is_level9()
    }

    /// `printf` or `errorf`, whose arguments are a format and scalars.
    pub(super) fn message(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[ExprId],
        span: Span,
    ) -> Result {
        let (name, values) = (intrinsic.name(), &arguments[1..]);
        let is_scalar = |&value: &ExprId| self.module.components(self.module[value].ty) == 1;
        if values.len() > Message::MOST_VALUES || !values.iter().all(is_scalar) {
            return self.fail_at(
                span,
                Diag::NoMatchingOverload,
                format!(
                    "'{name}' takes a format and up to {} scalars",
                    Message::MOST_VALUES
                ),
            );
        }
        let Some(format) = self
            .module
            .string(arguments[0])
            .map(|format| text::to_bytes(format).into_owned())
        else {
            return self.fail_at(
                span,
                Diag::NoMatchingOverload,
                format!("the format of '{name}' must be a literal"),
            );
        };
        let inputs = self.inputs(values)?;
        self.b.span = span;
        self.require(self.has_debugging_device(), Diag::FormatNotLiteral, name)?;
        let mut args = [[Value::NONE; 2]; Message::MOST_VALUES];
        for (arg, lanes) in args.iter_mut().zip(&inputs) {
            let mut words = Lanes::new();
            self.push_words(lanes[0], &mut words);
            *arg = crate::lanes::padded(&words);
        }
        let message = self.program.messages.alloc(Message {
            is_error: intrinsic == Intrinsic::Errorf,
            format,
        });
        self.b.effect(Op::Message(message), args.as_flattened());
        Ok(())
    }

    fn barrier(&mut self, kind: Barrier) -> Result {
        let is_compute = self.profile.kind == ShaderKind::Compute;
        self.require(
            is_compute || kind == Barrier::UAV_GLOBAL,
            Diag::BarrierNotInProfile,
            "this barrier",
        )?;
        // The other stages have no UAVs to wait for before shader model 5.
        if is_compute || self.profile.major >= 5 {
            self.b.effect(Op::Barrier(kind), &[]);
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn interlocked(&mut self, op: AtomicOp, arguments: &[ExprId], span: Span) -> Result {
        // A cast of the word only says whether it is signed.
        let seen_as = scalar_of(self.module[arguments[0]].ty);
        let place = match self.module[arguments[0]].kind {
            ExprKind::Convert(word) if scalar_of(self.module[word].ty) != seen_as => {
                self.place(word)?
            }
            _ => self.place(arguments[0])?,
        };
        let word = scalar_of(place.ty);
        if !matches!(word, Scalar::Int | Scalar::Uint)
            && (op != AtomicOp::Exchange || !word.is_float())
        {
            return self.fail_at(
                span,
                Diag::InvalidInterlockedType,
                "an interlocked operation needs an int or a uint",
            );
        }
        let word = if word.is_integer() && matches!(seen_as, Scalar::Int | Scalar::Uint) {
            seen_as
        } else {
            word
        };
        match self.atomic_address(&place)? {
            Some(address) => self.atomic(for_type(op, word), word, address, &arguments[1..], span),
            None => self.fail_at(
                span,
                Diag::InvalidInterlockedTarget,
                "an interlocked operation needs a word of a UAV or of shared memory",
            ),
        }
    }

    /// The handle and the address of a word that other threads can reach.
    fn atomic_address(&mut self, place: &Place) -> Result<Option<[Value; 4]>> {
        if let Root::Texel { start, view } = place.root {
            let is_word =
                self.view(view)?.access != Access::Read && self.lane_count(place.root_ty) == 1;
            return Ok(is_word.then(|| [0, 2, 3, 4].map(|at| self.frame.kept(start)[at])));
        }
        let is_writable = !matches!(
            place.root,
            Root::Element {
                writable: false,
                ..
            }
        );
        Ok(self
            .buffer_address(place)
            .filter(|_| is_writable)
            .map(|address| {
                let offset = self.first_word(place, address.offset);
                match address.element.is_some() {
                    true => [address.handle, address.element, offset, Value::NONE],
                    false => [address.handle, offset, Value::NONE, Value::NONE],
                }
            }))
    }

    /// `word` is the type of the old value. `arguments` are the operands, then perhaps the place for the old value.
    pub(crate) fn atomic(
        &mut self,
        op: AtomicOp,
        word: Scalar,
        address: [Value; 4],
        arguments: &[ExprId],
        span: Span,
    ) -> Result {
        let (operands, old) = arguments.split_at(if op == AtomicOp::CompareExchange {
            2
        } else {
            1
        });
        let (inputs, ty) = (self.inputs(operands)?, self.module[operands[0]].ty);
        self.b.span = span;
        self.require(
            self.profile.major >= 5,
            Diag::InterlockedNotInProfile,
            "interlocked operations",
        )?;
        let op = for_type(op, scalar_of(ty));
        let value = self.b.bitcast(inputs[inputs.len() - 1][0], vsir::Type::Int);
        let compare = if inputs.len() == 2 {
            inputs[0][0]
        } else {
            Value::NONE
        };
        let [resource, x, y, z] = address;
        let bits = self.b.emit(
            Op::Atomic(op),
            vsir::Type::Int,
            1,
            &[resource, x, y, z, value, compare],
        )[0];
        old.iter().try_for_each(|&place| {
            // An exchange moves bits, which take the type of the place that receives them.
            let scalar = match scalar_of(self.module[place].ty) {
                wanted if op == AtomicOp::Exchange && wanted != Scalar::Double => wanted,
                _ => word,
            };
            let found = self.typed(bits, scalar);
            self.output(place, &[found], TypeId::scalar(scalar))
        })
    }
}
