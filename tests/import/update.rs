//! `import --update`.

use std::fs;

use crate::drift::{ORDERS, next_version};
use crate::support::{assert_mentions, assert_omits};
use crate::{Desk, Imported};

const RULE: &str = "    # Legal asked for this.
    rules:
      - { id: not_frozen, check: '!before.frozen', error: It is frozen., fix: Wait. }  # since March
";

/// Imports the first version, and edits the spec.
fn edited(flags: &[&str], edit: impl Fn(String) -> String) -> (Desk, String) {
    let desk = Desk::new().with("api.yaml", ORDERS);
    let text = edit(desk.import("api.yaml", flags).text);
    (desk.with("spec.yaml", &text), text)
}

fn update(desk: Desk, document: &str) -> (Desk, Imported) {
    let desk = desk.with("api.yaml", document);
    let imported = desk.import("api.yaml", &["--update"]);
    (desk, imported)
}

#[track_caller]
fn replace(text: String, old: &str, new: &str) -> String {
    assert_mentions(&text, &[old]);
    text.replacen(old, new, 1)
}

fn with_edits(text: String) -> String {
    let text = replace(text, "    http: PATCH /orders/{id}\n", &format!("    http: PATCH /orders/{{id}}\n{RULE}"));
    let text = replace(text, "description: One order", "description: 'An order, by its # number'  # reworded");
    format!("# Reviewed by the desk.\n{text}")
}

#[test]
fn edits_and_comments_stay_and_conflicts_are_marked() {
    let (desk, before) = edited(&[], with_edits);
    let (desk, same) = update(desk, ORDERS);
    assert_eq!(same.text, before);

    let (desk, imported) = update(desk, &next_version());
    imported
        .is("/tools/stock/http", "GET /stock")
        .is("/tools/export", "null")
        .is("/tools/create_order/params/currency", "string");
    assert_eq!(imported.keys("/types/Order/fields"), ["id", "item", "frozen"]);
    let rule = RULE.lines().last().unwrap();
    assert_mentions(
        &imported.text,
        &["# Reviewed by the desk.", "# Legal asked for this.", "by its # number'  # reworded"],
    );
    assert_mentions(
        &imported.text,
        &[&format!("# conflict: it uses what the document does not have: unknown field `frozen`\n{rule}")],
    );
    assert_mentions(&imported.summary, &["added tools.stock", "removed tools.export", "Conflicts (2)"]);
    assert_eq!(update(desk, &next_version()).1.text, imported.text);
}

#[test]
fn where_both_have_changed_the_edit_stands() {
    let (desk, _) = edited(&[], |text| {
        let text =
            replace(with_edits(text), "description: Change an order", "description: Change an order  # keep it short");
        replace(text, "  export:\n", "  # The nightly job uses it.\n  export:\n")
    });
    let document = next_version().replace("One order", "Fetch one").replace("Change an order", "Edit one");
    let imported = update(desk, &document).1;
    imported
        .is("/tools/get_order/description", "'An order, by its # number'")
        .is("/tools/edit_order/description", "Edit one");
    assert_mentions(
        imported.text,
        &[
            "# conflict: by the document, `description` would now be \"Fetch one\"",
            "    # keep it short\n    description: Edit one",
            "# The nightly job uses it.\n  # conflict: the document has no operation GET /export\n  export:",
        ],
    );
}

#[test]
fn a_tool_that_was_removed_or_renamed_stays_so() {
    let (desk, _) = edited(&[], |text| {
        let (start, end) = (text.find("  export:").unwrap(), text.len());
        text.replace(&text[start..end], "").replace("get_order", "show").replace("create_order", "buy")
    });
    let document = next_version()
        .replace("/stock", "/export")
        .replace("One order", "Fetch one")
        .replace("deleteOrder", "removeOrder");
    let imported = update(desk, &document).1;
    assert_eq!(imported.keys("/tools"), ["buy", "show", "edit_order", "delete_order"]);
    imported.is("/tools/show/description", "Fetch one").is("/tools/buy/params/currency", "string");
}

