//! The secondary data of `D3DCompile2`: an earlier shader, whose UAV slots the new one must share.

use hlslc::Options;
use hlslc_common::reflection::RegisterClass;
use hlslc_dxbc::{Container, Tag, rdef};

use super::{FAIL, Failure, INVALID_ARGUMENT, INVALID_CALL};

// `D3DCOMPILE_SECDATA_*`. Without the first, the other two have no effect.
const MERGE_UAV_SLOTS: u32 = 1;
const PRESERVE_TEMPLATE_SLOTS: u32 = 2;
const REQUIRE_TEMPLATE_MATCH: u32 = 4;
const ALL_FLAGS: u32 = MERGE_UAV_SLOTS | PRESERVE_TEMPLATE_SLOTS | REQUIRE_TEMPLATE_MATCH;

/// A UAV's name and its first register.
type Slot = (String, u32);

pub(super) struct Template {
    flags: u32,
    slots: Vec<Slot>,
}

/// The UAVs of a shader, unless it is damaged or has no reflection.
fn uav_slots(shader: &[u8]) -> Option<Vec<Slot>> {
    let definitions = rdef::read(Container::parse(shader).ok()?.find(Tag::RDEF)?).ok()?;
    definitions.resources[..definitions.bindings]
        .iter()
        .filter(|resource| resource.class == RegisterClass::Unordered)
        .map(|resource| Some((resource.name.to_string(), resource.register?)))
        .collect()
}

impl Template {
    /// Gives `None` if the data has no effect.
    pub fn read(flags: u32, data: &[u8]) -> Result<Option<Self>, Failure> {
        if data.is_empty() {
            return Ok(None);
        }
        if flags == 0 || flags & !ALL_FLAGS != 0 {
            return Err(INVALID_ARGUMENT.into());
        }
        if flags & MERGE_UAV_SLOTS == 0 {
            return Ok(None);
        }
        let Some(slots) = uav_slots(data) else {
            let message = "the secondary data is not a shader with reflection";
            return Err(Failure::new(INVALID_CALL, message));
        };
        Ok(Some(Self { flags, slots }))
    }

    pub fn apply(&self, options: Options) -> Options {
        if self.flags & PRESERVE_TEMPLATE_SLOTS == 0 {
            return options;
        }
        hlslc::internal::with_uav_registers(options, self.slots.clone())
    }

    /// Checks the compiled shader against the template.
    pub fn check(&self, shader: &[u8]) -> Result<(), Failure> {
        let own = uav_slots(shader).unwrap_or_default();
        let must_match = self.flags & REQUIRE_TEMPLATE_MATCH != 0;
        let must_preserve = self.flags & PRESERVE_TEMPLATE_SLOTS != 0;
        for slot @ (name, register) in own.iter().filter(|slot| !self.slots.contains(slot)) {
            let has_namesake = self.slots.iter().any(|other| other.0 == slot.0);
            let is_taken = self.slots.iter().any(|other| other.1 == slot.1);
            let (status, problem) = match (must_match, must_preserve) {
                (true, _) if is_taken => (INVALID_ARGUMENT, "where the template has another UAV"),
                (true, _) => (FAIL, "where the template has no UAV"),
                (_, true) if has_namesake => (FAIL, "but the template has it elsewhere"),
                _ => continue,
            };
            let message = format_args!("'{name}' is at u{register}, {problem}");
            return Err(Failure::new(status, message));
        }
        // Microsoft's library fails here too, with an internal error.
        let is_used = |name: &str| own.iter().any(|slot| slot.0 == name);
        match self.slots.iter().find(|slot| !is_used(&slot.0)) {
            Some((name, _)) => {
                let message = format_args!("the shader does not use the template's UAV '{name}'");
                Err(Failure::new(FAIL, message))
            }
            None => Ok(()),
        }
    }
}
