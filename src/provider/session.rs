//! A configured provider. It gives each call its context, and keeps the record of how far each resource has come.

use std::{sync::Arc, time::Duration};

use tokio_util::sync::CancellationToken;

use super::{
    Catalog, CheckCall, Context, Diff, DiffCall, Entry, ListCall, Options, Page, ResourceHandler, Saved, WriteCall,
    catalog, config,
    context::Replaced,
    environment::process_environment,
    guard::{Guard, Verdict},
    list,
    log::Log,
    no_output, review,
    run::{Before, Record, Run, Stage},
    terraform::terraform_config,
    withheld::Withheld,
};
use crate::{error::Result, nomad::Client, outside::MayUndo, project, property::Properties, schema};

pub struct Session {
    catalog: Arc<Catalog>,
    given: Options,
    options: Arc<Options>,
    nomad: Client,
    log: Log,
    guard: Guard,
    run: Arc<Run>,
}

impl Session {
    /// Makes no request: many provider processes never need the cluster, and some run before it exists.
    pub fn configure(
        catalog: Arc<Catalog>,
        config: &Properties,
        log: Log,
        engine_address: &str,
        cancel: CancellationToken,
    ) -> Result<Self> {
        let given = config::decode(config)?;
        let options = given.clone().completed(&process_environment)?;
        let nomad = Client::new(options.settings(&process_environment)?, cancel)?;
        let run = Arc::<Run>::default();
        let guard = Guard::new(nomad.clone(), Arc::clone(&run), engine_address);
        Ok(Self { catalog, given, options: Arc::new(options), nomad, log, guard, run })
    }

    pub async fn check(&self, call: CheckCall) -> Result<Properties> {
        let CheckCall { urn, old, mut inputs, naming } = call;
        let resource = self.catalog.resource(&urn)?;
        self.guard.join().await?;
        let fields = &resource.signature().inputs;
        review::strip(&mut inputs);
        schema::mark_secrets(fields, &mut inputs);
        let cx = self.context(self.nomad.brief(), &urn, [&inputs]);

        let mut checked = match resource.check(&cx, &old, inputs, &naming).await {
            Ok(inputs) => self.review(resource, &urn, &old, inputs).await,
            refused => refused,
        };
        let has_state = !old.inputs.values.is_empty();
        let stage = match &checked {
            _ if has_state => Stage::Checked,
            Ok(inputs) if cx.record(|record| record.stage.is_none()) => Stage::New(resource.intended(&cx, inputs)),
            // The engine checks a replacement for a second time, without its state.
            _ => Stage::Replacing,
        };
        let withheld = checked.as_mut().map(|inputs| Withheld::take_from(fields, inputs)).unwrap_or_default();
        cx.record(|record| {
            (record.stage, record.before_diff, record.withheld) = (Some(stage), Some(Before::Check), withheld);
            (record.failed, record.has_adopted, record.adoption) = (None, false, None);
            if !old.outputs.values.is_empty() {
                record.old = Some(old);
            }
        });
        cx.finish(checked).await
    }

    /// Adds the [inputs for review](review) to the checked ones.
    async fn review(
        &self,
        resource: &dyn ResourceHandler,
        urn: &str,
        old: &Entry,
        mut inputs: Properties,
    ) -> Result<Properties> {
        // Under `--replace` the engine gives Check no state, but a refresh may have shown it.
        let is_forced = |record: &Record| old.outputs.values.is_empty() && record.stage.is_none();
        let refreshed = self.run.record(urn, |record| if is_forced(record) { record.old.clone() } else { None });
        let old = refreshed.as_ref().unwrap_or(old);
        let mut cx = self.context(self.nomad.brief(), urn, [&inputs, &old.inputs, &old.outputs]);
        let assumed = cx.record(|record| record.last_ignored.get_or_insert_with(|| review::ignored(old)).clone());
        cx.note_program(&inputs, assumed);
        let outside = cx.finish(resource.review(&cx, old, &mut inputs).await).await?;
        if !old.outputs.values.is_empty() || cx.is_first_check() {
            review::add_outside(&mut inputs, &outside);
            cx.record(|record| record.outside = outside);
        }
        Ok(inputs)
    }

    pub async fn diff(&self, call: DiffCall) -> Result<Diff> {
        let DiffCall { urn, old, mut inputs, ignore_changes } = call;
        let resource = self.catalog.resource(&urn)?;
        review::strip(&mut inputs);
        let before = self.run.record(&urn, |record| {
            record.withheld.restore(&mut inputs);
            record.before_diff.take()
        });
        let is_refresh = before == Some(Before::Read);
        let nomad = if is_refresh { self.nomad.clone() } else { self.nomad.brief() };
        let mut cx = self.context(nomad, &urn, [&inputs, &old.inputs, &old.outputs]);
        cx.note_program(&inputs, ignore_changes);
        cx.is_refresh = is_refresh;

        let (diff, identity) = cx.finish(resource.diff(&cx, &old, &inputs).await).await?;
        if is_refresh {
            cx.record(|record| record.last_ignored = Some(cx.ignore_changes.clone()));
        } else {
            let stage = match before {
                // With no Check, the engine asks whether this must go before something that it depends on is replaced.
                _ if before.is_none() || diff.replaces() => Stage::Replacing,
                _ if diff.changes.is_empty() => Stage::Current(identity),
                _ => Stage::Outdated(identity),
            };
            cx.record(|record| {
                record.has_changed |= !diff.changes.is_empty();
                (record.stage, record.id) = (Some(stage), Some(old.id.clone()));
                (record.old, record.ignore_changes) = (record.has_changed.then_some(old), cx.ignore_changes.clone());
            });
        }
        Ok(diff)
    }

