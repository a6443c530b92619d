//! A request: a chain of structures that each start with their type.

use std::ffi::c_char;

use crate::ffi::items;
use crate::includes::Memory;

#[repr(C)]
pub struct Link {
    kind: u32,
    next: *mut Link,
}

/// A structure that can be in a chain.
///
/// # Safety
/// It is `repr(C)`, starts with a [`Link`], and has the layout that the header gives for `KIND`.
pub unsafe trait Chained {
    /// Its `enum vkd3d_shader_structure_type`.
    const KIND: u32;
}

/// Declares a structure that can be in a chain.
macro_rules! chained {
    ($(#[$doc:meta])* $name:ident = $kind:literal { $($field:ident: $ty:ty),* $(,)? }) => {
        $(#[$doc])*
        #[repr(C)]
        pub struct $name {
            link: $crate::shader::chain::Link,
            $(pub $field: $ty),*
        }
        unsafe impl $crate::shader::chain::Chained for $name {
            const KIND: u32 = $kind;
        }
    };
}
pub(super) use chained;

/// A pointer and a count, as two fields of a structure that has no smaller field after them.
#[repr(C)]
pub struct List<T> {
    pub first: *mut T,
    pub count: u32,
}

impl<T> List<T> {
    pub const EMPTY: Self = Self {
        first: std::ptr::null_mut(),
        count: 0,
    };

    pub unsafe fn items<'a>(&self) -> &'a [T] {
        unsafe { items(self.first, self.count as usize) }
    }
}

impl<T: Copy> List<T> {
    /// A copy of `items` that the caller owns.
    pub fn handed_over(items: &[T]) -> Self {
        Self {
            first: super::hand_over(items),
            count: items.len() as u32,
        }
    }
}

impl<T> List<T> {
    /// Frees a list that was handed over.
    pub unsafe fn free(&mut self) {
        unsafe { super::free(std::mem::replace(self, Self::EMPTY).first.cast()) }
    }
}

chained! {
    /// `struct vkd3d_shader_compile_info`
    CompileInfo = 0 {
        source: Memory,
        source_type: u32,
        target_type: u32,
        options: *const [u32; 2],
        option_count: u32,
        log_level: u32,
        source_name: *const c_char,
    }
}

impl CompileInfo {
    pub fn is_head(&self) -> bool {
        self.link.kind == Self::KIND
    }

    /// The first `T` in the chain, or null.
    unsafe fn locate<T: Chained>(&self) -> *mut T {
        let mut link = self.link.next;
        while !link.is_null() && unsafe { (*link).kind } != T::KIND {
            link = unsafe { (*link).next };
        }
        link.cast()
    }

    pub unsafe fn find<'a, T: Chained>(&self) -> Option<&'a T> {
        unsafe { self.locate::<T>().as_ref() }
    }

    /// A structure that the caller wants filled in.
    pub unsafe fn find_output<'a, T: Chained>(&self) -> Option<&'a mut T> {
        unsafe { self.locate::<T>().as_mut() }
    }

    /// The last value given for an `enum vkd3d_shader_compile_option_name`.
    pub unsafe fn option(&self, name: u32) -> Option<u32> {
        unsafe { items(self.options, self.option_count as usize) }
            .iter()
            .rfind(|pair| pair[0] == name)
            .map(|pair| pair[1])
    }
}
