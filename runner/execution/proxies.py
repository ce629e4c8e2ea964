"""Send each request directly or through a proxy, as the environment says.

This serves `http`, `http_ok` and notifications. httpx's own reading of NO_PROXY ignores an IPv4 range and fails on
an IPv6 one.
"""

import ipaddress
import re
import ssl
from collections.abc import Mapping
from contextlib import suppress
from urllib.request import getproxies

import httpx
from socksio import SOCKSError

_DEFAULT_PORTS = {"http": 80, "https": 443}
_SOCKS = re.compile(r"^socks(5h?)?://", re.IGNORECASE)  # The proxy looks up the host, whichever is written.
_EXEMPTION = re.compile(r"(?:(?P<scheme>\w+)://)?(?P<host>\[.*\]|[^:]*)(?::(?P<port>[0-9]{1,5}))?/?")


class UnusableProxy(httpx.ProxyError):
    """Its message does not quote the proxy's URL, which can hold a password."""


class ProxyRouter(httpx.BaseTransport):
    def __init__(self, trust: ssl.SSLContext) -> None:
        self._trust = trust
        self._settings = getproxies()
        self._transports = {"": httpx.HTTPTransport(verify=trust)}  # by setting; this one is direct

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        setting = setting_for(request.url, self._settings)
        if setting not in self._transports:
            self._transports[setting] = self._through_proxy(setting)
        try:
            return self._transports[setting].handle_request(request)
        except SOCKSError:
            raise UnusableProxy(f"the proxy that {setting.upper()}_PROXY names does not answer in SOCKS5") from None

    def close(self) -> None:
        for transport in self._transports.values():
            transport.close()

    def _through_proxy(self, setting: str) -> httpx.HTTPTransport:
        with suppress(ValueError, httpx.InvalidURL):
            proxy = httpx.Proxy(proxy_url(self._settings[setting], socks="socks5"))
            if proxy.url.host and (proxy.url.port or 0) in range(65536):
                return httpx.HTTPTransport(verify=self._trust, proxy=proxy)
        forms = "http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT"
        raise UnusableProxy(f"cannot use the proxy that {setting.upper()}_PROXY names; write it as {forms}")


def setting_for(url: httpx.URL, settings: Mapping[str, str]) -> str:
    """The key of `getproxies()` that names the proxy for a URL. Empty if it is reached directly."""
    setting = next((name for name in (url.scheme, "all") if settings.get(name)), "")
    return "" if is_exempt(url, settings.get("no", "")) else setting


def proxy_url(written: str, *, socks: str) -> str:
    """`socks` is the client's scheme for a SOCKS5 proxy that looks up the host."""
    url = written.strip()
    return _SOCKS.sub(f"{socks}://", url) if "://" in url else f"http://{url}"


def is_exempt(url: httpx.URL, no_proxy: str) -> bool:
    return any(_covers(entry, url) for entry in no_proxy.lower().replace(",", " ").split())


def _covers(entry: str, url: httpx.URL) -> bool:
    if written := _EXEMPTION.fullmatch(entry):  # else it is an IPv6 address or range, without brackets
        port = url.port or _DEFAULT_PORTS.get(url.scheme)
        if written["scheme"] not in (None, "all", url.scheme) or (written["port"] and int(written["port"]) != port):
            return False
        entry = written["host"].rstrip("/")
    if entry == "*":
        return True
    try:
        address = ipaddress.ip_address(url.host)
    except ValueError:
        domain = entry.lstrip("*").strip(".")
        spellings = url.host, url.raw_host.decode()  # An international name has two.
        return bool(domain) and any(f".{host.rstrip('.')}".endswith(f".{domain}") for host in spellings)
    try:
        return address in ipaddress.ip_network(entry.replace("[", "").replace("]", ""), strict=False)
    except ValueError:
        return False
