//! Replaces one instruction by several variants, of which a branch chooses one at run time.

use hlslc_vsir::{Builder, Function, Hint, Inst, Op, Traits, Type, Value, formula};
use rustc_hash::FxHashMap;

/// What a [`Rewrite`](super::Rewrite) of one function keeps about the variants that it has made.
pub(crate) struct Variants {
    /// Whether the function asks for the status of any read.
    has_statuses: bool,
    /// By merged lane of a read: its status. A status cannot be asked of a merged value, so each
    /// variant asks for its own, and those are merged too.
    statuses: FxHashMap<Value, Value>,
}

impl Variants {
    pub fn new(source: &Function) -> Self {
        Self {
            has_statuses: source.placed().any(|id| source[id].op == Op::Residency),
            statuses: FxHashMap::default(),
        }
    }

    /// What replaces an instruction that asks for the status of a read with variants.
    pub fn status(&self, op: Op, args: &[Value]) -> Option<[Value; 4]> {
        let read = args.first().filter(|_| op == Op::Residency)?;
        Some([*self.statuses.get(read)?; 4])
    }

    /// Calls `emit` for each of `count` variants of `inst`, under a test of `selector`, and gives
    /// the merged lanes. The last variant takes any other selector too.
    pub fn branch_on(
        &mut self,
        builder: &mut Builder,
        selector: Value,
        count: u32,
        inst: &Inst,
        mut emit: impl FnMut(&mut Self, &mut Builder, u32) -> [Value; 4],
    ) -> [Value; 4] {
        let last = count.saturating_sub(1);
        let known = builder.function().constant(selector);
        if let Some(only) = known.or((last == 0).then_some(0)) {
            return emit(self, builder, only.min(last));
        }
        let results = builder.next_slot();
        for _ in 0..inst.lanes() {
            builder.new_internal_slot(inst.ty);
        }
        let needs_status = self.has_statuses && inst.op.has(Traits::HAS_STATUS);
        let status = needs_status.then(|| builder.new_internal_slot(Type::Int));
        for variant in 0..=last {
            if variant != last {
                let is_it = formula!(builder, (IEq selector {variant}));
                builder.begin_if(is_it, Hint::Keep);
            }
            let lanes = emit(self, builder, variant);
            for (lane, &value) in lanes[..inst.lanes()].iter().enumerate() {
                builder.set(results.offset(lane), value);
            }
            if let Some(slot) = status {
                let read = &lanes[..1];
                let own = self.status(Op::Residency, read);
                let own = own.unwrap_or_else(|| builder.emit(Op::Residency, Type::Int, 1, read));
                builder.set(slot, own[0]);
            }
            if variant != last {
                builder.begin_else();
            }
        }
        for _ in 0..last {
            builder.end_if();
        }
        let status = status.map(|slot| builder.get(slot));
        let mut lanes = [Value::NONE; 4];
        for (lane, value) in lanes[..inst.lanes()].iter_mut().enumerate() {
            *value = builder.get(results.offset(lane));
            self.statuses.extend(status.map(|status| (*value, status)));
        }
        lanes
    }
}
