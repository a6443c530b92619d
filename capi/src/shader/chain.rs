//! A request: a chain of structures that each start with their type and a pointer to the next.
//!
//! A Rust type here is the part of a structure after those two fields. Only C makes a chain, and
//! the header promises that each link is a whole structure of the type that it states.

use std::ptr;

use crate::ffi::{Memory, Text, items};

#[repr(C)]
struct Link {
    kind: u32,
    next: *mut Link,
}

/// A whole structure.
#[repr(C)]
pub struct Node<T> {
    link: Link,
    pub body: T,
}

/// The body of a structure that can be in a chain.
///
/// # Safety
/// `Node<Self>` has the layout that the header gives for `KIND`.
pub unsafe trait Chained {
    /// Its `enum vkd3d_shader_structure_type`.
    const KIND: u32;
}

/// A structure that the library only reads.
pub trait Input: Chained {}

/// A structure that the library only writes. No type is an [`Input`] too, so no reference to one
/// exists while it is written.
pub trait Output: Chained {}

/// Declares the body of a structure, with its direction and its type's number. The fields must be
/// the header's.
macro_rules! chained {
    ($(#[$doc:meta])* $direction:ident $name:ident = $kind:literal { $($fields:tt)* }) => {
        $(#[$doc])*
        #[repr(C)]
        pub struct $name { $($fields)* }

        // SAFETY: The fields are those of the header, which the tests in C check.
        unsafe impl $crate::shader::chain::Chained for $name {
            const KIND: u32 = $kind;
        }
        impl $crate::shader::chain::$direction for $name {}
    };
}
pub(super) use chained;

/// `struct vkd3d_shader_compile_option`
#[repr(C)]
struct CompileOption {
    name: u32,
    value: u32,
}

chained! {
    /// `struct vkd3d_shader_compile_info`
    Input CompileInfo = 0 {
        pub source: Memory,
        pub source_type: u32,
        pub target_type: u32,
        options: *const CompileOption,
        option_count: u32,
        pub log_level: u32,
        pub source_name: Text,
    }
}

/// The head of a chain.
pub type Chain = Node<CompileInfo>;

impl Chain {
    pub fn has_head(&self) -> bool {
        self.link.kind == CompileInfo::KIND
    }

    /// The body of the first `T` in the chain, or null.
    fn locate<T: Chained>(&self) -> *mut T {
        let mut link = self.link.next;
        // SAFETY: Each `next` is null or leads to a link.
        while let Some(found) = unsafe { link.as_ref() } {
            if found.kind == T::KIND {
                // SAFETY: The link starts a structure of the type that it states.
                return unsafe { &raw mut (*link.cast::<Node<T>>()).body };
            }
            link = found.next;
        }
        ptr::null_mut()
    }

    pub fn find<T: Input>(&self) -> Option<&T> {
        // SAFETY: The caller has filled in its inputs, and keeps them through the call.
        unsafe { self.locate::<T>().as_ref() }
    }

    pub fn wants<T: Output>(&self) -> bool {
        !self.locate::<T>().is_null()
    }

    /// Fills in a structure, if the chain has one.
    pub fn fill<T: Output>(&self, make: impl FnOnce() -> T) {
        let body = self.locate::<T>();
        if !body.is_null() {
            // SAFETY: The caller put the structure in the chain for this, and nothing refers to it.
            unsafe { body.write(make()) };
        }
    }

    /// The last value given for an `enum vkd3d_shader_compile_option_name`.
    pub fn option(&self, name: u32) -> Option<u32> {
        // SAFETY: The header ties these two fields together.
        let options = unsafe { items(self.body.options, self.body.option_count as usize) };
        let found = options.iter().rfind(|option| option.name == name);
        found.map(|option| option.value)
    }
}
