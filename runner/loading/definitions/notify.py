"""Read and check a `notify` key. What needs Apprise or the environment is checked when `up` starts."""

from typing import Any

from runner.loading.yaml_tree.document import Document, Path
from runner.model.definitions import Notify
from runner.model.notify_urls import mistake_in, scheme_of, split_urls


def read_notify(written: Any) -> Notify:
    if isinstance(written, dict):
        return Notify(**written)
    return Notify(written if isinstance(written, list) else [written])


def check_notify(notify: Notify, path: Path, document: Document) -> None:
    hint = "write an Apprise URL such as mailto://... or slack://..., a webhook's https://..., or [] to send nothing"
    for index, address in enumerate(notify.to):
        if "${{" in address:
            continue
        urls, place = split_urls(address), (*path, "to", index)
        if not any(map(scheme_of, urls)):
            document.error(place, "a notice needs a URL to go to, and this is not one", hint)
        elif mistake := next(filter(None, map(mistake_in, urls)), None):
            document.warn(place, f"a URL here cannot work: {mistake}", hint)
    if notify.late is not None and "late" not in notify.events:
        document.warn((*path, "late"), "'late' has no effect, as it is not among the 'events'", "add it there")
