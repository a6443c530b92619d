//! Calling conventions, and the tables of methods that COM objects start with.
//!
//! Rust has no one name for the convention of `d3dcompiler`, and one library has reflection objects
//! in two conventions. So exports and methods are written as plain functions. [`export!`] gives an
//! export its convention, and [`methods!`] makes an entry point of each convention for a method.

/// How the methods of an object are called. The two differ only outside Windows, on x86.
#[derive(Clone, Copy, PartialEq)]
pub enum Convention {
    /// That of Windows on every system, as in vkd3d.
    Windows,
    /// The system's own, as in DXC.
    System,
}

/// Puts `extern "…" fn` for [`Convention::Windows`] between the words in brackets and the others.
#[cfg(target_arch = "x86_64")]
macro_rules! windows_fn {
    ([$($before:tt)*] $($after:tt)*) => { $($before)* extern "win64" fn $($after)* };
}
#[cfg(target_arch = "x86")]
macro_rules! windows_fn {
    ([$($before:tt)*] $($after:tt)*) => { $($before)* extern "stdcall" fn $($after)* };
}
#[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
macro_rules! windows_fn {
    ([$($before:tt)*] $($after:tt)*) => { $($before)* extern "C" fn $($after)* };
}
pub(crate) use windows_fn;

/// Under `#[apply(export)]`, a function is exported in [`Convention::Windows`].
macro_rules! export {
    ($(#[$attribute:meta])* pub unsafe fn $($rest:tt)*) => {
        $crate::abi::windows_fn! { [$(#[$attribute])* #[unsafe(no_mangle)] pub unsafe] $($rest)* }
    };
    ($(#[$attribute:meta])* pub fn $($rest:tt)*) => {
        $crate::abi::windows_fn! { [$(#[$attribute])* #[unsafe(no_mangle)] pub] $($rest)* }
    };
}
pub(crate) use export;
pub(crate) use macro_rules_attribute::apply;

/// The type of a caller's function in [`Convention::Windows`].
macro_rules! callback {
    (fn $($signature:tt)*) => { $crate::abi::windows_fn!([unsafe] $($signature)*) };
}
pub(crate) use callback;

/// The address of a function, which only C calls.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct EntryPoint(*const ());

// SAFETY: It leads to code, which does not change.
unsafe impl Sync for EntryPoint {}

/// A function item, or a closure that captures nothing. `Signature` keeps the implementations for
/// each number of parameters apart.
pub trait Method<Signature>: Copy {
    /// By [`Convention`].
    const ENTRY_POINTS: [EntryPoint; 2];
}

/// The only value of `F`.
///
/// # Safety
/// The program has had a value of that type.
unsafe fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "a method must capture nothing") };
    // SAFETY: The type has a value and no bytes, so this is a copy of that value.
    unsafe { std::mem::zeroed() }
}

/// Implements [`Method`] for these parameters, and for each shorter list that ends as they do.
macro_rules! implement_method {
    () => {};
    ($first:ident $First:ident $($name:ident $Type:ident)*) => {
        implement_method!(@ $first $First $($name $Type)*);
        implement_method!($($name $Type)*);
    };
    (@ $($name:ident $Type:ident)*) => {
        impl<Fun, Res, $($Type),*> Method<(Res, $($Type),*)> for Fun
        where
            Fun: Copy + Fn($($Type),*) -> Res,
        {
            const ENTRY_POINTS: [EntryPoint; 2] = {
                windows_fn! {
                    [] windows<Fun: Copy + Fn($($Type),*) -> Res, Res, $($Type),*>(
                        $($name: $Type),*
                    ) -> Res {
                        // SAFETY: Only `entry_point` gives this address away, and it had a value.
                        (unsafe { conjure::<Fun>() })($($name),*)
                    }
                }
                extern "system" fn system<Fun: Copy + Fn($($Type),*) -> Res, Res, $($Type),*>(
                    $($name: $Type),*
                ) -> Res {
                    // SAFETY: Only `entry_point` gives this address away, and it had a value.
                    (unsafe { conjure::<Fun>() })($($name),*)
                }
                [
                    EntryPoint(windows::<Fun, Res, $($Type),*> as *const ()),
                    EntryPoint(system::<Fun, Res, $($Type),*> as *const ()),
                ]
            };
        }
    };
}

implement_method!(a A b B c C d D e E f F g G h H i I j J k K l L m M);

pub const fn entry_point<F: Method<S>, S>(_method: F, convention: Convention) -> EntryPoint {
    F::ENTRY_POINTS[convention as usize]
}

/// An interface's table in each [`Convention`].
pub struct Methods(pub [&'static [EntryPoint]; 2]);

/// The first field of a COM object.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Table(*const EntryPoint);

// SAFETY: It leads to a constant.
unsafe impl Sync for Table {}
// SAFETY: It leads to a constant.
unsafe impl Send for Table {}

impl Methods {
    pub const fn table(&self, convention: Convention) -> Table {
        Table(self.0[convention as usize].as_ptr())
    }
}

/// The [`Methods`] of an interface, from a [`Method`] for each of its slots. The parameters of
/// each must be those of the C header, with the object first.
macro_rules! methods {
    ($($method:expr),* $(,)?) => {{
        use $crate::abi::{Convention, Methods, entry_point};
        Methods([
            const { &[$(entry_point($method, Convention::Windows)),*] },
            const { &[$(entry_point($method, Convention::System)),*] },
        ])
    }};
}
pub(crate) use methods;
