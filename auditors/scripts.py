"""supervisord files and start-up scripts that nothing else in the project is seen to run."""

import posixpath
from collections.abc import Iterator

from paylint.chain.configs import Configs
from paylint.chain.hops import Node, Word
from paylint.findings import Place

from .commands import SERVER_MARKERS, is_script, started_by, started_by_supervisord
from .sites import Site, apps_of, launches

ORDER = 2


def audit(configs: Configs) -> Iterator[Node]:
    for path in configs.find_plain(containing=(b"[program:", b"[fcgi-program:")):
        if path not in configs.claimed:
            yield from started_by_supervisord(path, Site(configs, path))
    # A stray script proves little, so it counts only for an app that nothing else starts.
    started = set(configs.shared(launches).apps)
    named = configs.find("*.sh", "*.bash", containing=SERVER_MARKERS)
    bare = [path for path in configs.find_plain(containing=SERVER_MARKERS) if "." not in posixpath.basename(path)]
    for path in (*named, *bare):
        if path not in configs.claimed and is_script(path, configs.text(path)):
            servers = started_by([Word(f"/{path}", Place(path, 1))], Site(configs, path)).servers
            if not apps_of(configs, servers) & started:
                yield from servers
