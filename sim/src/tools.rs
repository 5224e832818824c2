//! Where the programs that `make tools` installs are found.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

/// The root of the repository.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is inside the workspace")
}

/// The path of an installed program, such as `kubectl` or `python`. `E2E_KUBERNETES` may name a folder with
/// another version of the control plane.
pub fn tool(name: &str) -> Result<PathBuf> {
    let server = std::env::var_os("E2E_KUBERNETES").filter(|_| name.starts_with("kube-"));
    let path = server.map_or_else(|| workspace().join("target/tools/bin"), PathBuf::from).join(name);
    ensure!(path.exists(), "{} is missing: run `make tools`", path.display());
    Ok(path)
}
