//! Chooses among the document's ways to authenticate, and writes them as `backend.auth`.

use std::cmp::Reverse;
use std::sync::LazyLock;

use indexmap::{IndexMap, IndexSet};
use regex::Regex;
use serde_json::Value;
use toolspec_build::syntax::{Auth, Basic, Credential, Login, OAuth2, OneOrMany, Place};
use toolspec_model::sounds_secret;

use super::document::{Document, is_true, items, members, text};
use super::names;
use super::notes::{Notes, Site};
use super::operation::Operation;

const UNKNOWN: &str = "the spec has no such way to authenticate";

/// How a security scheme's secret is sent.
#[derive(Clone, PartialEq)]
enum Way {
    Bearer,
    Basic,
    Client {
        token_url: String,
    },
    /// `lead` is the text before the secret, such as `Token `.
    Header {
        name: String,
        lead: String,
    },
    Query {
        name: String,
    },
}

impl Way {
    fn is_cookie(&self) -> bool {
        matches!(self, Self::Header { name, .. } if name == "Cookie")
    }

    /// Where the secret is sent. Two schemes that use the same slot cannot be combined.
    fn slot(&self) -> (Place, String) {
        match self {
            Self::Header { name, .. } => (Place::Header, name.to_lowercase()),
            Self::Query { name } => (Place::Query, name.clone()),
            _ => (Place::Header, "authorization".into()),
        }
    }
}

/// Schemes that must be used together, by name.
type Requirement<'a> = Vec<&'a str>;

pub struct Credentials<'a> {
    /// The schemes that toolspec supports, by name.
    ways: IndexMap<&'a str, Way>,
    /// The chosen schemes, each with whether it is optional.
    chosen: IndexMap<&'a str, bool>,
    scopes: IndexSet<&'a str>,
}

