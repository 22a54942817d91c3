//! `CsiVolume`, `CsiVolumeRegistration`, and their forerunners `ExternalVolume` and `Volume`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Kind,
    parts::{Capacity, Common, ExistingStorage, Health, Legacy, NewStorage},
    spec::Status,
};
use crate::units::Size;

/// Storage that a CSI plugin creates, and its volume in Nomad.
///
/// Deleting or replacing the resource **destroys the storage**, once no allocation uses it. Raising `capacityMin` grows
/// it in place. Import it as `<volume ID>@<namespace>`.
///
/// ```yaml
/// resources:
///   database:
///     type: nomad:CsiVolume
///     properties:
///       volumeId: database
///       pluginId: ebs
///       capacityMin: 10GiB
///       capacityMax: 20GiB
///       capabilities:
///         - accessMode: single-node-writer
///           attachmentMode: file-system
///       mountOptions:
///         fsType: ext4
///     options:
///       protect: true
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CsiVolume {
    #[serde(flatten)]
    common: Common,
    #[serde(flatten)]
    storage: NewStorage,
    /// The least size, such as `10GiB`. Raising it grows the volume, which needs Nomad 1.6.3. The output is rounded.
    capacity_min: Option<Size>,
    /// The greatest size. It can't go below the size that the volume has. The output is rounded.
    capacity_max: Option<Size>,
}

impl Kind for CsiVolume {
    const TOKEN: &str = "nomad:index/csiVolume:CsiVolume";
    const OWNS_STORAGE: bool = true;
    const ROUNDS_SIZES: bool = true;
    type Outputs = Status;

    fn common(&self) -> &Common {
        &self.common
    }
}

/// A volume in Nomad for storage that exists already.
///
/// Deleting the resource leaves the storage as it is. Import it as `<volume ID>@<namespace>`.
///
/// ```yaml
/// resources:
///   archive:
///     type: nomad:CsiVolumeRegistration
///     properties:
///       volumeId: archive
///       pluginId: ebs
///       externalId: vol-0a1b2c3d
///       capabilities:
///         - accessMode: single-node-writer
///           attachmentMode: file-system
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CsiVolumeRegistration {
    #[serde(flatten)]
    common: Common,
    #[serde(flatten)]
    storage: ExistingStorage<false>,
    /// The least size, such as `10GiB`. A later change asks the plugin to grow the storage to it, which needs
    /// Nomad 1.6.3. The output is rounded.
    capacity_min: Option<Size>,
    /// The greatest size. It can't go below the size that the volume has. The output is rounded.
    capacity_max: Option<Size>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Registered {
    #[serde(flatten)]
    health: Health,
    #[serde(flatten)]
    sizes: Capacity,
}

impl Kind for CsiVolumeRegistration {
    const TOKEN: &str = "nomad:index/csiVolumeRegistration:CsiVolumeRegistration";
    const OWNS_STORAGE: bool = false;
    const ROUNDS_SIZES: bool = true;
    type Outputs = Registered;

    fn common(&self) -> &Common {
        &self.common
    }
}

/// The forerunner of `CsiVolume`, which new programs should use instead.
///
/// Deleting or replacing the resource **destroys the storage**, and here a change of size replaces it too. Import it as
/// `<volume ID>@<namespace>`.
///
/// ```yaml
/// resources:
///   scratch:
///     type: nomad:ExternalVolume
///     properties:
///       volumeId: scratch
///       pluginId: ebs
///       capacityMin: 10GiB
///       capabilities:
///         - accessMode: single-node-writer
///           attachmentMode: file-system
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExternalVolume {
    #[serde(flatten)]
    common: Common,
    #[serde(flatten)]
    storage: NewStorage,
    #[serde(flatten)]
    legacy: Legacy,
    /// The least size, such as `10GiB`. Another spelling of the same size is no change.
    #[schemars(extend("replace" = true))]
    capacity_min: Option<Size>,
    /// The greatest size. Another spelling of the same size is no change.
    #[schemars(extend("replace" = true))]
    capacity_max: Option<Size>,
}

impl Kind for ExternalVolume {
    const TOKEN: &str = "nomad:index/externalVolume:ExternalVolume";
    const OWNS_STORAGE: bool = true;
    const ROUNDS_SIZES: bool = false;
    type Outputs = Health;

    fn common(&self) -> &Common {
        &self.common
    }
}

/// The forerunner of `CsiVolumeRegistration`, which new programs should use instead.
///
/// Deleting the resource leaves the storage as it is. Import it as `<volume ID>@<namespace>`.
///
/// ```yaml
/// resources:
///   archive:
///     type: nomad:Volume
///     properties:
///       volumeId: archive
///       pluginId: ebs
///       externalId: vol-0a1b2c3d
///       capabilities:
///         - accessMode: single-node-writer
///           attachmentMode: file-system
/// ```
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Volume {
    #[serde(flatten)]
    common: Common,
    #[serde(flatten)]
    storage: ExistingStorage<true>,
    #[serde(flatten)]
    legacy: Legacy,
    /// The access mode of the volume's only capability. Goes with `attachmentMode`.
    #[schemars(extend("deprecated" = "Use `capabilities`."))]
    access_mode: Option<String>,
    /// The attachment mode of the volume's only capability. Goes with `accessMode`.
    #[schemars(extend("deprecated" = "Use `capabilities`."))]
    attachment_mode: Option<String>,
}

impl Kind for Volume {
    const TOKEN: &str = "nomad:index/volume:Volume";
    const OWNS_STORAGE: bool = false;
    const ROUNDS_SIZES: bool = false;
    type Outputs = Health;

    fn common(&self) -> &Common {
        &self.common
    }
}
