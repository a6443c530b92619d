//! Round trips of the text form, and its errors.

use super::parse;

/// Uses every form of declaration, operand and end, and is written as the printer writes it.
const TOUR: &str = r#"vsir 1 ps_5_0 legal flags=debug+row_major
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

#[test]
fn printed_text_parses_back_to_itself() {
    assert_eq!(parse(TOUR).unwrap().to_string(), TOUR);
}

#[test]
fn homes_and_positions_survive() {
    let text = "vsir 1 vs_4_0 allocated files=[\"a b.hlsl\"]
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
            "vsir 1",
            "vsir 2",
            "line 1: this is VSIR text of version 2, and only version 1 can be read",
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
        ("  return(%2)\n", "", "line 45: the block has no end"),
    ] {
        assert_eq!(
            parse(&TOUR.replace(from, to)).unwrap_err().to_string(),
            expected
        );
    }
    assert_eq!(parse("").unwrap_err().line, 1);
    assert!(
        parse(&TOUR.replace("(0.5", &"(".repeat(200_000)))
            .unwrap_err()
            .message
            .contains("nest")
    );
}

#[test]
fn damaged_text_is_refused_or_survives_a_round_trip() {
    let words: Vec<_> = TOUR.split_inclusive([' ', '\n', '(', '[', '=']).collect();
    let mut accepted = 0;
    for (position, stride) in
        (0..words.len()).flat_map(|position| [(position, 0), (position, 7), (position, 53)])
    {
        let mut damaged = words.clone();
        damaged[position] = if stride == 0 {
            ""
        } else {
            words[(position + stride) % words.len()]
        };
        if let Ok(program) = parse(&damaged.concat()) {
            let printed = program.to_string();
            assert_eq!(parse(&printed).unwrap().to_string(), printed);
            accepted += 1;
        }
    }
    assert!(accepted > 0);
}

#[test]
fn an_array_of_resources_keeps_its_dimensions() {
    let text =
        "vsir 1 ps_5_0 generic\nresource @t name=\"t\" shape=texture2d count=6 dimensions=[2 3]\n";
    let program = parse(&parse(text).unwrap().to_string()).unwrap();
    assert_eq!(
        program.resources.iter().next().unwrap().1.dimensions,
        [2, 3]
    );
}
