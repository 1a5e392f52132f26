//! Reading `mcp.servers.json`.

use serde_json::json;

use crate::support::{Output, Server, assert_mentions, assert_omits};
use crate::{logged, mounting, notes};

fn tools(manifest: impl AsRef<[u8]>, toolsets: &str) -> Output {
    let server = Server::bundled();
    std::fs::write(server.home().join("m.json"), manifest).unwrap();
    server.run(&["tools", "--servers", "m.json", "--toolsets", toolsets])
}

#[test]
fn both_forms_are_read_as_editors_save_them() {
    let entry = notes(json!({ "type": "stdio" }));
    let clean = tools(json!({ "mcp": { "servers": [entry] } }).to_string(), "notes").succeeded();
    assert_mentions(&clean, &["notes__erase"]);
    let common =
        format!("{:#}\n", json!({ "theme": "dark", "mcpServers": { "notes": { "command": entry["command"] } } }));
    let utf_16: Vec<u8> = format!("\u{feff}{common}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [format!("\u{feff}{common}").into(), common.replace('\n', "\r\n").into(), utf_16, common.into()] {
        assert_eq!(tools(saved, "notes").succeeded(), clean);
    }
}

#[test]
fn every_fault_is_reported_with_its_line() {
    let listed = |third_line: &str| {
        format!("{{\"mcp\": {{\"servers\": [\n{{\"name\": \"a\", \"command\": \"a\"}},\n{third_line}\n]}}}}")
    };
    let by_key = |third_line: &str| format!("{{\"mcpServers\": {{\n\"a\": {{\"command\": \"a\"}},\n{third_line}\n}}}}");
    let cases = [
        (listed(r#"{"name": "b" "command": "b"}"#), "expected `,` or `}`"),
        (listed(r#"{"name": "b", "command": "b",}"#), "trailing comma"),
        (listed(r#"{"name": "b"}"#), "missing field `command`"),
        (listed(r#"{"command": "b"}"#), "has no `name`"),
        (listed(r#"{"name": "a", "command": "b"}"#), "two servers are named a"),
        (listed(r#"{"name": "b__c", "command": "b"}"#), "cannot be a server's name"),
        (listed(r#"{"name": "users", "command": "b"}"#), "the spec has a toolset named users"),
        (listed(r#""b""#), "expected a server"),
        (by_key(r#""a": {"command": "b"}"#), "two servers are named a"),
        (by_key(r#""b": {"command": "b", "aprove": "deny"}"#), "unknown field `aprove`"),
        (by_key(r#""b": {"command": "b", "approve": "never"}"#), "expected one of `allow`, `context`, `deny`"),
        (by_key(r#""b": {"command": "b", "effects": {"x": "safe"}}"#), "unknown variant `safe`"),
        (by_key(r#""b": {"command": "b", "args": "--all"}"#), "expected a sequence"),
        (by_key(r#""b": {"type": "http", "command": "b"}"#), "expected `stdio`"),
        (by_key(r#""b": {"command": "b", "args": ["--servers", "./m.json"]}"#), "would mount itself"),
        ("\n\n{\"servers\": {}}".into(), "expected {\"mcp\""),
    ];
    for (manifest, cause) in cases {
        for saved in [format!("\u{feff}{}", manifest.replace('\n', "\r\n")), manifest] {
            assert_mentions(tools(saved, "none").failed(), &["error: m.json:3:", cause]);
        }
    }
    assert_mentions(Server::bundled().run(&["tools", "--servers", "gone.json"]).failed(), &["cannot read gone.json"]);
}

fn with_notes(more: serde_json::Value) -> Server {
    mounting(Server::bundled(), json!([notes(more)])).env("TOOLSPEC_TOOLSETS", "notes")
}

#[test]
fn a_variable_that_was_not_filled_in_counts_as_unset() {
    let server = with_notes(json!({ "env": { "DB_URL": "${DB_URL}", "DB_PORT": "${DB_PORT:-5432}" } }));
    let server = server.env("DB_URL", "${ORDERS_URL}").env("DB_PORT", "${DB_PORT}").env("TZ", "${TZ:-}");
    assert_mentions(server.call("notes__environment", json!({})), &["missing variables: DB_URL", "${ORDERS_URL}"]);
    assert_eq!(logged(&server, "start"), [""; 0]);
    let environment = server.env("DB_URL", "orders").call("notes__environment", json!({}));
    assert_mentions(&environment, &["DB_PORT=5432"]);
    assert_omits(environment, &["${"]);
}

#[test]
fn names_tell_which_variables_and_arguments_are_secret() {
    let env = json!({ "GITHUB_PAT": "hunter-1", "STRIPE_KEY": "hunter-2", "ROOT": "${PWD}", "USE_AUTH": "true" });
    let server = with_notes(json!({ "env": env, "effects": { "append": "reversible" } })).env("PWD", "/srv/notes");
    let environment = server.call("notes__environment", json!({}));
    assert_mentions(&environment, &["ROOT=/srv/notes", "USE_AUTH=true"]);
    assert_omits(environment, &["hunter"]);

    let secret = "pwd 密码 新密码 credential credentials Authorization Proxy-Authorization cookie Set-Cookie x-api-key \
        db_pass password2 clientSecret access_tokens jwt";
    let plain = "page_token nextToken token_id max_tokens maxOutputTokens author key issue_key bypass compat 分页令牌";
    let names = || secret.split(' ').chain(plain.split(' '));
    let fields: serde_json::Map<_, _> =
        names().zip(100..).map(|(name, number)| (name.into(), format!("value-{number}").into())).collect();
    assert_eq!(server.call("notes__append", json!({ "headers": fields }))["status"], "unverified");
    let recorded = &server.audit("write")[0]["arguments"]["headers"];
    assert_eq!(names().filter(|name| recorded[name] == "***").collect::<Vec<_>>().join(" "), secret);
}
