//! Each kind of `auth`.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::fixtures::{SHOP_KEY, SHOP_TOKEN, shop};
use crate::support::{Backend, Client, Era, Reply, Request, Server, assert_omits, build};

const SECRET: &str = "s3cret &=/value";

fn connect(backend: &Backend, auth: &str) -> Client {
    let spec = format!(
        "version: 1
server: {{ name: auth }}
backend:
  baseUrl: ${{URL}}
  prefix: /v2
  auth: {auth}
tools:
  whoami: {{ description: The caller., http: GET /me, effect: read }}
"
    );
    Server::new(build(&spec)).env("URL", backend.url()).env("NAME", "ann").env("SECRET", SECRET).connect(Era::Modern)
}

#[track_caller]
fn whoami(client: &mut Client) {
    assert_eq!(client.call("whoami", json!({})), json!({ "status": "ok", "data": "ann" }));
}

/// Answers each POST with `grant` of a new token: `token-1`, `token-2` and so on.
fn issuer(grant: impl Fn(String) -> Reply + Send + Sync + 'static) -> Backend {
    let serials = Mutex::new(1..);
    Backend::mock(move |request| match request.method.as_str() {
        "POST" => grant(format!("token-{}", serials.lock().unwrap().next().unwrap())),
        _ => Reply::json(200, json!("ann")),
    })
}

fn form(request: &Request) -> Value {
    url::form_urlencoded::parse(&request.body).collect()
}

#[test]
fn bearer_header_and_fixed_headers_go_with_every_request() {
    let (backend, mut client) = shop();
    client.call("get_customer", json!({}));
    let request = backend.last();
    let headers = ["authorization", "x-api-key", "x-tenant"].map(|name| request.header(name).unwrap());
    assert_eq!(headers, [&format!("Bearer {SHOP_TOKEN}"), &format!("key {SHOP_KEY}"), "main"]);
}

#[test]
fn basic_and_query_are_sent_and_never_shown() {
    let backend = Backend::always(Reply::json(200, json!("ann")));
    let auth = r#"{ basic: { username: "${NAME}", password: "${SECRET}" }, query: { name: key, value: "${SECRET}" } }"#;
    let mut client = connect(&backend, auth);
    whoami(&mut client);
    let encoded = "YW5uOnMzY3JldCAmPS92YWx1ZQ==";
    assert_eq!(backend.last().header("authorization").unwrap(), format!("Basic {encoded}"));
    assert_eq!(backend.last().query("key").unwrap(), SECRET);

    for status in [Some(200), Some(400), None] {
        backend.intercept(move |request, _| Reply {
            status,
            ..Reply::json(0, json!({ "message": [request.target, request.header("authorization")] }))
        });
        assert_omits(client.call("whoami", json!({})), &["s3cret", encoded]);
    }
}

#[test]
fn oauth2_keeps_its_token_until_it_is_refused() {
    let backend = issuer(|token| Reply::json(200, json!({ "access_token": token, "expires_in": 3600 })));
    let auth =
        r#"{ oauth2: { tokenUrl: /oauth/token, clientId: "${NAME}", clientSecret: "${SECRET}", scopes: [a, b] } }"#;
    let mut client = connect(&backend, auth);
    whoami(&mut client);
    whoami(&mut client);
    assert_eq!(backend.lines(), ["POST /oauth/token", "GET /v2/me", "GET /v2/me"]);
    let grant = &backend.requests()[0];
    assert_eq!(form(grant), json!({ "grant_type": "client_credentials", "scope": "a b" }));
    assert!(grant.header("authorization").unwrap().starts_with("Basic "));

    backend.intercept(|request, origin| match request.header("authorization") {
        Some("Bearer token-1") => Reply::empty(401),
        _ => origin(request),
    });
    whoami(&mut client);
    assert_eq!(backend.last().header("authorization"), Some("Bearer token-2"));
}

#[test]
fn oauth2_can_send_the_client_in_the_body_and_renews_a_spent_token() {
    let backend = issuer(|token| Reply::json(200, json!({ "access_token": token, "expires_in": 1 })));
    let auth =
        r#"{ oauth2: { tokenUrl: "${URL}/token", clientId: "${NAME}", clientSecret: "${SECRET}", clientAuth: body } }"#;
    let mut client = connect(&backend, auth);
    whoami(&mut client);
    let grant = &backend.requests()[0];
    assert_eq!(form(grant), json!({ "grant_type": "client_credentials", "client_id": "ann", "client_secret": SECRET }));
    assert_eq!((grant.path(), grant.header("authorization")), ("/token", None));

    std::thread::sleep(std::time::Duration::from_secs(1));
    whoami(&mut client);
    assert_eq!(backend.last().header("authorization"), Some("Bearer token-2"));
}

#[test]
fn a_login_may_nest_its_body_and_give_its_token_in_a_header() {
    let backend = issuer(|token| Reply::empty(201).header("x-subject-token", token));
    let auth = r#"
    login:
      http: POST /sessions
      root: true
      body: { identity: { username: "${NAME}", password: "${SECRET}" }, remember: true }
      token: { header: X-Subject-Token }
      header: X-Auth-Token
      prefix: """#;
    whoami(&mut connect(&backend, auth));
    let [login, read] = backend.requests().try_into().unwrap();
    assert_eq!(login.path(), "/sessions");
    assert_eq!(login.json(), json!({ "identity": { "username": "ann", "password": SECRET }, "remember": true }));
    assert_eq!((read.header("x-auth-token"), read.header("authorization")), (Some("token-1"), None));
}

#[test]
fn a_login_may_be_a_form_with_a_nested_token_and_its_own_prefix() {
    let backend = issuer(|token| Reply::json(200, json!({ "session": { "key": token } })));
    let auth = r#"
    login:
      http: POST /sessions
      encoding: form
      body: { username: "${NAME}", password: "${SECRET}" }
      token: session.key
      prefix: "Token ""#;
    whoami(&mut connect(&backend, auth));
    let [login, read] = backend.requests().try_into().unwrap();
    assert_eq!((login.path(), form(&login)), ("/v2/sessions", json!({ "username": "ann", "password": SECRET })));
    assert_eq!(read.header("authorization"), Some("Token token-1"));
}
