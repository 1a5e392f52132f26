//! A generated spec of the size of Kubernetes' API: 1,123 tools in 65 toolsets, most of them in one.

use std::fmt::Write;

use serde_json::json;

use crate::support::{Era, Server, assert_holds, assert_mentions, build};
use crate::{BUDGET, ON_DEMAND, names, wish, wish_for};

fn server() -> Server {
    let mut spec =
        "version: 1\nserver: { name: large }\nbackend: { baseUrl: 'http://127.0.0.1:1' }\ntoolsets:\n".to_owned();
    for number in 0..65 {
        writeln!(spec, "  admissionregistration_v{number}: {{ description: Resources, default: false }}").unwrap();
    }
    spec += "tools:\n";
    for number in 0..1123 {
        let (toolset, filler) = (if number < 65 { number } else { 0 }, "It is a resource like the others. ".repeat(8));
        let kind = if number == 1100 { "persistent_volume".into() } else { format!("thing{number}") };
        let description = format!("Read a {kind}. {filler}");
        let tool = format!("toolset: admissionregistration_v{toolset}, http: GET /{kind}, effect: read");
        writeln!(spec, "  read_namespaced_{kind}: {{ description: {description}, {tool} }}").unwrap();
    }
    Server::new(build(&spec))
}

#[test]
fn the_list_stays_under_6_kb() {
    let response = server().connect(Era::Modern).request("tools/list", json!({}));
    assert_eq!(names(&response["result"]["tools"]), ON_DEMAND);
    assert!(response.to_string().len() < 6000, "{} bytes", response.to_string().len());
}

#[test]
fn a_large_grant_stays_within_the_budget_and_leads_to_the_rest() {
    for budget in [BUDGET, 2000] {
        let mut client = server().env("TOOLSPEC_MAX_RESULT_BYTES", budget.to_string()).connect(Era::Modern);
        let granted = client.approve("request_toolset", wish("admissionregistration_v0"));
        assert!(granted.to_string().len() <= budget);
        let shown = names(&granted["data"]["tools"]);
        assert_holds(&granted["truncated"], json!({ "shown": shown.len(), "total": 1059 }));
        assert_mentions(&granted["truncated"]["fix"], &["find_tools", "request_toolset", "`tools`"]);

        let found = client.call("find_tools", json!({ "query": "show the persistent volumes" }));
        assert_eq!(found["data"]["tools"][0]["name"], "read_namespaced_persistent_volume");
        for name in [granted["truncated"]["more"][0].as_str().unwrap(), "read_namespaced_persistent_volume"] {
            assert!(!shown.contains(&name));
            let one = client.call("request_toolset", wish_for("admissionregistration_v0", &[name]));
            assert_holds(&one, json!({ "truncated": null, "data": { "tools": [{ "name": name }] } }));
        }
    }
}
