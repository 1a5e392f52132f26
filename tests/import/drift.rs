//! `check --against`.

use crate::Desk;
use crate::support::{assert_mentions, assert_omits};

pub const ORDERS: &str = include_str!("documents/orders.yaml");

/// It gains an operation and a required field, and loses an operation and two fields of a record.
pub fn next_version() -> String {
    ORDERS
        .replace("/export: { get: { operationId: export } }", "/stock: { get: { operationId: stock } }")
        .replace("required: [item]", "required: [item, currency]")
        .replace("# more", "currency: { type: string }")
        .replace(", frozen]", "]")
        .replace("        frozen: { type: boolean }\n        colour: { type: string }\n", "")
}

const BY_HAND: &str = "
version: 1
server: { name: mine }
backend: { baseUrl: '${URL}' }
types:
  Mine: { fields: { id: integer, isFrozen: { type: boolean, wire: frozen } } }
rules:
  - { id: everywhere, for: { tools: [rename] }, lookups: { o: { tool: show, args: { n: 1 } } }, check: '!o.isFrozen', error: No., fix: Wait. }
tools:
  show: { description: One., http: 'GET /orders/{n}', effect: read, params: { n: integer }, returns: Mine }
  dump: { description: All., http: GET /export, effect: read }
  buy: { description: Buys., http: POST /orders, effect: irreversible, unverifiable: No., params: { what: { type: string, wire: item } } }
  rename:
    description: Renames.
    http: PATCH /orders/{n}
    effect: irreversible
    params: { n: integer, item: string }
    state: { tool: show, args: { n: args.n } }
    expect: { id: args.n }
    rules:
      - { id: short, check: size(args.item) < 9, error: Long., fix: Cut it. }
      - id: not_frozen
        check: '!before.isFrozen'
        error: It is frozen.
        fix: Wait.
";

fn against(document: &str) -> (Option<i32>, String) {
    let output = Desk::new().with("api.yaml", document).with("spec.yaml", BY_HAND).0.run(&[
        "check",
        "spec.yaml",
        "--against",
        "api.yaml",
    ]);
    (output.code, output.stdout + &output.stderr)
}

#[test]
fn all_four_changes_are_named_on_a_spec_that_was_written_by_hand() {
    let (code, report) = against(ORDERS);
    assert_eq!(code, Some(0), "{report}");
    let (code, report) = against(&next_version());
    assert_eq!(code, Some(1));
    assert_mentions(
        &report,
        &[
            "not in the spec: GET /stock",
            "spec.yaml:11: dump: the document has no operation GET /export",
            "buy: the document requires `currency`",
            "spec.yaml:22: rename, rule not_frozen: it uses what the document does not have: unknown field `isFrozen`",
            "rule everywhere",
        ],
    );
    assert_omits(report, &["rule short"]);
}

#[test]
fn an_argument_that_is_lost_or_has_another_type_is_named() {
    let edit = "schema: { properties: { item: { type: string } } }";
    let lost = against(&ORDERS.replace(edit, "schema: { properties: { title: { type: string } } }")).1;
    assert_mentions(lost, &["rename: it sends `item`, which the document does not take", "rule short"]);
    let retyped = against(&ORDERS.replace(edit, "schema: { properties: { item: { type: integer } } }")).1;
    assert_mentions(retyped, &["`item` is text here, and a number in the document"]);
}

#[test]
fn a_fixed_value_an_encoding_and_the_shape_of_a_reply_are_compared() {
    let spec = r#"
version: 1
server: { name: mine }
backend: { baseUrl: '${URL}' }
tools:
  sold: { description: Sold., http: GET /items?status=sold, effect: read, params: { limit: { type: integer, default: 100 } }, rows: . }
  sell:
    description: Sells.
    http: POST /items
    effect: irreversible
    params: { state: { type: string, value: "'gone'" } }
    returns: { fields: { id: integer } }
    state: { tool: sold, args: { limit: reply.id }, find: 'true' }
    expect: same
"#;
    let document = "
openapi: 3.1.0
paths:
  /items:
    get:
      parameters: [{ name: status, in: query, schema: { enum: [new, sold] } }, { name: limit, in: query, schema: { type: integer, maximum: 500 } }]
      responses: { 200: { content: { application/json: { schema: { type: array, items: { type: object } } } } } }
    post:
      requestBody: { content: { 'application/json': { schema: { properties: { state: { enum: [here, gone] } } } } } }
      responses: { 201: { content: { application/json: { schema: { properties: { id: { type: integer } } } } } } }
";
    let spec = spec.replace("rows: . }", "rows: ., returns: { type: array, items: { fields: { state: string } } } }");
    let report = |document: &str| {
        let desk = Desk::new().with("api.yaml", document).with("spec.yaml", &spec);
        let output = desk.0.run(&["check", "spec.yaml", "--against", "api.yaml"]);
        (output.code, output.stdout + &output.stderr)
    };
    assert_eq!(report(document).0, Some(0), "{}", report(document).1);
    for (old, new, fault) in [
        ("[new, sold]", "[new]", "`status` may be \"sold\""),
        ("name: status", "name: phase", "it sends `status`"),
        ("maximum: 500", "maximum: 50", "`limit` may be 100"),
        ("[here, gone]", "[here]", "`state` may be \"gone\""),
        ("'application/json'", "application/x-www-form-urlencoded", "it sends JSON"),
        ("type: array, items: { type: object }", "properties: { all: { type: array } }", "its `rows` is `.`"),
        ("id: { type: integer }", "id: { type: string }", "sell, state: it uses what"),
    ] {
        let (code, report) = report(&document.replace(old, new));
        assert_mentions(report, &[fault]);
        assert_eq!(code, Some(1));
    }
}

#[test]
fn operations_on_one_path_are_told_apart() {
    let get = |name: &str| format!("{{ get: {{ parameters: [{{ name: {name}, in: query, required: true }}] }} }}");
    let document = format!("openapi: 3.1.0\npaths: {{ '/a/{{id}}': {}, '/a/{{name}}': {} }}", get("x"), get("y"));
    let desk = Desk::new().with("api.yaml", document);
    desk.import("api.yaml", &[]);
    assert_omits(desk.0.run(&["check", "spec.yaml", "--against", "api.yaml"]).succeeded(), &["not in the spec"]);
}

#[test]
fn a_lost_operation_is_not_taken_for_one_with_a_placeholder() {
    let user = "{ get: { responses: { 200: { content: { application/json: { schema: { $ref: '#/components/schemas/User' } } } } } } }";
    let document = |more: &str| {
        let types = "components: { schemas: { User: { properties: { name: { type: string } } } } }";
        format!("openapi: 3.1.0\n{types}\npaths: {{ '/user/{{name}}': {user}, {more} }}")
    };
    let desk = Desk::new().with("api.yaml", document(&format!("/user/me: {user}, /user/logout: {{ get: {{}} }}")));
    desk.import("api.yaml", &[]);
    let output = desk.with("api.yaml", document("")).0.run(&["check", "spec.yaml", "--against", "api.yaml"]);
    assert_eq!(output.code, Some(1));
    let said =
        ["has no operation GET /user/logout", "taken for a case of GET /user/{name}: GET /user/me", "support 1 part"];
    assert_mentions(output.stdout, &said);
}
