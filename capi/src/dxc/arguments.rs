//! `IDxcCompilerArgs`, and the command line that the older interfaces' parameters stand for.

use std::cell::RefCell;

use widestring::WideCString;

use super::text::{self, WideChar, WideText};
use super::{Class, Object, attempt};
use crate::abi::Methods;
use crate::com::{Guid, Status, interface};
use crate::ffi::{Text, items};

/// `DxcDefine`
#[repr(C)]
pub struct Define {
    name: WideText,
    value: WideText,
}

/// A pointer that the header pairs with a count. Only C makes this type.
#[repr(transparent)]
pub struct Array<T>(*const T);

/// That count. Only C makes this type, and each method passes it to the array before it.
#[repr(transparent)]
pub struct Count(u32);

impl<T> Array<T> {
    fn items(&self, count: Count) -> &[T] {
        // SAFETY: These are the invariants of the two types.
        unsafe { items(self.0, count.0 as usize) }
    }
}

impl Array<WideText> {
    pub fn words(&self, count: Count) -> Vec<String> {
        self.items(count)
            .iter()
            .filter_map(WideText::read)
            .collect()
    }
}

impl Array<Define> {
    /// As options.
    pub fn words(&self, count: Count) -> Vec<String> {
        let option = |define: &Define| {
            let value = define.value.read().map(|value| format!("={value}"));
            Some([
                "-D".into(),
                define.name.read()? + &value.unwrap_or_default(),
            ])
        };
        self.items(count)
            .iter()
            .filter_map(option)
            .flatten()
            .collect()
    }
}

/// One command line. An entry point or a profile that is given replaces those among `arguments`.
pub fn command_line(
    name: WideText,
    entry: WideText,
    profile: WideText,
    mut arguments: Vec<String>,
    defines: Vec<String>,
) -> Vec<String> {
    let mut words = Vec::from_iter(name.read().filter(|name| !name.is_empty()));
    for (option, value) in [("-E", entry), ("-T", profile)] {
        if let Some(value) = value.read().filter(|value| !value.is_empty()) {
            words.extend([option.into(), value]);
            remove_option(&mut arguments, option);
        }
    }
    words.extend(arguments.into_iter().chain(defines));
    words
}

/// Removes an option with its value, whether that is joined or the next word.
fn remove_option(words: &mut Vec<String>, option: &str) {
    let with_slash = option.replace('-', "/");
    let mut is_value = false;
    words.retain(|word| {
        let was_value = std::mem::replace(&mut is_value, *word == option || *word == with_slash);
        // With a slash and more letters, it may as well be a path.
        !(was_value || is_value || word.starts_with(option))
    });
}

/// As in DXC, one thread at a time may use an object of this class.
#[derive(Default)]
pub struct Arguments {
    words: RefCell<Vec<WideCString>>,
    /// Into `words`, whose strings do not move.
    pointers: RefCell<Vec<*const WideChar>>,
}

impl Arguments {
    pub fn add(&self, words: Vec<String>) -> Status {
        attempt(|| {
            for word in words {
                let mut all = self.words.borrow_mut();
                let pointer = all.push_mut(text::wide(&word)).as_ptr();
                self.pointers.borrow_mut().push(pointer);
            }
            Ok(())
        })
    }
}

type This = Object<Arguments>;

impl Class for Arguments {
    const METHODS: Methods = interface![
        This,
        |this: &This| this.state.pointers.borrow().as_ptr(),
        |this: &This| this.state.pointers.borrow().len() as u32,
        |this: &This, words: Array<WideText>, count: Count| this.state.add(words.words(count)),
        add_utf8,
        |this: &This, defines: Array<Define>, count: Count| this.state.add(defines.words(count)),
    ];

    fn implements(&self, interface: Guid) -> bool {
        interface == Guid::new(0x73effe2a_70dc_45f8_9690_eff64c02429d)
    }
}

fn add_utf8(this: &This, words: Array<Text>, count: Count) -> Status {
    let words = words.items(count).iter().filter_map(Text::read);
    this.state.add(words.map(String::from).collect())
}
