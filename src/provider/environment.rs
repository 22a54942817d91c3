//! Completes the options from the environment. An option always beats its variable, and no variable is ever stored.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::Options;
use crate::{
    error::{Error, Result},
    nomad::{Client, JwtLogin, Pem, Proxies, Settings, TlsSettings, Trust},
};

/// Looks up an environment variable. One that is empty counts as unset.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

pub fn process_environment(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// A connection as a provider with no options has it.
pub fn connect_from_environment() -> Result<Client> {
    let options = Options::default().completed(&process_environment)?;
    if options.address.is_none() {
        return Err(Error::new("there is no address for Nomad")
            .hint("set NOMAD_ADDR to something like `https://nomad.example.com:4646`"));
    }
    Ok(Client::new(options.settings(&process_environment)?, CancellationToken::new())?)
}

impl Options {
    /// These options, with each gap filled from its variable.
    pub(super) fn completed(mut self, env: Environment<'_>) -> Result<Self> {
        let fill = |option: &mut Option<String>, variable: &str| *option = option.take().or_else(|| env(variable));
        if !self.hides("NOMAD_REGION", env) {
            fill(&mut self.region, "NOMAD_REGION");
        }
        fill(&mut self.address, "NOMAD_ADDR");
        fill(&mut self.secret_id, "NOMAD_TOKEN");
        fill(&mut self.http_auth, "NOMAD_HTTP_AUTH");
        for (file, pem, variable) in [
            (&mut self.ca_file, &self.ca_pem, "NOMAD_CACERT"),
            (&mut self.cert_file, &self.cert_pem, "NOMAD_CLIENT_CERT"),
            (&mut self.key_file, &self.key_pem, "NOMAD_CLIENT_KEY"),
        ] {
            if pem.is_none() {
                fill(file, variable);
            }
        }
        fill(&mut self.on_drift, "PULUMI_NOMAD_ON_DRIFT");
        if !matches!(self.on_drift.as_deref(), None | Some("repair" | "fail")) {
            return Err(Error::new("PULUMI_NOMAD_ON_DRIFT is neither `repair` nor `fail`").hint("mend it, or unset it"));
        }
        self.may_have_plan = matches!(flag(env, "PULUMI_EXPERIMENTAL"), Ok(Some(true)));
        for (option, variable) in [
            (&mut self.skip_verify, "NOMAD_SKIP_VERIFY"),
            (&mut self.adopt_existing, "PULUMI_NOMAD_ADOPT_EXISTING"),
            (&mut self.include_parsed_job, "PULUMI_NOMAD_INCLUDE_PARSED_JOB"),
        ] {
            if option.is_none() {
                *option = flag(env, variable)?;
            }
        }
        self.failure_log_lines = failure_log_lines(self.failure_log_lines, env)?;
        Ok(self)
    }

    /// Terraform Cloud's workers run on Nomad, so there the two variables describe the worker and not the target.
    fn hides(&self, variable: &str, env: Environment<'_>) -> bool {
        match self.ignore_env_vars.as_ref().filter(|hidden| !hidden.is_empty()) {
            Some(hidden) => hidden.get(variable) == Some(&true),
            None => env("TFC_RUN_ID").is_some(),
        }
    }

    /// How to connect, from options that have been completed.
    pub(super) fn settings(&self, env: Environment<'_>) -> Result<Settings> {
        let address = self.address.as_deref().ok_or_else(|| {
            Error::new("the provider has no address for Nomad").hint(
                "run `pulumi config set nomad:address https://nomad.example.com:4646`, set NOMAD_ADDR, \
                 or give `address` to the provider in the program",
            )
        })?;
        let headers = self.headers.iter().flatten();
        Ok(Settings {
            address: address.into(),
            region: self.region.clone(),
            namespace: env("NOMAD_NAMESPACE").filter(|_| !self.hides("NOMAD_NAMESPACE", env)),
            token: self.secret_id.as_deref().filter(|token| !token.is_empty()).map(Into::into),
            basic_auth: self.http_auth.as_deref().map(Into::into),
            headers: headers.map(|header| (header.name.clone(), header.value.as_str().into())).collect(),
            jwt: self.auth_jwt.as_ref().map(|jwt| JwtLogin {
                auth_method: jwt.auth_method.clone(),
                login_token: jwt.login_token.as_str().into(),
            }),
            tls: self.tls(env)?,
            proxies: Proxies::from_environment(env),
            timeout: timeout(env)?,
            trace_file: env("PULUMI_NOMAD_LOG").map(Into::into),
        })
    }

    fn tls(&self, env: Environment<'_>) -> Result<TlsSettings> {
        let pem = |file: &Option<String>, text: &Option<String>| {
            text.as_deref()
                .map(|text| Pem::Text(text.into()))
                .or_else(|| file.as_deref().map(|file| Pem::File(file.into())))
        };
        let trust = match (pem(&self.ca_file, &self.ca_pem), env("NOMAD_CAPATH")) {
            _ if self.skip_verify == Some(true) => Trust::SkipVerify,
            (Some(authority), _) => Trust::Authority(authority),
            (None, Some(directory)) => Trust::Directory(directory.into()),
            (None, None) => Trust::System,
        };
        let (certificate, key) = (pem(&self.cert_file, &self.cert_pem), pem(&self.key_file, &self.key_pem));
        if certificate.is_some() != key.is_some() {
            return Err(Error::new("a client certificate and its key go together, and only one of them is set")
                .hint("set `nomad:certFile` with `nomad:keyFile`, or `nomad:certPem` with `nomad:keyPem`"));
        }
        Ok(TlsSettings { trust, identity: certificate.zip(key), server_name: env("NOMAD_TLS_SERVER_NAME") })
    }
}

fn flag(env: Environment<'_>, variable: &str) -> Result<Option<bool>> {
    match env(variable).map(|value| value.to_lowercase()).as_deref() {
        None => Ok(None),
        Some("1" | "t" | "true") => Ok(Some(true)),
        Some("0" | "f" | "false") => Ok(Some(false)),
        Some(_) => {
            Err(Error::new(format_args!("{variable} is neither true nor false")).hint("set it to `true`, or unset it"))
        }
    }
}

fn failure_log_lines(option: Option<i64>, env: Environment<'_>) -> Result<Option<i64>> {
    const VARIABLE: &str = "PULUMI_NOMAD_FAILURE_LOG_LINES";
    let (name, count) = match (option, env(VARIABLE)) {
        (Some(count), _) => ("`failureLogLines`", Some(count)),
        (None, Some(text)) => (VARIABLE, text.trim().parse().ok()),
        (None, None) => return Ok(None),
    };
    count.filter(|count| (0..=1000).contains(count)).map(Some).ok_or_else(|| {
        Error::new(format_args!("{name} is no whole number from 0 to 1000")).hint("set it to something like `20`")
    })
}

fn timeout(env: Environment<'_>) -> Result<Duration> {
    let Some(text) = env("PULUMI_NOMAD_TIMEOUT") else {
        return Ok(Settings::DEFAULT_TIMEOUT);
    };
    let parsed = text.parse::<jiff::SignedDuration>().ok().and_then(|duration| Duration::try_from(duration).ok());
    parsed.filter(|duration| !duration.is_zero() && duration.as_secs() <= 86_400).ok_or_else(|| {
        Error::new("PULUMI_NOMAD_TIMEOUT is no duration of up to a day").hint("set it to something like `90s` or `2m`")
    })
}

#[cfg(test)]
mod tests;
