//! How bytes cross between the module and JavaScript.
//!
//! The host passes bytes by asking [`push`] for room and filling it. The module passes them by
//! calling an import, which copies them. So neither side frees the other's memory.

#![allow(unsafe_code, reason = "imports and exports need it")]

use std::cell::RefCell;

#[link(wasm_import_module = "hlslc")]
unsafe extern "C" {
    /// Pushes the file at a path, if there is one.
    safe fn read_file(path: *const u8, length: usize);
    safe fn reply_json(text: *const u8, length: usize);
    safe fn reply_bytes(bytes: *const u8, length: usize);
    /// Gives the message of a panic. A trap follows, since WebAssembly does not unwind.
    safe fn panicked(text: *const u8, length: usize);
}

thread_local! {
    /// What the host has pushed, and the module has yet to take.
    static PUSHED: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}

fn pop() -> Option<Vec<u8>> {
    PUSHED.with_borrow_mut(Vec::pop)
}

/// Gives room for `length` bytes.
#[unsafe(no_mangle)]
extern "C" fn push(length: usize) -> *mut u8 {
    PUSHED.with_borrow_mut(|pushed| pushed.push_mut(vec![0; length]).as_mut_ptr())
}

/// Answers the request that was pushed last, about the input that was pushed before it.
#[unsafe(no_mangle)]
extern "C" fn call() {
    std::panic::set_hook(Box::new(|panic| {
        let text = panic.to_string();
        panicked(text.as_ptr(), text.len());
    }));
    let request = pop().unwrap_or_default();
    let input = pop().unwrap_or_default();
    let reply = crate::answer(&request, &input, &mut |path| {
        read_file(path.as_ptr(), path.len());
        pop()
    });
    let json = reply.json.to_string();
    reply_json(json.as_ptr(), json.len());
    if let Some(bytes) = reply.bytes {
        reply_bytes(bytes.as_ptr(), bytes.len());
    }
}
