//! Stands between a client and the API server, as a load balancer does, and fails as one does.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, TryStreamExt};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use parking_lot::Mutex;
use serde_json::json;
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::JoinSet;

const LARGEST_REQUEST: usize = 8 << 20;

/// It stops when dropped.
pub struct ApiProxy {
    state: Arc<Shared>,
    dir: TempDir,
    _server: JoinSet<std::io::Result<()>>,
}

struct Shared {
    upstream: Client,
    watches: Mutex<Vec<Watch>>,
    shed: Mutex<Option<&'static str>>,
    /// A resource, and how many more requests for it fail.
    failing: Mutex<(&'static str, u32)>,
    held: watch::Sender<Option<&'static str>>,
    requests: Mutex<Vec<(Method, Uri)>>,
    bytes: Arc<AtomicUsize>,
}

struct Watch {
    path: String,
    fate: watch::Sender<Fate>,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Relayed,
    Swallowed,
    Cut,
}

impl ApiProxy {
    /// Relays to the server in `kubeconfig`, with the credentials there.
    pub async fn start(kubeconfig: &Path) -> Result<Self> {
        let options = KubeConfigOptions::default();
        let mut config = Config::from_custom_kubeconfig(Kubeconfig::read_from(kubeconfig)?, &options).await?;
        config.default_retry = false;
        let namespace = config.default_namespace.clone();
        let state = Arc::new(Shared {
            upstream: Client::try_from(config)?,
            watches: Mutex::default(),
            shed: Mutex::default(),
            failing: Mutex::default(),
            held: watch::Sender::default(),
            requests: Mutex::default(),
            bytes: Arc::default(),
        });

        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let kubeconfig = json!({
            "current-context": "proxy",
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "namespace": namespace}}],
            "clusters": [{"name": "proxy", "cluster": {"server": format!("http://{}", listener.local_addr()?)}}],
        });
        let mut server = JoinSet::new();
        server.spawn(
            axum::serve(listener, Router::new().fallback(relay).with_state(state.clone())).into_future(),
        );
        let proxy = Self { state, dir: tempfile::tempdir()?, _server: server };
        std::fs::write(proxy.kubeconfig(), kubeconfig.to_string())?;
        Ok(proxy)
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.path().join("kubeconfig")
    }

    /// The watches that are open now stay open, and never deliver again.
    pub fn swallow_watches(&self) {
        self.swallow_watches_of("");
    }

    pub fn swallow_watches_of(&self, resource: &str) {
        let watches = self.state.watches.lock();
        for watch in watches.iter().filter(|watch| watch.path.ends_with(resource)) {
            watch.fate.send_replace(Fate::Swallowed);
        }
    }

    /// Answers 429 to requests for this resource, as an overloaded API server does.
    pub fn shed_requests_for(&self, resource: Option<&'static str>) {
        *self.state.shed.lock() = resource;
    }

    /// Answers 500 to the next requests for this resource.
    pub fn fail_requests_for(&self, resource: &'static str, times: u32) {
        *self.state.failing.lock() = (resource, times);
    }

    /// Keeps requests for this resource waiting, until it is called with another or with none.
    pub fn hold_requests_for(&self, resource: Option<&'static str>) {
        self.state.held.send_replace(resource);
    }

    /// The path and query of each request so far that has this method, and this text in its path.
    pub fn requests(&self, method: &str, resource: &str) -> Vec<String> {
        let requests = self.state.requests.lock();
        let matching = requests.iter().filter(|(it, uri)| it == method && uri.path().contains(resource));
        matching.map(|(_, uri)| uri.to_string()).collect()
    }

    /// The size of all the bodies so far, in both directions.
    pub fn bytes(&self) -> usize {
        self.state.bytes.load(Ordering::Relaxed)
    }

    /// Ends every open watch.
    pub fn cut(&self) {
        for watch in self.state.watches.lock().drain(..) {
            watch.fate.send_replace(Fate::Cut);
        }
    }
}

async fn relay(State(state): State<Arc<Shared>>, request: Request) -> Response {
    let uri = request.uri().clone();
    let is_for = |resource: &str| uri.path().contains(resource);
    state.requests.lock().push((request.method().clone(), uri.clone()));
    drop(state.held.subscribe().wait_for(|held| !held.is_some_and(is_for)).await);
    if state.shed.lock().is_some_and(is_for) {
        return (StatusCode::TOO_MANY_REQUESTS, "Too many requests, please try again later.").into_response();
    }
    if let (resource, times @ 1..) = &mut *state.failing.lock()
        && is_for(resource)
    {
        *times -= 1;
        return (StatusCode::INTERNAL_SERVER_ERROR, "etcdserver: leader changed").into_response();
    }
    forward(&state, request)
        .await
        .unwrap_or_else(|error| (StatusCode::BAD_GATEWAY, error.to_string()).into_response())
}

async fn forward(state: &Shared, request: Request) -> Result<Response> {
    let (mut head, body) = request.into_parts();
    head.headers.remove(header::HOST);
    let is_watch = head.uri.query().is_some_and(|query| query.contains("watch=true"));
    let (fate, mut changes) = watch::channel(Fate::Relayed);
    if is_watch {
        state.watches.lock().push(Watch { path: head.uri.path().to_owned(), fate: fate.clone() });
    }
    let body = axum::body::to_bytes(body, LARGEST_REQUEST).await?.to_vec();
    let bytes = state.bytes.clone();
    bytes.fetch_add(body.len(), Ordering::Relaxed);
    let count = move |chunk: &Bytes| _ = bytes.fetch_add(chunk.len(), Ordering::Relaxed);
    let reply = state.upstream.send(Request::from_parts(head, body.into())).await?;
    let reply = reply.map(|body| Body::from_stream(Body::new(body).into_data_stream().inspect_ok(count)));
    if !is_watch {
        return Ok(reply);
    }

    let mut ending = fate.subscribe();
    let interfered = async move { drop(changes.wait_for(|fate| *fate != Fate::Relayed).await) };
    let silence =
        futures::stream::once(async move { drop(ending.wait_for(|fate| *fate != Fate::Swallowed).await) });
    let silence = silence.filter_map(|()| async { None });
    Ok(reply.map(|body| Body::from_stream(body.into_data_stream().take_until(interfered).chain(silence))))
}
