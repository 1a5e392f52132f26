//! Our own options, where a client has passed `${NAME}` on as text.

use anyhow::{Result, bail};
use clap::parser::ValueSource;
use clap::{ArgMatches, Command};

use crate::backend::settings::{Unexpanded, unexpanded};

/// Any other option may be what picks the store or the backend, or what keeps writes off, and is never guessed.
const SAFE_TO_LEAVE_UNSET: [&str; 18] = [
    "TOOLSPEC_ALLOW_HTTP",
    "TOOLSPEC_APPROVAL_TTL",
    "TOOLSPEC_ASK_TIMEOUT",
    "TOOLSPEC_CHANGE_SETS",
    "TOOLSPEC_CONFIRM",
    "TOOLSPEC_LOGIN_IDLE",
    "TOOLSPEC_LOG_SQL",
    "TOOLSPEC_MAX_BYTES_IN_FLIGHT",
    "TOOLSPEC_MAX_CONNECTIONS",
    "TOOLSPEC_MAX_IN_FLIGHT",
    "TOOLSPEC_MAX_REPLY_BYTES",
    "TOOLSPEC_MAX_REQUEST_BYTES",
    "TOOLSPEC_MAX_RESULT_BYTES",
    "TOOLSPEC_MAX_SESSIONS",
    "TOOLSPEC_RECEIVE_TIMEOUT",
    "TOOLSPEC_SESSION_IDLE",
    "TOOLSPEC_TIMEOUT",
    "TOOLSPEC_VERBOSE",
];

/// The `TOOLSPEC_*` variables that hold a placeholder, by name. They count as unset.
pub struct Unfilled(Vec<(String, Unexpanded)>);

impl Unfilled {
    pub fn find() -> Self {
        let mut found = Vec::new();
        for (name, value) in std::env::vars_os() {
            // The keys are a list, whose reader names the one that is at fault.
            if let Some(name) = name.to_str().filter(|name| name.starts_with("TOOLSPEC_") && *name != "TOOLSPEC_KEYS")
                && let Some(placeholder) = unexpanded(&value.to_string_lossy())
            {
                found.push((name.to_owned(), placeholder));
            }
        }
        Self(found)
    }

    /// Comes before clap, which reads the environment as soon as it builds its command.
    ///
    /// # Safety
    ///
    /// There must be no other thread yet.
    #[expect(unsafe_code)]
    pub unsafe fn remove_from_environment(&self) {
        for (name, _) in &self.0 {
            // SAFETY: no other thread can be reading the environment.
            unsafe { std::env::remove_var(name) };
        }
    }

    /// Has the same effect on one command, for a process whose environment is not ours to change.
    pub fn hide_from(&self, command: Command) -> Command {
        command.mut_args(|option| {
            let is_unfilled = self.0.iter().any(|(name, _)| option.get_env() == Some(name.as_ref()));
            if is_unfilled { option.env(None) } else { option }
        })
    }

    /// Fails for an option that must not be guessed, and for a flag, which is no use without its value.
    pub fn check(&self, command: &Command, given: &ArgMatches) -> Result<()> {
        let mut faults = Vec::new();
        self.find_faults(command, given, &mut faults);
        if !faults.is_empty() {
            bail!("{}. Set the variable where the client runs, or write the value itself", faults.join("; "));
        }
        self.0.iter().for_each(|(name, placeholder)| placeholder.warn(name));
        Ok(())
    }

    fn find_faults(&self, command: &Command, given: &ArgMatches, faults: &mut Vec<String>) {
        for option in command.get_arguments() {
            let (Some(flag), Some(variable)) = (option.get_long(), option.get_env()) else { continue };
            let id = option.get_id().as_str();
            let fault = if given.value_source(id) == Some(ValueSource::CommandLine) {
                let mut values = given.get_raw(id).into_iter().flatten();
                let placeholder = values.find_map(|value| unexpanded(&value.to_string_lossy()));
                placeholder.map(|placeholder| format!("--{flag} has no value: {}", placeholder.explain()))
            } else {
                let unfilled = self.0.iter().find(|(name, _)| variable == name.as_str());
                let needed = unfilled.filter(|(name, _)| !SAFE_TO_LEAVE_UNSET.contains(&name.as_str()));
                needed.map(|(name, placeholder)| format!("{name} has no value: {}", placeholder.explain()))
            };
            // A global option is an option of the subcommand too.
            faults.extend(fault.filter(|fault| !faults.contains(fault)));
        }
        if let Some((name, given)) = given.subcommand()
            && let Some(command) = command.find_subcommand(name)
        {
            self.find_faults(command, given, faults);
        }
    }
}
