//! The hand-written spec. Each test is about one way in which Gitea's answer is not what happened.

use serde_json::{Value, json};

use crate::support::{Client, assert_holds, assert_mentions};
use crate::{Repo, connect, directly, get, ok, setting};

const SPEC: &str = include_str!("../../spec/examples/gitea.yaml");

fn undo(client: &mut Client, result: &Value) -> Value {
    client.call(result["undo"]["tool"].as_str().unwrap(), result["undo"]["arguments"].clone())
}

fn create_org(name: &str) {
    let org =
        json!({ "username": name, "full_name": "Acme", "description": "Anvils", "website": "https://example.com" });
    ok("POST /orgs", org);
}

#[test]
#[ignore = "needs Gitea; .ci/run runs it"]
fn an_ignored_default_branch_is_a_mismatch() {
    let repo = Repo::create("branches");
    let result = connect(SPEC).call("edit_repo", repo.with(json!({ "default_branch": "nope" })));
    let mismatch = json!({ "field": "default_branch", "wanted": "nope", "found": "main" });
    assert_holds(&result, json!({ "status": "mismatch", "mismatches": [mismatch] }));
}

#[test]
#[ignore = "needs Gitea; .ci/run runs it"]
fn merge_keeps_the_fields_that_gitea_would_erase() {
    create_org("merged");
    let mut client = connect(SPEC);
    let result = client.call("edit_org", json!({ "org": "merged", "location": "Oslo" }));
    let change = json!({ "field": "location", "before": "", "after": "Oslo" });
    assert_holds(&result, json!({ "status": "verified", "changes": [change] }));
    assert_holds(&get("/orgs/merged"), json!({ "location": "Oslo", "full_name": "Acme", "description": "Anvils" }));

    assert_holds(&undo(&mut client, &result), json!({ "status": "verified" }));
    assert_holds(&get("/orgs/merged"), json!({ "location": "", "website": "https://example.com" }));
}

#[test]
#[ignore = "needs Gitea; .ci/run runs it"]
fn without_merge_the_erased_fields_are_named() {
    create_org("unmerged");
    let mut spec: serde_yaml::Value = serde_yaml::from_str(SPEC).unwrap();
    let tool = spec["tools"]["edit_org"].as_mapping_mut().unwrap();
    tool.remove("merge").unwrap();
    tool["params"] = serde_yaml::from_str("{ org: string, location: string }").unwrap();

    let mut client = connect(&serde_yaml::to_string(&spec).unwrap());
    let result = client.call("edit_org", json!({ "org": "unmerged", "location": "Oslo" }));
    assert_eq!(result["status"], "mismatch", "{result}");
    let mut erased: Vec<_> = result["mismatches"].as_array().unwrap().iter().map(|one| one["field"].as_str()).collect();
    erased.sort();
    assert_eq!(erased, ["description", "full_name", "website"].map(Some));
}

#[test]
#[ignore = "needs Gitea; .ci/run runs it"]
fn a_user_is_read_back_from_another_path_under_another_name() {
    ok("POST /admin/users", json!({ "username": "deputy", "email": "deputy@example.com", "password": "only-a-test" }));
    let mut client = connect(SPEC);
    assert_holds(
        &client.approve("edit_user", json!({ "username": "deputy", "admin": true })),
        json!({ "status": "verified" }),
    );

    let result = client.call("edit_user", json!({ "username": "deputy", "admin": false }));
    let change = json!({ "field": "is_admin", "before": true, "after": false });
    assert_holds(
        &result,
        json!({ "status": "verified", "changes": [change], "undo": { "arguments": { "admin": true } } }),
    );
    assert_eq!(get("/users/deputy")["is_admin"], false);
}

#[test]
#[ignore = "needs Gitea; .ci/run runs it"]
fn normalised_topics_are_verified_and_can_be_undone() {
    let repo = Repo::create("topics");
    let mut client = connect(SPEC);
    let result = client.call("set_topics", repo.with(json!({ "topics": ["Rust", " MCP ", "rust"] })));
    assert_holds(
        &result,
        json!({ "status": "verified", "changes": [{ "field": "topics", "after": ["mcp", "rust"] }] }),
    );

    assert_holds(&undo(&mut client, &result), json!({ "status": "verified" }));
    assert_eq!(get(&format!("{}/topics", repo.path))["topics"], json!([]));
}

