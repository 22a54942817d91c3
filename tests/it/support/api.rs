//! Nomad's HTTP API, as the other people and tools on a cluster use it. It shares no code with the plugin.

use serde_json::{Value, json};

use super::{Request, Response, encode, http::Connection, unique, wait_for, wait_until};

/// A client for one address, token and namespace. Any reply but success fails the test, except where a method says.
#[derive(Clone, Debug)]
pub struct Api {
    address: String,
    token: Option<String>,
    namespace: Option<String>,
}

/// Requests of any kind. A `path` starts with `/v1/`, and may have a query.
impl Api {
    /// A client with no token, for an address such as `http://127.0.0.1:4646`.
    pub fn new(address: &str) -> Self {
        Self { address: address.to_owned(), token: None, namespace: None }
    }

    /// The address, with its scheme.
    pub fn address(&self) -> &str {
        &self.address
    }

    /// The secret ID that requests carry.
    pub fn token(&self) -> Option<&str> {
        self.token.as_deref()
    }

    /// The same client with another token.
    pub fn with_token(&self, secret_id: &str) -> Self {
        Self { token: Some(secret_id.to_owned()), ..self.clone() }
    }

    /// The same client with `?namespace=` on every request.
    pub fn in_namespace(&self, name: &str) -> Self {
        Self { namespace: Some(name.to_owned()), ..self.clone() }
    }

    /// Sends a request and returns the reply, whatever its status.
    #[track_caller]
    pub fn request(&self, method: &str, path: &str, body: Option<&Value>) -> Response {
        let mut request = Request::new(method, path);
        if let Some(namespace) = &self.namespace {
            request.query += &format!("&namespace={}", encode(namespace));
        }
        request.headers.insert("host".to_owned(), "localhost".to_owned());
        request.headers.extend(self.token.clone().map(|token| ("x-nomad-token".to_owned(), token)));
        request.body = body.map(|body| body.to_string().into_bytes()).unwrap_or_default();
        match Connection::open(&self.address).and_then(|mut connection| connection.send(&request)) {
            Ok(response) => response,
            Err(error) => panic!("{method} {}{path}: {error}", self.address),
        }
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        success(path, &self.request("GET", path, None))
    }

    /// Like [`get`](Self::get), but a 404 is `None`.
    #[track_caller]
    pub fn try_get(&self, path: &str) -> Option<Value> {
        let response = self.request("GET", path, None);
        if response.status == 404 { None } else { Some(success(path, &response)) }
    }

    /// A GET of a list. Nomad's `null` is an empty one.
    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        self.get(path).as_array().cloned().unwrap_or_default()
    }

    /// Nomad takes PUT wherever it takes POST.
    #[track_caller]
    pub fn put(&self, path: &str, body: Value) -> Value {
        success(path, &self.request("PUT", path, Some(&body)))
    }

    /// What `nomad deployment fail` does. It takes the deployment's `ID` as Nomad has listed it.
    #[track_caller]
    pub fn fail_deployment(&self, id: &Value) {
        self.put(&format!("/v1/deployment/fail/{}", id.as_str().unwrap()), json!({ "DeploymentID": id }));
    }

    #[track_caller]
    pub fn delete(&self, path: &str) -> Value {
        success(path, &self.request("DELETE", path, None))
    }

    /// Creates a namespace, and returns a client for it.
    #[track_caller]
    pub fn create_namespace(&self, name: &str) -> Self {
        self.put("/v1/namespace", json!({ "Name": name }));
        self.in_namespace(name)
    }

    /// Creates a policy from its HCL and a token with that policy alone, and returns the token's secret ID.
    #[track_caller]
    pub fn mint_token(&self, rules: &str) -> String {
        let name = unique("policy");
        self.put(&format!("/v1/acl/policy/{name}"), json!({ "Name": name, "Rules": rules }));
        let token = self.put("/v1/acl/token", json!({ "Name": name, "Type": "client", "Policies": [name] }));
        token["SecretID"].as_str().unwrap().to_owned()
    }
}

/// Jobs, by ID.
impl Api {
    /// The live job.
    #[track_caller]
    pub fn job(&self, id: &str) -> Value {
        self.get(&job_path(id, ""))
    }

    /// The live job, or `None` if it is gone.
    #[track_caller]
    pub fn try_job(&self, id: &str) -> Option<Value> {
        self.try_get(&job_path(id, ""))
    }

    /// The live job's `Version`. The first is 0.
    #[track_caller]
    pub fn version(&self, id: &str) -> u64 {
        self.job(id)["Version"].as_u64().unwrap()
    }

