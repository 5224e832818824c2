//! The APIs that we call, and where they are.

use crate::cloud::http::Endpoint;
use crate::model::Fault;

/// The regions for which Alibaba's SDKs reach ESS and SLB at a host with no region in it.
const CENTRAL_REGIONS: [&str; 9] = [
    "ap-southeast-1",
    "cn-beijing",
    "cn-hangzhou",
    "cn-hongkong",
    "cn-qingdao",
    "cn-shanghai",
    "cn-shenzhen",
    "us-east-1",
    "us-west-1",
];

#[derive(Clone, Copy)]
pub enum Service {
    Ess,
    Ecs,
    Vpc,
    Slb,
    Sts,
}

impl Service {
    pub fn version(self) -> &'static str {
        match self {
            Self::Ess => "2022-02-22",
            Self::Ecs => "2014-05-26",
            Self::Vpc => "2016-04-28",
            Self::Slb => "2014-05-15",
            Self::Sts => "2015-04-01",
        }
    }

    pub fn endpoint(self, region: &str) -> Result<Endpoint, Fault> {
        Endpoint::from_env(
            "MACHINEPOOL_ALIBABA_ENDPOINT",
            &format!("https://{}.aliyuncs.com", self.host(region)),
        )
    }

    fn host(self, region: &str) -> String {
        let is_restricted = region.contains("-finance") || region.contains("-gov-");
        let is_central = is_restricted || CENTRAL_REGIONS.contains(&region);
        let (name, is_central) = match self {
            Self::Ess => ("ess", is_central || region == "cn-nanjing"),
            Self::Slb => ("slb", is_central),
            Self::Ecs if region == "cn-hangzhou" => ("ecs-cn-hangzhou", true),
            Self::Ecs => ("ecs", is_restricted),
            Self::Vpc => ("vpc", is_restricted || region == "cn-hangzhou"),
            Self::Sts => ("sts", true),
        };
        if is_central { name.to_owned() } else { format!("{name}.{region}") }
    }
}

#[cfg(test)]
mod tests {
    use super::Service::*;

    #[test]
    fn only_the_newer_regions_have_a_host_for_every_service() {
        let hosts = |region| [Ess, Ecs, Vpc, Slb].map(|service| service.host(region)).join(" ");
        assert_eq!(hosts("cn-hangzhou"), "ess ecs-cn-hangzhou vpc slb");
        assert_eq!(hosts("us-west-1"), "ess ecs.us-west-1 vpc.us-west-1 slb");
        assert_eq!(hosts("eu-west-1"), "ess.eu-west-1 ecs.eu-west-1 vpc.eu-west-1 slb.eu-west-1");
    }
}
