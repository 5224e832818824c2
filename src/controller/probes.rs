//! The HTTP endpoints for the kubelet.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use futures::FutureExt;
use tokio::net::TcpListener;

use super::Context;

pub(super) async fn serve(listener: TcpListener, context: Arc<Context>) -> std::io::Result<()> {
    let routes = Router::new().route("/healthz", get("ok\n")).route("/readyz", get(ready));
    axum::serve(listener, routes.with_state(context)).await
}

async fn ready(State(context): State<Arc<Context>>) -> (StatusCode, &'static str) {
    match context.nodes.synced().now_or_never().is_some() && context.fleet.is_synced() {
        true => (StatusCode::OK, "ok\n"),
        false => (StatusCode::SERVICE_UNAVAILABLE, "pools and Nodes are still being listed\n"),
    }
}
