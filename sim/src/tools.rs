//! Where the programs that `make tools` installs are found.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

/// The root of the repository.
pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate is inside the workspace")
}

/// The path of an installed program, such as `kubectl` or `python`.
pub fn tool(name: &str) -> Result<PathBuf> {
    let path = workspace().join("target/tools/bin").join(name);
    ensure!(path.exists(), "{} is missing: run `make tools`", path.display());
    Ok(path)
}
