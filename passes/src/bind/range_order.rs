//! The order in which FXC gives registers to the ranges of one class in shader model 5.1.
//!
//! It is the order of the source, except that texture buffers, and arrays whose first element is
//! unused, come last. Among those the order is whatever an unstable sort leaves. Applications bind
//! by the resulting numbers, so this module sorts the same list in the same way, which was found by
//! comparing outputs.

use hlslc_common::reflection::{RegisterClass, ResourceFlags, Shape};
use hlslc_vsir::ResourceId;
use smallvec::SmallVec;

use super::registers::Resources;
use super::usage::Usages;

/// The key of all that come last.
const LATE: usize = usize::MAX;

/// The order of the list before it is sorted.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Group {
    /// These keep their registers, but their presence changes where the others end up.
    BoundBySource,
    Unbound,
    TextureBuffer,
}

struct Entry {
    key: usize,
    id: ResourceId,
}

/// Puts the resources in use, which are of one class and in the order of the source, into the order
/// of binding.
pub(super) fn sort(used: &mut [ResourceId], resources: &Resources, usages: &Usages) {
    let is_constant_buffer =
        |&id: &ResourceId| resources[id].class == RegisterClass::ConstantBuffer;
    if used.first().is_none_or(is_constant_buffer) {
        return;
    }
    let group = |id: ResourceId| {
        if resources[id].shape == Shape::Constants {
            Group::TextureBuffer
        } else if resources[id].flags.contains(ResourceFlags::USER_BOUND) {
            Group::BoundBySource
        } else {
            Group::Unbound
        }
    };
    used.sort_by_key(|&id| group(id));

    let mut entries = SmallVec::<[Entry; 16]>::new();
    for (position, &id) in used.iter().enumerate() {
        let is_late = group(id) == Group::TextureBuffer || usages[id].first() != Some(&0);
        let key = if is_late { LATE } else { position };
        entries.push(Entry { key, id });
    }
    heapsort(&mut entries);
    for (slot, entry) in used.iter_mut().zip(entries) {
        *slot = entry.id;
    }
}

/// The textbook heapsort. A library's sort would leave equal keys in another order.
fn heapsort(entries: &mut [Entry]) {
    for root in (0..entries.len() / 2).rev() {
        sift_down(entries, root);
    }
    for end in (1..entries.len()).rev() {
        entries.swap(0, end);
        sift_down(&mut entries[..end], 0);
    }
}

/// Moves the entry at `parent` down until neither child has a greater key. Of equal children it
/// takes the first.
fn sift_down(heap: &mut [Entry], mut parent: usize) {
    loop {
        let mut child = 2 * parent + 1;
        if child + 1 < heap.len() && heap[child + 1].key > heap[child].key {
            child += 1;
        }
        if child >= heap.len() || heap[child].key <= heap[parent].key {
            return;
        }
        heap.swap(parent, child);
        parent = child;
    }
}
