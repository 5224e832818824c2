//! Listings. Most are paged by number, so an item that comes or goes meanwhile shifts the later pages.

use std::collections::HashSet;
use std::sync::OnceLock;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::client::Client;
use super::params::Params;
use super::service::Service;
use crate::cloud::call::all_pages;
use crate::cloud::throttle;
use crate::model::Fault;

const PATIENCE_IN_PASSING: Duration = Duration::from_secs(4);

/// Something that an action lists.
pub trait Listed: DeserializeOwned + Send {
    const SERVICE: Service = Service::Ess;
    const ACTION: &str;
    /// Where a reply has the items, as a JSON pointer.
    const ITEMS: &str;
    /// The largest that the action allows.
    const PAGE_SIZE: usize = 50;

    fn id(&self) -> &str;
}

pub struct Page<T> {
    pub items: Vec<T>,
    /// The length of the whole listing.
    pub total: usize,
}

pub async fn page<T: Listed>(
    client: &Client,
    filter: Params,
    number: usize,
    size: usize,
) -> Result<Page<T>, Fault> {
    let params = filter.with("PageNumber", number).with("PageSize", size);
    let reply: Value = client.call(T::SERVICE, T::ACTION, params).await?;
    // Without a total, this is some other server's 200, and must not be read as "there are none".
    let total = reply["TotalCount"].as_u64().and_then(|total| total.try_into().ok());
    Ok(Page { total: total.ok_or_else(unreadable::<T>)?, items: items(reply)? })
}

/// Every item once, in the order of their IDs, or a fault.
pub async fn all<T: Listed>(client: &Client, filter: Params) -> Result<Vec<T>, Fault> {
    steady(|number| page(client, filter.clone(), number, T::PAGE_SIZE)).await
}

/// If one item goes and another comes between two pages, the total stays and a third item is skipped. Only a
/// second listing shows that.
async fn steady<T: Listed, Reply>(page: impl Fn(usize) -> Reply) -> Result<Vec<T>, Fault>
where
    Reply: Future<Output = Result<Page<T>, Fault>>,
{
    let pages = read_pages(&page).await?;
    if pages.len() > 1 {
        let again = read_pages(&page).await?;
        if !ids(&pages).is_subset(&ids(&again)) {
            return Err(shifted::<T>());
        }
    }
    let distinct = ids(&pages).len();
    let mut items: Vec<_> = pages.into_iter().flatten().collect();
    items.sort_by(|one, other| one.id().cmp(other.id()));
    (items.len() == distinct).then_some(items).ok_or_else(shifted::<T>)
}

async fn read_pages<T: Listed, Reply>(page: &impl Fn(usize) -> Reply) -> Result<Vec<Vec<T>>, Fault>
where
    Reply: Future<Output = Result<Page<T>, Fault>>,
{
    let first_total = &OnceLock::new();
    all_pages(|position: Option<(usize, usize)>| async move {
        let (number, seen) = position.unwrap_or((1, 0));
        let Page { items, total } = page(number).await?;
        let seen = seen + items.len();
        if total != *first_total.get_or_init(|| total) || (items.is_empty() && seen < total) {
            return Err(shifted::<T>());
        }
        Ok((vec![items], (seen < total).then_some((number + 1, seen))))
    })
    .await
}

fn ids<T: Listed>(pages: &[Vec<T>]) -> HashSet<&str> {
    pages.iter().flatten().map(T::id).collect()
}

/// Like [`all`], for what a read of the size should not wait long for.
pub async fn in_passing<T: Listed>(client: &Client, filter: Params) -> Result<Vec<T>, Fault> {
    let too_slow = |_| Err(Fault::unreachable(format!("{}: no answer in time", T::ACTION)));
    throttle::within(PATIENCE_IN_PASSING, all(client, filter)).await.unwrap_or_else(too_slow)
}

/// For the few actions that are paged by token.
pub async fn all_by_token<T: Listed>(client: &Client, filter: Params) -> Result<Vec<T>, Fault> {
    let filter = &filter.with("MaxResults", T::PAGE_SIZE);
    all_pages(|token: Option<String>| async move {
        let params = filter.clone().with_optional("NextToken", token);
        let reply: Value = client.call(T::SERVICE, T::ACTION, params).await?;
        let next = reply["NextToken"].as_str().filter(|token| !token.is_empty()).map(str::to_owned);
        Ok((items(reply)?, next))
    })
    .await
}

pub fn shifted<T: Listed>() -> Fault {
    Fault::unreachable(format!("{}: the listing changed while it was being read", T::ACTION))
}

fn items<T: Listed>(mut reply: Value) -> Result<Vec<T>, Fault> {
    let items = reply.pointer_mut(T::ITEMS).map(Value::take).unwrap_or_default();
    serde_json::from_value(items).map(Option::unwrap_or_default).map_err(|_| unreadable::<T>())
}

fn unreadable<T: Listed>() -> Fault {
    Fault::unreachable(format!("{}: the reply could not be read", T::ACTION))
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    impl Listed for String {
        const ACTION: &str = "List";
        const ITEMS: &str = "";

        fn id(&self) -> &str {
            self
        }
    }

    /// Lists `abcd` two to a page. After so many calls, `a` has gone and `e` has come.
    async fn list_with_a_replacement(after_calls: usize) -> Result<String, Fault> {
        let calls = Cell::new(0);
        let page = |number: usize| {
            let all = if calls.replace(calls.get() + 1) < after_calls { "abcd" } else { "bcde" };
            let items = all.chars().skip((number - 1) * 2).take(2).map(String::from).collect();
            std::future::ready(Ok(Page { items, total: all.len() }))
        };
        Ok(steady(page).await?.concat())
    }

    #[tokio::test]
    async fn a_replacement_between_two_pages_hides_no_item() {
        assert_eq!(list_with_a_replacement(0).await.as_deref(), Ok("bcde"));
        assert_eq!(list_with_a_replacement(1).await, Err(shifted::<String>()));
    }
}
