//! Signature Version 4, which also tells us the caller's account, region and service.

use axum::http::request::Parts;
use hmac::{Hmac, KeyInit, Mac};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

use crate::cloud::{Core, GroupKey};

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const RESERVED_IN_PATH: &AsciiSet = &RESERVED.remove(b'/');

pub(super) struct Caller {
    pub account: String,
    pub region: String,
    pub service: String,
}

impl Caller {
    pub(super) fn reaches(&self, group: &GroupKey) -> bool {
        group.account == self.account && group.region == self.region
    }
}

pub(super) enum Rejection {
    UnknownKey,
    WrongSignature,
}

pub(super) fn verify(core: &Core, request: &Parts, body: &[u8]) -> Result<Caller, Rejection> {
    let field = |name| {
        let mut fields = header(request, "authorization").split([' ', ',']);
        fields.find_map(|field| field.strip_prefix(name)).unwrap_or_default()
    };
    let (id, scope) = field("Credential=").split_once('/').ok_or(Rejection::UnknownKey)?;
    let key = core.lock().accounts.key(id).cloned().ok_or(Rejection::UnknownKey)?;
    let [_, region, service, _] = scope.split('/').collect::<Vec<_>>()[..] else {
        return Err(Rejection::WrongSignature);
    };
    let digest = hex::encode(Sha256::digest(canonical_request(request, field("SignedHeaders="), body)));
    let text = [ALGORITHM, header(request, "x-amz-date"), scope, &digest].join("\n");
    let signature =
        scope.split('/').chain([text.as_str()]).fold(format!("AWS4{}", key.secret).into_bytes(), sign);
    if hex::encode(signature) != field("Signature=") {
        return Err(Rejection::WrongSignature);
    }
    Ok(Caller { account: key.account, region: region.to_owned(), service: service.to_owned() })
}

fn canonical_request(request: &Parts, signed_headers: &str, body: &[u8]) -> String {
    let encode = |text: &str| utf8_percent_encode(text, RESERVED).to_string();
    let query = url::form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
    let mut query: Vec<_> = query.map(|(name, value)| [encode(&name), encode(&value)]).collect();
    query.sort();
    [
        request.method.to_string(),
        utf8_percent_encode(request.uri.path(), RESERVED_IN_PATH).to_string(),
        query.iter().map(|pair| pair.join("=")).collect::<Vec<_>>().join("&"),
        signed_headers.split(';').map(|name| format!("{name}:{}\n", header(request, name))).collect(),
        signed_headers.to_owned(),
        hex::encode(Sha256::digest(body)),
    ]
    .join("\n")
}

fn header<'a>(request: &'a Parts, name: &str) -> &'a str {
    request.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn sign(key: Vec<u8>, text: &str) -> Vec<u8> {
    let mac = Hmac::<Sha256>::new_from_slice(&key).expect("HMAC takes a key of any length");
    mac.chain_update(text).finalize().into_bytes().to_vec()
}
