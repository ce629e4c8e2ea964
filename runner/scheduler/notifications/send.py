"""Hand a message to Apprise, or to a plain webhook. No error from here quotes a URL.

Importing this takes long, so do it off the loop.
"""

import logging
import os
import threading
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import unquote_to_bytes, urljoin, urlsplit
from urllib.request import getproxies

import httpx
import requests
from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, OverflowMode
from apprise.plugins import N_MGR, requirements, url_to_dict

from runner.execution.proxies import proxy_url, setting_for
from runner.model.notify_urls import is_http, mistake_in, scheme_of
from runner.model.text import listed
from runner.scheduler.notifications.addresses import UnsendableError
from runner.scheduler.notifications.message import Message, fit, without_middle

KINDS = {"failure": "failure", "missed": "warning", "late": "warning", "recovery": "success", "success": "success"}

_loading_plugins = threading.Lock()
TIMEOUT = 15
LOGGERS_THAT_QUOTE_URLS = ("apprise", "urllib3.connection", "urllib3.connectionpool", "urllib3.poolmanager")
# Google Apps Script takes the POST, and then redirects to its answer.
_HOSTS_OF_ANSWERS = ("script.googleusercontent.com",)

_this_thread = threading.local()
_usual_redirect_target = requests.Session.get_redirect_target
_usual_send = requests.Session.send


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
        raise UnsendableError(f"the {service.service_name} service did not accept it", permanent=False)


def service_for(url: str) -> NotifyBase | None:
    """None for a plain webhook. Sends nothing. Raises UnsendableError if the URL cannot work."""
    # From now on, this thread logs no URL, picks proxies as `http` tasks do, and keeps a redirected body.
    _this_thread.sends = True
    if mistake := mistake_in(url):
        raise UnsendableError(mistake, permanent=True)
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
    raise UnsendableError(why, permanent=True)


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


def post_json(url: str, fields: Mapping[str, Any]) -> None:
    """Raises UnsendableError."""
    parts = urlsplit(url)
    user, password = (unquote_to_bytes(each or "") for each in (parts.username, parts.password))
    try:
        response = requests.post(
            url,
            json=dict(fields),
            auth=requests.auth.HTTPBasicAuth(user, password) if user or password else None,  # or ~/.netrc would win
            headers={"User-Agent": "flowrun"},
            verify=os.environ.get("SSL_CERT_FILE") or True,
            timeout=TIMEOUT,
            stream=True,
        )
    except requests.RequestException as error:  # Its text quotes the URL.
        raise UnsendableError(f"the webhook cannot be reached ({type(error).__name__})", permanent=False) from None
    response.close()
    if response.status_code not in range(200, 300):
        raise UnsendableError(f"the webhook answered {response.status_code}", permanent=False)


def _redirect_target(session: requests.Session, response: requests.Response) -> str | None:
    """After a 301 or 302, requests would send a GET with no body, and its success would pass for delivery."""
    target = _usual_redirect_target(session, response)
    if not target or not getattr(_this_thread, "sends", False) or response.request.method == "GET":
        return target
    old, new = urlsplit(response.url), urlsplit(urljoin(response.url, target))
    if response.status_code == 303 or new.hostname in _HOSTS_OF_ANSWERS:
        return target
    response.status_code = 307
    if not new.query and not session.should_strip_auth(response.url, new.geturl()) and new[:3] != old[:3]:
        return new._replace(query=old.query).geturl()
    return target


def _send(session: requests.Session, request: requests.PreparedRequest, **options: Any) -> requests.Response:
    """requests knows neither `socks://` nor every form of NO_PROXY."""
    if getattr(_this_thread, "sends", False) and (settings := getproxies()):
        try:
            setting = setting_for(httpx.URL(request.url or ""), settings)
        except httpx.InvalidURL:
            raise requests.exceptions.InvalidURL from None
        options["proxies"] = {"all": proxy_url(settings[setting], socks="socks5h")} if setting else {}
        request.headers.pop("Proxy-Authorization", None)  # A redirect adds it for the proxy that requests would pick.
    return _usual_send(session, request, **options)


def _is_from_elsewhere(_: logging.LogRecord) -> bool:
    return not getattr(_this_thread, "sends", False)


# Apprise's plugins make their own sessions, so there is no other place for this. Other threads see no change.
requests.Session.get_redirect_target = _redirect_target  # type: ignore[method-assign, assignment]
requests.Session.send = _send  # type: ignore[method-assign, assignment]
for _name in LOGGERS_THAT_QUOTE_URLS:
    logging.getLogger(_name).addFilter(_is_from_elsewhere)