#[test]
fn a_file_as_people_save_it_is_updated_alike() {
    let (desk, _) = edited(&[], |text| {
        let text = replace(text, "    params:\n      item: string\n", "    params: { item: string }  # just one\n");
        let doubled = text.lines().map(|line| format!("{}{line}\r\n", &line[..line.len() - line.trim_start().len()]));
        format!("\u{feff}{}", doubled.collect::<String>().trim_end())
    });
    let imported = update(desk, &next_version()).1;
    imported.is("/tools/create_order/params", "{ item: string, currency: string }").is("/tools/stock/effect", "read");
    assert_mentions(&imported.text, &["# just one\r\n"]);
    assert_omits(imported.text.replace("\r\n", ""), &["\n"]);
}

#[test]
fn the_selection_is_remembered_and_a_spec_with_no_base_loses_nothing() {
    let (desk, _) = edited(&["--only", "getOrder,export"], |text| text);
    assert_eq!(update(desk, &next_version()).1.keys("/tools"), ["get_order"]);

    let (desk, before) = edited(&[], with_edits);
    fs::remove_file(desk.path("spec.yaml.base")).unwrap();
    let imported = update(desk, &next_version()).1;
    assert_mentions(&imported.text, &Vec::from_iter(before.lines()));
    imported.is("/tools/stock/effect", "read").is("/tools/create_order/params/currency", "string");
    assert_mentions(imported.summary, &["There was no spec.yaml.base", "no operation GET /export", "`frozen`"]);
}

#[test]
fn an_update_that_is_interrupted_loses_nothing_and_can_be_repeated() {
    let whole = update(edited(&[], with_edits).0, &next_version()).1.text;
    // A folder in the place of a file stops the update just before that file is replaced.
    for (file, is_spec_new) in [("spec.yaml.unfinished", false), ("spec.yaml.base.unfinished", true)] {
        let (desk, before) = edited(&[], with_edits);
        let desk = desk.with("api.yaml", next_version());
        fs::create_dir(desk.path(file)).unwrap();
        assert_mentions(desk.run("api.yaml", &["--update"]).failed(), &["cannot write"]);
        assert_eq!(fs::read_to_string(desk.path("spec.yaml")).unwrap(), if is_spec_new { &*whole } else { &before });
        fs::remove_dir(desk.path(file)).unwrap();
        assert_eq!(update(desk, &next_version()).1.text, whole);
    }
}

#[test]
fn a_spec_that_cannot_be_read_is_left_alone() {
    let (desk, before) = edited(&[], |text| text + "  oops: [\n");
    assert_mentions(desk.run("api.yaml", &["--update"]).failed(), &["mend the spec first"]);
    assert_eq!(fs::read_to_string(desk.path("spec.yaml")).unwrap(), before);
}

#[test]
fn a_spec_in_json_and_a_damaged_base_are_named() {
    let as_json = |text: String| format!("{:#}", serde_yaml::from_str::<serde_json::Value>(&text).unwrap());
    assert_mentions(edited(&[], as_json).0.run("api.yaml", &["--update"]).failed(), &["block style"]);

    let desk = edited(&[], |text| text).0;
    let base = fs::read_to_string(desk.path("spec.yaml.base")).unwrap() + "<<<<<<< HEAD\n";
    let error = desk.with("spec.yaml.base", base).run("api.yaml", &["--update"]).failed();
    assert_mentions(error, &["spec.yaml.base is not as import wrote it"]);
}

#[test]
fn a_placeholder_that_the_document_renames_keeps_its_name() {
    let (desk, before) =
        edited(&[], |text| text.replace("    http: PATCH", "    summary: Change {args.id}\n    http: PATCH"));
    let renamed = replace(replace(ORDERS.into(), "/{id}", "/{orderId}"), "name: id", "name: orderId");
    assert_eq!(
        update(desk, &renamed).1.text,
        before.replace("description: DELETE /orders/{id}", "description: DELETE /orders/{orderId}")
    );
}
