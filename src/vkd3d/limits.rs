//! vkd3d does not hold a shader to the limits of a Direct3D 9 profile, and Wine's fixed-function
//! shaders rely on that. Instruction slots are only not counted. A shader that lacks registers is
//! compiled again for the software profile of its model, which has as many as any.

use hlslc_common::Diag;

use crate::{Error, Flags, Includes, Options, Output, Profile, Source, Variant};

const LACK_OF_REGISTERS: [Diag; 4] = [
    Diag::ConstantRegisterOutOfRange,
    Diag::TooManyTemporaries,
    Diag::TooManyConstants,
    Diag::TooManyPixelConstants,
];

/// Compiles `source` for `profile`, without those limits.
pub(super) fn compile(
    source: Source<'_>,
    profile: Profile,
    mut options: Options,
    includes: &mut dyn Includes,
) -> Result<Output, Error> {
    options.target.profile = Some(profile);
    if !profile.is_d3d9() {
        return crate::compile(source, &options, includes);
    }
    options.target.flags |= Flags::SKIP_VALIDATION;
    let mut software = profile;
    software.minor = 0;
    software.variant = Variant::Software;
    let error = match crate::compile(source, &options, includes) {
        Err(error) if software != profile && software.exists() && lacks_registers(&error) => error,
        result => return result,
    };
    options.target.profile = Some(software);
    let mut output = crate::compile(source, &options, includes).map_err(|_| error)?;
    // The first byte is the minor version. Hosts know no software shaders, so the shader says that
    // it is `2_x` or `3_0`.
    output.bytes[0] = u8::from(profile.major == 2);
    Ok(output)
}

fn lacks_registers(error: &Error) -> bool {
    let mut codes = error.diagnostics.iter().map(|it| Some(it.code));
    codes.any(|code| LACK_OF_REGISTERS.iter().any(|kind| kind.code() == code))
}
