//! Values as the Pulumi engine sends them.
