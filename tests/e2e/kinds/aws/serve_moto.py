"""Runs moto's server, with the batch form of TerminateInstanceInAutoScalingGroup, which moto lacks."""

from moto.autoscaling.responses import AutoScalingResponse
from moto.core.responses import ActionResult
from moto.server import main

terminate_one = AutoScalingResponse.terminate_instance_in_auto_scaling_group


def terminate(self):
    instances = self._get_param("InstanceIds")
    if not instances:
        return terminate_one(self)
    backend = self.autoscaling_backend
    group = backend.autoscaling_groups[self._get_param("AutoScalingGroupName")]
    assert set(instances) <= {state.instance.id for state in group.instance_states}
    decrement = self._get_bool_param("ShouldDecrementDesiredCapacity", False)
    activities = [backend.terminate_instance(it, decrement) for it in instances]
    return ActionResult({"Activities": activities})


AutoScalingResponse.terminate_instance_in_auto_scaling_group = terminate
main()
