//! The passes that remove loads and stores whose outcome is known, and the addresses that they
//! compare. Each looks at straight code only, and remembers a bounded number of accesses.

pub(super) mod forward;
pub(super) mod overwritten;
mod words;
pub(super) mod write_backs;

pub(super) use self::words::FIRST_WORD;
