//! VPC, API version 2016-04-28, and Server Load Balancer, API version 2014-05-15.

use serde_json::{Value, json};

use super::error::{Error, Result};
use super::fixtures::{CREATED, LOAD_BALANCERS, VSWITCHES};
use super::paging;
use super::rpc::{Request, among, at_most};
use crate::cloud::Exchange;

pub(super) fn vswitches(exchange: &Exchange, request: &Request) -> Result<Value> {
    let (region, params) = (request.region()?, request.params);
    let found = VSWITCHES.iter().enumerate().filter(|(_, it)| {
        params.allows("VSwitchId", it.id)
            && params.allows("VpcId", it.vpc)
            && params.allows("ZoneId", &it.zone(region))
    });
    let views = found.map(|(index, it)| {
        json!({
            "VSwitchId": it.id,
            "VpcId": it.vpc,
            "ZoneId": it.zone(region),
            "CidrBlock": format!("10.0.{index}.0/24"),
            "Status": "Available",
            "CreationTime": CREATED,
        })
    });
    paging::by_number(exchange, params, 50, &["VSwitches", "VSwitch"], views)
}

pub(super) fn load_balancers(exchange: &Exchange, request: &Request) -> Result<Value> {
    let (region, params) = (request.region()?, request.params);
    if params.get("PageSize").is_some() && params.get("PageNumber").is_none() {
        return Err(Error::missing("PageNumber"));
    }
    let ids = params.get("LoadBalancerId").into_iter().flat_map(|ids| ids.split(','));
    let ids = at_most("LoadBalancerId", 10, ids.collect())?;
    let views = LOAD_BALANCERS.iter().filter(|(id, _)| among(&ids, id)).map(|(id, address)| {
        json!({
            "LoadBalancerId": id,
            "LoadBalancerStatus": "active",
            "Address": address,
            "AddressType": "internet",
            "AddressIPVersion": "ipv4",
            "RegionId": region,
            "CreateTime": CREATED,
        })
    });
    paging::by_number(exchange, params, 100, &["LoadBalancers", "LoadBalancer"], views)
}
