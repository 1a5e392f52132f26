//! `find_tools`, scored on the model-labelled requests in `requests/`.

use serde_json::json;

use crate::names;
use crate::support::{Client, Era, Server, assert_holds, build};

/// It only catches a collapse. A tighter one would invite tuning to these requests.
const HELD_OUT_FLOOR: f64 = 0.7;

fn with_all_off(server: Server) -> Client {
    server.env("TOOLSPEC_TOOLSETS", "none").connect(Era::Modern)
}

/// The share of the requests whose right tool is among the first five. `--nocapture` shows the misses.
fn score(client: &mut Client, label: &str, requests: &str) -> f64 {
    let requests: Vec<_> = requests.lines().filter(|line| !line.starts_with('#')).collect();
    let (mut first, mut in_five) = (0, 0);
    for (right, request) in requests.iter().map(|line| line.split_once(' ').unwrap()) {
        let result = client.call("find_tools", json!({ "query": request }));
        let found = names(&result["data"]["tools"]);
        let place = found.iter().take(5).position(|name| right.split('|').any(|right| right == *name));
        first += usize::from(place == Some(0));
        in_five += usize::from(place.is_some());
        if place.is_none() {
            println!("missed {right} for {request:?}: {found:?}");
        }
    }
    println!("{label}: of {}, {in_five} in the first five and {first} first", requests.len());
    in_five as f64 / requests.len() as f64
}

#[test]
fn chinese_requests_find_the_loan_tools() {
    let mut client = with_all_off(Server::bundled());
    assert!(score(&mut client, "loan", include_str!("requests/loan.txt")) >= 0.9);
    assert!(score(&mut client, "loan, held out", include_str!("requests/loan-held-out.txt")) >= HELD_OUT_FLOOR);
}

#[test]
#[ignore = "needs the spec imported from a real Gitea; .ci/run runs it"]
fn english_requests_find_giteas_tools() {
    let spec = std::fs::read_to_string(std::env::var_os("GITEA_IMPORTED").unwrap()).unwrap();
    let mut client = with_all_off(Server::new(build(&spec)).env("TOOLSPEC_BASE_URL", "http://127.0.0.1:1"));
    assert!(score(&mut client, "gitea", include_str!("requests/gitea.txt")) >= 0.9);
    assert!(score(&mut client, "gitea, held out", include_str!("requests/gitea-held-out.txt")) >= HELD_OUT_FLOOR);
}

#[test]
fn a_match_gives_the_name_summary_toolset_and_policy() {
    let result = with_all_off(Server::bundled()).call("find_tools", json!({ "query": "resetting passwords" }));
    let summary = "忘记密码时，凭用户名和注册手机号重置某位管理员的密码。";
    let first = json!({
        "name": "reset_password", "summary": summary, "toolset": "accounts", "policy": "deny", "effect": "irreversible",
    });
    assert_eq!(result["data"]["tools"][0], first);
}

#[test]
fn only_what_is_off_is_searched_and_no_match_lists_the_toolsets() {
    let backend = crate::support::Backend::sandbox();
    let server = Server::loan(&backend).env("TOOLSPEC_TOOLSETS", "products,applications,users");
    let mut client = server.connect(Era::Legacy);
    for query in ["product", "", "¿ 123 🙂"] {
        let toolsets = json!([{ "name": "settings", "policy": "context" }, { "name": "accounts", "policy": "deny" }]);
        let result = client.call("find_tools", json!({ "query": query }));
        assert_holds(&result, json!({ "status": "ok", "data": { "tools": [], "toolsets": toolsets } }));
    }
    assert!(!server.store().exists());
}
