//! Holds the sizes in a program against the bytes that Nomad keeps.
//!
//! The text in the state can't be trusted to the byte: a CSI volume's outputs are rounded, and the official plugin's
//! import and refresh put rounded text into the inputs too. The `…Bytes` outputs can.

use crate::{
    error::{Error, Result},
    provider::{Context, Diff},
    units::{Size, size::rounded},
};

/// What the state knows of one size.
#[derive(Clone, Copy, Default)]
pub struct Kept<'a> {
    /// The input of the last run.
    pub declared: Option<&'a Size>,
    /// The output.
    pub stored: Option<&'a Size>,
    /// What Nomad had when it was last read.
    pub bytes: u64,
}

impl Kept<'_> {
    /// The bytes to ask Nomad for. A size that the program hasn't changed goes on meaning what it meant.
    pub fn request(self, size: Option<&Size>) -> u64 {
        let means_the_same = |size: &Size| {
            let is_spelling = |old: &Size| old.comes_to(self.bytes) || old.to_string() == rounded(self.bytes);
            size.comes_to(self.bytes) || self.declared.is_some_and(|old| old == size && is_spelling(old))
        };
        size.map_or(0, |size| if means_the_same(size) { self.bytes } else { size.bytes() })
    }

    /// Corrects the generic diff, which has compared text.
    pub fn compare(self, cx: &Context, diff: &mut Diff, key: &str, size: Option<&Size>) {
        if size.is_none() || cx.is_unknown(key) || cx.ignores(key) {
            return;
        }
        if self.request(size) == self.bytes { diff.dismiss(key) } else { diff.update(key) }
    }

    /// The input that stands for Nomad's bytes now: in the program's spelling while that holds, and exact otherwise.
    pub fn spell(self, bytes: u64) -> Option<Size> {
        let declared = self.declared.filter(|size| size.comes_to(bytes));
        let stored = self.stored.filter(|_| bytes == self.bytes);
        declared.or(stored).cloned().or_else(|| (bytes > 0).then(|| Size::exact(bytes)))
    }
}

pub fn validate_range(min: Option<&Size>, max: Option<&Size>) -> Result<()> {
    match (min, max) {
        (Some(min), Some(max)) if (1..min.bytes()).contains(&max.bytes()) => {
            Err(Error::new(format_args!("`capacityMax` ({max}) is less than `capacityMin` ({min})"))
                .hint("raise the one or lower the other"))
        }
        _ => Ok(()),
    }
}

/// A `max` of 0 sets no limit.
pub fn refuse_shrinking(max: u64, capacity: u64) -> Result<()> {
    if max == 0 || max >= capacity {
        return Ok(());
    }
    let (max, capacity) = (Size::exact(max), Size::exact(capacity));
    Err(Error::new(format_args!(
        "a volume can't shrink, and `capacityMax` ({max}) is less than the {capacity} that it has"
    ))
    .hint(format_args!("set `capacityMax` to `{capacity}` or more, or move the data to a new volume")))
}

#[cfg(test)]
mod tests {
    use super::*;

    const GB: u64 = 1_000_000_000;

    fn size(text: &str) -> Size {
        text.parse().unwrap()
    }

    #[test]
    fn only_another_number_of_bytes_is_a_change() {
        for (case, declared, bytes, new, is_change) in [
            ("respelled", "10GiB", 10 << 30, "10,240 mib", false),
            ("stored rounded", "10GB", 10 * GB, "10GB", false),
            ("refreshed by the official plugin", "9.3 GiB", 10 * GB, "10GB", false),
            ("imported by the official plugin", "9.3 GiB", 10 * GB, "9.3 GiB", false),
            ("a byte short in Go, and respelled", "4.1GB", 4_099_999_999, "4100MB", false),
            ("less than the rounding", "10GB", 10 * GB, "10.01GB", true),
            ("edited to what the output says", "10GB", 10 * GB, "9.3 GiB", true),
            ("drifted by less than the rounding", "10342 MiB", 10342 << 20, "10 GiB", true),
        ] {
            let (declared, new) = (size(declared), size(new));
            let asked = Kept { declared: Some(&declared), stored: None, bytes }.request(Some(&new));
            assert_eq!(asked, if is_change { new.bytes() } else { bytes }, "{case}");
        }
    }

    #[test]
    fn a_refresh_keeps_the_spelling_until_the_bytes_move() {
        let (declared, stored) = (size("10GB"), size("9.3 GiB"));
        let kept = Kept { declared: Some(&declared), stored: Some(&stored), bytes: 10 * GB };
        let spelled = |bytes| kept.spell(bytes).map(String::from);
        assert_eq!(spelled(10 * GB).as_deref(), Some("10GB"));
        assert_eq!(spelled(10_010_000_000).as_deref(), Some("10010 MB"));
        assert_eq!(spelled(0), None);
    }
}
