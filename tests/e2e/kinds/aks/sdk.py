"""Asks for one change to each agent pool with Microsoft's SDK. sdk.rs asks the operator for the same."""

import os
import sys
from contextlib import suppress

import requests
from azure.core import MatchConditions
from azure.core.exceptions import HttpResponseError
from azure.core.pipeline.policies import HeadersPolicy
from azure.mgmt.containerservice import ContainerServiceClient, models

subscription, resource_group, cluster, maker, machine = sys.argv[1:]

token = requests.post(
    f"{os.environ['AZURE_AUTHORITY_HOST']}/{os.environ['AZURE_TENANT_ID']}/oauth2/v2.0/token",
    {
        "grant_type": "client_credentials",
        "scope": "https://management.azure.com/.default",
        "client_id": os.environ["AZURE_CLIENT_ID"],
        "client_secret": os.environ["AZURE_CLIENT_SECRET"],
    },
    verify=os.environ["SSL_CERT_FILE"],
    timeout=60,
).json()["access_token"]
# The SDK's own policy sends a token over HTTPS only.
pools = ContainerServiceClient(
    object(),
    subscription,
    os.environ["MACHINEPOOL_AZURE_ENDPOINT"],
    authentication_policy=HeadersPolicy({"Authorization": f"Bearer {token}"}),
).agent_pools


def send(call, name, *args, **conditions):
    # The simulator records each write and refuses it, so the operator finds the agent pool unchanged.
    with suppress(HttpResponseError):
        call(resource_group, cluster, name, *args, **conditions)


def unchanged(pool):
    return {"etag": pool.properties.e_tag, "match_condition": MatchConditions.IfNotModified}


def edit(name, **changes):
    pool = pools.get(resource_group, cluster, name)
    # Azure's reference says that to set this is to ask for a rollback.
    pool.properties.node_image_version = None
    for field, value in changes.items():
        setattr(pool.properties, field, value)
    send(pools.begin_create_or_update, name, pool, **unchanged(pool))


new = models.AgentPool(
    properties=models.ManagedClusterAgentPoolProfileProperties(
        type=models.AgentPoolType.VIRTUAL_MACHINE_SCALE_SETS,
        count=2,
        vm_size="Standard_D2s_v5",
        mode=models.AgentPoolMode.USER,
        availability_zones=["1"],
        os_disk_size_gb=64,
        scale_set_priority=models.ScaleSetPriority.SPOT,
        node_labels={"team": "data"},
        node_taints=["sku=gpu:NoSchedule"],
        tags={"machinepool-pool": maker},
    )
)
send(pools.begin_create_or_update, "create", new, match_condition=MatchConditions.IfMissing)
edit("grow", count=3)
edit("autoscale", enable_auto_scaling=True, min_count=1, max_count=5)
edit("tag", tags={"team": "data"})
send(pools.begin_delete_machines, "remove", models.AgentPoolDeleteMachinesParameter(machine_names=[machine]))
send(pools.begin_delete, "delete", **unchanged(pools.get(resource_group, cluster, "delete")))
