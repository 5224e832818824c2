"""Drives the Azure front with Microsoft's SDK. azure.rs sets the scene for each function."""

import json
import os

import requests
from azure.core import MatchConditions
from azure.core.exceptions import HttpResponseError
from azure.core.pipeline.policies import HeadersPolicy
from azure.mgmt.containerservice import ContainerServiceClient
from azure.mgmt.containerservice.models import AgentPool, AgentPoolDeleteMachinesParameter

CLUSTER = ("Prod-eastus", "main")
NODES = "MC_Prod-eastus_main_eastus"
SIZE = "Standard_D2s_v5"


def sign_in(**proof):
    form = {
        "grant_type": "client_credentials",
        "scope": "https://management.azure.com/.default",
        "client_id": os.environ["AZURE_CLIENT_ID"],
    }
    url = f"{os.environ['AZURE_AUTHORITY_HOST']}/{os.environ['AZURE_TENANT_ID']}/oauth2/v2.0/token"
    return requests.post(url, form | proof, verify=os.environ["SSL_CERT_FILE"], timeout=60).json()


def client(kind, subscription, token):
    # The SDK's own policy sends a token over HTTPS only.
    bearer = HeadersPolicy({"Authorization": f"Bearer {token}"})
    endpoint = os.environ["MACHINEPOOL_AZURE_ENDPOINT"]
    return kind(
        object(), subscription, endpoint, authentication_policy=bearer, retry_total=0, polling_interval=1
    )


def refusal(call, *args, **params):
    try:
        call(*args, **params)
    except HttpResponseError as error:
        return error.error.code
    return None


class Pools:
    def __init__(self, aks):
        self.aks = aks

    def get(self, name):
        return self.aks.agent_pools.get(*CLUSTER, name).properties

    def machines(self, name):
        return list(self.aks.machines.list(*CLUSTER, name))

    def put(self, name, properties, **conditions):
        pool = AgentPool({"properties": properties})
        poller = self.aks.agent_pools.begin_create_or_update(*CLUSTER, name, pool, **conditions)
        return poller.result().properties

    def edit(self, name, **changes):
        pool = self.get(name)
        unchanged = {"etag": pool.e_tag, "match_condition": MatchConditions.IfNotModified}
        return self.put(name, pool.as_dict() | changes, **unchanged)

    def remove(self, name, machine):
        machines = AgentPoolDeleteMachinesParameter(machine_names=[machine])
        self.aks.agent_pools.begin_delete_machines(*CLUSTER, name, machines).result()

    def delete(self, name):
        self.aks.agent_pools.begin_delete(*CLUSTER, name).result()


def life(subscription, assertion, subnet):
    bearer = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
    assert sign_in(client_assertion_type=bearer, client_assertion="x")["error_codes"] == [70021]
    token = sign_in(client_assertion_type=bearer, client_assertion=assertion)["access_token"]
    pools = Pools(client(ContainerServiceClient, subscription, token))

    new = {"count": 3, "vmSize": SIZE, "availabilityZones": ["1", "2"], "vnetSubnetID": subnet}
    new |= {"scaleSetPriority": "Spot", "tags": {"team": "data"}}
    made = pools.put("workers", new, match_condition=MatchConditions.IfMissing)
    assert (made.count, made.provisioning_state, made.tags) == (3, "Succeeded", {"team": "data"})
    assert made.node_taints == ["kubernetes.azure.com/scalesetpriority=spot:NoSchedule"]
    assert (
        refusal(pools.put, "workers", new, match_condition=MatchConditions.IfMissing) == "PreconditionFailed"
    )
    assert refusal(pools.put, "Bad-name", new) == "InvalidParameter"
    assert refusal(pools.edit, "workers", vmSize="Standard_D4s_v5") == "PropertyChangeNotAllowed"
    assert refusal(pools.edit, "workers", tags={"a/b": "c"}) == "InvalidTagNameCharacters"
    assert refusal(pools.edit, "workers", minCount=1) == "InvalidParameter"
    assert refusal(pools.edit, "workers", cuont=1) == "UnmarshalError"

    assert refusal(pools.remove, "workers", "nobody") == "InvalidParameter"
    pools.remove("workers", pools.machines("workers")[1].name)
    assert pools.get("workers").count == 2
    stale = {"etag": made.e_tag, "match_condition": MatchConditions.IfNotModified}
    assert refusal(pools.put, "workers", new, **stale) == "PreconditionFailed"
    scaled = pools.edit("workers", count=1, enableAutoScaling=True, minCount=1, maxCount=4)
    assert (scaled.count, scaled.max_count, scaled["futureProfile"]) == (1, 4, {"enabled": True})
    bare = pools.put("workers", {"count": 1})
    assert (bare.tags, bare.enable_auto_scaling, bare.get("futureProfile")) == (None, False, None)

    manual = [{"size": SIZE, "count": 1}, {"size": "Standard_D4s_v5", "count": 2}]
    vms = pools.put(
        "vms", {"type": "VirtualMachines", "virtualMachinesProfile": {"scale": {"manual": manual}}}
    )
    assert [profile.count for profile in vms.virtual_machines_profile.scale.manual] == [1, 2]
    autoscale = [{"size": SIZE, "minCount": 4, "maxCount": 5}]
    vms = pools.edit("vms", virtualMachinesProfile={"scale": {"autoscale": autoscale}})
    assert vms.virtual_machine_nodes_status[0].count == 4

    pools.delete("workers")
    pools.delete("workers")
    assert refusal(pools.get, "workers") == "NotFound"
    assert refusal(pools.put, "workers", new, **stale) == "PreconditionFailed"


