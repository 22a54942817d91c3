//! For each thing that Nomad adds or rewrites, a value close to it that must still be drift, with no plan to help.

use pulumi_resource_nomad::job::diff::{DesiredJob, Last};
use serde_json::{Value, json};

use super::{CONNECT, GATEWAYS, IDENTITIES, ODDITIES, Oracle, PERIODIC, SERVICE, changes, job, local};

/// The rule, the oldest Nomad that has it, a place in the stored job, and the near miss.
type Case = (&'static str, (u32, u32), &'static str, Value);

const ANY: (u32, u32) = (1, 6);

#[test]
fn of_defaults_and_derived_names() {
    assert_drift(
        SERVICE,
        [
            ("the default node pool", ANY, "/NodePool", json!("arm64")),
            ("the job's part of update", ANY, "/Update/Stagger", json!(1)),
            ("the default host network", ANY, "/TaskGroups/0/Networks/0/DynamicPorts/0/HostNetwork", json!("public")),
            ("a shorthand in a service's name", ANY, "/TaskGroups/0/Services/0/Name", json!("other-http")),
            (
                "a check's default name",
                ANY,
                "/TaskGroups/0/Services/0/Checks/0/Name",
                json!("service: \"other\" check"),
            ),
            ("check_restart in the checks", ANY, "/TaskGroups/0/Services/0/Checks/0/CheckRestart/Limit", json!(4)),
            ("a group check's task", ANY, "/TaskGroups/0/Services/0/Checks/0/TaskName", json!("app")),
            ("a task service's task", ANY, "/TaskGroups/0/Tasks/0/Services/0/TaskName", json!("init")),
            ("the default cluster", (1, 7), "/TaskGroups/0/Services/0/Cluster", json!("other")),
            ("signals in upper case", ANY, "/TaskGroups/0/Tasks/0/Templates/0/ChangeSignal", json!("SIGUSR1")),
            ("zero is unset", ANY, "/TaskGroups/0/Tasks/0/Templates/0/Gid", json!(0)),
            ("the default identity", (1, 7), "/TaskGroups/0/Tasks/0/Identity/Env", json!(true)),
            (
                "config numbers as floats",
                ANY,
                "/TaskGroups/0/Tasks/0/Config/shm_size",
                json!(9_007_199_254_740_996_u64),
            ),
            ("a scaling policy's bookkeeping", ANY, "/TaskGroups/1/Scaling/Max", json!(6)),
        ],
    );
    assert_drift(
        PERIODIC,
        [
            ("every datacenter", ANY, "/Datacenters/0", json!("dc1")),
            ("an optional payload", ANY, "/ParameterizedJob/Payload", json!("required")),
            ("a task policy is enabled", ANY, "/TaskGroups/0/Tasks/0/ScalingPolicies/0/Enabled", json!(false)),
            ("a task policy has no maximum", ANY, "/TaskGroups/0/Tasks/0/ScalingPolicies/0/Max", json!(500)),
        ],
    );
    assert_drift(
        ODDITIES,
        [
            ("a native service's task", ANY, "/TaskGroups/0/Services/0/TaskName", json!("other")),
            ("a native task's kind", ANY, "/TaskGroups/0/Tasks/0/Kind", json!("connect-native:other")),
            ("a job with no rolling update", ANY, "/Update/MaxParallel", json!(1)),
        ],
    );
}

#[test]
fn of_what_connect_adds() {
    assert_drift(
        CONNECT,
        [
            ("the environment in a service's name", ANY, "/TaskGroups/0/Services/0/Name", json!("other-blue")),
            ("a sidecar's port", ANY, "/TaskGroups/0/Networks/0/DynamicPorts/0/To", json!(20000)),
            (
                "a sidecar's port label",
                ANY,
                "/TaskGroups/0/Networks/0/DynamicPorts/0/Label",
                json!("connect-proxy-other"),
            ),
            (
                "an exposed check's port",
                ANY,
                "/TaskGroups/0/Services/0/Checks/0/PortLabel",
                json!("svc_other_ck_0a1b2c"),
            ),
            (
                "an exposed check's path",
                ANY,
                "/TaskGroups/0/Services/0/Connect/SidecarService/Proxy/Expose/Paths/1/LocalPathPort",
                json!(1),
            ),
            ("a sidecar task", ANY, "/TaskGroups/0/Tasks/1/Name", json!("connect-proxy-other")),
        ],
    );
    assert_drift(
        GATEWAYS,
        [
            ("a gateway's timeout", ANY, "/TaskGroups/0/Services/0/Connect/Gateway/Proxy/ConnectTimeout", json!(1)),
            (
                "ingress addresses",
                ANY,
                "/TaskGroups/0/Services/0/Connect/Gateway/Proxy/EnvoyGatewayBindAddresses/api/Port",
                json!(1),
            ),
            ("a terminating gateway's port", ANY, "/TaskGroups/1/Services/0/PortLabel", json!("other")),
            (
                "mesh addresses",
                ANY,
                "/TaskGroups/2/Services/0/Connect/Gateway/Proxy/EnvoyGatewayNoDefaultBind",
                json!(false),
            ),
        ],
    );
}

/// Every constraint that Nomad has appended is drift with another value, and on a group that doesn't call for it.
#[test]
fn of_implied_constraints() {
    let oracle = Oracle::plain();
    let (bare, bare_stored) = deploy(oracle, PERIODIC);
    let mut seen = 0;
    for text in [SERVICE, CONNECT, IDENTITIES, ODDITIES] {
        let (program, stored) = deploy(oracle, text);
        let groups = (0..).map(|group| format!("/TaskGroups/{group}"));
        for owner in groups.take_while(|it| stored.pointer(it).is_some()).chain(["/TaskGroups/0/Tasks/0".to_owned()]) {
            let constraints = stored.pointer(&owner).unwrap()["Constraints"].as_array().cloned().unwrap_or_default();
            for (position, constraint) in constraints.iter().enumerate() {
                let other = with(&stored, &format!("{owner}/Constraints/{position}/RTarget"), json!(">= 99"));
                assert!(is_drift(&program, &other), "{constraint} with another value");
                let elsewhere = with(&bare_stored, "/TaskGroups/0/Constraints", json!([constraint]));
                assert!(is_drift(&bare, &elsewhere), "{constraint} with no cause");
                seen += 1;
            }
        }
    }
    assert!(seen > 10);
}

fn assert_drift(text: &str, cases: impl IntoIterator<Item = Case>) {
    let oracle = Oracle::plain();
    let (program, stored) = deploy(oracle, text);
    for (rule, _, pointer, value) in cases.into_iter().filter(|case| case.1 <= oracle.agent.release()) {
        assert!(is_drift(&program, &with(&stored, pointer, value)), "{rule}");
    }
}

fn deploy(oracle: &Oracle, text: &str) -> (DesiredJob, Value) {
    let parsed = oracle.agent.parse(&oracle.jobspec(text));
    let (program, stored) = (DesiredJob::from_hcl(job(&parsed)), oracle.store(&parsed).unwrap());
    assert_eq!(changes(&local(&program, Last::Job(&program), &stored)), [""; 0]);
    (program, stored)
}

fn is_drift(program: &DesiredJob, live: &Value) -> bool {
    !local(program, Last::Job(program), live).changes.is_empty()
}

fn with(job: &Value, pointer: &str, value: Value) -> Value {
    let mut job = job.clone();
    *job.pointer_mut(pointer).unwrap_or_else(|| panic!("nothing at {pointer}")) = value;
    job
}
