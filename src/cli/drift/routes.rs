//! Finds the tool of one spec that sends the same request as a tool of another, whatever the two are called.

use std::collections::HashMap;

use toolspec_build::syntax::{Spec, Tool};

pub struct Routes<'a> {
    /// Each tool under its method and path. One spec may keep in its base URL what another has in every path, so it is
    /// also there without each part of that.
    by_route: HashMap<Vec<String>, Vec<&'a str>>,
    spec: &'a Spec,
}

impl<'a> Routes<'a> {
    pub fn of(spec: &'a Spec) -> Self {
        let routes: Vec<_> =
            spec.tools.iter().map(|(name, tool)| (route(&tool.http, prefix(tool, spec)), name.as_str())).collect();
        let is_shared = |at: &usize| {
            let has_it = |(route, _): &&(Vec<String>, _)| route.len() > at + 1 && route[*at] == routes[0].0[*at];
            routes.first().is_some_and(|(first, _)| first.get(*at).is_some_and(|it| it != "{}"))
                && routes.iter().all(|it| has_it(&it))
        };
        let mut by_route: HashMap<_, Vec<_>> = HashMap::new();
        for left_out in 0..=(1..).take_while(is_shared).count() {
            for (route, name) in &routes {
                by_route.entry([&route[..1], &route[1 + left_out..]].concat()).or_default().push(*name);
            }
        }
        Self { by_route, spec }
    }

    /// `tool` is one of `spec`.
    pub fn find_exactly(&self, tool: &Tool, spec: &Spec) -> Option<&'a str> {
        // Some documents have several operations on one path, and tell them apart by a query or by parameters.
        let distance = |name: &&str| {
            let its = &self.spec.tools[*name];
            let shared = its.params.keys().filter(|name| tool.params.contains_key(*name)).count();
            (
                its.http != tool.http,
                its.params.len() + tool.params.len() - 2 * shared,
                its.description != tool.description,
            )
        };
        spellings(tool, spec).find_map(|route| self.by_route.get(&route)?.iter().copied().min_by_key(distance))
    }

    /// For a `tool` that has a fixed value in place of a placeholder.
    pub fn find_with_placeholder(&self, tool: &Tool, spec: &Spec) -> Option<&'a str> {
        let fits = |own: &[String], its: &[String]| {
            own.len() == its.len() && own.iter().zip(its).all(|(own, its)| own == its || its == "{}")
        };
        let loosely =
            |own: Vec<String>| self.by_route.iter().filter(|(its, _)| fits(&own, its)).map(|(_, names)| names[0]).min();
        spellings(tool, spec).find_map(loosely)
    }
}

fn spellings(tool: &Tool, spec: &Spec) -> impl Iterator<Item = Vec<String>> {
    let lines = [&tool.http].into_iter().chain(&tool.fallback);
    lines.flat_map(move |line| [prefix(tool, spec), ""].map(|prefix| route(line, prefix)))
}

fn prefix<'a>(tool: &Tool, spec: &'a Spec) -> &'a str {
    spec.backend.prefix.as_deref().filter(|_| !tool.root).unwrap_or_default()
}

/// The method, and then each segment of the path, with `{}` for each placeholder.
fn route(line: &str, prefix: &str) -> Vec<String> {
    let (method, path) = line.trim().split_once(char::is_whitespace).unwrap_or_default();
    let path = path.trim_start().split('?').next().unwrap_or_default();
    let blanked = |segment: &str| -> String {
        segment
            .split_inclusive('}')
            .map(|piece| piece.split_once('{').map_or(piece.into(), |(text, _)| format!("{text}{{}}")))
            .collect()
    };
    let segments = prefix.split('/').chain(path.split('/')).filter(|segment| !segment.is_empty());
    [method.to_uppercase()].into_iter().chain(segments.map(blanked)).collect()
}
