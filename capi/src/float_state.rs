//! The processor's floating-point control register.
//!
//! Games change the rounding mode, flush denormals to zero and unmask traps. Rust code is only
//! correct in the default state, and constants would fold to other values in any other.

/// While this lives, the thread has the default state. Dropping it restores the earlier one.
///
/// The work that it covers must be behind a call that is not inlined, as the switch to another
/// stack is. Otherwise the compiler may move arithmetic across the change of state.
pub struct DefaultFloatState {
    earlier: register::Value,
}

impl DefaultFloatState {
    pub fn enter() -> Self {
        Self {
            earlier: register::replace(register::DEFAULT),
        }
    }
}

impl Drop for DefaultFloatState {
    fn drop(&mut self) {
        register::replace(self.earlier);
    }
}

/// `MXCSR`, and the control word of the x87. That unit converts 64-bit integers in 32-bit code, and
/// serves MinGW's mathematics. Direct3D 9 sets it to single precision.
#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod register {
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Value {
        sse: u32,
        x87: u16,
    }

    /// Rounds to nearest at full precision, keeps denormals, and masks every trap.
    pub const DEFAULT: Value = Value {
        sse: 0x1f80,
        x87: 0x037f,
    };

    pub fn replace(value: Value) -> Value {
        let mut earlier = DEFAULT;
        // SAFETY: Both pointers lead to local values. `value` is the default or was read from the
        // registers, so it sets no reserved bit. The caller's own state comes back only as control
        // returns to the caller. The x87's flags are cleared, since one that is set would trap as
        // soon as its mask is lifted.
        unsafe {
            std::arch::asm!(
                "stmxcsr [{earlier}]",
                "fnstcw [{earlier} + 4]",
                "fnclex",
                "ldmxcsr [{value}]",
                "fldcw [{value} + 4]",
                earlier = in(reg) &raw mut earlier,
                value = in(reg) &raw const value,
                options(nostack),
            );
        }
        earlier
    }
}

/// `FPCR`
#[cfg(target_arch = "aarch64")]
mod register {
    pub type Value = u64;

    pub const DEFAULT: Value = 0;

    pub fn replace(value: Value) -> Value {
        let earlier;
        // SAFETY: `value` is the default or was read from the register. The caller's own state
        // comes back only as control returns to the caller.
        unsafe {
            std::arch::asm!(
                "mrs {earlier}, fpcr",
                "msr fpcr, {value}",
                earlier = out(reg) earlier,
                value = in(reg) value,
                options(nostack),
            );
        }
        earlier
    }
}

/// WebAssembly has no such state. On other processors the caller must keep the default.
#[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub type Value = ();

    pub const DEFAULT: Value = ();

    pub fn replace(_: Value) -> Value {}
}
