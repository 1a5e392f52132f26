//! Plants secrets and personal data wherever they can turn up, and looks for them wherever they must not.

use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::{Answer, Backend, Client, Era, Reply, Server, Step, assert_mentions, assert_omits, build};
use crate::{mounting, notes};

const SEED: u64 = 20_270_102;
const ROUNDS: usize = 12;
const SECRET_NAMES: [&str; 6] = ["pwd", "密码", "credential", "apiKey", "access_token", "client-secret"];

const ENCODINGS: [fn(&str) -> String; 10] = [
    |text| text.into(),
    |text| BASE64_STANDARD.encode(text),
    |text| BASE64_URL_SAFE_NO_PAD.encode(text),
    |text| BASE64_STANDARD.encode(format!("user:{text}")),
    |text| url::form_urlencoded::byte_serialize(text.as_bytes()).collect(),
    |text| text.bytes().map(|byte| format!("%{byte:02x}")).collect(),
    |text| json!({ "body": json!({ "value": text }).to_string() }).to_string(),
    |text| text.encode_utf16().map(|unit| format!("\\u{unit:04X}")).collect(),
    |text| text.replace('&', "&amp;").replace('"', "&#34;").replace('<', "&lt;"),
    |text| url::form_urlencoded::byte_serialize(json!([text]).to_string().as_bytes()).collect(),
];

/// What was planted, as the pieces by which a leak is known.
#[derive(Default)]
struct Planted {
    secrets: Vec<String>,
    personal: Vec<String>,
}

impl Planted {
    fn password(&mut self, rng: &mut Rng) -> String {
        let core = String::from_iter((0..12).map(|_| rng.alphanumeric()));
        let awkward =
            String::from_iter((0..4).map(|_| rng.choice("&\"\\/+ %<密é?=".chars().collect::<Vec<_>>()).unwrap()));
        let password = format!("{core}{awkward}z");
        self.secrets.extend(traces(&password).chain([core]));
        password
    }

    fn pin(&mut self, rng: &mut Rng) -> u64 {
        let pin = rng.u64(100_000_000..999_999_999);
        self.secrets.extend(traces(&pin.to_string()));
        pin
    }

    fn digits(&mut self, rng: &mut Rng) -> String {
        let number = rng.u64(10_u64.pow(17)..10_u64.pow(18)).to_string();
        self.personal.extend(traces(&number).chain([number[..14].into()]));
        number
    }
}

/// The middle of each encoding, since masking may leave what a frame adds at its ends.
fn traces(value: &str) -> impl Iterator<Item = String> {
    [0, 1, 2, 3, 5, 7].into_iter().map(move |encoding| {
        let text = Vec::from_iter(ENCODINGS[encoding](value).chars());
        let edge = if encoding == 0 { 0 } else { text.len() / 5 };
        String::from_iter(&text[edge..text.len() - edge])
    })
}

/// The values in every encoding, and as numbers where they are digits.
fn echo(values: &[&str], rng: &mut Rng) -> Value {
    let mut parts = Vec::from_iter(values.iter().filter_map(|value| value.parse::<u64>().ok()).map(Value::from));
    parts
        .extend(values.iter().flat_map(|value| ENCODINGS.map(|encode| Value::from(format!("got {}.", encode(value))))));
    rng.shuffle(&mut parts);
    parts.into()
}

/// Ends the call in one of the ways that a person can.
fn run(client: &mut Client, tool: &str, arguments: Value, says_yes: bool) -> Value {
    let call = client.begin(tool, arguments);
    let mut step = client.wait(&call);
    while let Step::Asked(question) = step {
        step = client.answer(&question, if says_yes { Answer::yes() } else { Answer::no("no") });
    }
    step.done()
}

#[test]
fn nothing_that_is_planted_leaks() {
    let (mut rng, mut planted, mut statuses) = (Rng::with_seed(SEED), Planted::default(), String::new());
    // The record before the write, after it, and the answer to the write.
    let script = Arc::new(Mutex::new((Value::Null, Value::Null, Reply::empty(204))));
    let shared = script.clone();
    let backend = Backend::mock(move |request| {
        let (record, after, answer) = &mut *shared.lock().unwrap();
        if !request.is_write() {
            return Reply::json(200, record.clone());
        }
        record.clone_from(after);
        answer.clone()
    });
    let server = Server::new(build(include_str!("../server/specs/payments.yaml"))).env("PAYMENTS_URL", backend.url());
    let server =
        mounting(server, json!([notes(json!({}))])).env("TOOLSPEC_TOOLSETS", "all").env("TOOLSPEC_VERBOSE", "1");
    let mut client = server.connect(Era::Modern);

    for (round, id) in (0..ROUNDS).zip(1..) {
        let (password, pin, card) = (planted.password(&mut rng), planted.pin(&mut rng), planted.digits(&mut rng));
        let (token, phone) = (planted.password(&mut rng), planted.digits(&mut rng));
        let (given, held) = (echo(&[&password, &pin.to_string(), &card], &mut rng), echo(&[&token, &phone], &mut rng));
        let record = |name: &str, more: &Value| json!({ "id": id, "name": name, "iban": "x", "token": token, "phone": phone, "note": held.to_string(), "more": more });
        let answer = match round % 4 {
            0 => Reply::json(200, json!({ "echo": given, "held": held })),
            1 => Reply::json(422, json!({ "message": given.to_string() })),
            2 => Reply::bytes(500, "text/plain", given.to_string()),
            _ => Reply::json(200, given.to_string().into()),
        };
        *script.lock().unwrap() =
            (record("Ann", &held), record(if round % 3 == 0 { "Ann" } else { "Bo" }, &given), answer);
        let arguments = json!({ "id": id, "name": "Bo", "password": password, "pin": pin, "idCard": card });
        let mut invalid = arguments.clone();
        invalid[rng.choice(["id", "pin", "pasword"]).unwrap()] = password.clone().into();

        let (name, mounted) = (SECRET_NAMES[round % SECRET_NAMES.len()], planted.password(&mut rng));
        let bearer = planted.password(&mut rng);
        let text = echo(&[&mounted, &bearer], &mut rng).to_string();
        let result = json!({ "content": [{ "type": "text", "text": text }], "isError": round % 2 == 0 });
        let call =
            json!({ "id": id, "body": { name: mounted }, "headers": { "Authorization": format!("Bearer {bearer}") } });
        let echoing = json!({ name: mounted, "headers": call["headers"], "result": result });
        for (tool, arguments, says_yes) in [
            ("get_payee", json!({ "id": id }), true),
            ("edit_payee", invalid, true),
            ("edit_payee", arguments.clone(), false),
            ("edit_payee", arguments, true),
            ("notes__append", call, round % 3 > 0),
            ("notes__echo", echoing, true),
        ] {
            statuses += &format!(" {}", run(&mut client, tool, arguments, says_yes)["status"]);
        }
    }
    assert_mentions(statuses, &["\"ok", "invalid", "declined", "\"verified", "unverified", "mismatch", "failed"]);

    let (secrets, personal) = (Vec::from_iter(planted.secrets.iter().map(|it| &**it)), planted.personal.iter());
    let output = client.close();
    let kept = output.stderr.clone() + &server.run(&["audit", "--json"]).succeeded() + &server.stored_bytes();
    assert_mentions(&kept, &["SQLite format", "edit_payee", "notes__append"]);
    assert_mentions(&output.stdout, &[&planted.personal[0], "Please confirm"]);
    assert_omits(&output.stdout, &secrets);
    assert_omits(&kept, &secrets);
    assert_omits(&kept, &Vec::from_iter(personal.map(|it| &**it)));
}
