//! Which tools exist, which are on, and who may reach the others.

mod change_sets;
pub mod definition;
mod dispatch;
mod gate;
pub mod mount;
pub mod on_demand;
mod search;

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use toolspec_model::{CHANGE_SET_TOOLS, Effect, Policy};

use self::mount::{Mounted, RemoteTool};
use crate::call::{Caller, Pipeline};
use crate::contract::{Api, Tool};
use crate::value::text;

/// The catalog does not change while the process runs.
pub struct Catalog {
    pub toolsets: Vec<Toolset>,
    /// Each tool of the spec, with the position of its toolset.
    by_name: HashMap<&'static str, (&'static Tool, usize)>,
    index: Mutex<search::Index>,
}

pub struct Toolset {
    pub name: String,
    pub description: String,
    pub group: String,
    pub policy: Policy,
    pub on: bool,
    pub members: Members,
}

pub enum Members {
    Spec(Vec<&'static Tool>),
    Mounted(Box<Mounted>),
}

#[derive(Clone)]
pub enum Target<'a> {
    Spec(&'static Tool),
    Mounted(&'a Mounted, Arc<RemoteTool>),
}

impl Catalog {
    /// `choice` is `--toolsets`.
    pub fn new(api: &'static Api, servers: Vec<Mounted>, choice: Option<&str>) -> Result<Self> {
        let positions: HashMap<_, _> =
            api.toolsets.iter().zip(0..).map(|(toolset, position)| (toolset.name, position)).collect();
        let mut members = vec![Vec::new(); api.toolsets.len()];
        let mut by_name = HashMap::with_capacity(api.tools.len());
        for tool in api.tools {
            let position: usize = positions[tool.toolset];
            members[position].push(*tool);
            by_name.insert(tool.name, (*tool, position));
        }
        let of_spec = api.toolsets.iter().zip(members).map(|(toolset, tools)| Toolset {
            name: toolset.name.into(),
            description: toolset.description.into(),
            group: api.name.into(),
            policy: toolset.policy,
            on: toolset.default,
            members: Members::Spec(tools),
        });
        let mut toolsets: Vec<_> = of_spec.collect();
        for server in servers {
            let entry = &server.entry;
            let (name, description, group) = (entry.name.clone(), entry.description.clone(), entry.group.clone());
            let (policy, on) = (entry.approve, entry.default);
            toolsets.push(Toolset { name, description, group, policy, on, members: Members::Mounted(server.into()) });
        }
        let mut catalog = Self { toolsets, by_name, index: Mutex::default() };
        if let Some(choice) = choice {
            let chosen: Vec<&str> = choice.split([',', '，']).map(str::trim).filter(|name| !name.is_empty()).collect();
            catalog
                .check_names(chosen.iter().copied().filter(|name| !matches!(*name, "all" | "none")), "--toolsets")?;
            catalog.toolsets.iter_mut().for_each(|it| it.on = chosen.contains(&"all") || chosen.contains(&&*it.name));
        }
        Ok(catalog)
    }

    /// `source` says where the names come from.
    pub fn check_names<'a>(&self, names: impl IntoIterator<Item = &'a str>, source: &str) -> Result<()> {
        let known: Vec<&str> = self.toolsets.iter().map(|toolset| &*toolset.name).collect();
        if let Some(name) = names.into_iter().find(|name| !known.contains(name)) {
            let hint = text::nearest(name, &known).map(|near| format!(" Did you mean {near}?")).unwrap_or_default();
            bail!(
                "{source} names {name:?}, which is no toolset.{hint} There are: {}",
                text::excerpt(&known.join(", "), 600)
            );
        }
        Ok(())
    }

    pub fn tool(&self, name: &str) -> Option<&'static Tool> {
        self.by_name.get(name).map(|(tool, _)| *tool)
    }

    /// A mounted server's tools are known by their prefix, without starting it.
    pub fn toolset_of(&self, tool: &str) -> Option<&Toolset> {
        match self.by_name.get(tool) {
            Some((_, position)) => Some(&self.toolsets[*position]),
            None => {
                let (server, _) = tool.split_once(mount::SEPARATOR)?;
                self.toolsets
                    .iter()
                    .find(|toolset| toolset.name == server && matches!(toolset.members, Members::Mounted(_)))
            }
        }
    }

