"""A base controller's names on the graph, its frames, and how long a command lasts."""

from __future__ import annotations

from dataclasses import dataclass, field

from pose_sim.control.controllers.bases import keys
from pose_sim.control.controllers.parameters import Declaration


@dataclass(frozen=True)
class Wiring:
    """An empty topic is not served."""

    command: str
    unstamped_command: str
    odometry: str
    tf: str
    timeout: float
    """In seconds. 0 is none."""
    odom_frame: str
    base_frame: str
    prefix: str
    """Of both frames."""
    pose_variances: tuple[float, ...]
    twist_variances: tuple[float, ...]
    reports: dict[str, str] = field(default_factory=dict)
    """Its other topics and services, by the last part of their own names."""
    lasts_one_cycle: bool = False
    """Whether a command is used once, and then forgotten."""
    publish_rate: float = 0.0
    """Of the odometry. 0 is every cycle."""
    has_pose: bool = True


def cmd_vel_wiring(declaration: Declaration) -> Wiring:
    """As diff_drive_controller has it."""
    limited = ["cmd_vel_out"] if declaration.flag("publish_limited_velocity") else []
    stamped = declaration.flag("use_stamped_vel", default=True)
    return Wiring(
        declaration.topic("~/cmd_vel"),
        "" if stamped else declaration.topic("~/cmd_vel_unstamped"),
        declaration.topic("~/odom"),
        _tf(declaration, "/tf"),
        declaration.number("cmd_vel_timeout", 0.5),
        *_frames(declaration),
        _prefix(declaration),
        *_variances(declaration, (0.0,) * 6),
        _reports(declaration, "set_odometry", *limited),
        publish_rate=keys.positive(declaration, "publish_rate", 50.0),
    )


def tricycle_wiring(declaration: Declaration) -> Wiring:
    """As tricycle_controller has it."""
    limited = ["cmd_ackermann"] if declaration.flag("publish_ackermann_command") else []
    topic, stamped = declaration.topic("~/cmd_vel"), declaration.flag("use_stamped_vel", default=True)
    return Wiring(
        topic,
        "" if stamped else topic,
        declaration.topic("~/odom"),
        _tf(declaration, "/tf", default=False),
        declaration.number("cmd_vel_timeout", 500) / 1000,
        *_frames(declaration),
        "",
        *_variances(declaration, (0.0,) * 6),
        _reports(declaration, "reset_odometry", *limited),
        has_pose=not declaration.flag("odom_only_twist"),
    )


def reference_wiring(
    declaration: Declaration, timeout: float, variances: tuple[float, ...], *, prefixed: bool, stamped: bool
) -> Wiring:
    """As the mecanum and steering controllers have it, with the defaults in which they differ."""
    timeout, stamped = (
        declaration.number("reference_timeout", timeout),
        declaration.flag("use_stamped_vel", stamped),
    )
    return Wiring(
        declaration.topic("~/reference"),
        "" if stamped else declaration.topic("~/reference_unstamped"),
        declaration.topic("~/odometry"),
        _tf(declaration, "~/tf_odometry"),
        timeout,
        *_frames(declaration),
        _prefix(declaration) if prefixed else "",
        *_variances(declaration, variances),
        _reports(declaration, "set_odometry", "controller_state"),
        lasts_one_cycle=not timeout,
    )


def _tf(declaration: Declaration, topic: str, *, default: bool = True) -> str:
    return declaration.topic(topic) if declaration.flag("enable_odom_tf", default) else ""


def _reports(declaration: Declaration, *names: str) -> dict[str, str]:
    return {name: declaration.topic(f"~/{name}") for name in names}


def _frames(declaration: Declaration) -> tuple[str, str]:
    odom, base = declaration.text("odom_frame_id", "odom"), declaration.text("base_frame_id", "base_link")
    return odom.lstrip("/"), base.lstrip("/")


def _prefix(declaration: Declaration) -> str:
    """The namespace, unless another is given. In that, a tilde is the namespace."""
    if not declaration.flag("tf_frame_prefix_enable", default=True):
        return ""
    prefix = (
        (declaration.text("tf_frame_prefix", "") or "~").replace("~", declaration.namespace, 1).strip("/")
    )
    return f"{prefix}/" if prefix else ""


def _variances(
    declaration: Declaration, default: tuple[float, ...]
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    pose, twist = (
        keys.diagonal(declaration, f"{of}_covariance_diagonal", default) for of in ("pose", "twist")
    )
    return pose, twist
