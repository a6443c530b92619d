//! Round trips of the text form, and its errors.

use super::{Problem, parse};

/// Uses every form of declaration, operand and end, and is written as the printer writes it.
const TOUR: &str = r#"vsir 2 ps_5_0 legal flags=debug+row_major
attributes early_depth_stencil=true
element @in_TEXCOORD0 semantic="TEXCOORD" interpolation=linear register=0 lanes=3
element @out_SV_Target0 port=output semantic="SV_Target" system_value=target lanes=4
resource @_Globals name="$Globals" bank=cb shape=constants constants=[{ name="a \"b\"\n" size=4 default=[0 0 128 63] }]
resource @colour name="colour" shape=texture2d texel=float other_registers=[(c 3)]
resource @colour#1 name="colour" bank=s
variable @weights name="weights" ty=float rows=2 lanes=1 initial=[[0x3f800000 0 0 0] [0 0 0 0]]
entry @main

function @main
  %0: float3 = input @in_TEXCOORD0
  %1: handle = resource @colour
  %2: handle = resource @colour#1
  %3: int4 = uniform @_Globals[0]
b0:
  %4: float2 = fmad -|%0.yx|, (0.5 nan0x7fc00001), (%0.z -inf) flags=precise+saturate precision=min16_float
  %5: float4 = texture sample_level %1, %2, %4, offset=(1 -1), level=0.0
  loop b1(0) merge b5 hint=unroll(4)
  b1(%6: int):
    switch %6 case [1 2] b2 default [] b3 merge b4 hint=keep
    b2:
      store @weights[0] %3.x, %5.w
      return
    b3:
      break b4
  b4:
    %7: int = iadd %6, 1
    continue b1(%7)
b5:
  call @twice(%5.x) merge b6
b6(%8: float):
  output @out_SV_Target0 (%8 _ %5.zw)
  return

function @twice results=[float]
b0(%0: float):
  %1: bool = flt %0, 1e-7
  if -%1 then b1 else b2 merge b3 hint=flatten
  b1:
    discard true
    jump b3(%0)
  b2:
    jump b3(2.0)
b3(%2: float):
  return(%2)
"#;

/// Has a literal of every type.
const WIDTHS: &str = "vsir 2 cs_5_0 generic
entry @main

function @main
b0:
  %0: half = fmad 0.5h, -infh, nan0x7e01h
  %1: double = fma 0.1l, 1e300l, nan0x7ff8000000000001l
  %2: int16_t = imad 7s, -2s, -32768s
  %3: int64_t = imad 7ll, -2ll, 0x8000000000000000ll
  %4: double = ftof %0
  %5: int = pack %2, 0s
  %6: int = high_half %1
  %7: int64_t = wave prefix_sum %3
  %8: bool = wave is_first_lane
  return
";

const SPLIT_DOUBLES: &str = "vsir 1 cs_5_0 generic
resource @c bank=cb shape=constants
resource @u bank=u shape=raw
function @main
b0:
  %c: int4 = uniform @c[0]
  %u: handle = resource @u
  %sum: int2 = double add %c.xy, (0 0x3ff00000) flags=precise
  %less: bool = double lt %sum, %c.zw
  %word: int = select %less, %sum.y, 0
  store_buffer %u, _, 0, %word
  return
";

#[test]
fn printed_text_parses_back_to_itself() {
    for text in [TOUR, WIDTHS] {
        assert_eq!(parse(text).unwrap().to_string(), text);
    }
}

#[test]
fn the_split_doubles_of_version_1_become_whole() {
    let printed = parse(SPLIT_DOUBLES).unwrap().to_string();
    let expected = "b0:
  %2: double = pack %0.x, %0.y flags=precise
  %3: double = fadd %2, 1.0l flags=precise
  %4: int = low_half %3 flags=precise
  %5: int = high_half %3 flags=precise
  %6: double = pack %0.z, %0.w
  %7: bool = flt %3, %6
  %8: int = select %7, %5, 0
";
    assert!(printed.contains(expected), "{printed}");

    let current = parse(&SPLIT_DOUBLES.replace("vsir 1", "vsir 2")).unwrap();
    assert!(current.to_string().contains("int2 = double add"));
}

