//! A Google Compute Engine managed instance group.
