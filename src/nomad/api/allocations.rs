//! What only an allocation's node knows: the results of its checks, and its tasks' logs.

use std::collections::BTreeMap;

use crate::nomad::{CheckResult, Client, Error, JobKey, Request};

impl Client {
    /// The last result of each check that Nomad runs itself. The node forgets them when the allocation stops.
    pub async fn allocation_checks(&self, job: &JobKey, allocation: &str) -> Result<Vec<CheckResult>, Error> {
        let request = Request::get(["client", "allocation", allocation, "checks"]).at(job).needs("read-job");
        let by_id: Option<BTreeMap<String, CheckResult>> = self.json(request).await?;
        Ok(by_id.unwrap_or_default().into_values().collect())
    }

    /// The last `bytes` that a task has written to `stream`, which is `stdout` or `stderr`.
    pub async fn task_log_tail(
        &self,
        job: &JobKey,
        allocation: &str,
        task: &str,
        stream: &str,
        bytes: usize,
    ) -> Result<Vec<u8>, Error> {
        let request = Request::get(["client", "fs", "logs", allocation])
            .query("task", task)
            .query("type", stream)
            .query("origin", "end")
            .query("offset", bytes)
            .query("plain", true);
        Ok(self.send(request.at(job).needs("read-logs")).await?.into_body())
    }
}
