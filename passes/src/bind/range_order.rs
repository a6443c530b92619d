//! The order in which FXC gives registers to the ranges of one bank in shader model 5.1.
//!
//! It is the order of the source, except that texture buffers and arrays whose first element is unused come last.
//! Among those the order is whatever an unstable sort leaves. Applications bind by the resulting numbers, so this
//! module sorts the same list in the same way, which was found by comparing outputs.

use hlslc_common::id_arena::Arena;
use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_vsir::ResourceId;
use smallvec::SmallVec;

use super::usage::Usage;

/// Puts the resources in use, which are of one bank and in the order of the source, into the order of binding.
pub(super) fn sort(
    used: &mut [ResourceId],
    resources: &Arena<Resource, ResourceId>,
    usages: &[Usage],
) {
    if used
        .first()
        .is_none_or(|&id| resources[id].class == RegisterClass::ConstantBuffer)
    {
        return;
    }
    let is_texture_buffer = |id: ResourceId| resources[id].shape == Shape::Constants;
    // Those that the source binds keep their registers, but their presence changes where the others end up.
    used.sort_by_key(|&id| {
        (
            is_texture_buffer(id),
            !is_texture_buffer(id) && !resources[id].flags.contains(ResourceFlags::USER_BOUND),
        )
    });
    let is_late = |id: ResourceId| is_texture_buffer(id) || usages[id.index()].first() != Some(&0);
    let mut keyed: SmallVec<[(usize, ResourceId); 16]> = used
        .iter()
        .enumerate()
        .map(|(position, &id)| (if is_late(id) { usize::MAX } else { position }, id))
        .collect();
    heapsort(&mut keyed);
    used.iter_mut()
        .zip(keyed)
        .for_each(|(slot, (_, id))| *slot = id);
}

/// The textbook heapsort, by the first of each pair. A library's sort would leave equal keys in another order.
fn heapsort<T>(items: &mut [(usize, T)]) {
    for root in (0..items.len() / 2).rev() {
        sift_down(items, root);
    }
    for end in (1..items.len()).rev() {
        items.swap(0, end);
        sift_down(&mut items[..end], 0);
    }
}

/// Moves the item at `parent` down until neither child has a greater key. Of equal children it takes the first.
fn sift_down<T>(heap: &mut [(usize, T)], mut parent: usize) {
    while let Some(left) = heap.get(2 * parent + 1) {
        let is_right_greater = heap
            .get(2 * parent + 2)
            .is_some_and(|right| right.0 > left.0);
        let child = if is_right_greater {
            2 * parent + 2
        } else {
            2 * parent + 1
        };
        if heap[child].0 <= heap[parent].0 {
            return;
        }
        heap.swap(parent, child);
        parent = child;
    }
}