    /// What metrics and traces call a tool. Never the caller's own text: each new value would be a new series, for ever.
    pub fn label_of(&self, name: &str) -> Cow<'static, str> {
        let own = on_demand::NAMES.into_iter().chain(CHANGE_SET_TOOLS).find(|it| *it == name);
        let known = self.tool(name).map(|tool| tool.name).or(own);
        known.map(Into::into).unwrap_or_else(|| match self.toolset_of(name) {
            Some(mounted) => format!("{}{}*", mounted.name, mount::SEPARATOR).into(),
            None => "(unknown)".into(),
        })
    }

    pub fn mounted(&self) -> impl Iterator<Item = &Mounted> {
        self.toolsets
            .iter()
            .filter_map(|it| if let Members::Mounted(mounted) = &it.members { Some(&**mounted) } else { None })
    }

    pub fn any_off(&self) -> bool {
        self.toolsets.iter().any(|toolset| !toolset.on)
    }

    /// The toolsets that this caller could ask for.
    pub fn off<'a>(&'a self, pipeline: &'a Pipeline, caller: &'a Caller) -> impl Iterator<Item = &'a Toolset> {
        self.toolsets.iter().filter(|toolset| {
            let has_use = |tools: &[&Tool]| {
                tools.iter().any(|tool| tool.effect == Effect::Read || !pipeline.is_read_only_in(caller, &toolset.name))
            };
            !toolset.on
                && caller.may_use(&toolset.name)
                && if let Members::Spec(tools) = &toolset.members { has_use(tools) } else { true }
        })
    }

    /// The common case, which needs neither the store nor a task: a read of the spec that is on.
    pub(crate) fn open_read(&self, name: &str, caller: &Caller) -> Option<&'static Tool> {
        let (tool, position) = self.by_name.get(name)?;
        let toolset = &self.toolsets[*position];
        (tool.effect == Effect::Read && toolset.on && caller.may_use(&toolset.name)).then_some(*tool)
    }

    pub(crate) fn knows(&self, name: &str, pipeline: &Pipeline, caller: &Caller) -> bool {
        self.toolset_of(name).is_some()
            || change_sets::has(name, pipeline)
            || on_demand::NAMES.contains(&name) && self.off(pipeline, caller).next().is_some()
    }

    /// Whether a call of this tool may take long, and say how far it has got.
    pub fn reports_progress(&self, name: &str) -> bool {
        let waits = |tool: &Tool| tool.write.is_some_and(|write| write.wait.is_some());
        self.tool(name).map_or(CHANGE_SET_TOOLS.contains(&name) || name == on_demand::USE, waits)
    }

    pub(crate) fn nearest(&self, name: &str, pipeline: &Pipeline, caller: &Caller) -> Option<String> {
        let mut visible = Vec::new();
        for toolset in self.toolsets.iter().filter(|toolset| caller.may_use(&toolset.name)) {
            let is_read_only = pipeline.is_read_only_in(caller, &toolset.name);
            visible.extend(toolset.known_tools().into_iter().filter(|tool| tool.is_read() || !is_read_only));
        }
        text::nearest(name, &visible.iter().map(Target::name).collect::<Vec<_>>()).map(Into::into)
    }
}

impl Toolset {
    /// Starts a mounted server if need be. The error says why that failed.
    pub async fn tools(&self) -> Result<Vec<Target<'_>>, String> {
        if let Members::Mounted(mounted) = &self.members {
            // Boxed, since every call would otherwise carry the room to start a server.
            Box::pin(mounted.list()).await?;
        }
        Ok(self.known_tools())
    }

    /// The tools that this toolset adds to the tool list when it is on.
    async fn listed_tools(&self) -> Vec<Target<'_>> {
        match &self.members {
            Members::Mounted(mounted) if !mounted.is_listed().await => Vec::new(),
            _ => self.known_tools(),
        }
    }

    /// Empty for a server that has not yet run.
    pub fn known_tools(&self) -> Vec<Target<'_>> {
        match &self.members {
            Members::Spec(tools) => tools.iter().map(|tool| Target::Spec(tool)).collect(),
            Members::Mounted(mounted) => {
                mounted.known_tools().iter().map(|tool| Target::Mounted(mounted, tool.clone())).collect()
            }
        }
    }
}

impl Target<'_> {
    pub fn name(&self) -> &str {
        match self {
            Self::Spec(tool) => tool.name,
            Self::Mounted(_, tool) => &tool.definition.name,
        }
    }

    pub fn effect(&self) -> Effect {
        match self {
            Self::Spec(tool) => tool.effect,
            Self::Mounted(_, tool) => tool.effect,
        }
    }

    pub fn description(&self) -> &str {
        match self {
            Self::Spec(tool) => tool.description,
            Self::Mounted(_, tool) => tool.definition.description.as_deref().unwrap_or_default(),
        }
    }

    pub fn is_read(&self) -> bool {
        self.effect() == Effect::Read
    }
}
