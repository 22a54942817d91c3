//! Holds the program's job against a live one: the local decision, with Nomad's plan as the referee.

use super::{
    Job,
    source::{Previous, Wanted},
};
use crate::{
    error::Result,
    job::diff::{Decision, DryRun, IgnoreRules, Last, decide},
    nomad::{self, JobKey, Registration},
    provider::Context,
};

/// All that stays the same while the live job is observed again and again.
pub struct Comparer<'a> {
    pub cx: &'a Context,
    pub inputs: &'a Job,
    pub key: JobKey,
    pub wanted: Wanted,
    pub previous: Previous,
    pub rules: IgnoreRules,
}

/// What came of asking Nomad for a plan.
pub enum Plan {
    Made(DryRun),
    /// There was no need, or the token may not plan.
    None,
    /// The job's namespace or node pool doesn't exist. This run may be about to create it.
    Early(nomad::Error),
    /// Nomad would not take the job.
    Refused(nomad::Error),
}

impl Plan {
    pub fn reply(&self) -> Option<&DryRun> {
        match self {
            Self::Made(reply) => Some(reply),
            Self::None | Self::Early(_) | Self::Refused(_) => None,
        }
    }
}

impl<'a> Comparer<'a> {
    /// For a job with no last run.
    pub async fn first(cx: &'a Context, inputs: &'a Job) -> Result<Self> {
        let wanted = Wanted::load(cx, inputs, false).await?;
        Ok(Self { cx, inputs, key: wanted.key(cx), wanted, previous: Previous::None, rules: inputs.rules(&[]) })
    }

    pub fn decide(&self, live: Option<&nomad::Job>) -> Decision {
        let last = match (&self.previous, live) {
            (Previous::Imported(found), None) => Last::Job(found),
            (previous, _) => previous.last(&self.wanted),
        };
        decide(&self.wanted.program, last, live, &self.rules)
    }

    /// Asks for a plan only where it can alter the decision or say what that will do.
    pub async fn apply_dry_run(&self, decision: &mut Decision) -> Result<Plan> {
        if !decision.needs_dry_run() {
            return Ok(Plan::None);
        }
        let job = self.with_tokens(&decision.job);
        match self.cx.nomad.plan_job(&self.key, &self.registration(&job)).await {
            Ok(reply) => {
                decision.apply_dry_run(&reply);
                Ok(Plan::Made(reply))
            }
            Err(nomad::Error::Forbidden { .. }) => Ok(Plan::None),
            Err(error @ nomad::Error::MissingParent(_)) => Ok(Plan::Early(error)),
            Err(error @ (nomad::Error::Rejected { .. } | nomad::Error::Enterprise(_))) => Ok(Plan::Refused(error)),
            Err(error) => Err(error.into()),
        }
    }

    /// Whether `live` equals the program in the fields that it owns.
    pub async fn matches(&self, live: &nomad::Job) -> Result<bool> {
        let mut decision = self.decide(Some(live));
        self.apply_dry_run(&mut decision).await?;
        Ok(decision.changes.is_empty())
    }

    pub fn registration<'b>(&'b self, job: &'b nomad::Job) -> Registration<'b> {
        Registration {
            job,
            submission: self.wanted.parsed.submission(),
            policy_override: self.inputs.policy_override == Some(true),
            preserve_counts: self.inputs.preserve_counts,
        }
    }

    /// Servers before 1.10 take a Consul and a Vault token with the job, and store neither.
    pub fn with_tokens(&self, job: &nomad::Job) -> nomad::Job {
        let (inputs, options, mut job) = (self.inputs, &self.cx.options, job.clone());
        for (field, own, providers) in [
            ("ConsulToken", &inputs.consul_token, &options.consul_token),
            ("VaultToken", &inputs.vault_token, &options.vault_token),
        ] {
            job.0.extend(own.as_ref().or(providers.as_ref()).map(|token| (field.to_owned(), token.as_str().into())));
        }
        job
    }
}
