"""The sensors section of a configuration, applied."""

from collections.abc import Mapping

from pose_sim.errors import suggestion
from pose_sim.model.config.entries import assign
from pose_sim.model.config.parsing import Entry
from pose_sim.model.sensor_settings import SensorSettings
from pose_sim.model.settings import Settings


def configure_sensors(
    settings: Settings, entries: Mapping[str, Entry], *, building: bool
) -> dict[str, SensorSettings]:
    """Their names are those of the controllers' file, which is not known here."""
    sensors = dict(settings.sensors)
    for name, entry in entries.items():
        before = sensors.get(name, SensorSettings())
        sensors[name] = after = assign(before, entry.values)
        if after.link is not None and after.link not in settings.links:
            raise entry.error(
                "link", f"no link is named {after.link!r}. {suggestion(after.link, settings.links)}"
            )
        if after.link != before.link and not building:
            raise entry.error("link", "this is settled when the simulator is built.")
    return sensors
