//! `D3DDisassemble10Effect`: the listing of an effect that Direct3D 10's runtime has loaded.
//!
//! The runtime does not give the binary back. So [`model`] asks `ID3D10Effect` and its objects for
//! all that they tell, and makes from that the model that a binary is read into, which has the
//! listing. Values and states are therefore the present ones, not the source's.

mod model;
mod runtime;

use hlslc_dxbc::Damage;

use self::runtime::Effect;
use super::blob::{BlobOut, answer};
use super::disassemble::Style;
use super::{FAIL, INVALID_CALL, Status};
use crate::abi::{apply, export};

#[apply(export)]
pub fn D3DDisassemble10Effect(effect: Effect, flags: u32, out: BlobOut<'_>) -> Status {
    answer(out, || {
        if effect.is_null() {
            return Err(INVALID_CALL);
        }
        let style = Style::new(flags)?;
        let list_shader = |code: &[u8]| {
            let listing = style.list(code);
            listing.map_err(|_| Damage::new(0, "not a shader"))
        };
        let listing = model::read(&effect)?.list(&list_shader);
        Ok(style.finish(listing.map_err(|_| FAIL)?, None))
    })
}