def survey(subscription, provider_ids):
    # Slow to import, and only needed here.
    from azure.mgmt.compute import ComputeManagementClient

    assert sign_in(client_secret="wrong")["error_codes"] == [7000215]
    token = sign_in(client_secret=os.environ["AZURE_CLIENT_SECRET"])["access_token"]
    pools = Pools(client(ContainerServiceClient, subscription, token))
    compute = client(ComputeManagementClient, subscription, token)
    clusters(pools.aks)
    layouts(pools, compute, json.loads(provider_ids))
    catalogue(compute)
    refusals(pools)
    forged = Pools(client(ContainerServiceClient, subscription, "forged"))
    assert refusal(forged.get, "uniform") == "InvalidAuthenticationToken"
    stranger = Pools(client(ContainerServiceClient, os.environ["AZURE_TENANT_ID"], token))
    assert refusal(stranger.get, "uniform") == "AuthorizationFailed"


def clusters(aks):
    power = {it.name: it.properties.power_state.code for it in aks.managed_clusters.list()}
    assert power == {"asleep": "Stopped", "main": "Running"}
    assert aks.managed_clusters.get("PROD-EASTUS", "Main").properties.node_resource_group == NODES
    assert refusal(aks.agent_pools.begin_delete, CLUSTER[0], "asleep", "workers") == "OperationNotAllowed"
    listed = {pool.name: pool.properties for pool in aks.agent_pools.list(*CLUSTER)}
    assert len(listed) == 13 and "hidden" not in listed
    assert all(name.isalnum() and len(name) <= 12 for name in listed)
    assert (listed["upgrading"].provisioning_state, listed["lagging"].count) == ("Upgrading", 1)


def layouts(pools, compute, provider_ids):
    def as_nodes_spell(ids):
        return sorted("azure://" + it.replace(NODES, NODES.lower()) for it in ids)

    for name, ids in provider_ids.items():
        assert as_nodes_spell(it.properties.resource_id for it in pools.machines(name)) == ids
    assert pools.machines("uniform")[10].name.endswith("vmss00000a")

    sets = {it.tags["aks-managed-poolName"]: it for it in compute.virtual_machine_scale_sets.list(NODES)}
    assert "vms" not in sets
    assert compute.virtual_machine_scale_sets.get(NODES, sets["lagging"].name).sku.capacity == 4
    uniform = sets["uniform"].name
    vms = list(compute.virtual_machine_scale_set_vms.list(NODES, uniform, expand="instanceView"))
    assert as_nodes_spell(vm.id for vm in vms) == provider_ids["uniform"]
    assert vms[0].properties.instance_view.statuses[1].code == "PowerState/running"
    in_set = f"'virtualMachineScaleSet/id' eq '{sets['flexible'].id}'"
    vms = compute.virtual_machines.list(NODES, filter=in_set, expand="instanceView")
    assert as_nodes_spell(vm.id for vm in vms) == provider_ids["flexible"]
    assert len(list(compute.virtual_machines.list(NODES))) == 4
    resize = compute.virtual_machine_scale_sets.begin_update
    assert refusal(resize, NODES, uniform, {"sku": {"capacity": 1}}) == "DenyAssignmentAuthorizationFailed"


def catalogue(compute):
    skus = compute.resource_skus.list(filter="location eq 'eastus'")
    sizes = {sku.name: {it.name: it.value for it in sku.capabilities or []} for sku in skus}
    assert sizes[SIZE] == {"vCPUs": "2", "MemoryGB": "8", "CpuArchitectureType": "x64"}
    assert sizes["Standard_NC4as_T4_v3"]["GPUs"] == "1"


def refusals(pools):
    assert refusal(pools.edit, "system", count=0) == "InvalidParameter"
    assert refusal(pools.delete, "system") == "OperationNotAllowed"
    assert refusal(pools.delete, "locked") == "ScopeLocked"
    assert refusal(pools.edit, "upgrading", count=2) == "OperationNotAllowed"
    assert refusal(pools.edit, "starved", count=2) == "QuotaExceeded"
    assert pools.get("starved").status.provisioning_error.code == "QuotaExceeded"
    assert refusal(pools.remove, "doomed", pools.machines("doomed")[0].name) == "InternalOperationError"
    assert pools.get("doomed").provisioning_state == "Failed"

    assert refusal(pools.edit, "other", count=2) == "OperationNotAllowed"
    assert pools.put("other", {"maxCount": 5}).max_count == 5
    pools.remove("other", pools.machines("other")[0].name)

    faults = [refusal(pools.put, "faulty", {"count": 2}) for _ in range(3)]
    assert faults == ["Throttled", "ExpiredAuthenticationToken", "AuthorizationFailed"]
    burst = [refusal(pools.put, "busy", {"count": 2}) for _ in range(22)]
    assert burst[:20] == ["EtagMismatch"] * 20 and "Throttled" in burst
