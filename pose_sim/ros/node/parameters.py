"""The configuration as ROS parameters, which can be given at the start and set while running."""

import logging
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from pose_sim.errors import PoseSimError, suggestion
from pose_sim.model import Model, declaration, flatten, unflatten, update_model
from pose_sim.model.config.keys import GENERAL, SECTIONS
from pose_sim.ros.compat import parameter_overrides
from pose_sim.ros.node.loop import Job, Loop
from pose_sim.ros.node.options import OPTIONS
from pose_sim.ros.node.slow_services import answer_on

logger = logging.getLogger(__name__)

_PREFIXES = ("controller.", "ground.", "contact.", *(f"{section}." for section in SECTIONS))


def is_setting(name: str) -> bool:
    return name not in OPTIONS and (name in GENERAL or name.startswith(_PREFIXES))


def initial_config(node: Node) -> dict[str, Any]:
    """The configuration that the node's parameter overrides amount to."""
    return unflatten(
        {name: given.value for name, given in parameter_overrides(node).items() if is_setting(name)}
    )


def warn_of_unknown(node: Node) -> None:
    """Only a warning, since a parameter file may be meant for other nodes too."""
    for name in parameter_overrides(node):
        if not (node.has_parameter(name) or is_setting(name) or name.startswith("qos_overrides.")):
            logger.warning("There is no parameter %r. %s", name, suggestion(name, [*OPTIONS, *GENERAL]))


class LiveParameters:
    """Checks each request whole, and applies all of it between two steps, or none, before it answers."""

    def __init__(
        self, node: Node, loop: Loop, model: Model, read_options: Callable[[Mapping[str, Any]], Job]
    ) -> None:
        """`read_options` checks changes to the node's own parameters, and returns the job that makes them."""
        self._loop, self._model, self._read_options = loop, model, read_options
        settings = flatten(model)
        self._reals = {name for name, value in settings.items() if isinstance(value, float | tuple)}
        self._reals |= {name for name, option in OPTIONS.items() if isinstance(option.default, float)}
        declarations = [(name, _as_parameter(value), _descriptor(name)) for name, value in settings.items()]
        node.declare_parameters("", declarations, ignore_override=True)
        node.add_pre_set_parameters_callback(self._as_reals)
        node.add_on_set_parameters_callback(self._on_set)
        worker = ThreadPoolExecutor(1, "parameters")  # A change may have to be compiled first.
        for service in node.services:
            if service.srv_name.startswith(f"{node.get_name()}/set_parameters"):
                answer_on(worker, node, service)

    def _as_reals(self, parameters: list[Parameter]) -> list[Parameter]:
        """Stores an integer that stands for a real number as one, so that the parameter keeps its type."""

        def real(parameter: Parameter) -> Parameter:
            if parameter.type_ == Parameter.Type.INTEGER:
                return Parameter(parameter.name, value=float(parameter.value))
            if parameter.type_ == Parameter.Type.INTEGER_ARRAY:
                return Parameter(parameter.name, value=[float(entry) for entry in parameter.value])
            return parameter

        return [real(each) if each.name in self._reals else each for each in parameters]

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            self._change({each.name: _from_parameter(each) for each in parameters})
        except Exception as error:  # Nothing has changed, whatever it was, and the simulation goes on.
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _change(self, values: Mapping[str, Any]) -> None:
        options = {
            name: OPTIONS[name].parse(name, value) for name, value in values.items() if name in OPTIONS
        }
        set_options = self._read_options(options)
        if config := unflatten({name: value for name, value in values.items() if is_setting(name)}):
            if "ground" in config:  # One parameter changes no other, and any of these would add a ground.
                config["ground"].setdefault("enabled", self._model.settings.ground.enabled)
            model = update_model(self._model, config)
            self._loop.configure(config)
            self._model = model
        if options:
            self._loop.call(set_options)


def _descriptor(name: str) -> ParameterDescriptor:
    key = declaration(name)
    return ParameterDescriptor(
        description=f"{key.doc} ({key.unit})" if key.unit else key.doc,
        additional_constraints=key.kind.accepts,
        read_only=name == "time_step",  # Stamps, rates and queued commands all count in steps.
        dynamic_typing=True,
    )


def _as_parameter(value: Any) -> Any:
    return (
        "auto" if value is None else [float(entry) for entry in value] if isinstance(value, tuple) else value
    )


def _from_parameter(parameter: Parameter) -> Any:
    if parameter.type_ == Parameter.Type.NOT_SET:
        if parameter.name in OPTIONS or is_setting(parameter.name):
            raise PoseSimError(f"The parameter {parameter.name} needs a value, and cannot be removed.")
        return None
    is_array = parameter.type_ in (Parameter.Type.DOUBLE_ARRAY, Parameter.Type.INTEGER_ARRAY)
    return list(parameter.value) if is_array else parameter.value
