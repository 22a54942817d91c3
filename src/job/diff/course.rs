//! What to do about a job that keeps its identity, once its content has been compared.

/// Where a job stands in the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// Running, about to, or with nothing to run.
    Active,
    /// Nothing of it runs any more, and nobody stopped it.
    Dead,
    Stopped,
    Gone,
    /// Gone, and stopped when it was last seen. Nomad collects stopped jobs.
    GoneAfterStop,
}

#[derive(Clone, Copy, Debug)]
pub struct Situation {
    pub presence: Presence,
    /// A batch or sysbatch job that is neither periodic nor parameterized.
    pub is_one_shot: bool,
    /// Whether the program's job differs from the last run's, outside ignored paths.
    pub program_changed: bool,
    /// Whether the live job differs in a field that the program owns.
    pub differs: bool,
    /// `detach` is false, and the last wait failed.
    pub wait_failed: bool,
    pub rerun_if_dead: bool,
    pub ignores_modify_index: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Course {
    Keep,
    /// Keep, and say that `rerunIfDead` would start it.
    KeepStopped,
    /// Keep, although it differs, because changes made outside Pulumi are no drift.
    Tolerate,
    Register,
    /// Make a one-shot that has finished run again.
    Rerun,
    /// Look again at a job whose wait failed, and start it anew if Nomad has given up on it.
    Retry,
}

impl Course {
    pub fn is_change(self) -> bool {
        matches!(self, Self::Register | Self::Rerun | Self::Retry)
    }
}

impl Situation {
    /// The first arm that fits decides.
    pub fn course(self) -> Course {
        use Presence::{Dead, Gone, GoneAfterStop, Stopped};
        let is_wanted_again = self.program_changed || self.rerun_if_dead;
        match self.presence {
            _ if self.wait_failed => Course::Retry,
            // One that has finished as the new program has it was run by hand, or by an update that was killed.
            Dead if self.is_one_shot && (self.rerun_if_dead || (self.program_changed && self.differs)) => Course::Rerun,
            Stopped if self.is_one_shot && is_wanted_again => Course::Rerun,
            Stopped | Gone | GoneAfterStop if is_wanted_again => Course::Register,
            Dead | Gone | GoneAfterStop if self.is_one_shot => Course::Keep,
            Stopped | GoneAfterStop => Course::KeepStopped,
            Gone => Course::Register,
            _ if !self.differs => Course::Keep,
            _ if self.ignores_modify_index && !self.program_changed => Course::Tolerate,
            _ => Course::Register,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Course::*, Presence::*, *};

    #[test]
    fn each_situation_has_its_course() {
        for (presence, facts, want) in [
            (Active, "", Keep),
            (Active, "differs", Register),
            (Active, "changed", Keep),
            (Active, "differs ignores", Tolerate),
            (Active, "changed differs ignores", Register),
            (Active, "failed ignores", Retry),
            (Active, "one-shot rerun", Keep),
            (Active, "one-shot differs", Register),
            (Dead, "rerun", Keep),
            (Dead, "differs", Register),
            (Dead, "one-shot", Keep),
            (Dead, "one-shot differs", Keep),
            (Dead, "one-shot changed", Keep),
            (Dead, "one-shot changed differs", Rerun),
            (Dead, "one-shot rerun ignores", Rerun),
            (Stopped, "differs", KeepStopped),
            (Stopped, "one-shot differs", KeepStopped),
            (Stopped, "differs changed", Register),
            (Stopped, "differs rerun ignores", Register),
            (Stopped, "one-shot differs changed", Rerun),
            (Gone, "", Register),
            (Gone, "ignores", Register),
            (Gone, "one-shot", Keep),
            (Gone, "one-shot changed", Register),
            (Gone, "one-shot rerun", Register),
            (Gone, "one-shot failed", Retry),
            (GoneAfterStop, "", KeepStopped),
            (GoneAfterStop, "one-shot", Keep),
            (GoneAfterStop, "changed", Register),
        ] {
            let situation = Situation {
                presence,
                is_one_shot: facts.contains("one-shot"),
                program_changed: facts.contains("changed"),
                differs: facts.contains("differs"),
                wait_failed: facts.contains("failed"),
                rerun_if_dead: facts.contains("rerun"),
                ignores_modify_index: facts.contains("ignores"),
            };
            assert_eq!(situation.course(), want, "{presence:?}: {facts}");
        }
    }
}
