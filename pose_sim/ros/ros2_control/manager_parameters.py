"""controller_manager's parameters, through which a spawner passes a controller's type and files."""

from collections.abc import Sequence
from typing import Any

from rcl_interfaces import msg, srv
from rclpy.parameter import Parameter, parameter_value_to_python

from pose_sim.control.controllers.foreign_yaml import under
from pose_sim.ros.ros2_control.host import Host


class ManagerParameters:
    """Keeps whatever is set. A client waits for all six services, whichever of them it wants."""

    def __init__(self, host: Host) -> None:
        rate = Parameter("update_rate", value=host.manager.hardware.update_rate)
        self._values: dict[str, Any] = {rate.name: rate.get_parameter_value()}
        host.serve(srv.SetParameters, "set_parameters", self._set)
        host.serve(srv.SetParametersAtomically, "set_parameters_atomically", self._set_atomically)
        host.serve(srv.GetParameters, "get_parameters", self._get)
        host.serve(srv.GetParameterTypes, "get_parameter_types", self._get_types)
        host.serve(srv.DescribeParameters, "describe_parameters", self._describe)
        host.serve(srv.ListParameters, "list_parameters", self._list)

    def get(self, name: str) -> Any:
        return parameter_value_to_python(self._value(name))

    def under(self, controller: str) -> dict[str, Any]:
        """What has been set for a controller, such as its `type`."""
        return under({name: self.get(name) for name in self._values}, f"{controller}.")

    def _value(self, name: str) -> Any:
        return self._values.get(name, msg.ParameterValue())

    def _set(self, request: Any, response: Any) -> Any:
        response.results = [self._keep([each]) for each in request.parameters]
        return response

    def _set_atomically(self, request: Any, response: Any) -> Any:
        response.result = self._keep(request.parameters)
        return response

    def _keep(self, parameters: Sequence[Any]) -> Any:
        if any(each.name == "update_rate" for each in parameters):
            return msg.SetParametersResult(
                reason="update_rate is read at the start, from the controllers' file."
            )
        self._values.update((each.name, each.value) for each in parameters)
        return msg.SetParametersResult(successful=True)

    def _get(self, request: Any, response: Any) -> Any:
        response.values = [self._value(name) for name in request.names]
        return response

    def _get_types(self, request: Any, response: Any) -> Any:
        response.types = [self._value(name).type for name in request.names]
        return response

    def _describe(self, request: Any, response: Any) -> Any:
        response.descriptors = [
            msg.ParameterDescriptor(name=name, type=self._value(name).type) for name in request.names
        ]
        return response

    def _list(self, request: Any, response: Any) -> Any:
        prefixes = tuple(request.prefixes) or ""
        response.result.names = [name for name in self._values if name.startswith(prefixes)]
        return response
