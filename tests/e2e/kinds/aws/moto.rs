//! moto, an emulator of AWS that other people wrote, and boto3 to set it up and look into it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use machinepool_sim::{Process, tool, workspace};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::rig::{Pool, Rig, merge};

/// It is slow to start, so the tests share one, each in a region of its own.
static SERVER: LazyLock<(Process, u16)> = LazyLock::new(|| {
    let command = |port: u16| {
        let mut command = Command::new(tool("python")?);
        command.arg(workspace().join("tests/e2e/kinds/aws/serve_moto.py"));
        command.args(["-H", "127.0.0.1", "-p", &port.to_string()]).env("MOTO_EC2_LOAD_DEFAULT_AMIS", "false");
        Ok(command)
    };
    Process::listen(command, "Running on").unwrap()
});

/// A rig whose operator takes moto for AWS. moto's machines have no Nodes.
pub struct Moto {
    pub rig: Rig,
    pub region: &'static str,
    boto: Mutex<Child>,
}

impl Moto {
    /// The region has a launch template `nodes`, for machines of 2 CPUs and 8 GiB.
    pub fn start(region: &'static str) -> Self {
        let (rig, url) = (Rig::without_operator(), format!("http://127.0.0.1:{}", SERVER.1));
        let mut boto = Command::new(tool("python").unwrap());
        boto.arg(workspace().join("tests/e2e/kinds/aws/boto.py")).env_clear().envs(rig.cloud.env());
        boto.env("AWS_ENDPOINT_URL", &url).env("AWS_DEFAULT_REGION", region).env("AWS_REGION", region);
        // Keeps a warning about the time zone path out of the tests' output.
        boto.env("PYTHONTZPATH", "");
        let boto = Mutex::new(boto.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        let moto = Self { rig, region, boto };

        let image = moto.call("ec2", "register_image", json!({"Name": "node"}))["ImageId"].take();
        let data = json!({"ImageId": image, "InstanceType": "m6i.large"});
        moto.call(
            "ec2",
            "create_launch_template",
            json!({"LaunchTemplateName": "nodes", "LaunchTemplateData": data}),
        );
        moto.rig.operator.set_env("AWS_ENDPOINT_URL", &url).start();
        moto
    }

    /// The result, or else AWS's error under the key `Error`.
    pub fn try_call(&self, service: &str, operation: &str, params: Value) -> Value {
        let (mut boto, mut line) = (self.boto.lock(), String::new());
        writeln!(boto.stdin.as_mut().unwrap(), "{}", json!([service, operation, params])).unwrap();
        BufReader::new(boto.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap()
    }

    pub fn call(&self, service: &str, operation: &str, params: Value) -> Value {
        let result = self.try_call(service, operation, params);
        assert!(result["Error"].is_null(), "{operation}: {result}");
        result
    }

    /// An Auto Scaling call about one group.
    pub fn call_on(&self, group: &str, operation: &str, mut params: Value) {
        params["AutoScalingGroupName"] = group.into();
        self.call("autoscaling", operation, params);
    }

    pub fn add_group(&self, name: &str, size: u32) {
        let group = json!({
            "LaunchTemplate": {"LaunchTemplateName": "nodes", "Version": "1"},
            "AvailabilityZones": [format!("{}a", self.region)],
            "MinSize": 0,
            "DesiredCapacity": size,
            "MaxSize": 10,
        });
        self.call_on(name, "create_auto_scaling_group", group);
    }

    /// `null` if there is no such group.
    pub fn group(&self, name: &str) -> Value {
        let mut reply = self.call(
            "autoscaling",
            "describe_auto_scaling_groups",
            json!({"AutoScalingGroupNames": [name]}),
        );
        reply["AutoScalingGroups"].get_mut(0).map(Value::take).unwrap_or_default()
    }

    /// The value of a tag that the group gives to new machines.
    pub fn tag(&self, group: &str, key: &str) -> Value {
        let group = self.group(group);
        let mut tags = group["Tags"].as_array().into_iter().flatten();
        tags.find(|tag| tag["Key"] == key && tag["PropagateAtLaunch"] == true)
            .map(|tag| tag["Value"].clone())
            .into()
    }

    pub fn pool(&self, mut spec: Value) -> Pool<'_> {
        merge(&mut spec, json!({"scaleIn": {"drain": "Skip"}}));
        let manifest = json!({
            "apiVersion": "machinepool.dev/v1alpha1",
            "kind": "MachinePool",
            "metadata": {"name": "workers"},
            "spec": spec,
        });
        Pool::create(&self.rig, manifest)
    }

    /// Waits until the pool is Ready at this size, and returns its provider IDs, which are moto's.
    pub fn wait_size(&self, pool: &Pool, group: &str, size: usize) -> Vec<String> {
        pool.wait(&format!("{size} machines"), |pool| {
            pool["status"]["replicas"] == size && pool["status"].to_string().contains("InSync")
        });
        let group = self.group(group);
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let id = |it: &Value| format!("aws:///{}/{}", text(&it["AvailabilityZone"]), text(&it["InstanceId"]));
        let mut ids: Vec<_> = group["Instances"].as_array().unwrap().iter().map(id).collect();
        ids.sort();
        assert_eq!((&group["DesiredCapacity"], pool.spec("providerIDList")), (&json!(size), json!(ids)));
        ids
    }

    /// Adopts a group of two, grows it, shrinks it by name, empties it, and hands it to a policy.
    /// `follow_up` does whatever moto leaves undone of a resize.
    pub fn main_scenario(&self, block: Value, group: &str, follow_up: impl Fn(u32)) {
        let pool = self.pool(block);
        self.wait_size(&pool, group, 2);
        assert_eq!(pool.spec("replicas"), 2);

        pool.scale(4);
        follow_up(4);
        let ids = self.wait_size(&pool, group, 4);

        // Of machines that are alike the operator removes any, so protection is what singles one out.
        let (kept, _) = ids.split_at(3);
        let instances: Vec<_> = kept.iter().map(|id| id.rsplit('/').next()).collect();
        let protect = |on: bool| {
            self.call_on(
                group,
                "set_instance_protection",
                json!({"InstanceIds": instances, "ProtectedFromScaleIn": on}),
            );
        };
        protect(true);
        pool.scale(3);
        assert_eq!(self.wait_size(&pool, group, 3), kept);
        protect(false);

        pool.scale(0);
        self.wait_size(&pool, group, 0);

        let policy =
            json!({"PolicyName": "up", "AdjustmentType": "ChangeInCapacity", "ScalingAdjustment": 2});
        self.call_on(group, "put_scaling_policy", policy);
        self.rig.until_eq(|| pool.status("autoscaler")["name"].take(), json!("policy"));
        self.call_on(group, "execute_policy", json!({"PolicyName": "up"}));
        self.wait_size(&pool, group, 2);
        assert_eq!(pool.spec("replicas"), 2);
    }
}

impl Drop for Moto {
    fn drop(&mut self) {
        // This closes its input, which ends it.
        let _may_have_failed = self.boto.get_mut().wait();
    }
}
