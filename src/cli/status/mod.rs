//! `machinepool status`. It reads pools and Nodes, and never a cloud.

mod detail;
mod progress;
mod summary;
mod watch;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use kube::ResourceExt;

pub use self::watch::Watching;

use self::detail::Detail;
use self::summary::{State, Summary};
use super::connection::{Selection, find_pools};
use super::names::{full_name, place};
use super::terminal::{self, Page, Tone, or_dash};
use crate::cluster::Stored;
use crate::controller::preview::Owner;

#[derive(clap::Args)]
pub struct Args {
    /// One pool, to show with its machines
    #[arg(conflicts_with_all = ["all_namespaces", "selector"])]
    name: Option<String>,

    #[command(flatten)]
    watching: Watching,
    /// How to print the status
    #[arg(long, short, default_value = "text", value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub async fn run(args: Args) -> Result<()> {
    let (cluster, namespace) = args.selection.open().await?;
    let namespace = namespace.as_deref();
    let is_wanted = |pool: &Stored| {
        args.selection.matches(pool) && args.name.as_ref().is_none_or(|name| pool.name_any() == *name)
    };
    let found = find_pools(&cluster, namespace, args.name.as_slice()).await?.into_iter().filter(is_wanted);
    let mut listed: BTreeMap<_, _> = found.map(|pool| (full_name(&pool), pool)).collect();
    if args.watching.watch {
        args.watching.follow(&cluster, namespace, is_wanted, |_| false, &mut listed).await?;
    }
    let mut pools = Vec::new();
    for (name, pool) in &listed {
        match &pool.0 {
            Ok(pool) => pools.push(pool),
            Err(invalid) => terminal::note(&format!("cannot read {name}: {invalid}")),
        }
    }
    let summaries: Vec<_> = pools.iter().copied().map(Summary::of).collect();
    match (&args.name, args.output) {
        (Some(name), format) => {
            let pool = pools.first().with_context(|| format!("pool {name} is gone or unreadable"))?;
            let detail = Detail::read(&cluster, pool).await?;
            match format {
                Format::Text => detail.page().print()?,
                Format::Json => terminal::print_json(&detail)?,
            }
        }
        (None, _) if args.watching.watch && listed.is_empty() => {
            bail!("no pool in {} matches", place(namespace))
        }
        (None, Format::Json) => terminal::print_json(&serde_json::json!({"pools": summaries}))?,
        (None, Format::Text) if listed.is_empty() => {
            terminal::note(&format!("No pools in {}.", place(namespace)))
        }
        (None, Format::Text) => fleet(&summaries, namespace.is_none()).print()?,
    }
    let unreadable = listed.len() - pools.len();
    ensure!(unreadable == 0, "{} could not be read", terminal::count(unreadable, "pool"));
    if args.watching.watch { watch::judge(&summaries) } else { Ok(()) }
}

fn fleet(pools: &[Summary], with_namespace: bool) -> Page {
    let first = usize::from(!with_namespace);
    let header = ["NAMESPACE", "NAME", "CLOUD", "DESIRED", "CURRENT", "NODES", "BOUNDS", "OWNER", "STATE"];
    let rows = pools.iter().map(|pool| {
        let owner = match &pool.owner {
            Owner::Spec => "spec",
            Owner::Autoscaler { name, .. } => name,
            Owner::Nobody => "-",
        };
        let names = [&pool.namespace, &pool.name, pool.cloud].map(str::to_owned);
        let counts = [pool.desired, pool.current, pool.ready_nodes].map(or_dash);
        let rest = [or_dash(pool.bounds()), owner.to_owned(), pool.headline()];
        (pool.tone(), names.into_iter().chain(counts).chain(rest).skip(first).collect())
    });
    let mut page = Page::default();
    page.table(&header[first..], rows);

    for pool in pools {
        let trouble =
            if pool.state == State::Settled { pool.node_trouble.as_ref() } else { Some(&pool.message) };
        if let Some(trouble) = trouble {
            page.gap();
            page.line(Tone::Plain, format!("{}/{}: {trouble}", pool.namespace, pool.name));
        }
    }
    page
}
