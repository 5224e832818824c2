//! The pages of the manual that follow from the code: fields, flags and reasons.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::workspace;

const NOTICE: &str = "<!-- Written by `make generate`. Edit the code that it comes from. -->";

/// Each with its path in the repository.
pub fn reference_pages(binary: &Path) -> Result<[(&'static str, String); 3]> {
    let print = |args: &[&str]| {
        let output = Command::new(binary).env_clear().args(args).output()?;
        ensure!(output.status.success(), "machinepool {args:?} failed");
        Ok(String::from_utf8(output.stdout)?)
    };
    Ok([
        ("docs/fields.md", fields(&serde_saphyr::from_str(&print(&["crd"])?)?)),
        ("docs/flags.md", format!("# Commands and flags\n\n{NOTICE}\n{}", flags(&print, &[])?)),
        ("docs/reasons.md", reasons(&std::fs::read_to_string(workspace().join("src/api/reason.rs"))?)?),
    ])
}

fn fields(crd: &Value) -> String {
    const HEAD: &str = "| Field | Type | Meaning |\n|---|---|---|\n";
    let root = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"];
    let (mut common, mut blocks) = (root["spec"].clone(), String::new());
    for kind in crate::Kind::ALL.iter().map(|kind| kind.name()) {
        let block =
            common["properties"].as_object_mut().and_then(|fields| fields.remove(&kind)).unwrap_or_default();
        blocks += &format!("\n## spec.{kind}\n\n{HEAD}{}", rows(&block, "", usize::MAX));
    }
    let (spec, status) = (rows(&common, "", usize::MAX), rows(&root["status"], "", 1));
    format!(
        "# Fields\n\n{NOTICE}\n\nA spec has exactly one cloud block. `kubectl explain mpool` has the same text, and the \
         inner fields of status.\n\n## spec\n\n{HEAD}{spec}{blocks}\n## status\n\n{HEAD}{status}"
    )
}

fn rows(schema: &Value, path: &str, depth: usize) -> String {
    let fields = schema["properties"].as_object().into_iter().flatten().filter(|_| depth > 0);
    let row = |(name, field): (&String, &Value)| {
        let (inner, mark) = if field["type"] == "array" { (&field["items"], "[]") } else { (field, "") };
        let choices = inner["enum"].as_array().map(|all| Vec::from_iter(all.iter().map(code)).join(", "));
        let mut kind =
            choices.unwrap_or_else(|| inner["type"].as_str().unwrap_or("number or share").to_owned());
        if schema["required"].as_array().is_some_and(|all| all.contains(&name.as_str().into())) {
            kind += "; required";
        } else if let Some(default) = field.get("default").filter(|it| !it.is_object() && !it.is_null()) {
            kind += &format!("; default {}", code(default));
        }
        let (path, meaning) =
            (format!("{path}{name}{mark}"), field["description"].as_str().unwrap_or_default());
        format!(
            "| `{path}` | {kind} | {} |\n{}",
            meaning.replace('|', "\\|"),
            rows(inner, &format!("{path}."), depth - 1)
        )
    };
    fields.map(row).collect()
}

fn code(value: &Value) -> String {
    format!("`{}`", value.as_str().map_or_else(|| value.to_string(), str::to_owned))
}

fn flags(print: &impl Fn(&[&str]) -> Result<String>, command: &[&str]) -> Result<String> {
    let help = print(&[command, &["-h"]].concat())?;
    let mut page = format!("\n## {}\n\n```text\n{help}```\n", [&["machinepool"], command].concat().join(" "));
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    for name in listed.filter(|name| *name != "help") {
        page += &flags(print, &[command, &[name]].concat())?;
    }
    Ok(page)
}

fn reasons(source: &str) -> Result<String> {
    let between = |start, end| Some(source.split_once(start)?.1.split_once(end)?.0);
    let variants = between("pub enum Reason {", "\n}").context("the reasons have moved")?;
    let outlooks = between("match self {", "\n        }").context("their outlooks have moved")?;
    let mut page = format!(
        "# Reasons\n\n{NOTICE}\n\nThe conditions `Ready`, `Reconciling` and `Stalled` share one reason. No cure needs a restart.\n"
    );
    let headings = [
        ("Ready", "Ready"),
        ("Idle", "Left alone on request"),
        ("Reconciling", "Reconciling: should pass by itself"),
        ("Stalled", "Stalled: someone has to act"),
    ];
    for (outlook, heading) in headings {
        let arm =
            outlooks.split(',').find(|arm| arm.contains(&format!("Outlook::{outlook}"))).unwrap_or_default();
        page += &format!("\n## {heading}\n\n| Reason | Meaning | What to do |\n|---|---|---|\n");
        let mut comment = String::new();
        for line in variants.lines().map(str::trim).filter(|line| !line.is_empty()) {
            match line.strip_prefix("///") {
                Some(words) => comment += if words.is_empty() { " |" } else { words },
                None => {
                    let (name, comment) = (line.trim_end_matches(','), std::mem::take(&mut comment));
                    ensure!(comment.contains(" |"), "{name} needs a comment with its meaning and its cure");
                    page.extend(
                        arm.split_whitespace()
                            .any(|it| it == name)
                            .then(|| format!("| `{name}` |{comment} |\n")),
                    );
                }
            }
        }
    }
    Ok(page)
}
