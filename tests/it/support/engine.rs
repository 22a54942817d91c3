//! The calls that the engine makes for one resource in a preview or an `up`, replacements and partial failures included.

use super::{
    Failure, Plugin, State, pulumirpc as pb,
    rpc::{from_struct, to_struct},
    urn,
};
use serde_json::Value;

/// A resource as a program declares it.
#[derive(Clone, Debug)]
pub struct Declared {
    pub token: &'static str,
    pub name: String,
    pub stack: &'static str,
    pub inputs: Value,
    pub ignore: Vec<String>,
    /// `customTimeouts` in seconds, or 0.
    pub timeout: f64,
    pub force: Option<Force>,
    /// How often an `onError` hook has a failed Create or Update made again.
    pub retries: usize,
}

/// How the user forces a replacement. The engine then asks for no Diff.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Force {
    Trigger,
    /// `--replace`.
    Flag,
    FlagDeletingFirst,
}

/// What the state holds for one resource.
#[derive(Clone, Debug, Default)]
pub struct Slot {
    pub current: Option<State>,
    /// Those that have been replaced. The engine deletes them at the end of the first run that succeeds.
    pub replaced: Vec<State>,
}

/// The step that the engine chose.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    Same,
    Create,
    Update,
    Replace,
}

/// How a preview or an `up` went for one resource.
#[derive(Clone, Debug)]
pub struct Report {
    /// `None` if Check or Diff failed.
    pub op: Option<Op>,
    pub failure: Option<Failure>,
    /// What `Diagnostics:` would show, the error included.
    pub messages: String,
}

impl Declared {
    pub fn new(token: &'static str, name: &str, inputs: Value) -> Self {
        Self {
            token,
            name: name.to_owned(),
            stack: "dev",
            inputs,
            ignore: Vec::new(),
            timeout: 0.0,
            force: None,
            retries: 0,
        }
    }

    pub fn forced(&self, force: Force) -> Self {
        Self { force: Some(force), ..self.clone() }
    }

    pub fn preview(&self, plugin: &Plugin, slot: &Slot) -> Report {
        Phase { plugin, declared: self, slot: &mut slot.clone(), is_preview: true, op: None }.report()
    }

    pub fn up(&self, plugin: &Plugin, slot: &mut Slot) -> Report {
        Phase { plugin, declared: self, slot, is_preview: false, op: None }.report()
    }
}

impl Report {
    /// Fails the test unless the step was `op`, and succeeded.
    #[track_caller]
    pub fn success(self, op: Op) -> Self {
        assert!(self.op == Some(op) && self.failure.is_none(), "expected {op:?} to succeed: {self:#?}");
        self
    }

    /// Fails the test unless the step failed, with `text` in its error.
    #[track_caller]
    pub fn failure(self, text: &str) -> Self {
        assert!(self.failure.as_ref().is_some_and(|it| it.message.contains(text)), "expected `{text}`: {self:#?}");
        self
    }

    #[track_caller]
    pub fn assert_says(self, text: &str) -> Self {
        assert!(self.messages.contains(text), "expected `{text}` in:\n{}", self.messages);
        self
    }
}

struct Phase<'a> {
    plugin: &'a Plugin,
    declared: &'a Declared,
    slot: &'a mut Slot,
    is_preview: bool,
    op: Option<Op>,
}

