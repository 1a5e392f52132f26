//! Integers past 2^53, as JavaScript and Python clients send them.

use serde_json::{Value, json};

use crate::support::{Backend, Era, Reply, Server, assert_holds, assert_mentions, assert_omits, build, build_program};
use crate::{logged, mounting, notes, use_tool, wish, wish_for};

const EXACT: &str = "1917043659912705296";
const ROUNDED: &str = "1917043659912705300";

const SPEC: &str = r#"
version: 1
server: { name: posts }
backend: { baseUrl: "${URL}" }
toolsets: { posts: { approve: allow } }
tools:
  get_post: { description: Get, http: "GET /posts/{id}", effect: read, params: { id: integer } }
  search:
    description: Search
    http: POST /search
    effect: read
    params: { near: { items: { fields: { id: number } } } }
  set_owner:
    description: Set
    http: PUT /posts/{id}
    effect: reversible
    params: { id: integer, owner: integer }
    state: { tool: get_post, args: { id: args.id } }
    expect: same
    undo: restore
"#;

fn bare(digits: &str) -> Value {
    digits.parse().unwrap()
}

/// One post, whose owner is [`EXACT`] at first.
fn posts() -> (Backend, Server) {
    let owner = std::sync::Mutex::new(bare(EXACT));
    let backend = Backend::mock(move |request| {
        let mut owner = owner.lock().unwrap();
        if request.method == "PUT" {
            *owner = request.json()["owner"].clone();
        }
        Reply::json(200, json!({ "owner": *owner }))
    });
    let server = Server::new(build(SPEC)).env("URL", backend.url());
    (backend, server)
}

#[track_caller]
fn assert_refused(result: &Value, field: &str) {
    assert_holds(result, json!({ "status": "invalid", "violations": [{ "rule": "precision", "field": field }] }));
    assert_mentions(&result["violations"][0]["fix"], &["in quotes"]);
    assert_omits(result, &[ROUNDED]);
}

#[test]
fn what_a_double_prints_is_refused_and_anything_else_keeps_its_digits() {
    for era in Era::BOTH {
        let (backend, server) = posts();
        let mut client = server.connect(era);
        for digits in [ROUNDED, "-1917043659912705300", "9007199254740992", "1.9170436599127052e+21"] {
            assert_refused(&client.call("get_post", json!({ "id": bare(digits) })), "id");
        }
        let nested = json!({ "near": [{ "id": 1 }, { "id": bare(ROUNDED) }] });
        assert_refused(&client.call("search", nested), "near[1].id");
        assert_eq!(backend.lines(), [""; 0]);

        for digits in [EXACT, "1917043659912705280", "9007199254740991", "9007199254740993"] {
            client.call("get_post", json!({ "id": bare(digits) }));
            assert_eq!(backend.last().target, format!("/posts/{digits}"));
        }
        for digits in [EXACT, ROUNDED] {
            client.call("search", json!({ "near": [{ "id": digits }] }));
            assert_eq!(backend.last().text(), format!(r#"{{"near":[{{"id":{digits}}}]}}"#));
        }
        assert_eq!(client.call("search", json!({ "near": [{ "id": bare("6.022e+23") }] }))["status"], "ok");
        assert_eq!(server.call("get_post", json!({ "id": bare(ROUNDED) }))["status"], "ok");
    }
}

#[test]
fn an_undo_that_the_client_rounds_works_once_it_is_quoted() {
    let (backend, server) = posts();
    let mut client = server.env("TOOLSPEC_TOOLSETS", "none").connect(Era::Modern);
    client.approve("request_toolset", wish_for("posts", &["set_owner"]));
    let done = use_tool(&mut client, "set_owner", json!({ "id": 1, "owner": 7 }));
    assert_eq!(done["undo"]["arguments"]["owner"], bare(EXACT), "{done}");
    let refusal = use_tool(&mut client, "set_owner", json!({ "id": 1, "owner": bare(ROUNDED) }));
    assert_refused(&refusal, "arguments.owner");
    assert_mentions(refusal, &["`undo`", "`truncated.next`", "not from this call"]);
    assert_eq!(use_tool(&mut client, "set_owner", json!({ "id": 1, "owner": EXACT }))["status"], "verified");
    assert_eq!(backend.writes()[1].text(), format!(r#"{{"owner":{EXACT}}}"#));
}

#[test]
fn a_mounted_server_gets_a_number_where_its_schema_takes_no_string() {
    let properties = r##""rows":{"items":{"anyOf":[{"$ref":"#/properties/row"},{"$ref":"#/properties/rows/items"}]}},
        "row":{"properties":{"id":{"type":["integer","null"]}}},"either":{"type":["integer","string"]},"share":"##;
    let source = include_str!("fixture.rs")
        .replace(r##"r#"{"type":"object","properties":{"share":"##, r###"r##"{"type":"object","properties":{@"###)
        .replace("0.75}}}\"#", "0.75}}}\"##")
        .replace("{@", &format!("{{{}", properties.replace('\n', "")));
    let entry = notes(json!({
        "command": build_program(&source, "fn main() { generated::main() }"),
        "approve": "allow",
        "effects": { "append": "read" },
    }));
    let server = mounting(Server::bundled(), json!([entry]));
    let quoted = json!({ "share": EXACT, "rows": [{ "id": EXACT }], "either": EXACT, "other": EXACT });
    let sent = json!({ "share": bare(EXACT), "rows": [{ "id": bare(EXACT) }], "either": EXACT, "other": EXACT });

    let mut client = server.clone().env("TOOLSPEC_TOOLSETS", "notes").connect(Era::Legacy);
    assert_refused(&client.call("notes__append", json!({ "rows": [{ "id": bare(ROUNDED) }] })), "rows[0].id");
    assert_eq!(logged(&server, "call"), [""; 0]);
    assert_eq!(client.call("notes__append", quoted.clone())["data"], format!("append {sent}"));

    let mut client = server.env("TOOLSPEC_TOOLSETS", "none").connect(Era::Modern);
    client.call("request_toolset", wish("notes"));
    assert_eq!(use_tool(&mut client, "notes__append", quoted)["data"], format!("append {sent}"));
}
