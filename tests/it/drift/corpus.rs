//! Other people's jobs, through the plugin, on a server that can't run them.

use std::path::Path;

use serde_json::{Value, json};

use super::READ_ONLY;
use crate::support::data::{self, Jobspec};
use crate::support::{Agent, JOB, Plugin};

#[test]
#[cfg_attr(not(test_data), ignore = "needs NOMAD_TEST_DATA")]
fn every_jobspec_deploys_and_shows_no_change_once_its_index_has_moved() {
    let jobspecs = data::jobspecs();
    // With no scheduler no evaluation is in flight, so a purge is safe at any time.
    let nomad = Agent::builder().acl().config("server {\n  num_schedulers = 0\n}").start();
    data::prepare(&nomad);
    let tokens = [nomad.token().unwrap().to_owned(), nomad.mint_token(READ_ONLY)];
    let plugin = |token: &str, folder: &Path| {
        Plugin::prepared(&json!({ "address": nomad.address(), "secretId": token }), |command| {
            command.current_dir(folder);
        })
    };

    let mut deployed = 0;
    for jobspec in &jobspecs {
        let Jobspec { name, .. } = jobspec;
        let state = match plugin(&tokens[0], jobspec.dir()).create(JOB, "job", &jobspec.inputs()) {
            Ok(state) => state,
            Err(failure) if nomad.release() < (1, 11) => {
                eprintln!("left out, as this Nomad refuses it: {name}: {}", failure.message);
                continue;
            }
            Err(failure) => panic!("{name}: {}", failure.message),
        };
        let api = nomad.in_namespace(state.outputs["namespace"].as_str().unwrap());
        api.edit(&state.id, |job| job["Priority"] = json!(job["Priority"].as_u64().unwrap() % 100 + 1));
        api.revert(&state.id, 0);
        assert_ne!(Value::from(api.job(&state.id)["JobModifyIndex"].to_string()), state.outputs["modifyIndex"]);

        for token in &tokens {
            let plugin = plugin(token, jobspec.dir());
            let diff = plugin.diff(&state, &jobspec.inputs(), &[]).unwrap();
            assert_eq!((diff.changes, plugin.take_messages().as_str()), (false, ""), "{name}");
        }
        api.delete(&format!("/v1/job/{}?purge=true", crate::support::encode(&state.id)));
        deployed += 1;
    }
    eprintln!("{deployed} of {} jobspecs deployed and showed no change", jobspecs.len());
    assert!(deployed * 10 > jobspecs.len() * 8);
}
