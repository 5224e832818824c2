//! Finds the pools in files, folders and standard input.

mod document;
mod fields;

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kube::Resource;
use serde_json::Value;

use self::document::Node;
use super::names::is_object_name;
use super::terminal;
use crate::api::MachinePool;

/// What `kubectl get` adds to the metadata.
const SERVER_FIELDS: [&str; 7] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "uid",
];

pub struct Manifest {
    pub name: String,
    pub namespace: Option<String>,
    pub object: Value,
    file: String,
    line: u64,
    field_lines: Vec<(String, u64)>,
}

impl Manifest {
    pub fn labels(&self) -> BTreeMap<String, String> {
        let labels = self.object["metadata"]["labels"].as_object().into_iter().flatten();
        labels.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect()
    }

    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    /// The place of the deepest field that a message names.
    pub fn place_of(&self, message: &str) -> String {
        let named = self.field_lines.iter().filter(|(path, _)| path.contains('.') && message.contains(path));
        let line = named.max_by_key(|(path, _)| path.len()).map_or(self.line, |(_, line)| *line);
        format!("{}:{line}", self.file)
    }
}

pub fn read(paths: &[PathBuf], recursive: bool) -> Result<Vec<Manifest>> {
    let mut files = Vec::new();
    for path in paths {
        match path.is_dir() {
            true => list(path, recursive, &mut files).with_context(|| path.display().to_string())?,
            false => files.push(path.clone()),
        }
    }
    let mut found = Found::default();
    for path in files {
        let file = if path == Path::new("-") { "stdin".to_owned() } else { path.display().to_string() };
        for document in load(&path).with_context(|| file.clone())? {
            found.search(&document, &file);
        }
    }
    if let Some((last, earlier)) = found.mistakes.split_last() {
        earlier.iter().for_each(|mistake| terminal::complain(mistake));
        bail!("{last}");
    }
    ensure!(!found.pools.is_empty(), "the input holds no MachinePool of {}", MachinePool::api_version(&()));
    Ok(found.pools)
}

/// The files that `kubectl apply -f` would take from a folder.
fn list(folder: &Path, recursive: bool, files: &mut Vec<PathBuf>) -> std::io::Result<()> {
    let mut entries = folder.read_dir()?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        match entry.file_type()?.is_dir() {
            true if recursive => list(&path, recursive, files)?,
            false if path.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "json") => {
                files.push(path)
            }
            _ => {}
        }
    }
    Ok(())
}

fn load(path: &Path) -> Result<Vec<Node>> {
    let source: Box<dyn Read> = if path == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path)?)
    };
    let mut bytes = Vec::new();
    source.take(document::MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    document::parse(&bytes)
}

#[derive(Default)]
struct Found {
    pools: Vec<Manifest>,
    mistakes: Vec<String>,
}

impl Found {
    fn search(&mut self, node: &Node, file: &str) {
        if let Node::List(items) = node.get("items").unwrap_or(node) {
            return items.iter().for_each(|item| self.search(item, file));
        }
        let (our_version, our_kind) = (MachinePool::api_version(&()), MachinePool::kind(&()));
        let (version, kind) =
            (node.text("apiVersion").unwrap_or_default(), node.text("kind").unwrap_or_default());
        if version == our_version && kind == our_kind {
            return self.take(node, file);
        }
        // Others have a MachinePool too. One that was meant as ours must not pass for theirs.
        if version.to_lowercase().starts_with("machinepool") || kind == our_kind && !version.contains('/') {
            let line = node.first_line();
            self.mistakes
                .push(format!("{file}:{line}: a pool has apiVersion: {our_version} and kind: {our_kind}"));
        }
    }

    fn take(&mut self, node: &Node, file: &str) {
        let (line, fields::Survey { lines, mut mistakes }) = (node.first_line(), fields::survey(node));
        let metadata = |key| node.get("metadata")?.text(key).filter(|it| !it.is_empty()).map(str::to_owned);
        let (name, namespace) = (metadata("name").unwrap_or_default(), metadata("namespace"));
        for (field, value) in [("metadata.name", Some(&name)), ("metadata.namespace", namespace.as_ref())] {
            if let Some(value) = value.filter(|value| mistakes.is_empty() && !is_object_name(value)) {
                let line = lines.iter().find(|(path, _)| path == field).map_or(line, |(_, line)| *line);
                mistakes
                    .push((line, format!("{field} is {value:?}; use lower-case letters, digits, - and .")));
            }
        }
        self.mistakes.extend(mistakes.into_iter().map(|(line, mistake)| format!("{file}:{line}: {mistake}")));

        let mut object = node.to_json();
        if let Some(fields) = object.as_object_mut() {
            fields.remove("status");
        }
        if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
            metadata.retain(|key, _| !SERVER_FIELDS.contains(&key.as_str()));
        }
        self.pools.push(Manifest {
            name,
            namespace,
            object,
            file: file.to_owned(),
            line,
            field_lines: lines,
        });
    }
}
