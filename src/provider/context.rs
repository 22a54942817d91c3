//! What a resource can see and do during one call from the engine.

use std::{
    fmt::Display,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use serde_json::Value;

use super::{
    Options,
    log::{Level, Log},
};
use crate::{
    error::Error,
    nomad::{Client, Secrets},
    property::{Path, Properties, Step, root_key},
};

pub struct Context {
    /// In Check, Diff and previews this is a [brief](Client::brief) client.
    pub nomad: Client,
    pub options: Arc<Options>,
    /// The resource's `ignoreChanges`, as the program spelled it. The engine gives it to Diff and Update only.
    pub ignore_changes: Vec<String>,
    /// From `customTimeouts`.
    pub timeout: Option<Duration>,
    /// Whether this is the Read or the Diff of a refresh.
    pub is_refresh: bool,
    /// Whether this Create follows a Diff of the same resource.
    pub is_replacement: bool,
    pub(super) urn: String,
    /// In Diff, Create and Update, the program's inputs with their marks. Empty if none is secret or unknown.
    pub marked_inputs: Properties,
    secrets: Vec<(Path, Value)>,
    log: Log,
    has_spoken: AtomicBool,
    secret_keys: Vec<String>,
    secret_texts: Vec<String>,
    unknown_keys: Vec<String>,
}

impl Context {
    pub(super) fn new(nomad: Client, options: Arc<Options>, log: Log, urn: &str) -> Self {
        Self {
            nomad,
            options,
            ignore_changes: Vec::new(),
            timeout: None,
            is_refresh: false,
            is_replacement: false,
            urn: urn.to_owned(),
            marked_inputs: Properties::default(),
            secrets: Vec::new(),
            log,
            has_spoken: AtomicBool::new(false),
            secret_keys: Vec::new(),
            secret_texts: Vec::new(),
            unknown_keys: Vec::new(),
        }
    }

    /// Takes note of the marks on the properties that came with the call.
    ///
    /// What `is_derived` from a secret is not masked in errors. It holds words such as `running`, and the very names that
    /// an error has to give.
    pub(super) fn note<'a>(
        &mut self,
        all: impl IntoIterator<Item = &'a Properties>,
        is_derived: impl Fn(&str) -> bool,
    ) {
        let all = Vec::from_iter(all);
        self.secrets = Properties::secrets_of(&all);
        let mut parts = Vec::new();
        for properties in all {
            parts.extend(properties.secret_parts(|key| !is_derived(key)));
            self.secret_keys.extend(properties.secrets.iter().filter_map(root_key).map(str::to_owned));
            self.secret_texts.extend(properties.secret_texts(|key| !is_derived(key)).into_iter().map(str::to_owned));
            self.unknown_keys.extend(properties.unknown_keys().map(str::to_owned));
        }
        self.nomad = self.nomad.concealing(Secrets(parts));
    }

    pub(super) fn note_inputs(&mut self, inputs: &Properties) {
        if !inputs.secrets.is_empty() || !inputs.unknowns.is_empty() {
            self.marked_inputs = inputs.clone();
        }
    }

    /// Each secret in the program or in the state, with its value.
    pub fn secrets(&self) -> &[(Path, Value)] {
        &self.secrets
    }

    /// Whether anything in the property is secret, in the program or in the state.
    pub fn is_secret(&self, key: &str) -> bool {
        self.secret_keys.iter().any(|secret| secret == key)
    }

    /// Whether anything in the input is unknown, as it can be in a preview.
    pub fn is_unknown(&self, key: &str) -> bool {
        self.unknown_keys.iter().any(|unknown| unknown == key)
    }

    /// Whether `ignoreChanges` names the input, or something in it.
    pub fn ignores(&self, key: &str) -> bool {
        let mut paths = self.ignore_changes.iter().filter_map(|path| path.parse::<Path>().ok());
        paths.any(|path| path.0.first() == Some(&Step::Any) || root_key(&path) == Some(key))
    }

    pub fn urn(&self) -> &str {
        &self.urn
    }

    /// The resource's name in the program.
    pub fn name(&self) -> &str {
        self.urn.splitn(4, "::").last().unwrap_or_default()
    }

    pub fn progress(&self, text: impl Display) {
        self.say(Level::Progress, text.to_string());
    }

    pub fn info(&self, text: impl Display) {
        self.say(Level::Info, text.to_string());
    }

    pub fn warn(&self, text: impl Display) {
        self.say(Level::Warning, text.to_string());
    }

    /// For a warning that would read the same on every resource of a large stack.
    pub fn warn_once(&self, text: impl Display) {
        let text = text.to_string();
        if self.log.is_new(&text) {
            self.warn(text);
        }
    }

    fn say(&self, level: Level, text: String) {
        self.has_spoken.store(true, Ordering::Relaxed);
        self.log.send(level, &self.urn, self.without_quoted_secrets(text));
    }

    /// Ends the call: delivers its messages, and takes any secret value out of its error.
    pub(super) async fn finish<T>(&self, result: Result<T, Error>) -> Result<T, Error> {
        if self.has_spoken.load(Ordering::Relaxed) {
            self.log.finish(&self.urn).await;
        }
        result.map_err(|error| self.mask(error))
    }

    /// Our own words quote a value whole or not at all. The client has taken the parts of one out of Nomad's words.
    pub(super) fn mask(&self, error: Error) -> Error {
        // Blanking out every "1" or "on" would garble the message and give the value away besides.
        const SHORTEST: usize = 4;
        let mut secrets: Vec<&String> = self.secret_texts.iter().filter(|text| text.len() >= SHORTEST).collect();
        secrets.sort_by_key(|text| std::cmp::Reverse(text.len()));
        let error = error.rewrite(|text| self.without_quoted_secrets(text));
        error.redact(|cause| secrets.iter().fold(cause, |cause, secret| cause.replace(*secret, "[secret]")))
    }

    /// A name or an ID can be secret too, and every message about the object quotes it.
    fn without_quoted_secrets(&self, text: String) -> String {
        self.secret_texts.iter().filter(|secret| !secret.is_empty()).fold(text, |text, secret| {
            text.replace(&format!("`{secret}`"), "`[secret]`").replace(&format!("{secret:?}"), "\"[secret]\"")
        })
    }
}