#[test]
#[ignore = "needs Gitea; .ci/run runs it"]
fn an_error_after_half_of_the_change_shows_that_half() {
    let repo = Repo::create("half");
    repo.open_issue("Old");
    let mut client = connect(SPEC);
    let result =
        client.call("edit_issue", repo.with(json!({ "number": 1, "title": "New", "assignees": ["nobody-here"] })));
    assert_holds(&result, json!({ "status": "mismatch", "mismatches": [{ "field": "assignees" }] }));
    assert_mentions(&result["changes"], &[r#"{"field":"title","before":"Old","after":"New"}"#]);

    assert_holds(&undo(&mut client, &result), json!({ "status": "verified" }));
    assert_eq!(get(&format!("{}/issues/1", repo.path))["title"], "Old");
}

#[test]
#[ignore = "needs Gitea; .ci/run runs it"]
fn an_assignment_is_verified_and_can_be_undone() {
    let repo = Repo::create("assigned");
    repo.open_issue("Whose?");
    let mut client = connect(SPEC);
    let result = client.call("edit_issue", repo.with(json!({ "number": 1, "assignees": [setting("GITEA_USERNAME")] })));
    assert_holds(&result, json!({ "status": "verified" }));

    assert_holds(&undo(&mut client, &result), json!({ "status": "verified" }));
    assert_eq!(get(&format!("{}/issues/1", repo.path))["assignees"], Value::Null);
}

#[test]
#[ignore = "needs Gitea; .ci/run runs it"]
fn a_new_issue_is_read_back_by_its_number() {
    Repo::create("takes-the-first-id").open_issue("Elsewhere");
    let repo = Repo::create("numbers");
    let mut client = connect(SPEC);
    let result = client.approve("create_issue", repo.with(json!({ "title": "First here" })));
    assert_holds(&result, json!({ "status": "verified", "data": { "number": 1 } }));
    assert_ne!(result["data"]["id"], 1);

    assert_holds(&undo(&mut client, &result), json!({ "status": "verified" }));
    assert_eq!(get(&format!("{}/issues/1", repo.path))["state"], "closed");
}

#[test]
#[ignore = "needs Gitea; .ci/run runs it"]
fn a_repository_is_created_and_deleted() {
    let owner = setting("GITEA_USERNAME");
    let mut client = connect(SPEC);
    let created = client.approve("create_repo", json!({ "owner": owner, "name": "brief" }));
    assert_holds(&created, json!({ "status": "verified", "undo": { "tool": "delete_repo" } }));
    assert_holds(
        &client.call("search_repos", json!({ "q": "brief" })),
        json!({ "data": { "data": [{ "private": true }] } }),
    );

    assert_holds(&client.approve("delete_repo", created["undo"]["arguments"].clone()), json!({ "status": "verified" }));
    assert_eq!(directly(&format!("GET /repos/{owner}/brief"), json!({})).0, 404);
}

#[test]
#[ignore = "needs Gitea; .ci/run runs it"]
fn deleting_by_a_former_name_is_not_followed() {
    let repo = Repo::create("former");
    let mut client = connect(SPEC);
    let renamed = client.call("rename_repo", repo.with(json!({ "name": "former-not" })));
    assert_holds(
        &renamed,
        json!({ "status": "verified", "undo": { "arguments": { "repo": "former-not", "name": "former" } } }),
    );
    assert_eq!(directly(&format!("GET {}", repo.path), json!({})).0, 301);

    let result = client.call("delete_repo", repo.address.clone());
    assert_holds(&result, json!({ "status": "invalid", "violations": [{ "rule": "target_moved" }] }));
    assert_eq!(get(&format!("{}-not", repo.path))["name"], "former-not");
}

#[test]
#[ignore = "needs Gitea; .ci/run runs it"]
fn a_list_that_is_capped_in_silence_says_so_and_is_searched_to_its_end() {
    let repo = Repo::create("long");
    (1..=55).for_each(|number| drop(repo.open_issue(&format!("Issue {number}"))));
    let mut client = crate::server(SPEC).env("TOOLSPEC_MAX_RESULT_BYTES", "0").connect(crate::Era::Modern);

    let first = client.call("list_issues", repo.with(json!({ "limit": 1000 })));
    assert_holds(&first["truncated"], json!({ "shown": 50, "total": 55 }));
    let rest = client.call("list_issues", first["truncated"]["next"].clone());
    let rows = rest["data"].as_array().unwrap();
    assert_eq!((rows.len(), &rest["truncated"]["next"]), (5, &Value::Null));

    let last = &rows[4];
    let result =
        client.call("set_issue_state_by_title", repo.with(json!({ "title": last["title"], "state": "closed" })));
    assert_holds(&result, json!({ "status": "verified" }));
    assert_eq!(get(&format!("{}/issues/{}", repo.path, last["number"]))["state"], "closed");
    assert_holds(&undo(&mut client, &result), json!({ "status": "verified" }));
}
