//! Kubeconfigs and manifest streams in the forms that other tools write, each given to kubectl too.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::{Ran, command, pipe};
use crate::rig::Rig;

/// A SOCKS5 proxy that takes no password and leads only to `port` on loopback. Returns its URL, and a count of uses.
fn bastion(port: u16) -> (String, Arc<AtomicUsize>) {
    let (listener, uses) =
        (TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap(), Arc::new(AtomicUsize::new(0)));
    let (url, count) = (format!("socks5://{}", listener.local_addr().unwrap()), uses.clone());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            // The greeting and the request each come in one piece, and wait for their answer.
            for answer in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
                assert!(client.read(&mut [0; 512]).unwrap() > 0);
                client.write_all(answer).unwrap();
            }
            count.fetch_add(1, Ordering::Relaxed);
            let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
            {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    (url, uses)
}

#[test]
fn a_kubeconfig_that_kubectl_takes_is_taken() {
    let rig = Rig::start();
    rig.adopted(1);
    let whole: Value =
        serde_json::from_str(&rig.kubectl("config view --raw --flatten -o json", "").unwrap()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, text: String| {
        std::fs::write(folder.path().join(name), text).unwrap();
        folder.path().join(name).display().to_string()
    };
    let edited = |name: &str, edit: &dyn Fn(&mut Value)| {
        let mut config = whole.clone();
        edit(&mut config);
        save(name, serde_saphyr::to_string(&config).unwrap())
    };
    let (plain, token) = (edited("plain", &|_| {}), whole["users"][0]["user"]["token"].as_str().unwrap());
    let port = whole["clusters"][0]["cluster"]["server"].as_str().unwrap().rsplit(':').next().unwrap();
    let (proxy, uses) = bastion(port.parse().unwrap());
    let credential = json!({"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": {"token": token}});
    let plugin = json!({"apiVersion": credential["apiVersion"], "command": "/bin/echo", "args": [credential.to_string()], "env": null});
    save("token", format!("{token}\n"));
    let yaml = std::fs::read_to_string(&plain).unwrap();
    for paths in [
        format!("{}:{plain}:", folder.path().join("absent").display()),
        format!("{}:{plain}", save("empty", String::new())),
        format!(
            "{}:{}",
            edited("users", &|it| it["clusters"] = json!(null)),
            edited("clusters", &|it| it["users"] = json!([]))
        ),
        save("json", whole.to_string()),
        save("windows", format!("\u{feff}{}", yaml.replace('\n', "\r\n"))),
        edited("proxied", &|it| it["clusters"][0]["cluster"]["proxy-url"] = json!(proxy)),
        edited("plugin", &|it| it["users"][0]["user"] = json!({"exec": plugin})),
        edited("token-file", &|it| it["users"][0]["user"] = json!({"tokenFile": "token"})),
    ] {
        let mut kubectl = rig.control_plane.kubectl();
        Ran::of(kubectl.env("KUBECONFIG", &paths).args(["get", "mpool", "-n", &rig.namespace]), "")
            .exits(0)
            .prints("workers");
        let before = uses.load(Ordering::Relaxed);
        let ran = Ran::of(command(&rig, "status").env("KUBECONFIG", &paths), "");
        assert!(ran.code == 0 && ran.out.contains("workers"), "{paths}: {ran:?}");
        assert_eq!(uses.load(Ordering::Relaxed) > before, paths.ends_with("proxied"));
    }
}

#[test]
fn a_key_may_be_repeated_in_any_object_but_a_pool() {
    let rig = Rig::start();
    let (group, _) = rig.adopted(1);
    let pool = serde_saphyr::to_string(&rig.manifest("workers", &group, json!({"replicas": 1}))).unwrap();
    let other = "# Source: chart/map.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  labels: {a: b, a: c}\n";
    let stream = format!("---\n# Source: chart/empty.yaml\n---\n{other}---\n{pool}");
    rig.kubectl("apply --dry-run=server -f -", &stream).unwrap();
    pipe(&rig, "plan -f -", stream).exits(0);
    pipe(&rig, "plan -f -", pool.replace("  replicas: 1", "  replicas: 1\n  replicas: 2"))
        .exits(2)
        .says("duplicate key spec.replicas");
}
