//! Four-byte arena ids.
//!
//! id-arena's default id holds a process-wide counter, so its hash and order would vary between
//! threads.

/// Declares an id type for use as `Arena<Item, TheId>`.
#[macro_export]
macro_rules! arena_id {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident;) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(u32);

        impl $name {
            /// The id of the item at `index`.
            #[inline]
            pub const fn new(index: usize) -> Self {
                Self(index as u32)
            }

            /// The item's position in its arena, for side tables.
            #[inline]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl $crate::id_arena::ArenaBehavior for $name {
            type Id = Self;

            #[inline]
            fn new_id(_arena: u32, index: usize) -> Self {
                Self::new(index)
            }

            #[inline]
            fn index(id: Self) -> usize {
                id.0 as usize
            }

            #[inline]
            fn arena_id(_id: Self) -> u32 {
                0
            }

            #[inline]
            fn new_arena_id() -> u32 {
                0
            }
        }
    };
}