impl<'a> Credentials<'a> {
    pub fn choose(operations: &[Operation<'a>], document: &'a Document, notes: &mut Notes) -> Self {
        let mut ways = IndexMap::new();
        for (name, scheme) in document.entries(document.components("securityDefinitions", "securitySchemes")) {
            match way(name, scheme) {
                Ok(way) => _ = ways.insert(name, way),
                Err(reason) => notes.add(&Site::default(), format!("the security scheme {name} is not used: {reason}")),
            }
        }
        let mut credentials = Self { ways, chosen: IndexMap::new(), scopes: IndexSet::new() };
        let needs: Vec<_> = operations.iter().map(|operation| requirements(operation, document)).collect();
        credentials.cover(&needs);
        // Many documents define a scheme and never ask for it.
        if let Some((&name, _)) =
            credentials.ways.iter().min_by_key(|(_, way)| way.is_cookie()).filter(|_| needs.iter().all(Vec::is_empty))
        {
            credentials.take(name, true);
        }
        credentials.adopt_parameters(operations, document);

        let listed = operations.iter().flat_map(|operation| items(operation.inherited(document, "security")));
        let asked = listed.flat_map(members).filter(|(name, _)| credentials.chosen.contains_key(name));
        credentials.scopes = asked.flat_map(|(_, scopes)| items(scopes)).map(text).collect();
        for name in credentials.ways.keys().filter(|name| !credentials.is_met(name)) {
            notes.add(
                &Site::default(),
                format!("the security scheme {name} is not used: edit `backend.auth` to use it"),
            );
        }
        credentials
    }

    /// Chooses the requirement that most operations list, then adds compatible ones for the remaining operations.
    fn cover(&mut self, needs: &[Vec<Requirement<'a>>]) {
        let mut users: IndexMap<&Requirement, Vec<&Vec<Requirement>>> = IndexMap::new();
        for need in needs {
            need.iter().for_each(|requirement| users.entry(requirement).or_default().push(need));
        }
        users.retain(|requirement, _| requirement.iter().any(|name| self.ways.contains_key(name)));
        // Break ties: an unsupported scheme is worst, and next comes a secret in a URL, which ends up in logs.
        let flaw = |name: &&str| self.ways.get(name).map_or(2, |way| u8::from(matches!(way, Way::Query { .. })));
        // A cookie comes from a browser's session and soon ends, so it is the last choice.
        let needs_cookie =
            |names: &Requirement| names.iter().any(|name| self.ways.get(name).is_some_and(Way::is_cookie));
        users.sort_by_cached_key(|names, users| {
            (needs_cookie(names), Reverse(users.len()), names.iter().map(flaw).max())
        });
        for (requirement, users) in users {
            let is_first = self.chosen.is_empty();
            let optional = !is_first || users.iter().all(|need| need.iter().any(Vec::is_empty));
            if is_first || users.iter().any(|need| !self.meets(need)) {
                requirement.iter().for_each(|name| self.take(name, optional));
            }
        }
    }

    fn take(&mut self, name: &'a str, optional: bool) {
        let Some(way) = self.ways.get(name) else { return };
        if self.chosen.keys().all(|other| self.ways[other].slot() != way.slot()) {
            self.chosen.insert(name, optional);
        }
    }

    /// Turns credentials that the document declares as plain parameters into settings, so that the model never sees
    /// them.
    fn adopt_parameters(&mut self, operations: &[Operation<'a>], document: &'a Document) {
        let mut uses: IndexMap<&str, (Way, Vec<&Value>)> = IndexMap::new();
        let mut by_place: IndexMap<_, Vec<_>> = IndexMap::new();
        for parameter in operations.iter().flat_map(|operation| operation.parameters(document)) {
            by_place.entry((text(&parameter["name"]), text(&parameter["in"]))).or_default().push(parameter);
        }
        for ((name, place), parameters) in by_place {
            if let Ok(way) = key(name, name, place, parameters[0]) {
                uses.entry(name).or_insert((way, Vec::new())).1.extend(parameters);
            }
        }
        for (name, (way, parameters)) in uses {
            let is_required = parameters.iter().any(|parameter| is_true(&parameter["required"]));
            let is_everywhere = parameters.len() >= 3 && parameters.len() * 2 > operations.len();
            let is_credential = way.slot().1 == "authorization"
                || sounds_secret(name) && (is_everywhere || names::squashed(name).ends_with("apikey"));
            match self.ways.iter().find(|(_, known)| known.slot() == way.slot()) {
                Some((&scheme, _)) if is_required => self.take(scheme, true),
                None if is_credential && !self.ways.contains_key(name) => {
                    self.ways.insert(name, way);
                    self.take(name, !(is_required && is_everywhere));
                }
                _ => {}
            }
        }
    }

    fn is_met(&self, name: &str) -> bool {
        self.chosen.keys().any(|chosen| self.ways.get(name) == Some(&self.ways[chosen]))
    }

    fn meets(&self, need: &[Requirement]) -> bool {
        need.is_empty() || need.iter().any(|requirement| requirement.iter().all(|name| self.is_met(name)))
    }

    /// A note for an operation whose security requirement the chosen schemes do not meet.
    pub fn lack(&self, operation: &Operation<'a>, document: &'a Document) -> Option<String> {
        let need = requirements(operation, document);
        let names: Vec<_> = need.iter().map(|requirement| requirement.join(" and ")).collect();
        (!self.meets(&need)).then(|| format!("it asks for {}, which `backend.auth` does not send", names.join(", or ")))
    }

    /// Whether a parameter is one in which a scheme, chosen or not, sends its secret.
    pub fn includes(&self, name: &str, place: Place) -> bool {
        self.ways.values().map(Way::slot).any(|slot| slot.0 == place && slot.1.eq_ignore_ascii_case(name))
    }

    /// The settings' names start with `prefix`.
    pub fn auth(&self, prefix: &str, login: Option<Login>) -> Option<Auth> {
        let login = login.and_then(|login| self.fitted(login));
        let replaced = usize::from(login.is_some());
        let (mut auth, mut headers, mut query) = (Auth { login, ..Auth::default() }, Vec::new(), Vec::new());
        let mut settings = names::Namespace::default();
        let takes_no_slot =
            |name: &&str| replaced == 0 || self.ways[name].slot().1 != "authorization" && !self.ways[name].is_cookie();
        for (name, optional) in self.chosen.iter().skip(replaced).filter(|(name, _)| takes_no_slot(name)) {
            let mut setting = |what: &str| {
                let what = names::snake(what).to_uppercase();
                let what = what.strip_prefix("X_").unwrap_or(&what).trim_start_matches(&format!("{prefix}_"));
                let name = settings.unique(&format!("{prefix}_{}", if what.is_empty() { "KEY" } else { what }), "_");
                format!("${{{name}{}}}", if *optional { ":-" } else { "" })
            };
            match &self.ways[name] {
                Way::Bearer => auth.bearer = Some(setting("token")),
                // Some backends take an API key as the user name, and no password.
                Way::Basic => {
                    let (username, password) = (setting("username"), setting("password"));
                    auth.basic = Some(Basic { username, password: password.replace(":-", "").replace('}', ":-}") });
                }
                Way::Client { token_url } => {
                    auth.oauth2 = Some(OAuth2 {
                        token_url: token_url.clone(),
                        client_id: setting("client id").replace(":-", ""),
                        client_secret: setting("client secret").replace(":-", ""),
                        scopes: self
                            .scopes
                            .iter()
                            .filter(|scope| !scope.contains("${"))
                            .map(|scope| (*scope).to_owned())
                            .collect(),
                        ..Default::default()
                    });
                }
                Way::Header { name, lead } => {
                    let what = if lead.is_empty() {
                        name
                    } else if lead.ends_with('=') {
                        lead
                    } else {
                        "token"
                    };
                    headers.push(Credential { name: name.clone(), value: format!("{lead}{}", setting(what)) });
                }
                Way::Query { name } => query.push(Credential { name: name.clone(), value: setting(name) }),
            }
        }
        Some(Auth { header: one_or_many(headers), query: one_or_many(query), ..auth })
            .filter(|it| *it != Auth::default())
    }

    /// Makes a login give the secret of the main scheme. `None` if that is not what a login gives.
    fn fitted(&self, login: Login) -> Option<Login> {
        let way = self.chosen.keys().next().map(|name| &self.ways[name]);
        if way.is_some_and(Way::is_cookie) || way.is_none() && login.token.is_none() {
            return Some(Login { cookies: true, token: None, expires_in: None, ..login });
        }
        let is_for_a_session = |name: &str| !names::squashed(name).ends_with("key");
        login.token.as_ref()?;
        match way {
            None | Some(Way::Bearer) => Some(login),
            Some(Way::Header { name, lead }) if is_for_a_session(name) => {
                Some(Login { header: Some(name.clone()), prefix: Some(lead.clone()), ..login })
            }
            Some(Way::Query { name }) if is_for_a_session(name) => Some(Login { query: Some(name.clone()), ..login }),
            _ => None,
        }
    }
}

fn one_or_many(mut credentials: Vec<Credential>) -> Option<OneOrMany<Credential>> {
    if credentials.len() > 1 { Some(OneOrMany::Many(credentials)) } else { credentials.pop().map(OneOrMany::One) }
}

/// The operation's security requirements, of which any one is enough. An empty one means that no credential is needed.
fn requirements<'a>(operation: &Operation<'a>, document: &'a Document) -> Vec<Requirement<'a>> {
    let listed = items(operation.inherited(document, "security"));
    listed.iter().map(|requirement| members(requirement).map(|(name, _)| name).collect()).collect()
}

fn way(label: &str, scheme: &Value) -> Result<Way, &'static str> {
    let lowered = |key| text(&scheme[key]).to_lowercase();
    let flow = if scheme["flow"] == "application" { scheme } else { &scheme["flows"]["clientCredentials"] };
    let token_url = text(&flow["tokenUrl"]);
    let is_url = ["/", "http://", "https://"].iter().any(|start| token_url.starts_with(start))
        && !token_url.contains(['{', ' ']);
    match (lowered("type").as_str(), lowered("scheme").as_str(), lowered("in").as_str()) {
        ("basic", _, _) | ("http", "basic", _) => Ok(Way::Basic),
        ("oauth2", _, _) if is_url => Ok(Way::Client { token_url: token_url.to_owned() }),
        // The other flows need a browser, so the person brings the token.
        ("oauth2" | "openidconnect", _, _) | ("http", "bearer", _) => Ok(Way::Bearer),
        ("http", "token" | "apikey", _) => {
            Ok(Way::Header { name: "Authorization".into(), lead: format!("{} ", text(&scheme["scheme"])) })
        }
        ("apikey", _, _) if scheme.get("x-amazon-apigateway-authtype").is_some_and(|kind| kind == "awsSigv4") => {
            Err("the server cannot sign requests")
        }
        ("apikey", _, place) => key(label, text(&scheme["name"]), place, scheme),
        _ => Err(UNKNOWN),
    }
}

/// A secret that is sent as it is. `about` is its scheme or its parameter.
fn key(label: &str, name: &str, place: &str, about: &Value) -> Result<Way, &'static str> {
    match place {
        _ if names::is_impersonation(label) || names::is_impersonation(name) => Err("it acts as another user"),
        _ if names::words(name).iter().any(|word| word == "otp" || word == "totp") => {
            Err("a one-time code cannot be a setting")
        }
        "header" if name.eq_ignore_ascii_case("authorization") => Ok(authorization(label, about)),
        "header" if names::is_header(name) => Ok(Way::Header { name: name.into(), lead: String::new() }),
        "cookie" if names::is_header(name) => Ok(Way::Header { name: "Cookie".into(), lead: format!("{name}=") }),
        "query" if !name.is_empty() => Ok(Way::Query { name: name.into() }),
        _ => Err(UNKNOWN),
    }
}

/// An API key in `Authorization` often needs a prefix such as `Token`, which only the description mentions.
fn authorization(label: &str, scheme: &Value) -> Way {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?:prepended with|prefixed with|prefixed by|required prefix) ["'`]([A-Za-z-]+) ?["'`]|Authorization: ([A-Za-z-]+) \S"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    let description = text(&scheme["description"]);
    if format!("{label} {description}").to_lowercase().contains("bearer") {
        return Way::Bearer;
    }
    let lead = WORD.captures(description).map(|found| format!("{} ", found.extract::<1>().1[0]));
    Way::Header { name: "Authorization".into(), lead: lead.unwrap_or_default() }
}
