# Teaches Argo CD the health of a pool:
#   kubectl -n argocd patch configmap argocd-cm --patch-file argocd-cm.yaml
data:
  resource.customizations.health.machinepool.dev_MachinePool: |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local function holds(name)
      return conditions[name] ~= nil and conditions[name].status == "True"
    end

    if status.observedGeneration ~= obj.metadata.generation or conditions.Ready == nil then
      return { status = "Progressing", message = "Waiting for the operator to see this spec." }
    end

    -- None of the three holds when the pool differs from its spec and the operator was told to leave it so.
    local health = "Suspended"
    if holds("Ready") then
      health = "Healthy"
    elseif holds("Stalled") then
      health = "Degraded"
    elseif holds("Reconciling") then
      health = "Progressing"
    end
    return { status = health, message = conditions.Ready.message }