    /// A call that follows a failed one goes on from the state which that one has left, as the next run would.
    pub async fn write(&self, mut call: WriteCall) -> Result<Saved> {
        let urn = call.urn.clone();
        let failed = self.run.record(&urn, |record| {
            if call.old.is_none() && record.failed.is_some() {
                call.ignore_changes.clone_from(&record.ignore_changes);
            }
            record.failed.take().map(|failed| *failed)
        });
        let is_retry = failed.is_some();
        call.old = failed.or(call.old);
        let mut saved = match (self.write_once(&call).await, &call.old) {
            // After a plain error the engine would store nothing of the earlier call.
            (Err(error), Some(old)) if is_retry => {
                Saved { id: old.id.clone(), outputs: old.outputs.clone(), failure: Some(error) }
            }
            (saved, _) => saved?,
        };
        let inputs = call.old.as_ref().filter(|_| saved.failure.is_some()).map_or(&call.inputs, |old| &old.inputs);
        no_output::leave_out(&self.catalog.resource(&urn)?.signature().inputs, &mut saved.outputs, inputs);
        let failed =
            saved.failure.as_ref().map(|_| Entry::stored(saved.id.clone(), inputs.clone(), saved.outputs.clone()));
        self.run.record(&urn, |record| {
            if failed.is_some() {
                record.failed = failed.map(Box::new);
            } else if record.has_adopted && call.old.is_none() {
                record.adoption = Some(Box::new(call));
            }
        });
        Ok(saved)
    }

    async fn write_once(&self, call: &WriteCall) -> Result<Saved> {
        let WriteCall { urn, old, mut inputs, ignore_changes, timeout, is_preview } = call.clone();
        let resource = self.catalog.resource(&urn)?;
        let nomad = if is_preview { self.nomad.brief() } else { self.nomad.clone() };
        review::strip(&mut inputs);
        let replaced = self.run.record(&urn, |record| {
            record.withheld.restore(&mut inputs);
            let entry = record.old.as_ref().filter(|_| old.is_none())?.clone();
            let (is_forced, is_late) = (!record.has_changed, record.has_adopted);
            Some(Replaced { entry, is_forced, is_late, ignore_changes: record.ignore_changes.clone() })
        });
        let stored = old
            .iter()
            .chain(replaced.iter().map(|replaced| &replaced.entry))
            .flat_map(|old| [&old.inputs, &old.outputs]);
        let mut cx = self.context(nomad, &urn, stored.chain([&inputs]));
        cx.note_program(&inputs, ignore_changes);
        (cx.timeout, cx.replaced) = (timeout, replaced);
        if self.options.may_have_plan && !is_preview && matches!(cx.may_undo, MayUndo::All) {
            cx.may_undo = MayUndo::Checked(cx.record(|record| record.outside.clone()));
        }
        self.guard.join().await?;
        let set_stage = |stage| cx.record(|record| record.stage = Some(stage));
        let unfinished = || match &old {
            Some(old) => resource.identity(old).map(Stage::Outdated),
            None => Ok(Stage::Unmade(resource.intended(&cx, &inputs))),
        };
        if is_preview {
            // A real run asks for the preview of each resource that it skips, and makes no other call about it.
            set_stage(unfinished()?);
            return cx.finish(resource.preview(&cx, old.as_ref(), &inputs).await).await;
        }

        if old.is_none() {
            // It was not skipped, and any later delete is not the first half of a replacement.
            set_stage(Stage::Checked);
        }
        let mut saved = resource.write(&cx, old.as_ref(), &inputs).await;
        // The next plan must go by the program's `ignoreChanges`, or it would be refused for the same reason.
        if let (Err(error), Some(old), MayUndo::Checked(_)) = (&saved, &old, &cx.may_undo)
            && cx.record(|record| record.last_ignored.iter().flatten().any(|path| !cx.ignore_changes.contains(path)))
        {
            saved = Ok(Saved { id: old.id.clone(), outputs: old.outputs.clone(), failure: Some(error.clone()) });
        }
        let stage = match &mut saved {
            Ok(Saved { id, outputs, failure }) => {
                let ignored = match &cx.replaced {
                    Some(replaced) if replaced.is_forced => &review::ignored(&replaced.entry),
                    Some(replaced) => &replaced.ignore_changes,
                    None => &cx.ignore_changes,
                };
                review::store_ignored(outputs, ignored);
                *failure = failure.take().map(|failure| cx.mask(failure));
                let entry = Entry { id: id.clone(), outputs: outputs.clone(), ..Entry::default() };
                resource.identity(&entry).map(if failure.is_none() { Stage::Current } else { Stage::Outdated })
            }
            Err(_) => unfinished(),
        };
        stage.into_iter().for_each(set_stage);
        cx.finish(saved).await
    }

