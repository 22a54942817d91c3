//! Check: finds the faults that need no cluster, and adds the hidden inputs.

use serde_json::Value;

use super::{
    Job, files,
    inputs::Files,
    secrets,
    source::{self, SPEC},
    triggers,
};
use crate::{
    error::{Error, Result},
    job::{
        jobspec::{Form, Jobspec, StrayField},
        spec::{self, Spec},
    },
    property::{Path, Properties},
    provider::{Context, problems},
    schema,
};

pub const KEEPS_ORDER: &str = "__keepsOrder";

/// Check is serial, so for HCL or a spec that is as it was, it makes no request and doesn't even read the text.
pub async fn run(cx: &Context, job: &Job, declared: Option<&Job>, inputs: &mut Properties) -> Result<()> {
    if job.consul_token.is_some() || job.vault_token.is_some() {
        cx.warn(
            "Nomad 1.10 dropped `consulToken` and `vaultToken`, and newer servers disregard them\n\n\
             hint: give the job a workload identity for Consul and Vault, and remove these inputs",
        );
    }
    if job.hcl1 == Some(true) {
        cx.warn(
            "`hcl1` does nothing: Nomad has dropped HCL1, so the jobspec is read as HCL2, where `${…}` and `%{…}` may \
             mean something else\n\nhint: check the preview, and remove `hcl1`",
        );
    }
    cx.record(|record| record.import_warning.take()).inspect(|warning| cx.warn(warning));
    one_source(inputs)?;
    triggers::check(cx, declared, inputs)?;
    let checked;
    let job = match inputs.values.get_mut(SPEC) {
        Some(value) => {
            problems(spec::check(value, Path(vec![SPEC.into()]), &inputs.unknowns))?;
            checked = Job { spec: Some(Spec::new(value.clone())), ..job.clone() };
            &checked
        }
        None => job,
    };

    if source::is_unknown(cx) {
        // `job` has no `hcl2` at all if one of its variables is unknown.
        let hcl2 = |name| inputs.values.get("hcl2").and_then(|hcl2| hcl2.get(name));
        if hcl2("allowFs").is_some_and(|allowed| allowed != false) || hcl2("varFiles").is_some() {
            inputs.set_unknown(files::KEY);
        }
        return Ok(());
    }
    warn_of_ambient_namespace(cx, job);
    let is_as_declared = declared.is_some_and(|declared| job.has_text_of(declared));
    let was_unordered =
        |declared: &Job| declared.spec.is_some() || (is_as_declared && declared.keeps_order == Some(true));
    if job.spec.is_none() && declared.is_some_and(was_unordered) {
        inputs.values.insert(KEEPS_ORDER.into(), true.into());
    }

    let may_read_files = job.allows_fs() || !job.var_files().is_empty();
    if is_as_declared && !may_read_files && !job.jobspec.trim_start_matches('\u{feff}').trim_start().starts_with('{') {
        return Ok(());
    }
    let jobspec = job.read_jobspec(cx)?;
    warn_of_stray_fields(cx, &jobspec);
    if may_read_files {
        let reads_files = jobspec.calls_files() || (jobspec.form() != Form::ApiJson && !job.var_files().is_empty());
        let files = if reads_files { Files::gather(cx, &jobspec, job, declared).await? } else { Files::default() };
        inputs.values.insert(files::KEY.into(), schema::encode(&files).into());
    }
    Ok(())
}

/// An input that is unknown as a whole may yet turn out to be unset.
fn one_source(inputs: &Properties) -> Result<()> {
    let is_given =
        |name: &str| inputs.values.get(name).is_some_and(|value| !matches!(value, Value::Null | Value::Bool(false)));
    if !inputs.values.contains_key("jobspec") && !inputs.values.contains_key(SPEC) {
        return Err(Error::new("the job has no `spec`, and its `jobspec` is missing or empty")
            .hint("set `jobspec` to the text of a job, in HCL or JSON, or `spec` to the job as typed data"));
    }
    match ["jobspec", "hcl2", "json"].into_iter().find(|name| is_given(SPEC) && is_given(name)) {
        Some("jobspec") => Err(Error::new("the job has both `spec` and `jobspec`").hint("remove one of the two")),
        Some(other) => {
            Err(Error::new(format_args!("the job has `spec` and `{other}`, which only a `jobspec` can use"))
                .hint(format_args!("remove `{other}`, and put the values into `spec`")))
        }
        None => Ok(()),
    }
}

/// The `nomad` CLI puts a job that names no namespace into NOMAD_NAMESPACE. The provider never does.
fn warn_of_ambient_namespace(cx: &Context, job: &Job) {
    let Some(ambient) = cx.nomad.ambient_namespace().filter(|name| *name != "*") else { return };
    let Some(namespace) = job.outline(cx).ok().and_then(|it| it.namespace).filter(|name| name != ambient) else {
        return;
    };
    let place = if secrets::has_any(cx) { "another namespace".to_owned() } else { format!("namespace `{namespace}`") };
    cx.warn_once(format_args!(
        "NOMAD_NAMESPACE is `{ambient}`, but it places no job here: this one goes into {place}\n\nhint: if it belongs \
         in `{ambient}`, say so in the job; otherwise unset the variable, or hide it with the option `ignoreEnvVars`"
    ));
}

fn warn_of_stray_fields(cx: &Context, jobspec: &Jobspec) {
    for StrayField { path, nearest } in jobspec.stray_fields() {
        let hint = nearest.map_or("remove it, unless it comes from a Nomad after 2.0".to_owned(), |nearest| {
            format!("did you mean `{nearest}`?")
        });
        let id = jobspec.id().unwrap_or_default();
        cx.warn_once(format_args!(
            "job `{id}` sets `{path}`, a field that Nomad doesn't have and will drop\n\nhint: {hint}"
        ));
    }
}
