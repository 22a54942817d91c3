//! A multiregion job, which needs Nomad Enterprise. The fake follows the routing in Nomad's public source.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{JOB, Plugin, Relay, Request, Response};

/// The job, and how often its deployment has been read.
#[derive(Default)]
struct Cluster(Option<Value>, usize);

impl Cluster {
    /// The agent is in region `home`.
    fn answer(&mut self, request: &Request) -> Response {
        let region = request.param("region").unwrap_or_else(|| "home".into());
        let lists =
            |job: &&Value| job["Multiregion"]["Regions"].as_array().unwrap().iter().any(|it| it["Name"] == *region);
        let here = self.0.as_ref().filter(lists).cloned();
        let index = self.0.as_ref().map_or(10, |job| job["JobModifyIndex"].as_u64().unwrap() + 1);
        let body = match (request.method.as_str(), request.path.trim_start_matches("/v1/job"), here) {
            ("PUT", "s", _) => {
                let mut job = request.json()["Job"].take();
                (job["Region"], job["Namespace"], job["Status"]) =
                    ("global".into(), "default".into(), "running".into());
                (job["JobModifyIndex"], job["SubmitTime"]) = (index.into(), index.into());
                (job["CreateIndex"], job["Version"]) = (10.into(), (index - 10).into());
                *self = Self(Some(job), 0);
                json!({ "JobModifyIndex": index })
            }
            ("PUT", "/web/plan", _) => json!({}),
            ("DELETE", "/web", Some(_)) if request.param("global").as_deref() == Some("true") => {
                self.0.as_mut().unwrap()["Stop"] = true.into();
                json!({})
            }
            ("GET", "/web", Some(job)) => job,
            ("GET", "/web/versions", Some(job)) => json!({ "Versions": [job] }),
            ("GET", "/web/evaluations", _) => json!([]),
            ("GET", "/web/deployments", Some(job)) => {
                self.1 += 1;
                let statuses = ["initializing", "pending", "blocked", "unblocking", "successful"];
                let status = statuses[(self.1 / 2).min(4)];
                json!([{
                    "ID": "d", "Status": status, "JobVersion": job["Version"], "JobCreateIndex": 10,
                    "TaskGroups": { "web": { "DesiredTotal": 1, "HealthyAllocs": 1 } },
                }])
            }
            ("GET", "/web/allocations", Some(job)) => json!([{
                "ID": "a", "TaskGroup": "web", "JobVersion": job["Version"], "DesiredStatus": "run",
                "ClientStatus": if job["Stop"] == true { "complete" } else { "running" },
                "DeploymentStatus": { "Healthy": true },
            }]),
            _ => return Response::new(404, "job not found").with_header("x-nomad-knownleader", "true"),
        };
        Response::ok(&body)
    }
}

#[test]
fn it_is_one_job_that_is_read_and_awaited_in_a_listed_region_and_stopped_in_all() {
    let cluster = Arc::new(Mutex::new(Cluster::default()));
    let shared = Arc::clone(&cluster);
    let fake = Relay::fake(move |request| shared.lock().unwrap().answer(request));
    let inputs = |regions: [&str; 2]| {
        let group = json!({ "Name": "web", "Count": 1, "Tasks": [{ "Name": "app", "Driver": "exec" }] });
        let regions = regions.map(|name| json!({ "Name": name }));
        let job = json!({ "ID": "web", "Multiregion": { "Regions": regions }, "TaskGroups": [group] });
        json!({ "jobspec": job.to_string(), "detach": false })
    };
    let plugin = || Plugin::new(fake.address());
    let state = plugin().create(JOB, "web", &inputs(["west", "east"])).unwrap();
    assert_eq!([&state.outputs["region"], &state.outputs["deploymentStatus"]], ["west", "successful"]);
    assert!(!plugin().diff(&state, &inputs(["west", "east"]), &[]).unwrap().changes);

    // A replacement would end by stopping the job in every region.
    let state = plugin().update(&state, &inputs(["north", "east"]), &[]).unwrap();
    assert_eq!(state.outputs["region"], "east");
    plugin().delete(&state).unwrap();
    assert_eq!(cluster.lock().unwrap().0.as_ref().unwrap()["Stop"], true);
}
