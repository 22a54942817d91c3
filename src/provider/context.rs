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
    Entry, Options,
    identity::name_in,
    log::{Level, Log},
    run::{Record, Run},
};
use crate::{
    error::Error,
    nomad::{Client, Secrets},
    outside::MayUndo,
    property::{Ignored, Path, Properties, root_key},
};

pub struct Context {
    /// In Check, Diff and previews this is a [brief](Client::brief) client.
    pub nomad: Client,
    pub options: Arc<Options>,
    pub run: Arc<Run>,
    /// The resource's `ignoreChanges`, as the program spelled it. The engine gives it to Diff and Update only, and
    /// the review at the end of Check has an earlier run's.
    pub ignore_changes: Vec<String>,
    pub ignored: Ignored,
    pub may_undo: MayUndo,
    /// From `customTimeouts`.
    pub timeout: Option<Duration>,
    /// Whether this is the Read or the Diff of a refresh.
    pub is_refresh: bool,
    /// In the Create of a replacement, what it replaces, if the engine has shown that to this process.
    pub replaced: Option<Replaced>,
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

pub struct Replaced {
    pub entry: Entry,
    /// True if no Diff has found a change, so the user has asked for the replacement, as with `replacementTrigger`.
    pub is_forced: bool,
    /// True if only the old resource's Delete has shown it, as under `--replace`. The result of this call is not stored.
    pub is_late: bool,
    /// What the Diff was given.
    pub ignore_changes: Vec<String>,
}

impl Context {
    pub(super) fn new(nomad: Client, options: Arc<Options>, run: Arc<Run>, log: Log, urn: &str) -> Self {
        Self {
            may_undo: if options.on_drift.as_deref() == Some("fail") { MayUndo::Nothing } else { MayUndo::All },
            nomad,
            options,
            run,
            ignore_changes: Vec::new(),
            ignored: Ignored::default(),
            timeout: None,
            is_refresh: false,
            replaced: None,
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

    pub(super) fn note_program(&mut self, inputs: &Properties, ignore_changes: Vec<String>) {
        (self.ignored, self.ignore_changes) = (Ignored::new(&ignore_changes), ignore_changes);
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
        self.ignored.touches(key)
    }

    /// Reads or changes what the run remembers of this resource.
    pub fn record<T>(&self, visit: impl FnOnce(&mut Record) -> T) -> T {
        self.run.record(&self.urn, visit)
    }

    /// In Check: false if the engine has asked about the resource before, as it has if this is its replacement.
    pub fn is_first_check(&self) -> bool {
        self.record(|record| record.stage.is_none())
    }

    pub fn urn(&self) -> &str {
        &self.urn
    }

    /// The resource's name in the program.
    pub fn name(&self) -> &str {
        name_in(&self.urn)
    }

    pub fn progress(&self, text: impl Display) {
        self.say(Level::Progress, text.to_string());
    }

    pub fn info(&self, text: impl Display) {
        self.say(Level::Info, text.to_string());
    }

    /// Prints an object's changes. Those of a refresh are against the last run, and must not pass for what will be written.
    pub fn show_changes(&self, text: impl Display) {
        let lead = if self.is_refresh { "found by the refresh, against the last run: " } else { "" };
        self.info(format_args!("{lead}{text}"));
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

    /// Says, once in each process, that the cluster could not be read. That is no error before the first write, because
    /// the same stack may be what builds or repairs the cluster.
    pub fn warn_unchecked(&self, error: &Error) {
        self.run.warned_unchecked.get_or_init(|| {
            let error = self.mask(error.clone());
            self.warn(format_args!(
                "drift was not checked, and resources were compared by their inputs alone: {error}"
            ));
        });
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
