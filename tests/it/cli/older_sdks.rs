//! Programs on an official SDK from before 2.6.1.

use serde_json::json;

use super::run;
use crate::support::{Agent, Plugin, Stack, sleeper, tools, unique};

/// Release 2.3.0 lets a map hold any value, has `hcl2.enabled`, and checks that `submit_time` is an integer.
const PROGRAM: &str = r#"
from pathlib import Path

import pulumi
import pulumi_nomad as nomad

name = pulumi.Config().require("name")
hcl2 = nomad.JobHcl2Args(enabled=True, vars={"rank": 70, "canary": True})
job = nomad.Job("web", jobspec=Path("web.hcl").read_text(), hcl2=hcl2)
settings = nomad.Variable("settings", path=name, items={"port": 8080, "ratio": 0.5, "debug": False})
pulumi.export("submitTime", job.id.apply(lambda id: nomad.get_job(job_id=id).submit_time))
"#;

#[test]
fn the_python_sdk_2_3_0_runs_on_this_plugin_after_install() {
    let (nomad, id) = (Agent::shared(), unique("web"));
    let stack = Stack::python(json!({ "nomad:address": nomad.address(), "test:name": id }));
    stack.env("PYTHONPATH", tools::made_by("drivers", "target/older-sdk").to_str().unwrap());
    stack.write("__main__.py", PROGRAM);
    stack.write(
        "web.hcl",
        format!(
            "variable \"rank\" {{ type = number }}\nvariable \"canary\" {{ type = bool }}\n{}",
            sleeper(&id).replacen('{', "{\n  priority = var.canary ? var.rank : 1", 1)
        ),
    );

    run(&stack, &["install"]).success();
    stack.up().assert_changes(&[("web", "create"), ("settings", "create")]);
    assert_eq!(stack.state("default_2_3_0")["inputs"]["version"], "2.3.0");
    let job = nomad.job(&id);
    assert_eq!((&job["Priority"], stack.outputs()["submitTime"].as_f64()), (&json!(70), job["SubmitTime"].as_f64()));
    assert_eq!(
        nomad.get(&format!("/v1/var/{id}"))["Items"],
        json!({ "port": "8080", "ratio": "0.5", "debug": "false" })
    );
    stack.assert_no_changes();
}

#[test]
fn submit_time_has_the_type_that_each_sdk_declares() {
    let (nomad, id) = (Agent::shared(), unique("web"));
    nomad.register(&sleeper(&id));
    let time = nomad.job(&id)["SubmitTime"].take();
    for (version, is_text) in [(Some("0.4.1"), false), (Some("2.5.5"), false), (Some("2.6.0"), true), (None, true)] {
        let plugin = Plugin::with_config(&json!({ "address": nomad.address(), "version": version }));
        let got = plugin.invoke("nomad:index/getJob:getJob", &json!({ "jobId": id })).unwrap()["submitTime"].take();
        if is_text {
            assert_eq!(got, time.to_string(), "{version:?}");
        } else {
            assert_eq!(got.as_f64(), time.as_f64(), "{version:?}");
        }
    }
}
