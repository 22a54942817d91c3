//! `CsiVolume`, `CsiVolumeRegistration`, and their forerunners `ExternalVolume` and `Volume`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{
    parts::{Capacity, Common, ExistingStorage, Health, Legacy, NewStorage},
    spec::{Spec, Status},
};
use crate::units::Size;

/// What sets one of the four resource types apart. Its fields are some of [`Spec`]'s, and its outputs some of [`Status`]'s.
pub trait Kind:
    Into<Spec> + From<Spec> + Serialize + DeserializeOwned + JsonSchema + Clone + Send + Sync + 'static
{
    const TOKEN: &'static str;
    /// Whether it creates and destroys the storage, or only tells Nomad of it.
    const OWNS_STORAGE: bool;
    /// Whether its outputs give sizes rounded and in bytes, or as the program spelled them.
    const ROUNDS_SIZES: bool;
    type Outputs: Into<Status>
        + From<Status>
        + Serialize
        + DeserializeOwned
        + JsonSchema
        + Default
        + Clone
        + Send
        + Sync;

    fn common(&self) -> &Common;
}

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
    pub(super) common: Common,
    #[serde(flatten)]
    pub(super) storage: NewStorage,
    /// The least size, such as `10GiB`. Raising it grows the volume, which needs Nomad 1.6.3. The output is rounded.
    pub(super) capacity_min: Option<Size>,
    /// The greatest size. It can't go below the size that the volume has. The output is rounded.
    pub(super) capacity_max: Option<Size>,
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
    pub(super) common: Common,
    #[serde(flatten)]
    pub(super) storage: ExistingStorage<false>,
    /// The least size, such as `10GiB`. A later change asks the plugin to grow the storage to it, which needs
    /// Nomad 1.6.3. The output is rounded.
    pub(super) capacity_min: Option<Size>,
    /// The greatest size. It can't go below the size that the volume has. The output is rounded.
    pub(super) capacity_max: Option<Size>,
}

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Registered {
    #[serde(flatten)]
    pub(super) health: Health,
    #[serde(flatten)]
    pub(super) sizes: Capacity,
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
    pub(super) common: Common,
    #[serde(flatten)]
    pub(super) storage: NewStorage,
    #[serde(flatten)]
    pub(super) legacy: Legacy,
    /// The least size, such as `10GiB`. Another spelling of the same size is no change.
    #[schemars(extend("replace" = true))]
    pub(super) capacity_min: Option<Size>,
    /// The greatest size. Another spelling of the same size is no change.
    #[schemars(extend("replace" = true))]
    pub(super) capacity_max: Option<Size>,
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
    pub(super) common: Common,
    #[serde(flatten)]
    pub(super) storage: ExistingStorage<true>,
    #[serde(flatten)]
    pub(super) legacy: Legacy,
    /// The access mode of the volume's only capability. Goes with `attachmentMode`.
    #[schemars(extend("deprecated" = "Use `capabilities`."))]
    pub(super) access_mode: Option<String>,
    /// The attachment mode of the volume's only capability. Goes with `accessMode`.
    #[schemars(extend("deprecated" = "Use `capabilities`."))]
    pub(super) attachment_mode: Option<String>,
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