    /// The job's allocations, of every version and status.
    #[track_caller]
    pub fn allocations(&self, id: &str) -> Vec<Value> {
        self.list(&job_path(id, "/allocations"))
    }

    /// Nomad's canonical parse of a jobspec.
    #[track_caller]
    pub fn parse(&self, hcl: &str) -> Value {
        self.put("/v1/jobs/parse", json!({ "JobHCL": hcl, "Canonicalize": true }))
    }

    /// Registers a jobspec, as `nomad job run -detach` does.
    #[track_caller]
    pub fn register(&self, hcl: &str) -> Value {
        self.register_json(&self.parse(hcl))
    }

    /// Registers a job given as API JSON, with no `Job` wrapper.
    #[track_caller]
    pub fn register_json(&self, job: &Value) -> Value {
        self.put("/v1/jobs", json!({ "Job": job }))
    }

    /// Reads the live job, changes it and registers it, as a release tool does.
    #[track_caller]
    pub fn edit(&self, id: &str, change: impl FnOnce(&mut Value)) {
        let mut job = self.job(id);
        change(&mut job);
        self.register_json(&job);
    }

    /// Sets a key in the job's own `meta`.
    #[track_caller]
    pub fn stamp(&self, id: &str, key: &str, value: &str) {
        self.edit(id, |job| job["Meta"][key] = value.into());
    }

    /// Sets a group's count, as an autoscaler does.
    ///
    /// Nomad refuses that during a deployment, so this waits for its end. With no client it has none, and is failed.
    #[track_caller]
    pub fn scale(&self, id: &str, group: &str, count: u32) {
        let (path, body) = (job_path(id, "/scale"), json!({ "Count": count, "Target": { "Group": group } }));
        let response = wait_for("a deployment to end", || {
            let response = self.request("PUT", &path, Some(&body));
            let blocked = response.text().contains("active deployment");
            if blocked && self.list("/v1/nodes").is_empty() {
                let deployment = self.get(&job_path(id, "/deployment"))["ID"].take();
                let path = format!("/v1/deployment/fail/{}", deployment.as_str().unwrap());
                self.request("PUT", &path, Some(&json!({ "DeploymentID": deployment })));
            }
            (!blocked).then_some(response)
        });
        success(&path, &response);
    }

    /// Makes a new version with the content of an older one.
    #[track_caller]
    pub fn revert(&self, id: &str, version: u64) {
        self.put(&job_path(id, "/revert"), json!({ "JobID": id, "JobVersion": version }));
    }

    /// Stops the job and keeps its record.
    #[track_caller]
    pub fn stop(&self, id: &str) {
        self.delete(&job_path(id, ""));
    }

    /// Removes the job, once it has no pending evaluation: a purge before then crashes Nomad 1.11.3.
    #[track_caller]
    pub fn purge(&self, id: &str) {
        self.wait_for_evaluations(id);
        self.delete(&job_path(id, "?purge=true"));
    }

    /// Waits until the scheduler has nothing to do for the job, bar evaluations that are put off until later.
    #[track_caller]
    pub fn wait_for_evaluations(&self, id: &str) {
        let put_off = |time: &str| time.parse::<jiff::Timestamp>().unwrap() > jiff::Timestamp::now();
        let due = |eval: &Value| eval["Status"] == "pending" && !eval["WaitUntil"].as_str().is_some_and(put_off);
        wait_until(&format!("the evaluations of {id}"), || !self.list(&job_path(id, "/evaluations")).iter().any(due));
    }

    /// Waits until exactly `count` allocations run, all of the job's current version, and returns their sorted IDs.
    #[track_caller]
    pub fn wait_for_running(&self, id: &str, count: usize) -> Vec<String> {
        wait_for(&format!("{count} running allocations of {id}"), || {
            let version = self.version(id);
            let mut running = self.allocations(id);
            running.retain(|allocation| allocation["ClientStatus"] == "running");
            let current = running.iter().all(|one| one["JobVersion"] == version && one["DesiredStatus"] == "run");
            let mut ids: Vec<_> = running.iter().map(|one| one["ID"].as_str().unwrap().to_owned()).collect();
            ids.sort();
            (current && ids.len() == count).then_some(ids)
        })
    }
}

fn job_path(id: &str, rest: &str) -> String {
    format!("/v1/job/{}{rest}", encode(id))
}

#[track_caller]
fn success(path: &str, response: &Response) -> Value {
    assert!((200..300).contains(&response.status), "{path}: {} {}", response.status, response.text());
    response.json()
}
