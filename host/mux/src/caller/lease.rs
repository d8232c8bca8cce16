//! Leases, which give one caller the exclusive right to send input to a pane.

use std::time::{Duration, SystemTime};

use super::Caller;
use super::resolver::CallerResolver;
use crate::error::{Error, Result};
use crate::id::PaneId;
use crate::pane::Pane;
use crate::pane::metadata::{Lease, PaneMetadata};

impl CallerResolver {
    /// Acquires or renews `caller`'s lease on `pane` for `duration`.
    pub fn acquire_lease(&self, caller: &Caller, pane: &Pane, duration: Duration) -> Result<()> {
        let holder = self.get_caller_identity(caller)?;
        let mut metadata = pane.lock_metadata();
        check_lease_holder(&mut metadata, pane.id(), Some(&holder))?;
        let has_user_input = metadata.get_active_lease().is_some_and(|lease| lease.has_user_input);
        metadata.lease =
            Some(Lease { holder, expires_at: SystemTime::now() + duration, has_user_input });
        Ok(())
    }

    /// Releases `caller`'s lease on `pane`, or any holder's lease if `is_forced`.
    pub fn release_lease(&self, caller: &Caller, pane: &Pane, is_forced: bool) -> Result<()> {
        if !is_forced {
            self.check_lease(caller, pane)?;
        }
        pane.lock_metadata().lease = None;
        Ok(())
    }

    /// Fails if a caller other than `caller` holds the lease on `pane`.
    pub fn check_lease(&self, caller: &Caller, pane: &Pane) -> Result<()> {
        if pane.lock_metadata().get_active_lease().is_none() {
            return Ok(());
        }
        let identity = self.get_caller_identity(caller).ok();
        check_lease_holder(&mut pane.lock_metadata(), pane.id(), identity.as_ref())
    }
}

/// Fails if `metadata` has an active lease whose holder is not `identity`.
fn check_lease_holder(
    metadata: &mut PaneMetadata,
    pane: PaneId,
    identity: Option<&String>,
) -> Result<()> {
    if let Some(lease) = metadata.get_active_lease()
        && Some(&lease.holder) != identity
    {
        let remaining_time = lease.expires_at.duration_since(SystemTime::now()).unwrap_or_default();
        let remaining_seconds = remaining_time.as_secs() + 1;
        return Err(Error::Leased { pane, holder: lease.holder.clone(), remaining_seconds });
    }
    Ok(())
}