impl Phase<'_> {
    fn report(mut self) -> Report {
        let failure = self.step().and_then(|()| self.delete_replaced()).err();
        let messages = self.plugin.take_messages() + failure.as_ref().map_or("", |failure| &failure.message);
        Report { op: self.op, failure, messages }
    }

    fn step(&mut self) -> Result<(), Failure> {
        let Declared { token, name, stack, inputs, ignore, .. } = self.declared;
        let blank = State { urn: urn(token, name).replacen("dev", stack, 1), ..State::default() };
        let Some(old) = self.slot.current.clone() else {
            let inputs = self.plugin.check(&blank, inputs)?;
            self.op = Some(Op::Create);
            return self.create(State { inputs, ..blank });
        };
        if let Some(force) = self.declared.force {
            if force == Force::Trigger {
                self.plugin.check(&old, inputs)?;
            }
            return self.replace(&old, blank, force == Force::FlagDeletingFirst);
        }
        let checked = self.plugin.check(&old, inputs)?;
        let request = pb::DiffRequest {
            id: old.id.clone(),
            urn: old.urn.clone(),
            olds: to_struct(&old.outputs),
            old_inputs: to_struct(&old.inputs),
            news: to_struct(&checked),
            ignore_changes: ignore.clone(),
        };
        let diff = self.plugin.rpc(async |client| client.diff(request).await)?;
        let is_replacing = |change: &pb::PropertyDiff| change.kind().as_str_name().ends_with("_REPLACE");
        if !diff.replaces.is_empty() || diff.detailed_diff.values().any(is_replacing) {
            return self.replace(&old, blank, diff.delete_before_replace);
        }
        if diff.changes() == pb::diff_response::DiffChanges::DiffSome {
            self.op = Some(Op::Update);
            return self.update(old, checked);
        }
        self.op = Some(Op::Same);
        self.slot.current = Some(State { inputs: checked, ..old });
        Ok(())
    }

    fn replace(&mut self, old: &State, blank: State, deletes_first: bool) -> Result<(), Failure> {
        self.op = Some(Op::Replace);
        let inputs = self.plugin.check(&blank, &self.declared.inputs)?;
        if deletes_first && !self.is_preview {
            self.plugin.delete(old)?;
            self.slot.current = None;
        }
        self.create(State { inputs, ..blank })
    }

    fn retrying<T>(&self, call: impl Fn() -> Result<T, Failure>) -> Result<T, Failure> {
        (0..self.declared.retries).fold(call(), |result, _| result.or_else(|_| call()))
    }

    fn create(&mut self, new: State) -> Result<(), Failure> {
        let request = pb::CreateRequest {
            urn: new.urn.clone(),
            properties: to_struct(&new.inputs),
            timeout: self.declared.timeout,
            preview: self.is_preview,
        };
        let (id, outputs, result) =
            match self.retrying(|| self.plugin.rpc(async |client| client.create(request.clone()).await)) {
                Ok(created) => (created.id, from_struct(created.properties), Ok(())),
                Err(failure) => match failure.partial.clone() {
                    Some(partial) => (partial.id, partial.outputs, Err(failure)),
                    None => return Err(failure),
                },
            };
        self.slot.replaced.extend(self.slot.current.replace(State { id, outputs, ..new }));
        result
    }

    /// After a partial failure the engine keeps the new outputs with the old inputs.
    fn update(&mut self, old: State, inputs: Value) -> Result<(), Failure> {
        let request = pb::UpdateRequest {
            id: old.id.clone(),
            urn: old.urn.clone(),
            olds: to_struct(&old.outputs),
            old_inputs: to_struct(&old.inputs),
            news: to_struct(&inputs),
            ignore_changes: self.declared.ignore.clone(),
            timeout: self.declared.timeout,
            preview: self.is_preview,
        };
        let updated = self.retrying(|| self.plugin.rpc(async |client| client.update(request.clone()).await));
        self.slot.current = Some(match &updated {
            Ok(updated) => State { inputs, outputs: from_struct(updated.properties.clone()), ..old },
            Err(Failure { partial: Some(partial), .. }) => State { outputs: partial.outputs.clone(), ..old },
            Err(_) => old,
        });
        updated.map(drop)
    }

    fn delete_replaced(&mut self) -> Result<(), Failure> {
        while let Some(old) = self.slot.replaced.last().filter(|_| !self.is_preview) {
            self.plugin.delete(old)?;
            self.slot.replaced.pop();
        }
        Ok(())
    }
}
