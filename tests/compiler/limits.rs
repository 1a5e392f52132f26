//! Large specs stay in proportion, and those past a limit are refused by name.

use crate::support::{build_program, in_one_piece};
use crate::{HEADING, compile, errors};

fn tools(count: usize, params: &str) -> String {
    let tool = |index| format!("  t{index}: {{ description: T, http: POST /, effect: read, params: {params} }}\n");
    format!("tools:\n{}", (0..count).map(tool).collect::<String>())
}

fn with_check(expression: &str) -> String {
    let rule = format!("{{ id: a, check: {expression:?}, error: A, fix: B }}");
    format!("{HEADING}{}", tools(1, &format!("{{ a: boolean, n: integer }}, rules: [{rule}]")))
}

#[test]
fn an_alias_bomb_is_refused() {
    let levels = (1..30).map(|level| format!("x-{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9)));
    let many_nodes = format!("{HEADING}x-0: &a0 [a]\n{}", levels.collect::<String>());
    let much_text = format!("{HEADING}x-0: &a {}\nx-1: [{}]", "a".repeat(50_000), "*a,".repeat(5000));
    for bomb in [many_nodes, much_text] {
        assert!(errors(&bomb).starts_with("error: the spec is too large, with its aliases expanded"));
    }
}

#[test]
fn deep_nesting_is_refused() {
    let brackets = |depth| format!("{HEADING}tools: {}{}", "[".repeat(depth), "]".repeat(depth));
    let wrapped: String = (1..200).map(|level| format!("x-{level}: &a{level} [*a{}]\n", level - 1)).collect();
    for spec in [brackets(200), brackets(1_000_000), format!("{HEADING}x-0: &a0 a\n{wrapped}")] {
        assert!(errors(&spec).starts_with("error: the spec is nested too deeply"));
    }
    assert!(errors(&format!("{HEADING}tools: &a {{ a: *a }}")).starts_with("error: unknown anchor `a`"));
    let aliases: String = (0..5000).map(|index| format!("  T{index}: {{ items: T{} }}\n", index + 1)).collect();
    assert!(errors(&format!("{HEADING}types:\n{aliases}  T5000: string\ntools: {{}}")).contains("more than 16 deep"));
}

#[test]
fn too_many_tools_are_refused() {
    assert!(errors(&format!("{HEADING}{}", tools(5001, "{}"))).contains("has 5001 tools, and the limit is 5000"));
}

#[test]
fn an_expression_is_bounded_in_depth_and_length() {
    let nested = |open: &str, depth| format!("{}args.a{}", open.repeat(depth), ")".repeat(depth));
    let chain = |link: &str, length| format!("args.n{} > 0", link.repeat(length));
    for deep in [nested("(", 1000), nested("!(", 30), chain("+1", 1500), chain(".a", 1500)] {
        assert!(errors(&with_check(&deep)).contains("it is nested more than 24 deep"), "{deep}");
    }
    assert!(errors(&with_check(&chain(" + 1", 100_000))).contains("it is over the limit of 4000 bytes"));
    for allowed in [nested("[1].all(x, args.a && ", 10), nested("!(", 22), ["args.a"; 350].join(" || ")] {
        assert!(compile(&with_check(&allowed)).code.contains(".check("));
    }
}

#[test]
fn every_one_of_many_errors_is_reported() {
    let message = errors(&format!("{HEADING}{}", tools(500, "{ a: strng, b: { type: string, optinal: true } }")));
    assert_eq!(message.matches("did you mean `string`?").count(), 500);
    assert!(message.ends_with("error: the spec has 1000 errors\n"));
}

#[test]
fn a_shared_type_is_emitted_once_and_only_if_it_is_used() {
    let types = "types:\n  Used: { fields: { a: string } }\n  Unused: { fields: { a: string } }\n";
    let code = compile(&format!("{HEADING}{types}{}", tools(20, "{ a: Used }, returns: Used"))).code;
    assert_eq!((code.matches("struct Used").count(), code.matches("static USED").count()), (1, 1));
    assert!(!code.to_lowercase().contains("unused:") && !code.contains("Unused"));
}

#[test]
fn a_long_default_list_is_warned_of() {
    let warnings = |count| compile(&format!("{HEADING}{}", tools(count, "{}"))).warnings.to_string();
    assert_eq!(warnings(40), "");
    assert!(warnings(41).starts_with("warning: the default list has 41 tools"));
    let turned_off = format!("{HEADING}toolsets: {{ test: {{ default: false }} }}\n{}", tools(41, "{}"));
    assert!(compile(&turned_off).warnings.is_empty());
}

/// One tool that takes a ring of types, with shortcuts across it.
fn ring(count: usize) -> String {
    let link = |index| {
        let (next, far) = ((index + 1) % count, (index * 7 + 3) % count);
        format!("  T{index}: {{ fields: {{ next: {{ items: T{next} }}, far: {{ type: T{far}, optional: true }} }} }}\n")
    };
    format!("{HEADING}types:\n{}{}", (0..count).map(link).collect::<String>(), tools(1, "{ a: T0 }, returns: T0"))
}

#[test]
fn the_longest_chain_of_types_compiles_and_a_longer_one_is_refused() {
    let program = build_program(
        &in_one_piece(&compile(&ring(499))),
        r#"fn main() { print!("{}", generated::API.tools[0].name) }"#,
    );
    assert_eq!(std::process::Command::new(program).output().unwrap().stdout, b"t0");
    assert!(errors(&ring(501)).starts_with("error: `T0` leads through more than 500 types"));
}

#[test]
fn only_the_first_of_very_many_misspellings_get_a_suggestion() {
    let types: String =
        (0..5000).map(|index| format!("  Thing{index}: {{ fields: {{ a: Thinq{index} }} }}\n")).collect();
    let found = errors(&format!("{HEADING}types:\n{types}{}", tools(1, "{}")));
    assert_eq!(["unknown type", "did you mean `Thing"].map(|text| found.matches(text).count()), [5000, 100]);
}
