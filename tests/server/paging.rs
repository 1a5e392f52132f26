//! Each kind of paging: `find` reaches every row, and a read says how to go on.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::fixtures::{notes_server, rules};
use crate::support::{Backend, Client, Era, Reply, assert_holds};

const KINDS: [&str; 4] = ["page", "offset", "cursor", "link"];
/// The backend gives no more, whatever it is asked for.
const PAGE: usize = 10;

fn rows(ids: impl IntoIterator<Item = u64>) -> (Backend, Client) {
    let rows = Mutex::new(Vec::from_iter(
        ids.into_iter().zip(1..).map(|(id, n)| json!({ "id": id, "name": format!("row {n}") })),
    ));
    let backend = Backend::mock(move |request| {
        let mut rows = rows.lock().unwrap();
        if let Some(id) = request.path().strip_prefix("/rows/") {
            let row = rows.iter_mut().find(|row| row["id"] == id.parse::<u64>().unwrap()).unwrap();
            row["name"] = request.json()["name"].clone();
            return Reply::empty(204);
        }
        let number = |name| request.query(name).map_or(0, |text| text.trim_start_matches("a+b/").parse().unwrap());
        let start: usize = number("page") * PAGE + number("offset") + number("cursor") + number("from");
        let items = Vec::from_iter(rows.iter().skip(start).take(PAGE));
        let next = Some(start + PAGE).filter(|next| *next < rows.len());
        match (request.path(), next) {
            ("/page", _) => Reply::json(200, json!(items)).header("x-total-count", rows.len()),
            ("/offset", _) => Reply::json(200, json!({ "items": items, "total": rows.len() })),
            ("/cursor", _) => {
                Reply::json(200, json!({ "items": items, "meta": { "next": next.map(|n| format!("a+b/{n}")) } }))
            }
            (_, Some(next)) => Reply::json(200, json!(items))
                .header("link", format!("</link?from=0>; rel=\"first\", </link?from={next}>; rel=\"next\"")),
            (_, None) => Reply::json(200, json!(items)),
        }
    });
    let client = notes_server(&backend).connect(Era::Modern);
    (backend, client)
}

fn rename(client: &mut Client, kind: &str, id: u64) -> Value {
    client.call(&format!("rename_by_{kind}"), json!({ "id": id, "name": kind }))
}

#[test]
fn find_reaches_the_first_and_the_last_row() {
    let (_backend, mut client) = rows(1..=55);
    for kind in KINDS {
        for id in [1, 55] {
            assert_holds(
                &rename(&mut client, kind, id),
                json!({ "status": "verified", "changes": [{ "after": kind }] }),
            );
        }
    }
}

#[test]
fn find_refuses_no_row_and_two_rows_on_different_pages() {
    let (backend, mut client) = rows((1..=30).chain([1]));
    for kind in KINDS {
        assert_eq!(rules(&rename(&mut client, kind, 99)["violations"]), ["target_missing"], "{kind}");
        assert_eq!(rules(&rename(&mut client, kind, 1)["violations"]), ["target_ambiguous"], "{kind}");
    }
    assert!(backend.writes().is_empty());
}

#[test]
fn find_gives_up_on_a_backend_that_repeats_one_page() {
    let (backend, mut client) = rows([]);
    backend.intercept(|_, _| Reply::json(200, json!({ "items": [{ "id": 1, "name": "a" }], "meta": { "next": "x" } })));
    assert_eq!(rename(&mut client, "cursor", 2)["status"], "failed");
    assert!(backend.requests().len() < 5, "{} requests", backend.requests().len());
}

#[test]
fn following_next_gives_every_row_once() {
    let (_backend, mut client) = rows(1..=55);
    for kind in KINDS {
        let (mut ids, mut arguments) = (Vec::new(), json!({}));
        while arguments.is_object() {
            let result = client.call(&format!("by_{kind}"), arguments);
            let items = result["data"].get("items").unwrap_or(&result["data"]).as_array().unwrap();
            ids.extend(items.iter().map(|row| row["id"].as_u64().unwrap()));
            assert!(ids.len() <= 55, "{kind}: {result}");
            arguments = result["truncated"]["next"].clone();
        }
        assert_eq!(ids, Vec::from_iter(1..=55), "{kind}");
    }
}
