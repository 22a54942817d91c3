//! Remembers whether the cluster answers, so that a dead one costs one timeout and not one for each resource.

use std::{
    sync::Mutex,
    time::{Duration, Instant},
};

use super::Error;
use crate::sync::lock;

/// How long a request that has given up speaks for the reads after it. The engine refreshes every resource however
/// many have failed, and this is enough for it to get through a large stack.
const ECHO: Duration = Duration::from_secs(2);

/// How many requests may end in a 500 of their own, on a cluster that answers others, before that counts as an outage.
const EXCUSES: u32 = 2;

#[derive(Default)]
pub(super) struct CircuitBreaker(Mutex<State>);

#[derive(Default)]
struct State {
    has_answered: bool,
    excused: u32,
    outage: Option<Outage>,
}

struct Outage {
    cause: Error,
    /// When a patient request last gave up.
    confirmed: Option<Instant>,
}

impl CircuitBreaker {
    /// Whether Nomad has answered a read of this process. A parse proves less, as it needs no leader.
    pub fn has_answered(&self) -> bool {
        lock(&self.0).has_answered
    }

    /// Why a request gave up, unless Nomad has answered a read since.
    pub fn outage(&self) -> Option<Error> {
        lock(&self.0).outage.as_ref().map(|outage| outage.cause.clone())
    }

    /// Like [`Self::outage`], if a patient request gave up a moment ago.
    pub fn fresh_outage(&self) -> Option<Error> {
        let is_fresh = |outage: &&Outage| outage.confirmed.is_some_and(|at| at.elapsed() < ECHO);
        lock(&self.0).outage.as_ref().filter(is_fresh).map(|outage| outage.cause.clone())
    }

    pub fn record_answer(&self) {
        let mut state = lock(&self.0);
        (state.has_answered, state.outage) = (true, None);
    }

    /// Returns the error to report: the first of an outage, so that a large stack gets one warning.
    pub fn record_defeat(&self, cause: Error, was_patient: bool) -> Error {
        let mut state = lock(&self.0);
        if state.has_answered && state.excused < EXCUSES && matches!(cause, Error::Server { status: 500, .. }) {
            state.excused += 1;
            return cause;
        }
        let outage = state.outage.get_or_insert_with(|| Outage { cause: cause.clone(), confirmed: None });
        if was_patient {
            *outage = Outage { cause, confirmed: Some(Instant::now()) };
        }
        outage.cause.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(status: u16) -> Error {
        Error::Server { status, message: "odd".into() }
    }

    #[test]
    fn an_outage_lasts_until_nomad_answers() {
        let breaker = CircuitBreaker::default();
        breaker.record_defeat(fault(500), false);
        assert!(matches!(breaker.record_defeat(fault(502), false), Error::Server { status: 500, .. }));
        assert!(breaker.outage().is_some() && breaker.fresh_outage().is_none() && !breaker.has_answered());
        breaker.record_answer();
        assert!(breaker.outage().is_none() && breaker.has_answered());
    }

    #[test]
    fn one_jobs_500_is_no_outage_but_many_are() {
        let breaker = CircuitBreaker::default();
        breaker.record_answer();
        for _ in 0..EXCUSES {
            breaker.record_defeat(fault(500), true);
            assert!(breaker.outage().is_none());
        }
        breaker.record_defeat(fault(500), true);
        assert!(breaker.outage().is_some());
    }
}
