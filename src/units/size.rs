//! Sizes in bytes, as programs spell them: `10GiB`, `1.5 tb`, `1,024`.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const PREFIXES: [&str; 6] = ["K", "M", "G", "T", "P", "E"];

/// A size that keeps its spelling, and equals every other spelling of the same number of bytes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Size {
    text: String,
    bytes: u64,
    /// What Go's tools make of the text. They multiply in floating point, so `4.1GB` comes out a byte short.
    bytes_in_go: u64,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SizeError {
    #[error("a size is a number and a unit, such as `500MB` or `10GiB`")]
    Malformed,
    #[error("a size must be less than 8 EiB")]
    TooLarge,
}

impl Size {
    /// A spelling that loses nothing: the [`rounded`] one where that is exact, or else a count of the largest unit that fits.
    pub fn exact(bytes: u64) -> Self {
        if let Some(size) = rounded(bytes).parse().ok().filter(|size: &Self| size.bytes == bytes) {
            return size;
        }
        let whole = units().filter(|(_, factor)| bytes.is_multiple_of(*factor)).max_by_key(|(_, factor)| *factor);
        let (unit, factor) = whole.unwrap_or((String::new(), 1));
        Self { text: format!("{} {unit}B", bytes / factor), bytes, bytes_in_go: bytes }
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// Whether asking for this size, here or through Nomad's own tools, gives that many bytes.
    pub fn comes_to(&self, bytes: u64) -> bool {
        bytes == self.bytes || bytes == self.bytes_in_go
    }
}

/// The spelling of outputs: binary units, with one decimal below 10 and none from there on. `10GB` is `9.3 GiB`.
pub fn rounded(bytes: u64) -> String {
    if bytes < 10 {
        return format!("{bytes} B");
    }
    let power = bytes.ilog(1024);
    let prefix = (power as usize).checked_sub(1).and_then(|index| PREFIXES.get(index));
    let unit = prefix.map(|prefix| format!("{prefix}i")).unwrap_or_default();
    let count = (bytes as f64 / 1024_u64.pow(power) as f64 * 10.0 + 0.5).floor() / 10.0;
    format!("{count:.decimals$} {unit}B", decimals = usize::from(count < 10.0))
}

/// Every unit but the byte, without its final `B`.
fn units() -> impl Iterator<Item = (String, u64)> {
    let both = |(prefix, power): (&str, u32)| {
        [(prefix.to_owned(), 1000_u64.pow(power)), (format!("{prefix}i"), 1024_u64.pow(power))]
    };
    PREFIXES.into_iter().zip(1..).flat_map(both)
}

impl FromStr for Size {
    type Err = SizeError;

    fn from_str(text: &str) -> Result<Self, SizeError> {
        let (number, unit) = text.split_at(text.find(|it| !matches!(it, '0'..='9' | '.' | ',')).unwrap_or(text.len()));
        let (number, unit) = (number.replace(',', ""), unit.trim());
        let factor = match unit.strip_suffix(['b', 'B']).unwrap_or(unit) {
            "" => 1,
            unit => units().find(|(name, _)| name.eq_ignore_ascii_case(unit)).ok_or(SizeError::Malformed)?.1,
        };
        let count: f64 = number.parse().map_err(|_| SizeError::Malformed)?;
        // Nomad counts bytes in a signed integer.
        let bytes =
            multiply(&number, factor).filter(|bytes| i64::try_from(*bytes).is_ok()).ok_or(SizeError::TooLarge)?;
        Ok(Self { text: text.to_owned(), bytes, bytes_in_go: (count * factor as f64) as u64 })
    }
}

/// A decimal number times a factor, rounded down. `None` if that overflows.
fn multiply(number: &str, factor: u64) -> Option<u64> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digit = |letter: u8| u64::from(letter - b'0');
    let whole = whole.bytes().try_fold(0_u64, |sum, letter| sum.checked_mul(10)?.checked_add(digit(letter)))?;
    let fraction = fraction.bytes().rev().fold(0, |carried, letter| (digit(letter) * factor + carried) / 10);
    whole.checked_mul(factor)?.checked_add(fraction)
}

impl PartialEq for Size {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for Size {}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl TryFrom<String> for Size {
    type Error = SizeError;

    fn try_from(text: String) -> Result<Self, SizeError> {
        text.parse()
    }
}

impl From<Size> for String {
    fn from(size: Size) -> Self {
        size.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GIB: u64 = 1 << 30;

    fn size(text: &str) -> Size {
        text.parse().unwrap()
    }

    #[test]
    fn every_spelling_gives_its_bytes() {
        for (text, bytes) in [
            ("0", 0),
            ("42", 42),
            ("42 b", 42),
            ("1,024", 1024),
            ("1k", 1000),
            ("1Ki", 1024),
            (".5kib", 512),
            ("1.KB", 1000),
            ("1.0009 kB", 1000),
            ("10GiB", 10 * GIB),
            ("10 gib ", 10 * GIB),
            ("10,240 MiB", 10 * GIB),
            ("4.1GB", 4_100_000_000),
            ("7.5 EiB", 15 << 59),
        ] {
            assert_eq!((size(text).bytes(), size(text).to_string().as_str()), (bytes, text));
        }
    }

    #[test]
    fn what_is_no_size_is_refused() {
        for text in ["", "GiB", ".", "-1GiB", " 1GiB", "1.2.3", "1 GiBs", "1bb", "1e3", "1 i", "١GiB", "1é"] {
            assert_eq!(text.parse::<Size>(), Err(SizeError::Malformed), "{text:?}");
        }
        for text in ["8EiB", "16 EiB", "99999999999999999999999"] {
            assert_eq!(text.parse::<Size>(), Err(SizeError::TooLarge), "{text:?}");
        }
    }

    #[test]
    fn sizes_are_equal_by_value() {
        assert_eq!(size("4.1GB"), size("4100 MB"));
        assert_ne!(size("10GiB"), size("10.001GiB"));
        assert!(size("4.1GB").comes_to(4_099_999_999));
        assert!(!size("4100MB").comes_to(4_099_999_999));
    }

    #[test]
    fn outputs_are_rounded_and_inputs_exact() {
        for (bytes, short, exact) in [
            (0, "0 B", "0 B"),
            (9, "9 B", "9 B"),
            (1023, "1023 B", "1023 B"),
            (1536, "1.5 KiB", "1.5 KiB"),
            (GIB, "1.0 GiB", "1.0 GiB"),
            (GIB - 1, "1024 MiB", "1073741823 B"),
            (10 * GIB, "10 GiB", "10 GiB"),
            (10 * GIB + GIB / 2, "10 GiB", "10752 MiB"),
            (10_000_000_000, "9.3 GiB", "10 GB"),
        ] {
            assert_eq!((rounded(bytes).as_str(), Size::exact(bytes).to_string().as_str()), (short, exact));
        }
    }

    #[test]
    fn an_exact_spelling_reads_back_as_its_bytes() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..2000 {
            let bytes = (random.u64(..) >> random.u32(1..64)) & (u64::MAX << random.u32(0..40));
            assert_eq!(size(&Size::exact(bytes).to_string()).bytes(), bytes);
        }
    }
}
