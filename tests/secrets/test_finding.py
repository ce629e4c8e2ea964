import random

import pytest

from runner.loading.yaml_tree.private_text import private_spans, secrets_of_broken
from runner.secrets.names import is_secret_name
from runner.secrets.redactor import Redactor, find_sealed, placeholder, replace, secrets_in


@pytest.mark.parametrize(
    "name",
    [
        "DB_PASSWORD",
        "PGPASSWORD",
        "dbPassword",
        "X-Api-Key",
        "apikey",
        "AWS_SECRET_ACCESS_KEY",
        "MYSQL_PWD",
        "TOKEN_2",
        "X-Auth",
    ],
)
def test_names_of_secrets(name):
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name",
    [
        "X-Auth-User",
        "PASSWORD_FILE",
        "max_tokens",
        "TOKEN_URL",
        "SORT_KEY",
        "PWD",
        "AWS_ACCESS_KEY_ID",
        "author",
        "passenger",
    ],
)
def test_names_of_other_things(name):
    assert not is_secret_name(name)


@pytest.mark.parametrize(("text", "shown"), [
    ("psql postgresql://app:hush@db/x", "psql postgresql://app:***@db/x"),
    ("psql postgresql://app:hu/s#h?@db/x", "psql postgresql://app:***@db/x"),
    ("redis://:hush@db", "redis://:***@db"),
    ("git clone https://ghp0hush0hush0hush@host/r", "git clone https://***@host/r"),
    ("curl https://chat/services/T1/hush0hush0hush0hush", "curl https://chat/services/T1/***"),
    ("curl 'https://host/a?api_key=hush&page=2'", "curl 'https://host/a?api_key=***&page=2'"),
    ("PGPASSWORD='hu sh' psql", "PGPASSWORD='***' psql"),
    ("tool --token hush --verbose", "tool --token *** --verbose"),
    ("curl -u me:hush -H 'Authorization: Bearer hush' x", "curl -u me:*** -H 'Authorization: Bearer ***' x"),
    ('''curl -d '{"password": "hush"}' x''', '''curl -d '{"password": "***"}' x'''),
    ("mysqldump -uroot -phush db", "mysqldump -uroot -p*** db"),
    ("curl -s \\\n  -u me:hush \\\n  -H 'X-Api-Key:hush'", "curl -s \\\n  -u me:*** \\\n  -H 'X-Api-Key:***'"),
    ('api_key = "hush"', 'api_key = "***"'),
])  # fmt: skip
def test_a_secret_is_known_by_its_form(text, shown):
    assert Redactor().hide(text) == shown


@pytest.mark.parametrize("text", [
    'PGPASSWORD=$DB_PASSWORD psql "postgresql://app:${DB_PASSWORD}@db/x"',
    "TOKEN=$(cat token) tool --password-file /run/secrets/db --password-stdin x",
    "connect(token=os.environ['T'])",
    "docker run -u 1000:1000 -p 8080:80 image",
    "GET http://localhost:8080/users/ann@example.com/report-2027-01-04 answered 404",
    "ssh://reporting@host and postgresql://postgres:postgres@db",
    "'get-token' failed: exit code 1; give one, as in -p token=VALUE",
    "https://me:${{ env.PASSWORD }}@host",
])  # fmt: skip
def test_other_text_stays(text):
    assert Redactor().hide(text) == text


@pytest.mark.parametrize(("data", "found"), [
    ({"run": "get https://host/reports/quarterly-sales-2024 https://host/d/CustomerExportV2Final"}, []),
    ({"run": "get https://host/ping/3f2a9c1e-77b0-4d1a-9e55-0c4b7a61d2f8"}, ["/3f2a9c1e-77b0-4d1a-9e55-0c4b7a61d2f8"]),
    ({"run": ["curl", "-H", "X-Api-Key: hush", "-u", "me:hush2", "-u", "1000:1000"]}, ["hush", "hush2"]),
    ({"env": {"SECRET_BUCKET": "acme-reports-prod", "APP_CREDENTIALS": "keys/account.json"}}, []),
    ({"env": {"token_budget": "4096", "second_pass": "cleanup-2"}}, []),
    ({"env": {"SECRET_KEY_BASE": "hush", "TOKEN_GITHUB": "gh0a1b2c3d4e5f6g7", "DB_PASS": "hush2"}},
     ["hush", "gh0a1b2c3d4e5f6g7", "hush2"]),
])  # fmt: skip
def test_what_is_sealed(data, found):
    assert secrets_in(data, ()) == found


