//! Memory that the caller owns, and lists that cross the interface in either direction.

use std::ffi::c_void;
use std::ptr;

use crate::ffi::{Memory, items};

mod c {
    use std::ffi::c_void;

    unsafe extern "C" {
        pub safe fn malloc(size: usize) -> *mut c_void;
        pub fn free(block: *mut c_void);
    }
}

/// A block of `size` bytes, aligned for any of the interface's structures. Null if `size` is 0.
pub fn allocate(size: usize) -> *mut u8 {
    if size == 0 {
        return ptr::null_mut();
    }
    let block = c::malloc(size);
    assert!(!block.is_null(), "out of memory");
    block.cast()
}

/// # Safety
/// `block` is null or came from this module, and is not used again.
pub unsafe fn free<T>(block: *const T) {
    // SAFETY: This is the function's contract.
    unsafe { c::free(block.cast_mut().cast::<c_void>()) }
}

/// Moves `items` to a block. Null if there are none.
pub fn hand_over<T>(items: Vec<T>) -> *mut T {
    let block = allocate(size_of_val(&items[..])).cast::<T>();
    for (position, item) in items.into_iter().enumerate() {
        // SAFETY: The block is aligned, and has room for every item.
        unsafe { block.add(position).write(item) };
    }
    block
}

/// Callers print text by its size or as a C string, so a NUL follows that the size leaves out.
pub fn code(mut bytes: Vec<u8>) -> Memory {
    let size = bytes.len();
    bytes.push(0);
    // SAFETY: The block has `size` bytes and more, and lasts until the caller frees it.
    unsafe { Memory::new(hand_over(bytes), size) }
}

/// A pointer that is null or leads to `count` items, and that count.
///
/// It stands for two fields of a C structure, so no field smaller than a pointer may follow it.
#[repr(C)]
pub struct List<T> {
    first: *mut T,
    count: u32,
}

impl<T> List<T> {
    pub const EMPTY: Self = Self {
        first: ptr::null_mut(),
        count: 0,
    };

    /// # Safety
    /// `first` is null, or leads to `count` items that outlive the result.
    pub unsafe fn new(first: *mut T, count: usize) -> Self {
        Self {
            first,
            count: count as u32,
        }
    }

    pub fn handed_over(items: Vec<T>) -> Self {
        Self {
            count: items.len() as u32,
            first: hand_over(items),
        }
    }

    pub fn items(&self) -> &[T] {
        // SAFETY: This is the type's invariant.
        unsafe { items(self.first, self.count as usize) }
    }

    /// The address of an item, through which the caller may write.
    pub fn address_of(&self, position: usize) -> *mut T {
        self.first.wrapping_add(position)
    }

    /// Frees the items, and leaves the list empty.
    ///
    /// # Safety
    /// The list was handed over by this library, and no copy of it is used again.
    pub unsafe fn free(&mut self) {
        let list = std::mem::replace(self, Self::EMPTY);
        // SAFETY: This is the function's contract.
        unsafe { free(list.first) }
    }
}
