"""Where Hydra finds config files: the shipped ones, the studies, and a folder of the user's."""

import io
import re
from pathlib import Path

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.core_plugins.file_config_source import FileConfigSource
from hydra._internal.utils import create_config_search_path
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.object_type import ObjectType
from hydra.core.plugins import Plugins
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf

from rlx.config.catalog import SHIPPED, STUDIES, shipped_files
from rlx.errors import UsageError, describe


class TextSource(FileConfigSource):
    """Hydra's own source misses a `# @package` line after a byte order mark, `---` or a comment."""

    @staticmethod
    def scheme() -> str:
        return "text"

    def load_config(self, config_path: str) -> ConfigResult:
        file = Path(self.path, self._normalize_file_name(config_path))
        try:
            text = file.read_text(encoding="utf-8-sig")
            config = OmegaConf.load(io.StringIO(text))
            header = self._get_header_dict("\n".join(re.findall(r"^#\s*@package.*", text, re.M)))
        except Exception as error:
            raise UsageError(f"{file} cannot be read: {describe(error)}") from error
        return ConfigResult(self.provider, self.full_path(), config, header)


class StudySource(TextSource):
    """Shows the files of a folder as the options of the `experiment` group."""

    @staticmethod
    def scheme() -> str:
        return "studies"

    def load_config(self, config_path: str) -> ConfigResult:
        return super().load_config(config_path.removeprefix("experiment/"))

    def is_group(self, config_path: str) -> bool:
        return config_path.rstrip("/") in ("", "experiment")

    def is_config(self, config_path: str) -> bool:
        group, _, name = config_path.partition("/")
        return group == "experiment" and super().is_config(name)

    def list(self, config_path: str, results_filter: ObjectType | None) -> list[str]:
        if not config_path:
            return [] if results_filter == ObjectType.CONFIG else ["experiment"]
        studies = sorted(file.stem for file in Path(self.path).glob("*.yaml"))
        return [] if results_filter == ObjectType.GROUP else studies


def config_loader(config_dir: Path | None) -> ConfigLoader:
    """A loader of our own, which leaves the global Hydra of a calling program alone."""
    Plugins.instance().register(TextSource)
    Plugins.instance().register(StudySource)
    search_path = create_config_search_path(f"text://{SHIPPED}")
    last = SearchPathQuery(provider="schema")
    search_path.prepend("studies", f"studies://{STUDIES}", last)
    if config_dir is not None:
        _refuse_clashes(config_dir)
        search_path.prepend("user", f"text://{config_dir.resolve()}", last)
    return ConfigLoaderImpl(search_path)


def _refuse_clashes(config_dir: Path) -> None:
    if not config_dir.is_dir():
        raise UsageError(f"--config-dir: there is no folder {config_dir}")
    for name in shipped_files():
        if (config_dir / name).exists():
            raise UsageError(
                f"{config_dir / name} has the name of a file that rlx ships; rename it"
            )
