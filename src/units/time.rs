//! The forms in which the package gives a point in time. Those that take Nomad's RFC 3339 text give UTC, and return
//! anything that isn't a time, empty text included, as it is.

use jiff::Timestamp;

/// Go's default form: `2024-05-01 10:20:30.123456789 +0000 UTC`, without the fraction's trailing zeros.
pub fn go_time(text: &str) -> String {
    respell(text, "%Y-%m-%d %H:%M:%S%.f +0000 UTC")
}

/// RFC 3339 without the fraction: `2024-05-01T10:20:30Z`.
pub fn whole_seconds(text: &str) -> String {
    respell(text, "%Y-%m-%dT%H:%M:%SZ")
}

/// How long before `now` that was, in the largest unit of which there are two: `90 minutes ago`, `2 hours ago`.
pub fn ago(then: Timestamp, now: Timestamp) -> String {
    let seconds = now.duration_since(then).as_secs().max(0);
    match [(86_400, "days"), (3_600, "hours"), (60, "minutes"), (1, "seconds")].iter().find(|it| seconds >= 2 * it.0) {
        Some((length, unit)) => format!("{} {unit} ago", seconds / length),
        None => "a moment ago".to_owned(),
    }
}

fn respell(text: &str, format: &str) -> String {
    text.parse::<Timestamp>().map_or_else(|_| text.to_owned(), |time| time.strftime(format).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_age_is_in_its_largest_unit_and_never_ahead() {
        let ages =
            [-9, 1, 119, 5_400, 7_200, 300_000].map(|age| ago(Timestamp::UNIX_EPOCH, Timestamp::constant(age, 0)));
        assert_eq!(
            ages,
            ["a moment", "a moment", "119 seconds", "90 minutes", "2 hours", "3 days"].map(|it| format!("{it} ago"))
        );
    }

    #[test]
    fn times_come_out_in_utc() {
        for (given, go, seconds) in [
            ("2024-05-01T10:20:30.123456789Z", "2024-05-01 10:20:30.123456789 +0000 UTC", "2024-05-01T10:20:30Z"),
            ("2024-05-01T01:20:30.900+02:00", "2024-04-30 23:20:30.9 +0000 UTC", "2024-04-30T23:20:30Z"),
            ("2024-05-01T10:20:30Z", "2024-05-01 10:20:30 +0000 UTC", "2024-05-01T10:20:30Z"),
            ("", "", ""),
        ] {
            assert_eq!((go_time(given), whole_seconds(given)), (go.to_owned(), seconds.to_owned()));
        }
    }
}
