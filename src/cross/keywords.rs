//! Renames what has the name of a keyword of C++. SPIRV-Cross avoids only those that Metal adds,
//! and those that GLSL has too.

const HEADER_WORDS: usize = 5;
const OP_NAME: u32 = 5;
const OP_MEMBER_NAME: u32 = 6;

/// C++20's keywords and alternative tokens, with Metal's address spaces, but for those that no
/// dialect of HLSL takes as a name.
const KEYWORDS: &str = "alignas alignof and and_eq asm auto bitand bitor catch char char8_t \
    char16_t char32_t co_await co_return co_yield compl concept const_cast consteval constexpr \
    constinit decltype delete dynamic_cast enum explicit friend goto long mutable new noexcept not \
    not_eq nullptr object_data operator or or_eq private protected public ray_data \
    reinterpret_cast requires short signed sizeof static_assert static_cast template this thread \
    thread_local threadgroup threadgroup_imageblock throw try typeid typename union using virtual \
    wchar_t xor xor_eq";

/// `module` with a `0` after each such name, as SPIRV-Cross marks its own. It then also tells the
/// new name from an equal one.
pub(super) fn avoid(module: &[u32]) -> Vec<u32> {
    let (header, mut rest) = module.split_at(HEADER_WORDS);
    let mut result = header.to_vec();
    while let Some(&first) = rest.first() {
        let instruction;
        (instruction, rest) = rest.split_at((first >> 16) as usize);
        match renamed(instruction) {
            Some(renamed) => result.extend(renamed),
            None => result.extend(instruction),
        }
    }
    result
}

/// What replaces `instruction`, if it gives a keyword as a name.
fn renamed(instruction: &[u32]) -> Option<Vec<u32>> {
    let opcode = instruction[0] & 0xffff;
    let (operands, text) = instruction.split_at(match opcode {
        OP_NAME => 2,
        OP_MEMBER_NAME => 3,
        _ => return None,
    });
    let bytes = text.iter().flat_map(|word| word.to_le_bytes());
    let mut name: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
    KEYWORDS.split(' ').find(|it| it.as_bytes() == name)?;
    name.extend(b"0\0");
    name.resize(name.len().next_multiple_of(4), 0);
    let mut words = operands.to_vec();
    words.extend(name.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)));
    words[0] = (words.len() as u32) << 16 | opcode;
    Some(words)
}
