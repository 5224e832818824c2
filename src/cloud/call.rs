//! What every call to a cloud has in common.

use std::time::Duration;

use url::Url;

use super::throttle;
use crate::metrics;
use crate::model::Fault;

pub const TIMEOUT: Duration = Duration::from_secs(15);
/// Far above the largest page that any cloud sends.
pub const LARGEST_REPLY: usize = 32 << 20;
const MOST_PAGES: usize = 250;
/// Slow pages, each in time, could otherwise keep a pool's status stale for an hour.
const LONGEST_LISTING: Duration = Duration::from_mins(1);

/// Waits for a call's turn, bounds it in time, counts it, and names it in its fault.
pub fn call<T>(
    cloud: &'static str,
    operation: &'static str,
    call: impl Future<Output = Result<T, Fault>>,
) -> impl Future<Output = Result<T, Fault>> {
    throttle::in_turn(unpaced_call(cloud, operation, call))
}

/// For a token, which is usually cached, and which the cloud's rate limit does not count.
pub fn unpaced_call<T>(
    cloud: &'static str,
    operation: &'static str,
    call: impl Future<Output = Result<T, Fault>>,
) -> impl Future<Output = Result<T, Fault>> {
    // Each layer around a future would otherwise hold another copy of it.
    let call = Box::pin(call);
    async move {
        let silence = || Fault::unreachable(format!("no answer in {} seconds", TIMEOUT.as_secs()));
        let result = tokio::time::timeout(TIMEOUT, call).await.unwrap_or_else(|_| Err(silence()));
        metrics::count_cloud_call(cloud, operation, result.as_ref().err());
        tracing::debug!(
            operation,
            fault = result.as_ref().err().map(|fault| &fault.message),
            "called the cloud"
        );
        result.map_err(|fault| Fault::new(fault.kind, format!("{operation}: {}", fault.message)))
    }
}

/// Bounds the wait for something that others are fetching too, and may each try in turn.
pub async fn in_time<T>(what: &str, wait: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
    let late = |_| Fault::unreachable(format!("{what} did not come in time"));
    tokio::time::timeout(TIMEOUT, wait).await.map_err(late)?
}

/// Where a listing goes on.
pub trait PageToken {
    /// Some clouds may mark the last page with an empty token, and not with none.
    fn is_blank(&self) -> bool {
        false
    }
}

impl PageToken for String {
    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}

impl PageToken for Url {}

/// A page's number, and how many items came before it.
impl PageToken for (usize, usize) {}

/// Every item of a paged listing, or a fault: never a part of it.
pub async fn all_pages<T, Token, Page>(mut page: impl FnMut(Option<Token>) -> Page) -> Result<Vec<T>, Fault>
where
    Token: PageToken,
    Page: Future<Output = Result<(Vec<T>, Option<Token>), Fault>>,
{
    let ((mut all, mut token), mut pages) = (page(None).await?, 1);
    // The first page may have been long in the throttle's line. The rest go ahead in it, or no listing might end.
    let rest = throttle::within(LONGEST_LISTING, async {
        while let Some(next) = token.take_if(|token| !token.is_blank() && pages < MOST_PAGES) {
            let (items, after) = page(Some(next)).await?;
            all.extend(items);
            (token, pages) = (after, pages + 1);
        }
        Ok::<_, Fault>(token.as_ref().is_none_or(Token::is_blank))
    });
    match rest.await.unwrap_or(Ok(false))? {
        true => Ok(all),
        false => Err(Fault::unreachable(format!("the cloud's listing had not ended after {pages} pages"))),
    }
}

/// The innermost cause, which is the one that says what happened.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

#[cfg(test)]
mod tests {
    use super::all_pages;

    #[tokio::test]
    async fn an_empty_token_ends_a_listing() {
        let listing = all_pages(|_| async { Ok((vec!["item"], Some(String::new()))) });
        assert_eq!(listing.await, Ok(vec!["item"]));
    }

    #[tokio::test(start_paused = true)]
    async fn a_listing_of_slow_pages_is_given_up_after_a_minute() {
        let listing = all_pages(|_| async {
            tokio::time::sleep(std::time::Duration::from_secs(11)).await;
            Ok((vec![()], Some("more".to_owned())))
        });
        assert!(listing.await.unwrap_err().message.ends_with("after 6 pages"));
    }

    #[tokio::test(start_paused = true)]
    async fn a_long_wait_for_the_first_page_does_not_end_a_listing() {
        let listing = all_pages(|token: Option<String>| async move {
            tokio::time::sleep(std::time::Duration::from_secs(if token.is_none() { 90 } else { 1 })).await;
            Ok((vec![()], token.is_none().then(|| "more".to_owned())))
        });
        assert_eq!(listing.await, Ok(vec![(), ()]));
    }
}
