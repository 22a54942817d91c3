//! Other people's jobspecs. They are parsed here, and never registered.

use pulumi_resource_nomad::job::jobspec::{Jobspec, Source};

use super::{Bench, differences};
use crate::support::data;

#[test]
#[cfg_attr(not(test_data), ignore = "needs NOMAD_TEST_DATA")]
fn every_real_jobspec_gives_the_job_that_the_cli_gives() {
    let jobspecs = data::jobspecs();
    let bench = Bench::new();
    for it in &jobspecs {
        let source =
            Source { text: it.text.clone(), vars: it.vars.clone(), allow_fs: it.reads_files, ..Source::default() };
        let ours = || bench.ours_in(it.dir(), &source).unwrap_or_else(|error| panic!("{}: {error}", it.name));
        let job = ours();
        let jobspec = Jobspec::read(&source).unwrap();
        assert_eq!(jobspec.id(), job["ID"].as_str(), "{}", it.name);
        assert_eq!(jobspec.namespace(), job["Namespace"].as_str().or(Some("default")), "{}", it.name);
        assert_eq!(jobspec.calls_files(), it.reads_files, "{}", it.name);

        let theirs = bench.cli_in(it.dir(), &source).unwrap();
        // The CLI prints API JSON with every field, so it has to print ours too.
        let job = if it.json { bench.cli(&super::source(&job.to_string())).unwrap() } else { job };
        let paths = |other| differences(&job, other).into_iter().map(|it| it.split(':').next().unwrap().to_owned());
        let again = if jobspec.is_volatile() { ours() } else { job.clone() };
        assert_eq!(paths(&theirs).collect::<Vec<_>>(), paths(&again).collect::<Vec<_>>(), "{}", it.name);
    }
    assert!(jobspecs.len() >= 169, "only {} jobspecs were found", jobspecs.len());
}
