"""The `data_collect` extension, which holds a list of observers for other extensions to read."""

from refscene.episodes.config import ExtensionBaseConfig
from refscene.episodes.extensions.observer import Observers
from refscene.episodes.simulation.observer_configs import AnyObserver
from refscene.episodes.simulator import Extension, Simulator
from refscene.episodes.stereotype import register_config, register_model


@register_config("data_collect")
class DataCollectorConfig(ExtensionBaseConfig):
    """The observers of a data collector."""

    observer_cfgs: tuple[AnyObserver, ...] = ()


@register_model("data_collect")
class DataCollector(Extension):
    """The extension that shares one set of observers among those that name it."""

    config: DataCollectorConfig

    def enable(self, sim: Simulator) -> None:
        super().enable(sim)
        self.observers = Observers.of(self.config.observer_cfgs, sim)


class CollectingConfig(ExtensionBaseConfig):
    """The base config of an extension that reads a data collector's observers."""

    data_collector_name: str | None = "data_collect"
    """The collector's key in `extension_cfg_dict`, or null to read no collector."""

    def needs(self) -> dict[str, str]:
        return {self.data_collector_name: "data_collect"} if self.data_collector_name else {}

    def collected(self, sim: Simulator) -> Observers:
        """Return the collector's observers, which are empty if no collector is named."""
        collector = self.data_collector_name and sim.get_enabled_extension(self.data_collector_name)
        return collector.observers if isinstance(collector, DataCollector) else Observers([])
