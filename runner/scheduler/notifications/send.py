"""Hand a message to Apprise, or to a plain webhook. No error from here quotes a URL.

Importing this takes long, so do it off the loop.
"""

import threading
from functools import partial

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, OverflowMode
from apprise.plugins import N_MGR, requirements, url_to_dict

from runner.model.notify_urls import is_http, mistake_in, scheme_of
from runner.model.text import listed
from runner.scheduler.notifications.addresses import UnsendableError
from runner.scheduler.notifications.http import post_json, prepare_thread
from runner.scheduler.notifications.message import Message
from runner.scheduler.notifications.shorten import fit, without_middle

KINDS = {"failure": "failure", "missed": "warning", "late": "warning", "recovery": "success", "success": "success"}

_loading_plugins = threading.Lock()


def send(url: str, message: Message) -> None:
    """Blocks for as long as the service takes. Raises UnsendableError."""
    service = service_for(url)
    if service is None:
        body, about = message.body, {"event": message.event, **message.about, "reason": message.reason}
        post_json(url, {**about, "title": message.title, "body": body, "text": f"{message.title}\n{body}"})
        return
    title, body = text_for(service, message)
    sender = Apprise([service], asset=service.asset)
    # Told that the body is text, Apprise escapes it for services that read HTML or Markdown.
    if not sender.notify(body, title, KINDS[message.event], body_format=NotifyFormat.TEXT):
        raise UnsendableError(f"the {service.service_name} service did not take it", lasting=False)


def service_for(url: str) -> NotifyBase | None:
    """None for a plain webhook. Sends nothing. Raises UnsendableError if the URL cannot work."""
    prepare_thread()
    if mistake := mistake_in(url):
        raise UnsendableError(mistake, lasting=True)
    # With a timeout Apprise sends on a shared pool, which slow services would fill and the process's exit waits for.
    asset = AppriseAsset(async_mode=False, service_timeout=0)
    with _loading_plugins:
        if (service := Apprise.instantiate(url, asset=asset)) is not None:
            return service
        scheme = (url_to_dict(url) or {}).get("schema") or scheme_of(url)  # type: ignore[no-untyped-call]
        plugin = N_MGR[scheme] if scheme in N_MGR else None  # noqa: SIM401
    if plugin is None and is_http(url):
        return None
    if plugin is None:
        why = f"Apprise knows no service {scheme}://"
    elif plugin.enabled:
        why = f"Apprise does not accept it as a URL for {plugin.service_name}; check it with `apprise --dry-run`"
    elif packages := (needs := requirements(plugin))["packages_required"]:  # type: ignore[no-untyped-call]
        why = f"{plugin.service_name} needs the Python package {listed(packages)}, which is not installed"
    else:
        why = f"{plugin.service_name} does not work on this machine: {needs['details']}"
    raise UnsendableError(why, lasting=True)


def text_for(service: NotifyBase, message: Message) -> tuple[str, str]:
    """The title and the body, within the service's limits."""
    if service.title_maxlen > 0:
        message = message._replace(title=without_middle(message.title, service.title_maxlen))
    mode = service.overflow_mode
    if mode != type(service).overflow_mode and mode in (OverflowMode.SPLIT, OverflowMode.ATTACH):
        return message.title, message.body  # The URL asks for all of it.
    lines = service.body_max_line_count
    if lines > 1 and service.title_maxlen <= 0:
        lines -= 1  # The title becomes the first.
    return fit(message, partial(_is_one_message, service), lines)


def _is_one_message(service: NotifyBase, title: str, body: str) -> bool:
    """Apprise's own measure, which counts the title, the escapes and bytes as each service does. It sends nothing."""
    if service.overflow_amalgamate_title:  # Discord's plugin escapes the title only after measuring it.
        body += "." * max(0, len(service.dialect_convert(title)) - len(title))
    calls = service._build_send_calls(
        body=body, title=title, body_format=NotifyFormat.TEXT, overflow=OverflowMode.SPLIT
    )
    return len(list(calls)) == 1