def test_a_secret_as_a_key():
    assert Redactor(written=["hush-1234"]).hide({"output": {"hush-1234": 1}}) == {"output": {"***": 1}}


def test_a_weak_secret_changes_no_name_and_no_message():
    view = {"name": "postgres", "reason": "'postgres' failed", "action": "$ psql -W postgres"}
    assert Redactor({"postgres": "a secret"}).hide(view) == view | {"action": "$ psql -W ***"}


def test_a_result_loses_only_what_is_known_to_be_secret():
    output = {"next_token": "abcdefgh", "url": "https://host/a?sig=0123456789abcdef0123", "copy": "hush-1234"}
    assert Redactor(written=["hush-1234"]).hide({"output": output}) == {"output": output | {"copy": "***"}}


def test_many_secrets_are_found_as_few_are():
    values = [f"hush-{number:04}" for number in range(500)]
    assert Redactor(written=values).hide("a hush-0007 b hush-0499 hush-0500") == "a *** b *** hush-0500"


@pytest.mark.parametrize(("text", "shown"), [
    ("env:\n  A: hush # the region\n  # B: hush\n  # about C\n  C: 'hu sh'\ntimeout: 1h",
     "env:\n  A: *** # the region\n  # B: ***\n  # about C\n  C: '***'\ntimeout: 1h"),
    ("env:\n  A: hu #sh", "env:\n  A: *** ***"),
    ("env:\n  A: &hush\n  B: *hush2", "env:\n  A: ***\n  B: ***"),
    ("env:\n  A: |\n    user: hush\n    # hush\ntasks: {t: x}", "env:\n  A: |\n    ***\n    ***\ntasks: {t: x}"),
    ("# env:\n#   a: hush\ntasks: {t: x}", "# env:\n#   a: ***\ntasks: {t: x}"),
    ("params: {db_password: {defualt: hush, type: string}}", "params: {db_password: {defualt: ***, type: string}}"),
    ("tasks: {t: {run: [curl, -u, 'me:hush']}}", "tasks: {t: {run: [curl, -u, 'me:***']}}"),
    ("tasks: {t: {http: {headers: [Authorization hush]}}}", "tasks: {t: {http: {headers: [***]}}}"),
    ("# The password is hush\n", "# The password is ***\n"),
    ("tasks:\n  t:\n    evn: {a: hush}\n    rnu: echo hi", "tasks:\n  t:\n    evn: {a: ***}\n    rnu: echo hi"),
    ("tasks: {\n  t: {run: x, env: {\n    a: hush}},\n  u: y\n}",
     "tasks: {\n  t: {run: x, env: {\n    a: ***}},\n  u: y\n}"),
    ("notify:\n- a://hush\n- b://hush\nschedule: daily", "notify:\n- ***\n- ***\nschedule: daily"),
    ("tasks:\n  token: ./get\n  t:\n    http: https://host/hush",
     "tasks:\n  token: ./get\n  t:\n    http: https://host/***"),
    ("x-d: &d {retry: 3}\nparams: {REGION: eu}\ndefaults: *d",
     "x-d: &d {retry: 3}\nparams: {REGION: eu}\ndefaults: *d"),
])  # fmt: skip
def test_a_files_text(text, shown):
    assert replace(text, private_spans(text)) == shown


def test_any_text_can_be_read():
    dice = random.Random(13)
    pieces = [*"\n\n\n  #-{}[],:'\"&*|=\t", "  ", "env: ", "a", "a: ", "${{", "}}", "http://", "@", "token="]
    for _ in range(3000):
        text = "".join(dice.choices(pieces, k=25))
        assert all(0 <= start < end <= len(text) for start, end in private_spans(text))
        assert all(value in text for value in secrets_of_broken(text).values)


@pytest.mark.parametrize("text", [
    "secrets: [A, B]\nenv_file: .env\ntasks: ]",
    "shedule: */5 [\nsecrets:\n  - A\n  - 'B'\nenv_file: [.env]",
    "secrest: A\ntasks:\n  t: {secrets: B, envfile: .env",
])  # fmt: skip
def test_a_broken_file_says_what_it_declares(text):
    assert secrets_of_broken(text)[1:] == (["A", "B"], [".env"])


def test_a_placeholder_finds_its_value_in_any_text():
    assert placeholder("hush/1") == "flowrun-secret-6-ce218d39c1"  # States hold these, so the form must not change.
    assert find_sealed("a: [ -phush/1 ", placeholder("hush/1")) == "hush/1"
    assert find_sealed("a: hush/2", placeholder("hush/1")) is None
