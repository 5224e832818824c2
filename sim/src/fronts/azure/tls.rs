//! A loopback listener that speaks TLS, since Azure's clients send credentials over nothing else.

use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, LazyLock};

use anyhow::{Result, anyhow};
use axum::Router;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose,
};
use tempfile::NamedTempFile;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio_rustls::rustls::{ServerConfig, crypto::aws_lc_rs};
use tokio_rustls::{TlsAcceptor, server::TlsStream};

/// One CA for the process, so that a client that trusts one cloud trusts them all.
static CERTIFICATES: LazyLock<Result<(String, TlsAcceptor)>> = LazyLock::new(issue_certificates);

pub(super) struct Endpoint {
    pub url: String,
    pub ca_file: String,
}

/// Serves `routes` until `tasks` is dropped.
pub(super) fn serve(routes: Router, tasks: &mut JoinSet<()>) -> Result<Endpoint> {
    let (ca, acceptor) = CERTIFICATES.as_ref().map_err(|error| anyhow!("no certificate: {error:#}"))?;
    let mut ca_file = NamedTempFile::with_suffix(".pem")?;
    ca_file.write_all(ca.as_bytes())?;
    let tcp = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    tcp.set_nonblocking(true)?;
    let endpoint = Endpoint {
        url: format!("https://{}", tcp.local_addr()?),
        ca_file: ca_file.path().display().to_string(),
    };

    let tcp = TcpListener::from_std(tcp)?;
    let listener = Listener { tcp, acceptor: acceptor.clone(), handshakes: JoinSet::new() };
    let (serving, dropped) = oneshot::channel::<()>();
    let server = axum::serve(listener, routes).with_graceful_shutdown(async {
        dropped.await.ok();
    });
    tokio::spawn(server.into_future());
    tasks.spawn(async move {
        let _held = (serving, ca_file);
        std::future::pending().await
    });
    Ok(endpoint)
}

/// The CA in PEM, and a server with a certificate from it. rustls would refuse a CA that served itself.
fn issue_certificates() -> Result<(String, TlsAcceptor)> {
    let mut ca = CertificateParams::default();
    ca.distinguished_name.push(DnType::CommonName, "machinepool simulator CA");
    ca.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    ca.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let ca = CertifiedIssuer::self_signed(ca, KeyPair::generate()?)?;

    let mut server = CertificateParams::new([Ipv4Addr::LOCALHOST.to_string()])?;
    server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    server.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate()?;
    let chain = vec![server.signed_by(&key, &ca)?.der().clone()];
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key.into())?;
    Ok((ca.pem(), Arc::new(config).into()))
}

struct Listener {
    tcp: TcpListener,
    acceptor: TlsAcceptor,
    /// They run side by side, so that a silent client holds up no other.
    handshakes: JoinSet<io::Result<(TlsStream<TcpStream>, SocketAddr)>>,
}

impl axum::serve::Listener for Listener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, SocketAddr) {
        loop {
            tokio::select! {
                (stream, peer) = axum::serve::Listener::accept(&mut self.tcp) => {
                    let handshake = self.acceptor.accept(stream);
                    self.handshakes.spawn(async move { Ok((handshake.await?, peer)) });
                }
                Some(finished) = self.handshakes.join_next() => {
                    if let Ok(Ok(connection)) = finished {
                        return connection;
                    }
                }
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}
