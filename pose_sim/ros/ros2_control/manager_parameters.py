"""controller_manager's parameters, through which a spawner passes a controller's type and files."""

from typing import Any

from rcl_interfaces import msg, srv
from rclpy.parameter import parameter_value_to_python

from pose_sim.ros.ros2_control.host import Host


class ManagerParameters:
    """Keeps whatever is set. A client waits for all six services, whichever of them it wants."""

    def __init__(self, host: Host) -> None:
        self._values: dict[str, Any] = {}
        host.serve(srv.SetParameters, "set_parameters", self._set)
        host.serve(srv.SetParametersAtomically, "set_parameters_atomically", self._set_atomically)
        host.serve(srv.GetParameters, "get_parameters", self._get)
        host.serve(srv.GetParameterTypes, "get_parameter_types", self._get_types)
        host.serve(srv.DescribeParameters, "describe_parameters", self._describe)
        host.serve(srv.ListParameters, "list_parameters", self._list)

    def texts(self, name: str) -> list[str]:
        """A parameter's text or texts. There are none if it is not set."""
        value = parameter_value_to_python(self._value(name))
        return [str(each) for each in (value if isinstance(value, list) else [value]) if each]

    def _value(self, name: str) -> Any:
        return self._values.get(name, msg.ParameterValue())

    def _set(self, request: Any, response: Any) -> Any:
        self._values.update((each.name, each.value) for each in request.parameters)
        response.results = [msg.SetParametersResult(successful=True) for _ in request.parameters]
        return response

    def _set_atomically(self, request: Any, response: Any) -> Any:
        self._set(request, srv.SetParameters.Response())
        response.result.successful = True
        return response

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
