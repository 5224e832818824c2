//! Listings, by page number and by token.

use serde_json::{Value, json};

use super::error::{Error, Result};
use super::rpc::Params;
use crate::cloud::Exchange;

const DEFAULT_PAGE: usize = 10;

/// One numbered page, at `path` in the reply. ESS has plain arrays, and the others wrap theirs.
pub(super) fn by_number(
    exchange: &Exchange,
    params: &Params,
    largest: usize,
    path: &[&str],
    items: impl IntoIterator<Item = Value>,
) -> Result<Value> {
    let asked = size(params, "PageSize", DEFAULT_PAGE, largest)?;
    let number = size(params, "PageNumber", 1, i32::MAX as usize)?;
    // The core pages by token. These two probes learn how it would cut a page, and if it would ever stop.
    let size = exchange.page(0..asked, None, asked).map_or(asked, |(page, _)| page.len());
    let endless = exchange.page(0..0, None, asked).is_some_and(|(_, next)| next.is_some());

    let items: Vec<_> = items.into_iter().collect();
    let (page, total): (Vec<_>, _) = if endless {
        (items.into_iter().cycle().take(size).collect(), number * size + 1)
    } else {
        (items.iter().skip((number - 1) * size).take(size).cloned().collect(), items.len())
    };
    Ok(put(json!({"PageNumber": number, "PageSize": size, "TotalCount": total}), path, page))
}

/// The last page has an empty token, not none.
pub(super) fn by_token(
    exchange: &Exchange,
    params: &Params,
    size: usize,
    path: &[&str],
    items: impl IntoIterator<Item = Value>,
) -> Result<Value> {
    let token = params.get("NextToken").filter(|token| !token.is_empty());
    let (page, next) = exchange.page(items, token, size).ok_or_else(|| Error::invalid("NextToken"))?;
    Ok(put(json!({"NextToken": next.unwrap_or_default()}), path, page))
}

pub(super) fn size(params: &Params, name: &str, default: usize, largest: usize) -> Result<usize> {
    let size = params.optional(name)?.unwrap_or(default);
    (1..=largest).contains(&size).then_some(size).ok_or_else(|| Error::invalid(name))
}

fn put(mut reply: Value, path: &[&str], page: Vec<Value>) -> Value {
    *path.iter().fold(&mut reply, |place, name| &mut place[name]) = page.into();
    reply
}
