"""HTTP for notifications: plain webhooks, and what holds for each request of a sending thread, Apprise's too."""

import logging
import os
import threading
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote_to_bytes, urljoin, urlsplit
from urllib.request import getproxies

import httpx
import requests

from runner.execution.proxies import proxy_url, setting_for
from runner.scheduler.notifications.addresses import UnsendableError

TIMEOUT = 15
LOGGERS_THAT_QUOTE_URLS = ("apprise", "urllib3.connection", "urllib3.connectionpool", "urllib3.poolmanager")
# Google Apps Script takes the POST, and then redirects to its answer.
_HOSTS_OF_ANSWERS = ("script.googleusercontent.com",)

_this_thread = threading.local()
_usual_redirect_target = requests.Session.get_redirect_target
_usual_send = requests.Session.send


def prepare_thread() -> None:
    """From now on, this thread logs no URL, picks proxies as `http` tasks do, and keeps a redirected body."""
    _this_thread.sends = True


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
        raise UnsendableError(f"the webhook cannot be reached ({type(error).__name__})", lasting=False) from None
    response.close()
    if response.status_code not in range(200, 300):
        raise UnsendableError(f"the webhook answered {response.status_code}", lasting=False)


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
