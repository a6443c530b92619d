//! The passes that remove loads and stores whose outcome is known, and the addresses that they
//! compare. None follows a value round a loop.

pub(super) mod forward;
pub(super) mod overwritten;
pub(super) mod shared;
pub(super) mod unread;
mod words;
pub(super) mod write_backs;

pub(super) use self::words::FIRST_WORD;
