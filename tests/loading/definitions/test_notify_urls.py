"""Several URLs in one address, and the mistakes that show without Apprise."""

import pytest

from runner.model.notify_urls import split_urls


@pytest.mark.parametrize("gap", [",", " ", ", ", ";", "\n", "\r\n", " ,\n\t"])
def test_urls_are_split(gap):
    urls = ["json://a/x?k=1", "HTTPS://b/y", "mailto://c?to=d@e.org,f@e.org"]
    assert split_urls(gap + gap.join([*urls, urls[0]]) + gap) == urls


@pytest.mark.parametrize(
    "url",
    ["mailto://h?to=a@b.org, c@b.org&from=Data Team", "https://h/?tags=a,b;c&next=https://i/", "json://u:p,w@h"],
)
def test_a_url_with_separators_stays_whole(url):
    assert split_urls(url) == [url]


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("https:///hook", "no host"),
        ("json://h, https://h:port/", "host or port"),
        ("https://h/a other.org/b", "a space"),
        ("json://h\\nother.org/b", "scheme"),
    ],
)
def test_validate_warns_of_a_malformed_url(box, address, cause):
    box.write("w.yaml", f'notify: "{address}"\ntasks: {{t: echo}}\n')
    said = box.flowrun("validate")
    assert cause in said.stdout + said.stderr
