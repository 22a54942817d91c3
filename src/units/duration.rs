//! Durations as Go reads and writes them.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const MICROSECOND: u64 = 1_000;
const MILLISECOND: u64 = 1_000 * MICROSECOND;
const SECOND: u64 = 1_000 * MILLISECOND;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;

/// A number of nanoseconds. It is read from Go's syntax (`90s`) or from Nomad's number, and written as Go would (`1m30s`).
///
/// A field of this type goes to Nomad as text, or as a number if it has the mark `nanoseconds`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, JsonSchema)]
#[schemars(with = "String", extend("format" = GoDuration::FORMAT))]
pub struct GoDuration(pub i64);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a duration is written like `90s`, `15m` or `1h30m`, in the units ns, us, ms, s, m and h, up to 290 years")]
pub struct NotADuration;

impl GoDuration {
    /// How [`crate::schema`] knows the type.
    pub const FORMAT: &str = "go-duration";
}

impl FromStr for GoDuration {
    type Err = NotADuration;

    fn from_str(text: &str) -> Result<Self, NotADuration> {
        let (sign, mut rest) = match text.strip_prefix('-') {
            Some(rest) => (-1, rest),
            None => (1, text.strip_prefix('+').unwrap_or(text)),
        };
        if rest == "0" {
            return Ok(Self(0));
        }
        let is_numeric = |letter: char| letter.is_ascii_digit() || letter == '.';
        let mut total = 0;
        loop {
            let (number, after) = rest.split_at(rest.find(|letter| !is_numeric(letter)).ok_or(NotADuration)?);
            let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
            total += i128::from(term(number, unit).ok_or(NotADuration)?);
            rest = after;
            if rest.is_empty() {
                return i64::try_from(sign * total).map(Self).map_err(|_| NotADuration);
            }
        }
    }
}

/// The nanoseconds in one term, such as `1.5` and `h`.
fn term(number: &str, unit: &str) -> Option<u64> {
    let unit = match unit {
        "ns" => 1,
        "us" | "µs" | "μs" => MICROSECOND,
        "ms" => MILLISECOND,
        "s" => SECOND,
        "m" => MINUTE,
        "h" => HOUR,
        _ => return None,
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let whole: u64 = if whole.is_empty() { 0 } else { whole.parse().ok()? };
    let part = fraction.chars().try_rfold(0, |sum, digit| Some((sum + u64::from(digit.to_digit(10)?) * unit) / 10))?;
    whole.checked_mul(unit)?.checked_add(part)
}

impl fmt::Display for GoDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let length = self.0.unsigned_abs();
        let seconds = || decimal(length % MINUTE, SECOND);
        f.write_str(if self.0 < 0 { "-" } else { "" })?;
        match length {
            0 => f.write_str("0s"),
            1..MICROSECOND => write!(f, "{length}ns"),
            MICROSECOND..MILLISECOND => write!(f, "{}µs", decimal(length, MICROSECOND)),
            MILLISECOND..SECOND => write!(f, "{}ms", decimal(length, MILLISECOND)),
            SECOND..MINUTE => write!(f, "{}s", seconds()),
            MINUTE..HOUR => write!(f, "{}m{}s", length / MINUTE, seconds()),
            HOUR.. => write!(f, "{}h{}m{}s", length / HOUR, length % HOUR / MINUTE, seconds()),
        }
    }
}

/// `length` in a unit that is a power of ten, with no needless zeros.
fn decimal(length: u64, unit: u64) -> String {
    let text = format!("{}.{:0width$}", length / unit, length % unit, width = unit.ilog10() as usize);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

impl Serialize for GoDuration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for GoDuration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a duration")]
        enum Spelling {
            Nanoseconds(i64),
            Text(String),
        }
        match Spelling::deserialize(deserializer)? {
            Spelling::Nanoseconds(count) => Ok(Self(count)),
            // Nomad's way to write a zero.
            Spelling::Text(text) if text.is_empty() => Ok(Self(0)),
            Spelling::Text(text) => text.parse().map_err(de::Error::custom),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    #[test]
    fn every_spelling_comes_out_as_go_writes_it() {
        for (given, want) in [
            ("0", "0s"),
            ("-0h", "0s"),
            ("1h", "1h0m0s"),
            ("+90s", "1m30s"),
            ("1.5h", "1h30m0s"),
            ("30m1h", "1h30m0s"),
            (".5s", "500ms"),
            ("10.s", "10s"),
            ("1500us", "1.5ms"),
            ("1001ns", "1.001µs"),
            ("-1m0.25s", "-1m0.25s"),
            ("0.3333333333333333333333s", "333.333333ms"),
            ("9223372036854775807ns", "2562047h47m16.854775807s"),
        ] {
            assert_eq!(given.parse::<GoDuration>().unwrap().to_string(), want, "{given}");
        }
    }

    #[test]
    fn what_go_refuses_is_refused() {
        for given in ["", "-", "3600", "1d", "h", ".s", "1.2.3s", "1h 30m", "1h-5m", "1H", "1h30", "3000000h"] {
            assert_eq!(given.parse::<GoDuration>(), Err(NotADuration), "{given}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn the_text_reads_back_as_the_same_length(count: i64, shift in 0..63) {
            let duration = GoDuration(count >> shift);
            prop_assert_eq!(duration.to_string().parse(), Ok(duration));
        }
    }
}
