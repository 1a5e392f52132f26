//! Parameters and bodies: what an imported spec says, and what a server built from it sends.

use serde_json::json;

use crate::support::{self, Backend, Client, Era, Reply, Server, assert_holds, assert_mentions};
use crate::{Desk, LEGACY, SHOP, import};

fn serve(document: &str, backend: &Backend, settings: &[(&str, &str)]) -> Client {
    let server = Server::new(support::build(&Desk::new().with("api.yaml", document).import("api.yaml", &[]).text));
    let server = settings.iter().fold(server, |server, (name, value)| server.env(name, value));
    server.env("TOOLSPEC_BASE_URL", backend.url()).connect(Era::Modern)
}

#[test]
fn a_server_from_an_openapi_3_document_sends_what_it_describes() {
    let backend = Backend::always(Reply::json(200, json!({ "id": 7, "name": "Cup", "stock": 5 })));
    let mut client = serve(SHOP, &backend, &[("SHOP_API_KEY", "k3y-value")]);

    let filters = json!({
        "tag": ["a", "b"], "size": ["s", "m"], "weight_gt": 1, "weight_lt": 2, "maker": { "country": "NO" }, "X-Trace": "t"
    });
    client.call("list_products", filters);
    let query = "tag%5B%5D=a&tag%5B%5D=b&size=s,m&weight%3E=1&weight%3C=2&maker%5Bcountry%5D=NO";
    assert_eq!(backend.last().line(), format!("GET /v1/products?{query}"));
    assert_eq!((backend.last().header("x-trace"), backend.last().header("x-api-key")), (Some("t"), Some("k3y-value")));

    let refused = client.call("create_product", json!({ "id": 1, "name": "Cup" }));
    assert_holds(&refused, json!({ "violations": [{ "rule": "unknown_argument", "field": "id" }] }));
    assert_holds(&client.approve("create_product", json!({ "name": "Cup" })), json!({ "status": "verified" }));
    // The API's default of 0 would wipe out the stock.
    assert_holds(
        &client.approve("update_product", json!({ "productId": 7, "name": "Cup" })),
        json!({ "status": "verified" }),
    );
    client.approve("place_order", json!({ "body": { "street": "High St", "type": null } }));
    client.approve("add_photos", json!({ "productId": "7", "files": [{ "name": "a.png", "text": "one" }] }));

    let writes = backend.writes();
    assert_eq!((writes[1].line(), writes[1].json()), ("PATCH /v1/products/7".into(), json!({ "name": "Cup" })));
    assert_eq!(writes[2].json(), json!({ "street": "High St", "@type": null }));
    assert_mentions(writes[3].text(), &[r#"name="files"; filename="a.png""#, "one"]);
}

#[test]
fn a_server_from_a_swagger_2_document_sends_what_it_describes() {
    let backend = Backend::always(Reply::empty(204));
    let mut client = serve(LEGACY, &backend, &[("LEGACY_FILES_USERNAME", "me"), ("LEGACY_FILES_PASSWORD", "sesame")]);

    client.call(
        "get_folders_by_folder_json",
        json!({ "folder": "a/b", "csv": [1, 2], "pipes": ["x", "y"], "multi": ["x", "y"] }),
    );
    assert_eq!(backend.last().line(), "GET /api/folders/a%2Fb.json?csv=1,2&pipes=x%7Cy&multi=x&multi=y");
    assert_eq!(backend.last().header("authorization"), Some("Basic bWU6c2VzYW1l"));

    client.approve("share", json!({ "folder": "a", "a_b_c": "1", "body_folder": "b" }));
    assert_eq!((backend.last().path(), backend.last().text().as_str()), ("/api/folders/a.json", "a%26b+c=1&folder=b"));
    client.approve("upload", json!({ "folder": "a", "body": { "base64": "AP8=" } }));
    assert_eq!(
        (backend.last().header("content-type"), &backend.last().body[..]),
        (Some("application/x-tar"), &[0, 255][..])
    );
    client.approve("prune", json!({ "folder": "a", "body": ["old"] }));
    assert_eq!((backend.last().method.as_str(), backend.last().json()), ("DELETE", json!(["old"])));
}

#[test]
fn paths_are_read_in_each_dialect() {
    let id = |more: &str| format!("{{ name: id, in: path, required: true, {more} }}");
    for (path, parameter, wanted) in [
        ("/a/{id}/b/{id}", String::new(), "{ http: 'GET /a/{id}/b/{id}', params: { id: string } }"),
        ("a/:id", id("schema: { type: integer }"), "{ http: 'GET /a/{id}', params: { id: integer } }"),
        ("/a/{id:[0-9]{3}}", id(""), "{ http: 'GET /a/{id}', params: { id: string } }"),
        ("/a/{+id}:run it", id(""), "{ http: 'GET /a/{id}:run%20it', params: { id: { slashes: true } } }"),
        ("/a{id}", id("style: matrix"), "{ http: 'GET /a;id={id}' }"),
        ("/a{?q}", "{ name: q, in: query }".into(), "{ http: GET /a, params: { q: { optional: true } } }"),
        ("/a?list&key={id}", id(""), "{ http: 'GET /a?list', params: { key: string } }"),
        ("/a?op=x#2", "{ name: op, in: query }".into(), "{ http: 'GET /a?op=x', params: null }"),
        ("/a", id(""), "{ params: null }"),
    ] {
        import(&format!("paths: {{ '{path}': {{ get: {{ operationId: it, parameters: [{parameter}] }} }} }}"))
            .holds("/tools/it", wanted);
    }
}

#[test]
fn parameters_are_inherited_spread_or_taken_as_text() {
    let imported = import(
        "paths:
  /a:
    parameters:
      - { name: id, in: query, schema: { type: string } }
      - { name: id, in: header, required: true, schema: { type: string } }
    get:
      parameters:
        - { name: id, in: query, required: true, schema: { type: integer } }
        - { name: version, in: query, required: true, schema: { type: string, default: v2 } }
        - { name: pageable, in: query, schema: { required: [sort], properties: { sort: { type: string } } } }
        - { name: where, in: query, required: true, content: { application/json: { schema: { type: object } } } }
        - { name: expand, in: query, required: true, style: deepObject, schema: { items: { type: string } } }
        - { name: Content-Length, in: header }",
    );
    imported.is(
        "/tools/get_a/params",
        "id: integer
header_id: { type: string, in: header, wire: id }
version: { type: string, description: 'Default: v2', default: v2 }
sort: { type: string, optional: true }
where: { type: string, description: As JSON text. }
expand: { type: array, items: string, wire: 'expand[]' }",
    );
    assert_mentions(imported.notes(), &["where: it is taken as JSON text", "Content-Length: not offered"]);
}

#[test]
fn a_body_is_written_in_the_best_of_its_media_types() {
    let object = "{ schema: { required: [a], properties: { a: { type: string } } } }";
    let with_file = "{ schema: { properties: { f: { type: string, contentMediaType: image/png } } } }";
    for (body, wanted) in [
        (
            "content: { application/xml: OBJECT, application/json: OBJECT }",
            "{ contentType: null, params: { a: string } }",
        ),
        ("content: { application/json: { schema: { additionalProperties: false } } }", "{ params: null }"),
        ("content: { '*/*': OBJECT }", "{ contentType: null, encoding: null, params: { a: string } }"),
        (
            "content: { application/json-patch+json: OBJECT, application/merge-patch+json: OBJECT }",
            "{ contentType: application/merge-patch+json }",
        ),
        (
            "content: { application/json: OBJECT, multipart/form-data: FILE }",
            "{ encoding: multipart, params: { f: { type: file } } }",
        ),
        (
            "content: { text/xml: OBJECT }",
            "{ encoding: raw, contentType: text/xml, params: { body: { type: string } } }",
        ),
        (
            "content: { image/png: {}, image/gif: {} }",
            "{ encoding: raw, contentType: null, params: { body: { type: file } } }",
        ),
        (
            "required: false, content: { application/json: OBJECT }",
            "{ params: { body: { whole: true, optional: true } } }",
        ),
    ] {
        let body = body.replace("OBJECT", object).replace("FILE", with_file);
        import(&format!("paths: {{ /a: {{ patch: {{ requestBody: {{ {body} }} }} }} }}"))
            .holds("/tools/patch_a", wanted);
    }
}

#[test]
fn a_file_is_offered_from_a_union_and_a_list_of_files_keeps_its_limits() {
    let imported = crate::import(
        "paths: { /a: { post: { requestBody: { content: { multipart/form-data: { schema: { required: [one], properties: {
            one: { anyOf: [{ type: string, format: uri }, { type: string, format: binary }] },
            many: { type: array, maxItems: 2, items: { type: string, format: binary } } } } } } } } } }",
    );
    imported.is("/tools/post_a/params/one", "file").holds("/tools/post_a/params/many", "{ items: file, maxItems: 2 }");
    crate::support::assert_mentions(imported.notes(), &["first variant with a file", "the body cannot be left out"]);
}
