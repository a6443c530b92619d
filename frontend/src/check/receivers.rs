//! Finds the variables that are written by calling a method on them.
//!
//! A method that stores to `this` stores to its receiver, the object before the dot. Whether it
//! does is not always known at the call, because its body may come later, or it may only call
//! another method that does. So calls are recorded, and settled at the end of the source.

use hlslc_common::{Diag, Severity};
use hlslc_hir::{ExprId, FunctionId, VariableId};

use super::Builder;
use super::expr::cast_rules;
use super::expr::store::{Unwritable, mark_written};

struct MethodCall {
    /// The hidden parameter of the method that is called.
    this: VariableId,
    receiver: ExprId,
    caller: FunctionId,
}

#[derive(Default)]
pub struct Receivers {
    calls: Vec<MethodCall>,
}

impl Receivers {
    /// Records that `caller` passes `receiver` as the parameter `this`.
    pub fn record(&mut self, caller: FunctionId, this: VariableId, receiver: ExprId) {
        self.calls.push(MethodCall {
            this,
            receiver,
            caller,
        });
    }

    /// Marks the receivers of all methods that store to `this` as written.
    ///
    /// The worklist holds each `this` that is known to be written and whose calls are still to be
    /// visited. One enters it only when its mark is first set, so each call is visited once.
    pub fn propagate_writes(mut self, builder: &mut Builder) {
        self.calls.sort_by_key(|call| call.this);
        let mut worklist: Vec<VariableId> = self.calls.iter().map(|call| call.this).collect();
        worklist.dedup();
        worklist.retain(|&this| builder.module[this].written);
        while let Some(this) = worklist.pop() {
            let first = self.calls.partition_point(|call| call.this < this);
            let calls = self.calls[first..].iter();
            for call in calls.take_while(|call| call.this == this) {
                let callers_this = builder.module[call.caller].this;
                let unwritten = callers_this.filter(|&this| !builder.module[this].written);
                mark_receiver(builder, call);
                // The receiver may be the caller's own `this`, or a part of it.
                worklist.extend(unwritten.filter(|&this| builder.module[this].written));
            }
        }
    }
}

/// A receiver that is constant or no variable at all is no error: the method changes a copy.
fn mark_receiver(builder: &mut Builder, call: &MethodCall) {
    if builder.stored_through_casts.contains(&call.this)
        && cast_rules::is_indexable(builder, call.receiver)
    {
        cast_rules::refuse_indexable(builder, call.caller, call.receiver);
    }
    if let Err(Unwritable::Uniform) = mark_written(builder, call.receiver)
        && !builder.is_dxc()
    {
        builder.defer(
            call.caller,
            Severity::Error,
            builder.span(call.receiver),
            Diag::UniformModified,
            "this method changes its instance, a uniform".into(),
        );
    }
}
