//! The two forms in which the package gives a point in time. Both take Nomad's RFC 3339 text, give UTC, and return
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

fn respell(text: &str, format: &str) -> String {
    text.parse::<Timestamp>().map_or_else(|_| text.to_owned(), |time| time.strftime(format).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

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