#[test]
fn homes_and_positions_survive() {
    let text = "vsir 2 vs_4_0 allocated files=[\"a b.hlsl\"]
element @out_A0 port=output semantic=\"A\" lanes=2 span=0:1:2
entry @main

function @main temps=1
b0:
  %0: float2 = mov (1.0 2.0) home=[r0.w _] span=0:3:4
  %1: float = mov %0.x home=[@out_A0.y]
  return span=0:5:1
";
    assert_eq!(format!("{:#}", parse(text).unwrap()), text);
}

#[test]
fn line_ends_comments_and_a_byte_order_mark_change_nothing() {
    let saved = format!(
        "\u{feff}// A test.\r\n{}",
        TOUR.replace('\n', " // note\r\n")
    );
    assert_eq!(parse(&saved).unwrap().to_string(), TOUR);
}

#[test]
fn errors_name_their_line() {
    for (from, to, expected) in [
        (
            "vsir 2",
            "vsir 3",
            "line 1: this is VSIR text of version 3, and only versions 1 to 2 can be read",
        ),
        (
            "bank=s",
            "bank=q",
            "line 7: expected a value of RegisterClass, found `q`",
        ),
        (
            "iadd %6",
            "plus %6",
            "line 28: expected an operation, found `plus`",
        ),
        (
            "iadd %6",
            "iadd %60",
            "line 28: expected a value that is defined above, found `%60`",
        ),
        (
            "iadd %6, 1",
            "iadd %6, 4294967296",
            "line 28: expected an operand, found `4294967296`",
        ),
        (
            "iadd %6, 1",
            "iadd %6",
            "line 28: there are 1 operands, not 2",
        ),
        (
            "break b4",
            "break b9",
            "line 26: expected the label of a block, found `b9`",
        ),
        ("  return(%2)\n", "", "line 45: the block has no terminator"),
    ] {
        assert_eq!(
            parse(&TOUR.replace(from, to)).unwrap_err().to_string(),
            expected
        );
    }
    assert_eq!(parse("").unwrap_err().line, 1);
    let deep = TOUR.replace("(0.5", &"(".repeat(200_000));
    assert!(matches!(
        parse(&deep).unwrap_err().problem,
        Problem::TooDeep(_)
    ));
}

#[test]
fn damaged_text_is_refused_or_survives_a_round_trip() {
    for text in [TOUR, WIDTHS, SPLIT_DOUBLES] {
        let words: Vec<_> = text.split_inclusive([' ', '\n', '(', '[', '=']).collect();
        let mut accepted = 0;
        for position in 0..words.len() {
            let later = |distance: usize| words[(position + distance) % words.len()];
            for replacement in ["", later(7), later(53)] {
                let mut damaged = words.clone();
                damaged[position] = replacement;
                if let Ok(program) = parse(&damaged.concat()) {
                    let printed = program.to_string();
                    assert_eq!(parse(&printed).unwrap().to_string(), printed);
                    accepted += 1;
                }
            }
        }
        assert!(accepted > 0);
    }
}

#[test]
fn an_array_of_resources_keeps_its_dimensions() {
    let text =
        "vsir 2 ps_5_0 generic\nresource @t name=\"t\" shape=texture2d count=6 dimensions=[2 3]\n";
    let program = parse(&parse(text).unwrap().to_string()).unwrap();
    assert_eq!(
        program.resources.iter().next().unwrap().1.dimensions,
        [2, 3]
    );
}

#[test]
fn a_blocks_lines_are_those_of_the_whole_text() {
    let program = parse(SPLIT_DOUBLES).unwrap();
    let blocks = super::block_lines(&program, program.entry.unwrap());
    let text = program.to_string();
    let lines = text.lines().map(str::trim_start);
    let expected: Vec<_> = lines.skip_while(|&line| line != "b0:").collect();
    assert!(expected.len() > 2);
    assert_eq!(blocks.concat(), expected);
}
