"""Turns a container, from whichever orchestrator, into a node that leads to the processes in it."""

import re

from paylint.chain.configs import Configs
from paylint.chain.hops import Address, App, Container, DeclaredIn, Node, Passage, Target
from paylint.chain.stages import DEVELOPMENT, stage_of, takes_real_payments

from .commands import started_by
from .images import OTHER_IMAGE, PROXY_IMAGE, Image, dockerfile_for, image_name, is_python_image, read_image
from .sites import Site, apps_of, launches, unseen_variables

_PROXY_FOLDER = re.compile(
    r"/(etc|usr/local|opt)/.*(nginx|openresty|haproxy|caddy|apache2|httpd|traefik|envoy|kong)", re.I
)


def container_node(configs: Configs, container: Container, stage: str = "") -> Node:
    """A node with no hop of its own. Without `container.listens`, it listens where its app servers do."""
    image = _image(configs, container)
    unseen = configs.shared(unseen_variables) if container.open_environment else {}
    site = Site(
        configs,
        container.place.path,
        {**image.environment, **unseen, **container.environment},
        container.workdir or image.workdir,
        (*image.layout, *container.mounts.items()),
        image.context,
    )
    if container.entrypoint is None:
        command = [*image.entrypoint, *(image.command if container.command is None else container.command)]
    else:
        command = [*container.entrypoint, *(container.command or ())]
    started = started_by(command, site)
    servers = started.servers
    software = image_name(image.base or container.image)
    proxied = _proxy_files(site, software)
    if proxied:
        configs.shared(launches).proxies.append(site)
    if servers and all(server.stage == DEVELOPMENT for server in servers):
        stage = DEVELOPMENT
    is_real = takes_real_payments(stage_of(stage or container.place.path))
    if is_real:
        configs.shared(launches).apps_in_containers |= apps_of(configs, servers)
    if image.path and ((servers and is_real) or (proxied and not servers)):
        configs.claimed.add(image.path)
    targets = (*proxied, *servers) or _without_known_server(configs, image, software, started.other)
    sockets = tuple(address for server in servers for address in server.listens if address.socket)
    return Node(
        "container",
        container.place,
        lambda request: [Passage((), request, targets)],
        targets,
        listens=(*container.listens, *sockets) if container.listens else _listening(servers),
        stage=stage,
    )


def _listening(servers: list[Node]) -> tuple[Address, ...]:
    return tuple(address for server in servers for address in server.listens)


def _image(configs: Configs, container: Container) -> Image:
    is_built = container.dockerfile or container.context is not None
    path = container.dockerfile if is_built else dockerfile_for(configs, container)
    # It builds under either spelling on macOS and Windows, and Docker looks for both.
    path = path and (path if configs.exists(path) else path.replace("Dockerfile", "dockerfile"))
    if path and configs.exists(path):
        return read_image(configs, path, container.context, container.target)
    return Image(context=container.context)


def _proxy_files(site: Site, software: str) -> tuple[Target, ...]:
    is_proxy = PROXY_IMAGE.search(software)
    placed = (
        source for destination, source in site.layout if source and (is_proxy or _PROXY_FOLDER.match(destination))
    )
    return tuple(map(DeclaredIn, dict.fromkeys(placed)))


def _without_known_server(configs: Configs, image: Image, software: str, other: App | None) -> tuple[Target, ...]:
    if other:
        return (other,)
    if OTHER_IMAGE.fullmatch(software):
        return (App(foreign=True),)
    if image.path and is_python_image(configs, image.path) and not PROXY_IMAGE.search(software):
        return (App("", image.context),)
    return ()