    pub async fn read(&self, urn: &str, old: Entry) -> Result<Option<Entry>> {
        let resource = self.catalog.resource(urn)?;
        let mut cx = self.context(self.nomad.clone(), urn, [&old.inputs, &old.outputs]);
        // An import comes with no inputs, and a `get` with its arguments as both inputs and outputs.
        cx.is_refresh = !old.inputs.values.is_empty() && old.inputs.values != old.outputs.values;
        cx.record(|record| record.before_diff = cx.is_refresh.then_some(Before::Read));
        let mut found = resource.read(&cx, &old).await;
        if let Ok(Some(found)) = &mut found {
            review::store_ignored(&mut found.outputs, &review::ignored(&old));
        }
        if let (true, Ok(Some(imported))) = (old.inputs.values.is_empty(), &found) {
            project::language().import_warning(&imported.inputs.values).into_iter().for_each(|text| cx.warn(text));
        }
        if let (Ok(found), true) = (&found, cx.is_refresh) {
            cx.record(|record| record.old.clone_from(found));
        }
        if let Ok(Some(Entry { inputs, outputs, .. })) = &mut found {
            no_output::leave_out(&resource.signature().inputs, outputs, inputs);
        }
        cx.finish(found).await
    }

    pub async fn delete(&self, urn: &str, old: Entry, timeout: Option<Duration>) -> Result<()> {
        let resource = self.catalog.resource(urn)?;
        let identity = resource.identity(&old)?;
        let mut cx = self.context(self.nomad.clone(), urn, [&old.inputs, &old.outputs]);
        cx.timeout = timeout;
        let deleted = match self.guard.judge(urn, &identity).await {
            Ok(Verdict::Keep) if let Some(create) = cx.record(|record| record.adoption.as_deref().cloned()) => {
                return self.replace_late(create, old).await;
            }
            Ok(Verdict::Keep) => {
                cx.warn(format_args!("{identity} stays in place, because the program still declares it"));
                Ok(())
            }
            Ok(Verdict::Delete) => {
                // Under `--replace` with `deleteBeforeReplace`, nothing else shows the Create what it replaces.
                cx.record(|record| {
                    if matches!(record.stage, Some(Stage::New(_))) {
                        record.old = Some(old.clone());
                    }
                });
                resource.delete(&cx, &old).await
            }
            Err(error) => Err(error),
        };
        cx.finish(deleted.map_err(|error| error.during(format_args!("delete {identity}")))).await
    }

    /// Under `--replace`, a Create looks like any other until the Delete for the same URN follows it.
    async fn replace_late(&self, create: WriteCall, old: Entry) -> Result<()> {
        let urn = create.urn.clone();
        self.run.record(&urn, |record| record.old = Some(old));
        if let Some(failure) = self.write(create).await?.failure {
            return Err(failure.hint("the state doesn't record this failure; to try again, run with `--replace` again"));
        }
        self.run.record(&urn, |record| record.adoption = None);
        Ok(())
    }

    pub async fn invoke(&self, token: &str, arguments: Properties) -> Result<Properties> {
        let function = self.catalog.function(token)?;
        let cx = self.context(self.nomad.clone(), "", [&arguments]);
        let name = token.rsplit(':').next().unwrap_or(token);
        let result = function.invoke(&cx, arguments).await;
        cx.finish(result.map_err(|error| error.during(format_args!("run `{name}`")))).await
    }

    /// `None` if the query is not known yet.
    pub async fn list(&self, call: ListCall) -> Result<Option<Page>> {
        let cx = self.context(self.nomad.clone(), "", [&call.query]);
        cx.finish(list::run(&cx, call).await).await
    }

    /// A method of the provider itself.
    pub fn call(&self, token: &str) -> Result<Properties> {
        match token {
            crate::schema::TERRAFORM_CONFIG => Ok(terraform_config(&self.given, &self.options)),
            other => Err(catalog::missing(other)),
        }
    }

    /// Cleans up before the process ends.
    pub fn close(&self) {
        self.guard.leave();
    }

    fn context<'a>(&self, nomad: Client, urn: &str, marked: impl IntoIterator<Item = &'a Properties>) -> Context {
        let mut cx = Context::new(nomad, Arc::clone(&self.options), Arc::clone(&self.run), self.log.clone(), urn);
        let resource = self.catalog.resource(urn).ok();
        let versions = Vec::from_iter(marked);
        let marked = Vec::from_iter(versions.iter().map(|version| version.without_list_marks(&versions)));
        let is_derived = |key: &str| review::is_added(key) || resource.is_some_and(|resource| resource.is_derived(key));
        cx.note(marked.iter().map(AsRef::as_ref), is_derived);
        cx
    }
}
